import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hgmf.nn import FusionPolicy, MissingModalityTransformer
from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.transformer.masked_layer import MaskedLayer

LAYERS = 3


def make(num_modalities=2, **options):
    torch.manual_seed(0)
    return MissingModalityTransformer(num_modalities, 8, 3, LAYERS, heads=2, **options)


def tokens(*lengths):
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    return Tokens(torch.randn(*mask.shape, 8) * mask[..., None], mask)


@pytest.mark.parametrize("relaxed", [False, True])
@pytest.mark.parametrize("start", range(LAYERS))
def test_a_unimodal_output_is_independent_of_the_other_modality(start, relaxed):
    model, text = make(), tokens(4, 2)
    fusion = FusionPolicy(LAYERS)(start) if relaxed else start
    first, second = (model([text, tokens(3, 3)], fusion, torch.rand(2, 2)).scores for _ in range(2))
    assert torch.equal(first[:, 1], second[:, 1])
    assert not torch.allclose(first[:, 0], second[:, 0])
    image = tokens(3, 3)
    image.states.requires_grad_()
    model([text, image], fusion).scores[:, 1].sum().backward()
    assert not image.states.grad.any()


def test_without_masks_a_unimodal_output_leaks():
    model, text = make(masks=False), tokens(4, 2)
    first, second = (model([text, tokens(3, 3)], 1).scores[:, 1] for _ in range(2))
    assert not torch.allclose(first, second)


@pytest.mark.parametrize("start", range(LAYERS))
def test_text_states_meet_the_image_only_once_fusion_starts(start):
    model, text, seen = make(), tokens(4), []
    for layer in model.layers:
        layer.register_forward_pre_hook(lambda layer, inputs: seen.append((layer, inputs[0][:, 3:7])))
    runs = []
    for _ in range(2):
        model([text, tokens(3)], start)
        runs.append(dict(seen))  # Each layer's last call belongs to the joint task.
    same = [torch.equal(runs[0][layer], runs[1][layer]) for layer in model.layers]
    assert same == [depth <= start for depth in range(LAYERS)]


@pytest.mark.parametrize("seed", range(5))
def test_switches_are_binary_never_fall_and_end_in_one(seed):
    torch.manual_seed(seed)
    policy = FusionPolicy(6)
    nn.init.normal_(policy.alpha, std=3)
    for start in (policy.best(), policy.sample()):
        assert policy(start).tolist() == [0] * start + [1] * (6 - start)


@pytest.mark.parametrize("start", range(LAYERS))
def test_switches_change_no_output_and_give_the_policy_a_gradient(start):
    model, policy, inputs = make(), FusionPolicy(LAYERS), [tokens(4, 0), tokens(2, 3)]
    scores = model(inputs, policy(start)).scores
    torch.testing.assert_close(scores, model(inputs, start).scores)
    scores[:, 0].square().sum().backward()
    assert policy.alpha.grad.isfinite().all() and policy.alpha.grad.any()


@pytest.mark.parametrize("max_tokens", [3, 32])
def test_padding_and_absent_values_change_no_prediction(max_tokens):
    model, inputs = make(max_tokens=max_tokens), [tokens(5, 0, 2), tokens(1, 3, 0)]
    padded = [Tokens(F.pad(states, (0, 0, 0, 4)), F.pad(mask, (0, 4))) for states, mask in inputs]
    spoilt = [Tokens(states.masked_fill(~mask[..., None], torch.nan), mask) for states, mask in padded]
    scores = model(spoilt, 1).scores
    torch.testing.assert_close(scores, model(inputs, 1).scores)
    scores.sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_the_order_of_tokens_matters():
    model, text = make(1), tokens(4)
    assert not torch.allclose(model([text]).scores, model([Tokens(text.states.flip(1), text.mask)]).scores)


def test_a_modality_fades_out_with_its_reliability():
    model, inputs = make(3), [tokens(2), tokens(3), tokens(1)]
    absent = [*inputs[:2], Tokens(inputs[2].states, ~inputs[2].mask)]
    faded = model(inputs, 0, torch.tensor([[1, 1, 1e-9]])).scores[:, 0]
    torch.testing.assert_close(faded, model(absent, 0).scores[:, 0])
    torch.testing.assert_close(model(inputs, 0, torch.ones(1, 3)).scores, model(inputs, 0).scores)


def test_a_layer_equals_torchs_own():
    torch.manual_seed(0)
    layer = MaskedLayer(8, 2)
    reference = nn.TransformerEncoderLayer(8, 2, 16, 0, "gelu", batch_first=True, norm_first=True)
    attention = reference.self_attn
    attention.in_proj_weight, attention.in_proj_bias = layer.project[1].weight, layer.project[1].bias
    attention.out_proj, reference.linear1, reference.linear2 = layer.mix, layer.feed[1], layer.feed[3]
    x, bias = torch.randn(3, 5, 8), torch.randn(3, 5, 5)
    torch.testing.assert_close(layer(x, bias, keep=2), reference(x, bias.repeat_interleave(2, 0))[:, :2])
