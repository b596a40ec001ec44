import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from hgmf.data import MultimodalData, hide_cells, hide_samples, keep_only, load_handwritten, modality_subsets

MECHANISMS = st.sampled_from(["random", "values", "label"])
quick = settings(max_examples=40, deadline=None, derandomize=True)


def complete(samples, modalities):
    rng = np.random.default_rng(0)
    return MultimodalData(list(rng.normal(size=(modalities, samples, 2))), y=np.arange(samples) % 2)


@quick
@given(st.integers(1, 40), st.integers(1, 6), st.floats(0, 1), MECHANISMS)
def test_the_share_of_cells_is_exact_and_every_sample_keeps_one(samples, modalities, share, mechanism):
    rate = share * (1 - 1 / modalities)
    present = hide_cells(complete(samples, modalities), rate, 0, mechanism=mechanism).present
    assert abs((~present).sum() - rate * present.size) <= 0.5 + 1e-9
    assert present.any(axis=1).all()


@quick
@given(st.integers(1, 40), st.integers(2, 6), st.floats(0, 1), MECHANISMS)
def test_the_share_of_samples_is_exact(samples, modalities, rate, mechanism):
    present = hide_samples(complete(samples, modalities), rate, 0, mechanism=mechanism).present
    assert (~present.all(axis=1)).sum() == round(rate * samples)
    assert present.any(axis=1).all()


@pytest.mark.parametrize("hide", [hide_cells, hide_samples])
def test_rate_zero_hides_nothing_and_higher_rates_hide_supersets(hide):
    data = complete(50, 4)
    none, some, more = (hide(data, rate, 3).present for rate in (0, 0.2, 0.6))
    assert none.all() and (more <= some).all()


def test_cells_absent_already_count_towards_the_rate():
    data = hide_cells(complete(50, 4), 0.2, 0)
    present = hide_cells(data, 0.5, 1).present
    assert present.mean() == 0.5 and (present <= data.present).all()
    assert np.array_equal(hide_cells(data, 0.1, 1).present, data.present)


def test_hidden_values_are_nowhere_in_the_result():
    secret = 123456.75
    values = np.array([[1.0], [secret]])
    data = MultimodalData(
        {
            "dense": values,
            "sparse": sparse.csr_matrix(values),
            "table": pd.DataFrame({"x": values[:, 0], "c": ["open", "secret"]}),
            "sequence": values[:, None].astype(np.float32),
            "text": ["open", "secret"],
            "kept": np.ones(2),
        }
    )
    hidden = data.hide(np.array([[True] * 6, [False] * 5 + [True]]))
    traces = [b"secret", np.float64(secret).tobytes(), np.float32(secret).tobytes()]
    assert all(trace in pickle.dumps(data) and trace not in pickle.dumps(hidden) for trace in traces)


def test_mechanisms_depend_on_what_they_name():
    data = complete(2000, 2)
    size, label = data.modalities["view0"].take().mean(axis=1), data.y.to_numpy()

    def dependence(mechanism, cause):
        return np.corrcoef(~hide_cells(data, 0.3, 0, mechanism=mechanism).present[:, 0], cause)[0, 1]

    assert abs(dependence("random", size)) < 0.07 and abs(dependence("random", label)) < 0.07
    assert dependence("values", size) > 0.25
    assert abs(dependence("label", label)) > 0.25


def test_values_mechanism_works_for_every_kind():
    data = MultimodalData(
        {
            "sparse": sparse.eye(4),
            "table": pd.DataFrame({"x": [1, 2, None, 4], "c": ["a", None, "b", "a"]}),
            "sequence": np.ones((4, 3, 2)),
            "image": np.zeros((4, 2, 2, 3), dtype=np.uint8),
            "text": ["a", "b c", None, "d"],
        }
    )
    assert hide_cells(data, 0.5, 0, mechanism="values").present.sum() == 10


def test_every_fixed_subset_keeps_the_samples_that_have_part_of_it():
    data = hide_cells(complete(30, 3), 0.4, 0)
    subsets = list(modality_subsets(data.names))
    assert len(set(subsets)) == 7
    for subset in subsets:
        expected = data.present & [name in subset for name in data.names]
        assert np.array_equal(keep_only(data, subset).present, expected[expected.any(axis=1)])


def test_an_impossible_rate_names_the_highest():
    with pytest.raises(ValueError, match="the most is 0.5"):
        hide_cells(complete(10, 2), 0.6)


def test_half_of_the_bundled_digits_can_be_hidden():
    data = load_handwritten()
    assert [entry["width"] for entry in data.schema.values()] == [76, 216, 64, 240, 47, 6]
    assert data.y.value_counts().tolist() == [200] * 10
    assert hide_cells(data, 0.5, 0).present.sum() == 6000
