import numpy as np
import pytest
from sklearn.datasets import load_iris

from hgmf.clustering.count import choose_count
from hypergraph.embedding.view import View


def count(x):
    view = View(np.arange(len(x)), x.astype(np.float32))
    return choose_count({"a": view}, len(x), np.random.default_rng(0))[0]


def test_the_one_separate_iris_species_is_found():
    x = load_iris().data
    assert count(x / x.std(axis=0)) == 2


@pytest.mark.parametrize("groups", [1, 2, 3])
def test_separate_groups_in_a_few_rounded_columns_are_counted(groups):
    x = 8 * np.eye(3)[np.arange(300) % groups] + np.random.default_rng(0).normal(size=(300, 3))
    assert count(x.round(1)) == groups


@pytest.mark.parametrize("ties", ["categories", "filled means", "detection limit"])
def test_ties_in_noise_are_no_clusters(ties):
    rng = np.random.default_rng(0)
    if ties == "categories":
        x = np.eye(4)[rng.integers(4, size=(500, 3))].reshape(500, -1)
    elif ties == "detection limit":
        x = np.sqrt(rng.normal(size=(500, 2)).clip(0))
    else:
        x = rng.normal(size=(500, 3)) * (rng.random((500, 3)) < 0.6)
    assert count(x) == 1
