from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from hypergraph import build_graph, plot


def test_patterns_show_their_exact_counts(clinic):
    ax = plot.patterns(clinic)
    assert [label.get_text() for label in ax.texts] == ["2", "2", "1", "1"]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a (4)", "b (3)", "c (1)"]
    assert "2 of 4 patterns" in plot.patterns(clinic, top=2).get_title("left")


def test_flow_shows_each_rows_shares(clinic):
    np.testing.assert_allclose(plot.flow(clinic).images[0].get_array()[1], [0.25, 0.75, 0, 0])


def test_hyperedges_name_their_blocks_and_members(clinic):
    words = [label.get_text() for label in plot.hyperedges(clinic, "r").texts]
    assert words == ["a", "q\n0.28", "b", "s\n0.32", ""]
    assert "0 hyperedges" in plot.hyperedges(clinic, "u", block="a").get_title("left")


@pytest.mark.parametrize("draw", [plot.patterns, plot.flow, plot.agreement, lambda g: plot.hyperedges(g, 0)])
def test_labels_do_not_overlap_with_many_patterns(incomplete, draw):
    ax = draw(build_graph(incomplete(400, (2,) * 11, absent=0.2), y=np.arange(400) % 3))
    ax.figure.draw_without_rendering()
    labels = [label for label in [*ax.texts, *ax.get_yticklabels()] if label.get_text()]
    boxes = [label.get_window_extent() for label in labels]
    assert len(boxes) > 10 and not any(a.fully_overlaps(b) for a, b in combinations(boxes, 2))


def test_users_text_is_not_read_as_mathematics(hostile):
    for ax in plot.patterns(hostile), plot.hyperedges(hostile, hostile.ids[0]):
        ax.figure.draw_without_rendering()
    assert "_b" in [label.get_text() for label in ax.get_legend().texts]


@pytest.mark.parametrize("draw", [plot.patterns, plot.flow, plot.agreement])
def test_bad_arguments_are_named(clinic, draw):
    with pytest.raises(ValueError, match="top must be"):
        draw(clinic, 0)
    with pytest.raises(ValueError, match="expected a graph"):
        draw(None)


def test_long_ids_are_told_apart_and_do_not_collide():
    ids = [f"TCGA-COHORT-SITE-PATIENT-{row:03}-01A" for row in range(12)]
    graph = build_graph({"a": pd.DataFrame(np.arange(12.0) ** 2, ids)}, 8)
    ax = plot.hyperedges(graph, ids[0])
    ax.figure.draw_without_rendering()
    captions = [label for label in ax.texts if "01A" in label.get_text()]
    assert len({label.get_text().split()[0] for label in captions}) == 7
    boxes = [label.get_window_extent() for label in captions]
    assert not any(left.overlaps(right) for left, right in zip(boxes, boxes[1:]))
