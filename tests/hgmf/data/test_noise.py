import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from hgmf.data import MultimodalData, corrupt


def noisy(values, kind="gaussian", level=5):
    data = MultimodalData({"m": values})
    return corrupt(data, data.present, kind, level, 0).modalities["m"].take()


@pytest.fixture
def mixed():
    rng = np.random.default_rng(0)
    vector = rng.normal(size=(6, 30))
    vector[0], vector[1, 2] = np.nan, np.nan
    return MultimodalData(
        {
            "vector": vector,
            "counts": sparse.csr_matrix(rng.poisson(1.0, (6, 90))),
            "table": pd.DataFrame(rng.normal(size=(6, 60))).assign(sex=list("fmfmfm")),
            "sequence": [rng.normal(size=(40 + i, 2)) for i in range(6)],
            "image": rng.integers(0, 255, (6, 8, 8, 3), dtype=np.uint8),
            "text": ["some words to blank"] * 6,
        }
    )


def cell(data, name, row):
    value = data.modalities[name].take([row])
    value = value.toarray() if sparse.issparse(value) else value
    return repr(np.asarray(value).tolist())


@pytest.mark.parametrize("kind", ["gaussian", "salt_and_pepper"])
def test_only_the_chosen_cells_change_and_the_input_is_untouched(mixed, kind):
    cells = np.zeros(mixed.shape, dtype=bool)
    cells[[0, 1, 4]] = True
    before = [[cell(mixed, name, row) for name in mixed.names] for row in range(6)]
    result = corrupt(mixed, cells, kind, 100, 0)
    after = [[cell(result, name, row) for name in mixed.names] for row in range(6)]
    assert np.array_equal(np.array(before) != np.array(after), cells & mixed.present)
    assert before == [[cell(mixed, name, row) for name in mixed.names] for row in range(6)]
    assert np.array_equal(result.present, mixed.present)
    assert np.isnan(result.modalities["vector"].take([1])[0, 2])


def test_level_zero_changes_nothing(mixed):
    assert corrupt(mixed, mixed.present, "gaussian", 0, 0).modalities == mixed.modalities


def test_gaussian_noise_follows_each_features_own_scale():
    clean = np.random.default_rng(1).normal(size=(4000, 2)) * [1, 1000]
    np.testing.assert_allclose((noisy(clean) - clean).std(axis=0), [1, 1000], rtol=0.06)


def test_image_noise_is_fresh_for_each_image_shared_by_channels_and_clipped():
    first, second = noisy(np.full((2, 64, 64, 3), 128, dtype=np.uint8), level=2)
    assert first.std() == pytest.approx(20, rel=0.05)
    assert np.array_equal(first[..., 0], first[..., 2]) and not np.array_equal(first, second)
    assert noisy(np.zeros((1, 64, 64, 3), dtype=np.uint8), level=1)[0].max() < 60


def test_salt_and_pepper_strikes_some_images_in_a_tenth_of_their_pixels():
    images = np.stack(noisy(np.full((400, 16, 16, 3), 128, dtype=np.uint8), "salt_and_pepper", 50))
    shares = (images != 128).mean(axis=(1, 2, 3))
    assert set(np.unique(images)) == {0, 128, 255}
    assert (shares > 0).mean() == pytest.approx(0.5, abs=0.07)
    assert shares[shares > 0].mean() == pytest.approx(0.1, abs=0.01)


def test_words_are_blanked_at_a_tenth_of_the_level():
    assert noisy(["word " * 3000], level=3)[0].count("_") == pytest.approx(900, rel=0.1)


def test_sparse_counts_stay_sparse_and_non_negative():
    counts = sparse.random(50, 200, 0.05, format="csr", random_state=0)
    result = noisy(counts, level=50)
    assert result.nnz == counts.nnz and result.min() == 0


@pytest.mark.parametrize("kind, level, cause", [("blur", 1, "blur"), ("gaussian", -1, "level")])
def test_bad_settings_are_named(mixed, kind, level, cause):
    with pytest.raises(ValueError, match=cause):
        corrupt(mixed, mixed.present, kind, level)
