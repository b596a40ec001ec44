import numpy as np
import pandas as pd
import pytest

from hypergraph import plot


def entries(ax):
    return [label.get_text() for label in ax.get_legend().texts]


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
