import tracemalloc

import numpy as np
import pytest

from hgmf import HGMFClassifier
from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hgmf.preprocessing.ragged import Ragged
from hgmf.preprocessing.summaries import SUMMARIES, Summaries
from hypergraph.files import storage


def sawteeth(rows, seed):
    """The middle channel rises slowly in one class and falls slowly in the other, which no summary shows."""
    rng, y = np.random.default_rng(seed), np.arange(rows) % 2
    sequences = [0.3 * rng.normal(size=(length, 3)) for length in rng.integers(40, 120, rows)]
    for steps, label in zip(sequences, y):
        steps[:, 1] += (2 * label - 1) * (np.arange(len(steps)) + rng.integers(8)) % 8
        steps[rng.random(steps.shape) < 0.05] = np.nan
    return sequences, y


def test_shape_is_learnt_by_default_from_unequal_sequences_with_gaps_and_credited_to_its_channel():
    (train, y), (test, truth) = sawteeth(40, 0), sawteeth(40, 1)
    model = HGMFClassifier(random_state=0).fit({"s": train}, y)
    assert (model.predict({"s": test}) == truth).mean() >= 0.95

    data = MultimodalData({"s": train})
    fitted = Preprocessing.fit(data)
    part, x = fitted.parts[0], fitted.embed(data)["s"].take()
    direction = np.broadcast_to(x[y == 1].mean(0) - x[y == 0].mean(0), x.shape)
    for given in (None, data.modalities["s"]):
        amounts = np.multiply(*part.pull_back(x, direction, given))[y == 1].sum(0)
        assert np.argmax([amounts[part.origins == channel].sum() for channel in range(3)]) == 1


def test_a_sequence_is_embedded_alike_alone_and_after_saving(tmp_path):
    data = MultimodalData({"s": sawteeth(12, 0)[0]})
    fitted = Preprocessing.fit(data)
    storage.write(tmp_path / "state", "test", fitted.state())
    loaded = Preprocessing.from_state(storage.read(tmp_path / "state", "test"))
    np.testing.assert_allclose(
        loaded.embed(data[[5]])["s"].take(), fitted.embed(data)["s"].take([5]), atol=1e-4
    )


def test_summaries_worked_by_hand():
    sequences = Ragged.of([np.array([[4.0], [0], [2], [8], [6]]), np.array([[3.0]])])
    table = Summaries(sequences, np.ones((6, 1), dtype=bool)).table(list(SUMMARIES))
    first = [4, np.sqrt(8), 0, 8, 4, 6, 14 / 5, 1, 2, 4, 6, 4.8 / 5, np.log(5)]
    np.testing.assert_allclose(table, [first, [3, 0, 3, 3, 3, 3, 0, 1, 3, 3, 3, 0, 0]], atol=1e-12)


def test_the_rounding_left_in_z_scored_sequences_is_not_blown_up():
    x = np.random.default_rng(0).normal(size=(20, 30, 1))
    data = MultimodalData({"s": (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)})
    columns = Preprocessing.fit(data).columns(data)["s"].take()
    assert not columns[:, :2].any() and columns[:, 2].std() > 0.5


@pytest.mark.parametrize("steps", [np.ones((30, 2)), np.array([[1.0, np.nan]])])
def test_sequences_that_hardly_change_need_no_kernels(steps):
    data = MultimodalData({"s": [steps, 2 * steps, 3 * steps]})
    fitted = Preprocessing.fit(data)
    assert fitted.parts[0].kernels is None and np.isfinite(fitted.embed(data)["s"].take()).all()


def test_one_long_sequence_does_not_pad_the_others():
    rng = np.random.default_rng(0)
    data = MultimodalData({"s": [rng.normal(size=(length, 1)) for length in [50_000] + [20] * 299]})
    fitted = Preprocessing.fit(data[1:20])
    tracemalloc.start()
    fitted.embed(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 300 * 50_000 * 4 / 2
