import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hgmf.nn import ConvStem, LSTMStem, ModuleStem, VectorStem


@pytest.mark.parametrize("stem_type", [VectorStem, ConvStem, LSTMStem])
def test_padding_changes_no_token_and_reaches_no_gradient(stem_type):
    torch.manual_seed(0)
    stem, x = stem_type(3, 7), torch.randn(2, 5, 3)
    states, mask = stem(F.pad(x, (0, 0, 0, 4), value=torch.nan))
    torch.testing.assert_close(states[:, :5], stem(x).states)
    assert mask.sum(1).tolist() == [5, 5] and not states[:, 5:].any()
    states.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in stem.parameters())


def test_the_lstm_equals_torchs_bidirectional_one():
    torch.manual_seed(0)
    stem, reference = LSTMStem(3, 8), nn.LSTM(3, 4, batch_first=True, bidirectional=True)
    reverse = {f"{name}_reverse": value for name, value in stem.backwards.state_dict().items()}
    reference.load_state_dict(stem.forwards.state_dict() | reverse)
    x = torch.randn(2, 6, 3)
    torch.testing.assert_close(stem(x).states, stem.output(reference(x)[0]))


def test_a_feature_map_becomes_patch_tokens():
    stem, x = ModuleStem(nn.Identity(), 3, 4), torch.randn(2, 3, 2, 5)
    torch.testing.assert_close(stem(x).states[:, 7], stem.output(x[:, :, 1, 2]))


def test_a_module_with_batch_normalisation_trains_on_any_number_of_rows():
    stem = ModuleStem(nn.BatchNorm1d(3), 3, 4).train()
    for rows in (0, 1, 5):
        assert stem(torch.randn(rows, 3)).states.isfinite().all()
    assert stem.module.num_batches_tracked == 1


@pytest.mark.parametrize("wrap", [lambda x: (x, None), lambda x: {"states": x, "other": None}])
def test_the_first_of_a_modules_outputs_is_used_and_must_be_a_tensor(wrap):
    x, stem = torch.randn(2, 3), ModuleStem(nn.Identity(), 3, 4)
    expected = stem(x).states
    stem.module.forward = wrap
    torch.testing.assert_close(stem(x).states, expected)
    stem.module.forward = lambda x: wrap(x.numpy())
    with pytest.raises(ValueError, match="must return a tensor, not ndarray"):
        stem(x)
