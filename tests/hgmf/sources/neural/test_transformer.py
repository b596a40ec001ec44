from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hgmf import HGMFClassifier, HGMFRegressor, load
from hgmf.nn.encoders.encoding import Draft, Supervision, Tokens
from hgmf.sources.neural import transformer
from hgmf.sources.neural.stage_context import StageContext
from hgmf.tasks import Multiclass, Multilabel, Regression

PRESENT = torch.tensor([[True, True], [True, False], [False, True]])


def build(task=None, **options):
    torch.manual_seed(0)
    context = StageContext(SimpleNamespace(names=["a", "b"]), task or Multiclass(2), 8, 0.0, 3)
    return transformer.build(context, **options)


def run(stage, present=PRESENT, masks=PRESENT, reliability=None):
    states = torch.randn(2, 3, 1, 8, generator=torch.Generator().manual_seed(0))
    draft = Draft([], present, [Tokens(x, has[:, None]) for x, has in zip(states, masks.T)], reliability)
    stage(draft)
    return draft


@pytest.mark.parametrize(("weight", "heads"), [(1, [0, 1, 2]), (0, [0, 0, 0])])
def test_a_lone_modality_uses_its_own_head_if_that_was_trained(weight, heads):
    stage = build(unimodal_weight=weight, fusion_layer=1)
    draft = run(stage)
    torch.testing.assert_close(draft.scores, stage.transformer(draft.tokens, 1).scores[[0, 1, 2], heads])


@pytest.mark.parametrize("task", [Multiclass(2), Multilabel(2), Regression(2)])
def test_the_unimodal_loss_covers_the_labelled_cells_that_were_observed(task):
    stage, target = build(task, fusion_layer=0), torch.tensor([[1.0, 0], [0, 1], [0, 0]])
    draft = run(stage, masks=torch.ones_like(PRESENT))
    supervision = Supervision(torch.arange(3), torch.tensor([True, True, False]), target, {})
    scores = stage.transformer(draft.tokens, 0).scores
    expected = task.loss(scores[[0, 0, 1], [1, 2, 1]], target[[0, 0, 1]]).mean()
    torch.testing.assert_close(stage.losses(draft, supervision)["unimodal"], expected)


def test_a_recovered_cell_counts_in_full_and_an_untrusted_one_not_at_all():
    stage, full = build().eval(), torch.ones_like(PRESENT)
    recovered = run(stage, PRESENT, full, PRESENT.float())
    torch.testing.assert_close(recovered.scores, run(stage, full, full).scores)
    torch.testing.assert_close(run(stage, full, full, PRESENT.float()).scores, run(stage).scores)


def test_the_search_moves_the_policy_alone_and_then_stops():
    stage = build(search_epochs=1)

    def search(epoch):
        for _ in range(6):
            stage.validation_step(lambda: run(stage).scores.square().sum(), epoch)
        return stage.policy.alpha.detach().clone()

    found = search(epoch=0)
    assert found.any() and stage.fusion_layer == found.argmax()
    assert all(parameter.grad is None for parameter in stage.parameters())
    assert torch.equal(search(epoch=1), found)
    loaded = build()
    loaded.load_state_dict(stage.state_dict())
    torch.testing.assert_close(run(loaded.eval()).scores, run(stage).scores)


@pytest.mark.parametrize(
    "options",
    [{"fusion_layer": 3}, {"num_layers": 0}, {"heads": 3}, {"unimodal_weight": -1}, {"max_tokens": 0}],
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build(**options)


def test_a_search_resumes_from_its_state_dict():
    stage, resumed = build(), build()

    def search(stage):
        torch.manual_seed(1)
        for _ in range(4):
            stage.validation_step(lambda: run(stage).scores.square().sum(), 0)

    search(stage)
    resumed.load_state_dict(stage.state_dict())
    search(stage)
    search(resumed)
    assert torch.equal(stage.policy.alpha, resumed.policy.alpha)


def test_the_search_avoids_the_last_layer_when_one_modality_must_query_the_other():
    rng, one_hot = np.random.default_rng(0), np.eye(3)
    keys, values = rng.permuted(np.tile(np.arange(3), (900, 1)), axis=1), rng.integers(3, size=(900, 3))
    X = {
        "key": one_hot[wanted := rng.integers(3, size=900)],
        "pairs": np.dstack([one_hot[keys], one_hot[values]]),
    }
    y = values[keys == wanted[:, None]]
    model = HGMFClassifier(
        encoder="transformer",
        num_layers=0,
        modalities={"pairs": torch.nn.Identity()},
        method_options={"transformer": {"num_layers": 2}},
        hidden_channels=32,
        dropout=0.0,
        modality_dropout=0.0,
        max_epochs=14,
        random_state=0,
    ).fit(X, y)
    alpha = model.model_.sources[0].stage("fusion").policy.alpha
    assert model.fusion_layer_ == 0 and alpha.softmax(0)[0] > 0.7
    assert model.score(X, y) > 0.9


@pytest.mark.parametrize("task", ["regression", "multilabel"])
def test_other_tasks_are_learnt_from_incomplete_data_and_survive_saving(task, tmp_path):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(200, 2))
    X = {name: signal @ rng.normal(size=(2, 6)) for name in "abc"}
    for m, values in enumerate(X.values()):
        values[m::3] = np.nan
    estimator, y = (HGMFRegressor, signal) if task == "regression" else (HGMFClassifier, (signal > 0) * 1)
    model = estimator(
        encoder="transformer", num_layers=0, hidden_channels=16, lr=0.01, max_epochs=8, random_state=0
    )
    assert model.fit(X, y).score(X, y) > 0.8
    model.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").predict(X), model.predict(X), atol=1e-6)
