import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

import hgmf
from hgmf import HGMFClassifier, Priors
from hgmf.data import hide_cells, load_handwritten
from hgmf.data.noise import corrupt


@pytest.fixture(scope="module")
def digits():
    data = hide_cells(load_handwritten(), 0.3, 0)
    train, test = data[::3], data[1::6]
    cells = test.present & (np.random.default_rng(0).random(test.shape) < 0.4)
    cells[np.arange(len(test)), test.present.argmax(1)] = False
    return train, test, cells


@pytest.fixture(scope="module", params=[0, 2], ids=["no graph", "graph"])
def model(request, digits):
    stage = {"encoder": "factor", "weighting": "qmf", "priors": Priors(reliability=False)}
    return HGMFClassifier(**stage, num_layers=request.param, max_epochs=8, random_state=0).fit(digits[0])


def test_weights_move_against_each_modalitys_loss_and_are_zero_where_absent(model, digits):
    test = digits[1]
    weights = model.modality_weights(test)
    assert np.array_equal(weights > 0, test.present)
    samples, source = model.model_.batches(test), model.model_.sources[0]
    batch = source.read(samples, torch.arange(len(test))), samples.present
    logits = sum(encoder(*batch).context.notes["qmf"].logits.detach() for encoder in source.encoders) / 3
    loss = -logits.log_softmax(-1).numpy()[np.arange(len(test)), :, np.searchsorted(model.classes_, test.y)]
    assert all(spearmanr(w[has], x[has])[0] < -0.2 for w, x, has in zip(weights.T, loss.T, test.present.T))


def test_corrupted_cells_lose_their_weight_and_do_little_more_harm_than_absent_ones(model, digits):
    _, test, cells = digits
    noisy = corrupt(test, cells, "gaussian", 25, 0)
    clean, weights = model.modality_weights(test), model.modality_weights(noisy)
    assert weights[cells].mean() < 0.05 * clean[cells].mean()
    np.testing.assert_allclose(
        weights[:, 0][~cells[:, 0]].mean(), clean[:, 0][~cells[:, 0]].mean(), rtol=0.02
    )
    assert model.score(noisy, test.y) > model.score(test.hide(~cells), test.y) - 0.03


def test_a_loaded_model_weighs_a_row_alone_as_in_its_batch(model, digits, tmp_path):
    _, test, cells = digits
    noisy, row = corrupt(test, cells, "gaussian", 5, 0), cells.sum(1).argmax()
    model.save(tmp_path / "model.hgmf")
    alone = hgmf.load(tmp_path / "model.hgmf").modality_weights(noisy[row])
    np.testing.assert_allclose(alone[0], model.modality_weights(noisy)[row], atol=1e-4)
