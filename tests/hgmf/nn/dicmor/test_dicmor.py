import pytest
import torch
import torch.nn.functional as F

from hgmf.nn import DiCMoR
from hgmf.nn.dicmor.dicmor import reconstruction_loss
from hgmf.nn.encoders.encoding import Draft, Supervision, Tokens
from hgmf.tasks import Multiclass

PRESENT = torch.tensor([[1, 1, 1], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [0, 1, 1]], dtype=torch.bool)
LENGTHS = torch.tensor([6, 2, 5, 1, 3, 2])
MIXED = ("vector", "sequence", "sequence")


def stage_of(kinds=MIXED, **options):
    torch.manual_seed(0)
    return DiCMoR(kinds, 8, Multiclass(2), **options).eval()


def draft_of(kinds=MIXED, present=PRESENT):
    torch.manual_seed(1)
    tokens = []
    for kind, has in zip(kinds, present.T):
        mask = has[:, None] & (torch.arange(6) < LENGTHS[:, None]) if kind == "sequence" else has[:, None]
        tokens.append(Tokens((torch.randn(*mask.shape, 8) * mask[..., None]).requires_grad_(), mask))
    return Draft([], present, tokens)


def supervision_of(labelled=True):
    target = F.one_hot(torch.arange(6) % 2).float() * labelled
    return Supervision(torch.arange(6), torch.full((6,), labelled), target, {})


def test_with_nothing_missing_features_are_untouched_and_there_is_nothing_to_reconstruct():
    kinds, complete = ["vector"] * 3, torch.ones_like(PRESENT)
    draft = draft_of(kinds, complete)
    before = list(draft.tokens)
    stage_of(kinds)(draft)
    torch.testing.assert_close(draft.tokens, before, atol=0, rtol=0)
    assert reconstruction_loss(draft.notes["dicmor"], ~complete.T) == 0


@pytest.mark.parametrize("options", [{}, {"flow": False}, {"decoder": False}])
def test_every_cell_gets_tokens_that_ignore_the_batch_and_its_padding(options):
    stage, draft = stage_of(**options), draft_of()
    before = list(draft.tokens)
    stage(draft)
    assert all(tokens.mask.any(1).all() and not tokens.states[~tokens.mask].any() for tokens in draft.tokens)
    for row in range(6):
        tokens = [Tokens(states[row, mask[row]][None], mask[row, mask[row]][None]) for states, mask in before]
        stage(alone := Draft([], PRESENT[row, None], tokens))
        for single, batched in zip(alone.tokens, draft.tokens):
            torch.testing.assert_close(single.pooled()[0], batched.pooled()[row])


def test_a_cell_is_recovered_without_sight_of_itself():
    stage, observed = stage_of(), torch.randn(3, 5, 4, 8)
    changed = torch.cat([torch.randn(1, 5, 4, 8), observed[1:]])
    first, second = (stage.transfer(x, torch.ones(3, 5)).recovered for x in (observed, changed))
    assert torch.equal(first[0], second[0]) and not torch.allclose(first[1], second[1])


def test_the_task_trains_the_decoders_and_the_transformer_but_not_the_flows():
    stage, draft = stage_of().train(), draft_of()
    stage(draft)
    sum(tokens.states.square().sum() for tokens in draft.tokens).backward()
    assert all(parameter.grad is None for parameter in stage.flow.parameters())
    assert stage.decoder.entry.weight.grad.any() and stage.transformer.keys[0].weight.grad.any()


@pytest.mark.parametrize("labelled", [True, False])
def test_the_auxiliary_losses_cannot_collapse_the_extractors(labelled):
    stage, draft = stage_of().train(), draft_of()
    before = list(draft.tokens)
    stage(draft)
    sum(stage.losses(draft, supervision_of(labelled)).values()).backward()
    assert all(tokens.states.grad is None for tokens in before)
    assert stage.flow.mix.weight.grad.any() and stage.prior.mean.grad.any()


def test_the_likelihood_keeps_its_gradient_when_it_is_negative():
    stage, draft = stage_of(), draft_of()
    draft.tokens = [Tokens(states / 100, mask) for states, mask in draft.tokens]
    stage.flow.mix.weight.data *= 30
    stage(draft)
    loss = stage.losses(draft, supervision_of())["flow"]
    loss.backward()
    assert loss < 0 and stage.flow.mix.weight.grad.any()


def test_an_untrusted_modality_takes_no_part_in_recovery_or_attention():
    stage, results = stage_of(), []
    for scale in (1, 50):
        draft = draft_of()
        draft.tokens[0] = Tokens(draft.tokens[0].states * scale, draft.tokens[0].mask)
        draft.reliability = PRESENT * torch.tensor([0.0, 1.0, 1.0])
        stage(draft)
        results.append([tokens.states[4] for tokens in draft.tokens[1:]])
    torch.testing.assert_close(*results)


def test_flows_learn_to_carry_the_class_between_modalities_that_are_never_paired():
    torch.manual_seed(0)
    stage, y = DiCMoR(["vector"] * 2, 4, Multiclass(2), decoder=False), torch.arange(256) // 2 % 2
    centres = torch.tensor([[[2.0, 0, 0, 0], [-2, 0, 0, 0]], [[0, 0, 1, -2], [0, 0, 1, 2]]])
    present = F.one_hot(torch.arange(256) % 2).bool()
    states = (centres[:, y] + 0.3 * torch.randn(2, 256, 4)) * present.T[..., None]
    supervision = Supervision(torch.arange(256), torch.ones(256, dtype=torch.bool), F.one_hot(y).float(), {})
    optimiser = torch.optim.Adam(stage.parameters(), 0.02)
    for _ in range(150):
        stage(
            draft := Draft(
                [], present, [Tokens(x[:, None], has[:, None]) for x, has in zip(states, present.T)]
            )
        )
        optimiser.zero_grad()
        stage.losses(draft, supervision)["flow"].backward()
        optimiser.step()
    recovered = draft.tokens[1].pooled()[present[:, 0]]
    assert (torch.cdist(recovered, centres[1]).argmin(1) == y[present[:, 0]]).float().mean() > 0.95
