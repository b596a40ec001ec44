import numpy as np
import pandas as pd
import pytest
import torch

from hypergraph import plot


def entries(ax):
    return [label.get_text() for label in ax.get_legend().texts]


def test_embeddings_keep_two_columns_as_they_are():
    ax = plot.embeddings([[0, 1], [2, 3], [4, 5]], [2.0, np.nan, 1.0])
    assert entries(ax) == ["1", "2", "unlabelled"]
    assert [points.get_offsets().tolist() for points in ax.collections][0] == [[2, 3]]


def test_large_embeddings_are_thinned_and_say_so():
    ax = plot.embeddings(np.random.default_rng(0).normal(size=(6000, 4)), np.arange(6000) % 70)
    assert sum(len(points.get_offsets()) for points in ax.collections) == 5000
    assert "5,000 of 6,000" in ax.get_title("left") and entries(ax)[-1] == "other or unlabelled"


def test_patterns_are_named_when_few_and_counted_when_many():
    few = np.array([[1, 0, 0], [1, 0, 0], [1, 1, 1]])
    assert entries(plot.embeddings_by_pattern(np.eye(3), few, "abc")) == ["a", "all modalities"]
    many = np.arange(1, 32)[:, None] >> np.arange(5) & 1
    assert entries(plot.embeddings_by_pattern(np.eye(31), many, "abcde")) == list("12345")


def test_recovery_shows_a_shrunken_distribution_as_narrower():
    real = np.random.default_rng(0).normal(size=(200, 1))
    ax = plot.recovery(real, real / 4)
    spans = [np.ptp(body.get_paths()[0].vertices[:, 1]) for body in ax.collections]
    assert spans[0] == pytest.approx(4 * spans[1])
    assert entries(plot.recovery(np.ones((1, 3)), np.ones((5, 3)))) == ["real (left)", "recovered (right)"]


def test_weights_leave_out_absent_modalities():
    ax = plot.modality_weights(pd.DataFrame({"a": [1, 0.3], "b": [0, 0.7], "c": [0, 0]}))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c (0)", "a (2)", "b (1)"]


def test_curves_skip_epochs_that_lack_a_key():
    ax = plot.training_curves([{"loss": 3.0}, {"loss": 2.0, "validation": 2.5}])
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 3], [2, 2]], [[2, 2.5]]]


@pytest.mark.parametrize(
    ("draw", "arguments", "message"),
    [
        (plot.embeddings, (np.eye(3), [0, 1]), "3 embeddings"),
        (plot.recovery, (np.eye(3), np.eye(2)), "3 columns"),
        (plot.modality_weights, (np.ones(3),), "2-D"),
        (plot.training_curves, ([],), "cannot draw"),
    ],
)
def test_mismatched_input_is_named(draw, arguments, message):
    with pytest.raises(ValueError, match=message):
        draw(*arguments)


def test_phases_follow_one_another():
    history = [{"epoch": epoch, "loss": 1.0} for epoch in (0, 1, 2, 0, 1)]
    assert [line.get_xdata().tolist() for line in plot.training_curves(history).lines] == [[0, 1, 2], [3, 4]]


def test_fractional_task_are_drawn_in_quartiles_straight_from_a_network():
    ax = plot.embeddings(torch.eye(6, requires_grad=True), [-2.5, -1.5, 0.5, 2.5, 10.5, np.nan])
    names = [label.get_text() for label in ax.get_legend().texts]
    assert names[1:] == ["(-1.5, 0.5]", "(0.5, 2.5]", "(2.5, 10.5]", "unlabelled"]


def test_embeddings_that_do_not_fit_are_refused():
    with pytest.raises(ValueError, match="one entry per sample"):
        plot.embeddings(np.eye(3), np.eye(3))
    with pytest.raises(ValueError, match="finite"):
        plot.embeddings(np.full((3, 2), np.nan), [0, 1, 2])
    with pytest.raises(ValueError, match="1 names"):
        plot.embeddings_by_pattern(np.eye(3), np.eye(3), ["a"])
