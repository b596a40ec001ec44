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


def test_a_map_draws_every_sample_on_a_scale_or_by_group():
    points = np.random.default_rng(0).normal(size=(6000, 2))
    for colours in pd.Series(np.arange(6000) % 3, dtype=object), pd.Series([np.nan, 0.5, 1.5] * 2000):
        ax = plot.sample_map(points, colours, "doubt")
        assert sum(len(layer.get_offsets()) for layer in ax.collections) == 6000
        assert (ax.get_legend() is None) == (colours.dtype == float)
