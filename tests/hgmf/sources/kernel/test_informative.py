import torch

from hgmf.sources.kernel.informative import informative_presence


def test_only_a_modality_that_is_missing_for_a_reason_is_informative():
    torch.manual_seed(0)
    x = torch.randn(1000, 8) / 8**0.5
    present = torch.stack([torch.ones(1000) > 0, x[:, 0] > 0, torch.rand(1000) < 0.5], 1)
    values = [x, *(torch.randn(int(has.sum()), 8) / 8**0.5 for has in present.T[1:])]
    always, ordered, random = informative_presence(values, present)
    assert always == random == 0 and ordered > 0.8
