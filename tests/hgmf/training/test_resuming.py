import signal

import numpy as np
import pytest
from sklearn.base import clone

from hgmf import HGMFClassifier
from hgmf.training import checkpoint, trainer


class Killed(BaseException):
    pass


def kill():
    raise Killed


def at_epoch(monkeypatch, number, action):
    """Runs ``action`` before the epoch of that number, counted over all phases. Returns their list."""
    train_epoch, epochs = trainer._train_epoch, []

    def counted(*arguments):
        epochs.append(arguments[-1])
        if len(epochs) == number:
            action()
        return train_epoch(*arguments)

    monkeypatch.setattr(trainer, "_train_epoch", counted)
    return epochs


def test_a_killed_run_resumes_to_the_same_result(settings, blobs, tmp_path, monkeypatch):
    X, y = blobs(80, gap=0.5)
    whole = HGMFClassifier(**settings | {"max_epochs": 4}).fit(X, y)
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN_WRITES", 0)
    epochs = at_epoch(monkeypatch, 3, kill)
    model = clone(whole).set_params(checkpoint=tmp_path / "run")
    with pytest.raises(Killed):
        model.fit(X, y)
    model.fit(X, y)
    assert len(epochs) == len(whole.history_) + 1
    np.testing.assert_array_equal(model.label_distributions_, whole.label_distributions_)


def test_ctrl_c_keeps_the_best_model_so_far(blobs, monkeypatch):
    epochs = at_epoch(monkeypatch, 8, lambda: signal.raise_signal(signal.SIGINT))
    model, handler = (
        HGMFClassifier(encoder="factor", random_state=0),
        signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(*blobs())
    finally:
        signal.signal(signal.SIGINT, handler)
    assert len(epochs) == 8
    assert model.score(*blobs(seed=1)) > 0.85


def test_the_checkpoint_of_other_data_is_refused(blobs, tmp_path):
    model = HGMFClassifier(num_layers=0, checkpoint=tmp_path / "run").fit(*blobs(30))
    with pytest.raises(ValueError, match="other data or settings"):
        model.fit(*blobs(30, seed=1))


def test_training_stops_when_validation_has_not_improved_for_a_while(blobs):
    model = HGMFClassifier(encoder="factor", num_layers=0, patience=3, random_state=0).fit(*blobs(gap=0.2))
    losses = [record["validation_loss"] for record in model.history_ if record["phase"] == "encoder"]
    assert len(losses) == np.argmin(losses) + 1 + 3
