import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from torch import nn

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hypergraph.files import storage

NAN = np.nan


def whole_batch(preprocessing, data):
    return preprocessing.inputs(data).batch(np.arange(len(data)))


@pytest.fixture
def mixed(texts, images):
    rng = np.random.default_rng(0)
    return MultimodalData(
        {
            "dense": rng.normal(size=(6, 3)),
            "sparse": sp.csr_array(rng.poisson(1, (6, 9)) + np.eye(6, 9)),
            "table": pd.DataFrame({"colour": list("rgbrgr"), "size": rng.normal(size=6)}),
            "steps": [rng.normal(size=(length, 2)) if length else None for length in (3, 7, 0, 1, 4, 4)],
            "photo": images,
            "note": texts,
        }
    )


@pytest.mark.parametrize(
    ("tokens", "steps", "photo", "note"),
    [
        (False, {}, {}, {}),
        (True, {"network": "lstm"}, {}, {}),
        (True, {}, {"finetune": True}, {"finetune": True}),
        (False, {}, {"finetune": True}, {"finetune": True}),
        (
            False,
            {"module": nn.GRU(2, 5, batch_first=True, bidirectional=True)},
            None,
            {"module": nn.Embedding(11, 3)},
        ),
    ],
)
def test_a_sample_is_encoded_alike_alone_in_a_batch_and_after_saving(
    mixed, bert, resnet, tmp_path, tokens, steps, photo, note
):
    photo = {"network": "cnn"} if photo is None else photo | {"model": resnet}
    options = {"steps": steps, "photo": photo, "note": note | {"model": bert}}
    fitted = Preprocessing.fit(mixed, options, tokens)
    storage.write(tmp_path / "state", "test", fitted.state())
    loaded = Preprocessing.from_state(storage.read(tmp_path / "state", "test"), options)
    assert b"blue cat" not in (tmp_path / "state").read_bytes()
    stems = [stem.eval() for stem in fitted.stems(8, 0.5)]
    batch, embedded = whole_batch(fitted, mixed), fitted.embed(mixed)
    for row in (0, 3):
        alone, embedded_alone = whole_batch(loaded, mixed[[row]]), loaded.embed(mixed[[row]])
        for m, (name, has) in enumerate(zip(mixed.names, mixed.present.T)):
            np.testing.assert_allclose(embedded_alone[name].take(), embedded[name].take([row]), atol=1e-4)
            own = stems[m](alone[m][torch.tensor([has[row]])])
            assert len(own.states) == has[row]
            if has[row]:
                states, mask = (part[has[:row].sum()] for part in stems[m](batch[m][has]))
                torch.testing.assert_close(own.states[own.mask], states[mask], atol=1e-4, rtol=1e-4)


def test_vectors_are_standardised_on_present_cells_and_restored():
    x = np.array([[1, 10, 7], [3, NAN, 7], [NAN, NAN, NAN], [5, 30, 7]])
    data = MultimodalData({"x": x, "other": np.eye(4)})
    fitted = Preprocessing.fit(data)
    batch = whole_batch(fitted, data)[0]
    z = np.sqrt(1.5)
    np.testing.assert_allclose(batch, [[-z, -1, 0], [0, 0, 0], [NAN] * 3, [z, 1, 0]], rtol=1e-6)
    np.testing.assert_allclose(
        fitted.restore(0, batch), [[1, 10, 7], [3, 20, 7], [NAN] * 3, [5, 30, 7]], 1e-6
    )
    assert not fitted.trainable


def test_sparse_counts_keep_their_zeros_ignore_their_unit_and_are_restored():
    counts = np.random.default_rng(0).poisson(0.5, (20, 30)) + np.eye(20, 30)
    data, scaled = (MultimodalData({"words": sp.csr_array(counts * unit)}) for unit in (1, 1000))
    fitted = Preprocessing.fit(data)
    (batch,) = whole_batch(fitted, data)
    np.testing.assert_array_equal(batch == 0, counts == 0)
    np.testing.assert_allclose(fitted.restore(0, batch), counts, rtol=1e-6)
    torch.testing.assert_close(whole_batch(Preprocessing.fit(scaled), scaled)[0], batch)


