import numpy as np
import pandas as pd
import pytest

from hypergraph import build_graph, load_graph
from hypergraph.embedding.coverage import locate_facilities
from hypergraph.embedding.view import unit_rows


def test_the_lazy_search_picks_what_the_plain_greedy_one_does():
    rng = np.random.default_rng(0)
    embedding, (quality, demand) = unit_rows(rng.normal(size=(50, 4))), rng.random((2, 50))
    service, picked = quality * (embedding @ embedding.T).clip(0) ** 2, [0, 1]
    for _ in range(6):
        picked.append(max(range(50), key=lambda j: demand @ service[:, [*picked, j]].max(axis=1)))
    assert locate_facilities(embedding, quality, demand, np.arange(50) < 2, 6).tolist() == picked[2:]


def test_representatives_reach_every_group_and_are_rich_in_modalities():
    rng = np.random.default_rng(0)
    y = pd.Series(np.repeat(np.arange(5), [90, 60, 30, 30, 30]), [f"s{row}" for row in range(240)])
    X = {
        name: pd.DataFrame(3 * rng.normal(size=(5, 8))[y] + rng.normal(size=(240, 8)), y.index)
        for name in "ab"
    }
    X["a"].iloc[::3] = X["b"].iloc[1::3] = np.nan
    chosen = build_graph(X).representatives(5)
    assert sorted(y[chosen]) == [0, 1, 2, 3, 4]
    assert all(x.loc[chosen].notna().all(axis=None) for x in X.values())


def test_every_sample_can_be_asked_for_but_no_more(clinic):
    assert sorted(clinic.representatives(6)) == list("pqrstu")
    with pytest.raises(ValueError, match="from 0 to 6"):
        clinic.representatives(7)


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(7 * np.arange(12), name="patient"),
        pd.date_range("2020-01-01", periods=12),
        pd.MultiIndex.from_product([range(6), ["left", "right"]]),
    ],
    ids=["integers", "dates", "pairs"],
)
def test_representatives_come_in_the_type_of_the_given_index(index, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 3)), index)
    rows = build_graph({"a": frame.to_numpy()}).representatives(3)
    graph = build_graph({"a": frame})
    graph.save(tmp_path / "graph.hgmf")
    for copy in graph, graph.clone(), load_graph(tmp_path / "graph.hgmf"):
        assert copy.representatives(3).tolist() == index[rows].tolist()
