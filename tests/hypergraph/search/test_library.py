import faiss
import numpy as np
import pytest

from hypergraph import build_graph


@pytest.mark.parametrize(("platform", "limits"), [("darwin", {1}), ("linux", set())])
def test_faiss_is_held_to_one_thread_on_macos_alone(monkeypatch, platform, limits):
    asked = set()
    monkeypatch.setattr(faiss, "omp_set_num_threads", asked.add)
    monkeypatch.setattr("hypergraph.search.library.sys", type("sys", (), {"platform": platform}))
    build_graph(np.eye(4))
    assert asked == limits