def test_an_unseen_or_empty_category_sets_no_indicator():
    data = MultimodalData({"t": pd.DataFrame({"age": [1.0, 3, 1, 3], "zip": pd.Categorical([7, 9, 7, 7])})})
    fitted = Preprocessing.fit(data)
    new = MultimodalData({"t": pd.DataFrame({"zip": [9, 8, NAN], "age": [3, NAN, 1]})}).match(data.schema)
    expected = [[1, 0, 1], [0, 0, 0], [-1, 0, 0]]
    np.testing.assert_array_equal(whole_batch(fitted, new)[0], expected)
    np.testing.assert_array_equal(fitted.embed(new)["t"].take()[:, 1:], np.array(expected)[:, 1:])


def test_a_table_of_categories_alone_separates_its_rows():
    data = MultimodalData({"t": pd.DataFrame({"colour": ["red", "blue", "red"]})})
    first, second, third = Preprocessing.fit(data).embed(data)["t"].take()
    assert (first == third).all() and np.square(first - second).sum() == 2


def test_a_gap_takes_the_last_value_of_its_own_sequence():
    data = MultimodalData({"s": [np.array([[1.0, 2], [NAN, NAN], [3, NAN]]), np.array([[NAN, 6.0], [5, 4]])]})
    fitted = Preprocessing.fit(data)
    restored = fitted.restore(0, whole_batch(fitted, data)[0])
    np.testing.assert_allclose(restored, [[[1, 2], [1, 2], [3, 2]], [[3, 6], [5, 4], [NAN, NAN]]], rtol=1e-6)
    assert not fitted.trainable and Preprocessing.fit(data, {"s": {"network": "conv"}}).trainable


def test_padding_a_sequence_with_nan_changes_nothing():
    rng = np.random.default_rng(0)
    sequences = [rng.normal(size=(length, 2)) for length in (2, 5, 3)]
    padded = np.stack([np.pad(s, ((0, 9 - len(s)), (0, 0)), constant_values=NAN) for s in sequences])
    results = []
    for data in (MultimodalData({"s": sequences}), MultimodalData({"s": padded})):
        fitted = Preprocessing.fit(data)
        results.append((whole_batch(fitted, data)[0], fitted.embed(data)["s"].take()))
    torch.testing.assert_close(*results, equal_nan=True)


def test_a_users_module_is_copied_and_must_be_passed_again_at_load():
    data, module = MultimodalData({"x": np.eye(3)}), nn.Linear(3, 5)
    module.weight.lr_scale = 0.5
    fitted = Preprocessing.fit(data, {"x": module})
    (stem,) = fitted.stems(4, 0)
    stem(whole_batch(fitted, data)[0]).states.square().sum().backward()
    assert fitted.trainable and module.weight.grad is None
    assert stem.module.weight.grad.any() and stem.module.weight.lr_scale == 0.5
    with pytest.raises(ValueError, match="'x' used your own module: pass it again in `modalities`"):
        Preprocessing.from_state(fitted.state())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"foto": {}}, "'foto', but the modalities are"),
        ({"photo": {"fine_tune": True}}, "no option 'fine_tune'"),
        ({"dense": {"finetune": True}}, "no option 'finetune'"),
        ({"steps": {"network": "gru"}}, "'network' must be one of"),
        ({"note": {"finetune": "no"}}, "'finetune' must be one of"),
        ({"photo": {"size": 0}}, "'size' must be a positive integer"),
        ({"photo": "cnn"}, "dict of options or an nn.Module"),
        ({"photo": {"network": "cnn", "finetune": True}}, "neither 'model' nor 'finetune'"),
        ({"dense": nn.Linear(99, 2)}, r"'dense': the module failed on a batch of shape \[1, 3\]"),
    ],
)
def test_a_wrong_option_is_named(mixed, options, message):
    with pytest.raises(ValueError, match=message):
        Preprocessing.fit(mixed, options)
