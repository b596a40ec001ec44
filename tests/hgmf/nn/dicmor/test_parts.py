import pytest
import torch
import torch.nn.functional as F
from torch.distributions import MultivariateNormal

from hgmf.nn import CouplingFlow
from hgmf.nn.dicmor.attention_decoder import AttentionDecoder
from hgmf.nn.dicmor.class_prior import ClassPrior, _variance
from hgmf.nn.dicmor.readout import Readout
from hgmf.nn.dicmor.resample import mean_of_others, resample


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def randomised(module):
    for parameter in module.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    return module.double()


@pytest.mark.parametrize("channels", [2, 5, 8])
def test_the_inverse_undoes_the_flow(channels):
    flow, x = randomised(CouplingFlow(3, channels, couplings=5)), torch.randn(3, 7, 4, channels).double()
    torch.testing.assert_close(flow.inverse(flow(x)[0]), x)


@pytest.mark.parametrize("channels", [4, 5])
def test_logdet_is_that_of_the_autograd_jacobian(channels):
    flow, x = randomised(CouplingFlow(2, channels, couplings=3)), torch.randn(2, 1, 3, channels).double()
    jacobian = torch.autograd.functional.jacobian(lambda x: flow(x)[0], x).reshape(2, 3 * channels, 2, -1)
    expected = torch.stack([torch.linalg.slogdet(jacobian[m, :, m]).logabsdet for m in range(2)])
    torch.testing.assert_close(flow(x)[1][:, 0], expected)


def test_couplings_alone_leave_no_channel_unchanged():
    flow, x = CouplingFlow(1, 6).double(), torch.randn(1, 9, 1, 6).double()
    randomised(flow.nets)
    assert torch.cdist(flow(x)[0][0, :, 0].T, x[0, :, 0].T).min() > 1e-3


def test_a_new_flow_does_not_shrink_its_input_however_deep():
    x = torch.randn(1, 3, 1, 8)
    torch.testing.assert_close(CouplingFlow(1, 8, couplings=32)(x)[0], x)


def test_the_prior_is_the_dense_gaussian_over_the_present_latents():
    prior, z = randomised(ClassPrior(2, 3)), torch.randn(4, 1, 2, 3).double()
    present = torch.tensor([True, False, True, True])
    z[~present] = torch.nan
    expected = torch.zeros(2).double()
    for c in range(2):
        for d in range(3):
            covariance = (
                _variance(prior.log_spread[c, d]) + _variance(prior.log_scatter[d]) * torch.eye(3).double()
            )
            gaussian = MultivariateNormal(prior.mean[c, d].expand(3), covariance)
            expected[c] += gaussian.log_prob(z[present, 0, :, d].T).sum()
    torch.testing.assert_close(prior(z, present[:, None])[0], expected)


def test_each_decoder_adds_the_published_network_to_its_own_modality():
    decoder, x = randomised(AttentionDecoder(2, 4)), torch.randn(2, 3, 5, 4).double()

    def conv(x, layer, size):
        kernel = layer.weight[1].view(size, x.shape[1], -1).permute(2, 1, 0)
        return F.conv1d(x, kernel, layer.bias[1, 0], padding="same")

    block, last = decoder.group
    h = conv(x[1].mT, decoder.entry, 1)
    v = conv(conv(h, block.body[0][1], 3).relu(), block.body[2][1], 3)
    gate = conv(conv(v.mean(2, keepdim=True), block.gate[0], 1).relu(), block.gate[2], 1).sigmoid()
    expected = conv(h + conv(h + v * gate, last[1], 3), decoder.exit, 1)
    torch.testing.assert_close(decoder(x)[1], x[1] + expected.mT)


@pytest.mark.parametrize("steps", [1, 3, 7, 10])
def test_resampling_averages_equal_parts_of_each_rows_own_length(steps):
    states, lengths = torch.randn(4, 7, 2), torch.tensor([7, 4, 1, 0])
    mask = torch.arange(7) < lengths[:, None]
    out = resample(states.masked_fill(~mask[..., None], torch.nan), mask, steps)
    for row, length, result in zip(states, lengths[:3], out):
        expected = row[:length].repeat_interleave(steps, 0).view(steps, length, 2).mean(1)
        torch.testing.assert_close(result, expected)
    assert not out[3].any()


def test_the_mean_of_others_leaves_out_the_cell_itself_even_beside_a_tiny_weight():
    x = torch.tensor([1.0, 2.0, 5.0]).view(3, 1, 1, 1).expand(3, 3, 1, 1)
    weight = torch.tensor([[1.0, 1.0, 2.0], [1.0, 0.0, 0.0], [1.0, 1e-9, 0.0]]).T
    expected = torch.tensor([[4.0, 11 / 3, 1.5], [1.0, 1.0, 1.0], [2.0, 1.0, 1.0]]).T
    torch.testing.assert_close(mean_of_others(x, weight)[..., 0, 0], expected)


def test_a_readout_finds_the_conditional_mean_and_draws_with_the_local_covariance():
    x = torch.rand(1000, 1) * 2 - 1
    noise = torch.randn(1000, 1) * torch.where(x > 0, 1.0, 0.1)
    readout = Readout()
    readout.fit(x, torch.cat([5 * x + noise, 3 - noise], 1), torch.ones(1000, dtype=torch.bool))
    query = torch.linspace(0.2, 0.9, 2000)[:, None]
    torch.testing.assert_close(readout(query), torch.cat([5 * query, 3 + 0 * query], 1), atol=0.15, rtol=0)
    wide, narrow = (readout(q, torch.Generator().manual_seed(0)) - readout(q) for q in (query, -query))
    torch.testing.assert_close(wide.T.cov(), torch.tensor([[1.0, -1.0], [-1.0, 1.0]]), atol=0.25, rtol=0)
    assert narrow.std() < 0.15


def test_draws_keep_the_skew_and_the_tail_of_the_residuals():
    x, rare = torch.rand(1000, 1), torch.rand(1000, 1) < 0.1
    readout = Readout()
    readout.fit(x, 10.0 * rare, torch.ones(1000, dtype=torch.bool))
    drawn = readout(torch.rand(4000, 1), torch.Generator().manual_seed(0))
    assert torch.minimum(drawn.abs(), (drawn - 10).abs()).max() < 0.5
    assert (drawn > 5).float().mean() == pytest.approx(0.1, abs=0.04)


def test_a_readout_ignores_features_that_help_only_on_memorised_rows():
    y, held_out = torch.randn(600, 1), torch.arange(600) < 200
    x = torch.where(held_out[:, None], torch.randn(600, 1), y)
    readout = Readout()
    readout.fit(x, y, held_out)
    assert readout(torch.randn(500, 1)).std() < 0.15
