import math

import pytest
import torch
import torch.nn.functional as F

from hgmf.nn import QMF
from hgmf.nn.encoders.encoding import Draft, Supervision, Tokens
from hgmf.nn.qmf.loss_history import LossHistory, ranking_loss
from hgmf.nn.qmf.qmf import energy_weight
from hgmf.nn.qmf.typicality import Typicality
from hgmf.tasks import Multiclass, Regression

PRESENT = torch.tensor([[1, 1], [1, 0], [0, 1], [1, 1]], dtype=torch.bool)
SUPERVISION = Supervision(
    torch.tensor([5, 0, 2, 3]),
    torch.tensor([True, True, True, False]),
    F.one_hot(torch.arange(4) % 3).float(),
    {},
)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def run(stage, values=None, present=PRESENT):
    values = values or [torch.randn(len(present), 8) for _ in range(2)]
    states = torch.randn(2, len(present), 1, 8) * present.T[..., None, None]
    stage(draft := Draft(values, present, [Tokens(x, has[:, None]) for x, has in zip(states, present.T)]))
    return draft


def rank(weight, difficulty, valid=None, **options):
    valid = torch.tensor(valid or [True] * len(weight))
    return ranking_loss(
        torch.tensor(weight)[:, None], torch.tensor(difficulty)[:, None], valid[:, None], **options
    )


@pytest.mark.parametrize("shift", [0.0, 3.0, 1e4])
def test_the_energy_weight_of_flat_logits(shift):
    assert energy_weight(torch.zeros(7) + shift) == pytest.approx((math.log(7) + shift) / 10)


def test_the_ranking_loss_has_a_true_margin_or_the_authors_tolerance():
    assert rank([2.0, 0.0], [1.0, 0.0]) == 3
    assert rank([2.0, 0.0], [1.0, 0.0], margin=False) == 1


def test_equal_histories_one_row_or_none_give_no_ranking_loss():
    assert (
        rank([2.0, 0.0], [0.4, 0.4]) == rank([2.0], [1.0]) == rank([2.0, 0.0], [1.0, 0.0], [False] * 2) == 0
    )


def test_ranking_pairs_skip_absent_cells():
    assert rank([9.0, 2.0, -9.0, 0.0], [0.0, 1.0, 0.7, 0.0], [False, True, False, True]) == 3


def test_the_history_is_a_mean_over_visits_scaled_between_visited_extremes():
    history, valid = LossHistory(5, 1), torch.ones(3, 1, dtype=torch.bool)
    assert not history(torch.tensor([0, 1, 2]), torch.full((3, 1), 2.0), valid).any()
    scaled = history(torch.tensor([2, 1, 4]), torch.tensor([[6.0], [4.0], [10.0]]), valid)
    assert scaled.flatten().tolist() == [0.25, 0.125, 1.0]


def test_only_training_on_labelled_present_cells_enters_the_checkpointed_history():
    stage = QMF(2, 8, Multiclass(3), 6).eval()
    stage.losses(run(stage), SUPERVISION)
    assert not stage.history.mean.any()
    stage.train().losses(run(stage), SUPERVISION)
    assert stage.state_dict()["history.mean"].nonzero().tolist() == [[0, 0], [2, 1], [5, 0], [5, 1]]


def test_fusion_treats_the_weights_as_constants_and_ranking_does_not():
    stage = QMF(2, 8, Multiclass(3), 6)
    draft = run(stage)
    direction = torch.randn(4, 3)
    (gradient,) = torch.autograd.grad(draft.scores, draft.notes["qmf"].scores, direction, retain_graph=True)
    weight = (0.5 + draft.notes["qmf"].scores.logsumexp(-1) / 10) * PRESENT
    torch.testing.assert_close(gradient, weight[..., None] * direction[:, None])
    stage.losses(draft, SUPERVISION)["ranking"].backward()
    assert stage.heads.weight.grad.any()


def test_weights_are_zero_where_absent_and_never_reverse_a_vote():
    stage = QMF(2, 8, Multiclass(3), 6).eval()
    stage.heads.bias.data -= 100
    assert torch.equal(run(stage).reliability.sign(), PRESENT.float())


def test_regression_takes_a_weighted_mean_so_that_absent_cells_do_not_shrink_it():
    stage = QMF(2, 8, Regression(1), 6).eval()
    stage.heads.weight.data[..., 0], stage.heads.bias.data[..., 0] = 0, 4
    torch.testing.assert_close(run(stage).scores, torch.full((4, 1), 4.0))


@pytest.mark.parametrize(("width", "left"), [(6, 0.4), (300, 0.02)])
def test_typicality_spares_new_clean_rows_and_catches_noise_of_the_same_size(width, left):
    x = torch.randn(400, 2) @ torch.randn(2, width) + 0.1 * torch.randn(400, width)
    typicality = Typicality()
    typicality.fit(x[:100])
    assert typicality(x[100:]).mean() > 0.95
    assert typicality(x.std(0) * torch.randn(300, width)).mean() < left


def test_noise_lowers_a_sequences_weight_but_a_row_is_never_silenced():
    stage, present = QMF(2, 8, Multiclass(3), 200).eval(), torch.ones(200, 2, dtype=torch.bool)
    waves = (torch.arange(30) / 5 + 6 * torch.rand(200, 1)).sin()[..., None]
    waves[::2, 20:] = torch.nan
    supervision = Supervision(torch.arange(200), present[:, 0], torch.zeros(200, 3), {})
    stage.calibrate(lambda: [(run(stage, [waves, waves], present), supervision)])
    noisy = waves + torch.randn_like(waves)
    one, both = (run(stage, [noisy, other], present).reliability for other in (waves, noisy))
    assert one[:, 0].max() < 0.05 and one[:, 1].mean() > 0.9
    assert 0.4 < both.amax(1).min() < 0.6


def test_likeness_to_pure_noise_catches_a_shift_that_the_distance_misses():
    x, noise = torch.randn(900, 200), torch.ones(200)
    plain, shown = Typicality(), Typicality()
    shown.noise = noise
    for typicality in (plain, shown):
        typicality.fit(x[:600])
    half_noise = (x[600:] + noise) / 2
    assert plain(half_noise).mean() > 0.95 and shown(x[600:]).mean() > 0.95
    assert shown(half_noise).mean() < 0.5


def test_mild_noise_costs_less_weight_than_strong_noise():
    x = torch.randn(600, 3) @ torch.randn(3, 50) + 0.1 * torch.randn(600, 50)
    typicality = Typicality()
    typicality.fit(x[:300])
    mild, strong = (typicality(x[300:] + level * x.std() * torch.randn(300, 50)).mean() for level in (0.2, 2))
    assert mild > 0.7 and strong < 0.05
