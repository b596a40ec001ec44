import numpy as np
import pytest

from hypergraph import build_graph


def test_pattern_and_block_tables_match_the_hand_count(clinic):
    patterns, blocks = clinic.pattern_table(), clinic.block_table()
    assert patterns["samples"].to_dict() == {"a": 2, "a+b": 2, "b": 1, "c": 1}
    np.testing.assert_array_equal(patterns["from_others"], [0, 0.25, 1, np.nan])
    assert patterns["labelled"].tolist() == [2, 2, 0, 0]
    assert blocks["candidates"].to_dict() == {"a": 4, "b": 3, "c": 1}
    assert blocks.loc["a", "distance"] == pytest.approx(np.mean([1, 1, 4, 16]) / (2 * np.var([0, 1, 3, 7])))


def test_a_samples_hyperedges_start_with_those_it_centres(clinic):
    table = clinic.hyperedge_table("r")
    assert table["members"].map("".join).tolist() == ["rq", "rs", "sr", "sr"]
    assert table["block"].tolist() == ["a", "b", "a", "b"]
    assert table["purity"].tolist() == [0.5, 1, 1, 1]
    assert table["pattern_mix"].iloc[0] == {"a+b": 1, "a": 1}
    assert clinic.hyperedge_table("u")["size"].tolist() == [1]
    assert clinic.hyperedge_table("u", block="a").empty


def test_look_ups_agree_with_filtering_the_whole_table(incomplete):
    graph = build_graph(incomplete(), 4)
    whole, samples = graph.hyperedge_table(), graph.sample_table()
    for sample in range(0, 60, 7):
        holds = whole["members"].map(lambda members: sample in members)  # noqa: B023
        assert graph.hyperedge_table(sample).sort_index().equals(whole[holds])
    for block in graph.block_table().index:
        assert graph.hyperedge_table(block=block).equals(whole[whole["block"] == block])
        has = samples["pattern"].map(lambda name: set(block.split("+")) <= set(name.split("+")))  # noqa: B023
        assert graph.sample_table(block=block).equals(samples[has])
    for pattern in graph.pattern_table().index:
        members = samples[samples["pattern"] == pattern]
        assert graph.sample_table(pattern=pattern.split("+")[::-1]).equals(members)
        assert graph.hyperedge_table(pattern=pattern).equals(whole[whole["centre"].isin(members.index)])


def test_neighbours_are_named_by_id_and_follow_new_labels(clinic):
    assert clinic.neighbours("r")[["block", "label"]].to_dict("index") == {
        "q": {"block": "a", "label": "ill"},
        "s": {"block": "b", "label": "well"},
    }
    clinic.set_labels(range(6))
    assert clinic.neighbours("r", block="b")["label"].tolist() == [3]


def test_unknown_names_are_refused(clinic):
    with pytest.raises(ValueError, match="no sample 'z'"):
        clinic.neighbours("z")
    with pytest.raises(ValueError, match="no block 'a\\+c'"):
        clinic.hyperedge_table(block="a+c")
    with pytest.raises(ValueError, match="no sample -1"):
        build_graph(np.eye(3)).neighbours(-1)
