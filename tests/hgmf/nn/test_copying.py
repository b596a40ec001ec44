from torch import nn

from hgmf.nn.copying import deep_copy


def test_a_parameter_keeps_its_attributes_at_any_depth():
    layer = nn.Linear(2, 2)
    layer.weight.lr_scale = 0.1
    copied = deep_copy({"scan": {"module": nn.Sequential(layer)}})["scan"]["module"][0]
    assert copied.weight is not layer.weight and copied.weight.lr_scale == 0.1
    assert not hasattr(copied.bias, "lr_scale")
