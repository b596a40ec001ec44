import numpy as np
import pytest
import torch
from sklearn.feature_selection import f_classif

from hgmf.sources.relevance import relevance
from hgmf.training.episodes import Episodes
from hypergraph.samples.modality import Modality


def signals(x, y):
    episodes = Episodes.of(torch.eye(3)[y], torch.arange(len(y)) % 4)
    modality = Modality("vector", x.astype(np.float32), np.arange(len(y)))
    return relevance(modality, torch.ones(len(y), dtype=torch.bool), episodes).numpy()


@pytest.mark.parametrize("seed", range(3))
def test_columns_rank_as_by_the_f_test_on_the_labels_that_an_episode_sees(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=120)
    x = rng.normal(size=(120, 500)) + np.outer(y, np.arange(500) < 10)
    found, seen = signals(x, y), np.arange(120) % 4 != 1
    assert np.argsort(-found[1])[:15].tolist() == np.argsort(-f_classif(x[seen], y[seen])[0])[:15].tolist()
    assert found[-1, :10].min() > 10 * np.quantile(found[-1, 10:], 0.99)


def test_a_hidden_label_changes_nothing():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(60, 20)), rng.integers(3, size=60)
    np.testing.assert_array_equal(signals(x, y)[0], signals(x, np.where(np.arange(60) % 4, y, 0))[0])
