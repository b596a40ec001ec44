import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from torch import nn

import hgmf
from hgmf import HGMFClassifier
from hgmf.nn import Encoder, Encoding
from hgmf.nn.stems.principal_stem import PrincipalStem
from hgmf.sources.neural import encoders
from hgmf.sources.neural.objective import with_validation
from hgmf.tasks import Multiclass
from hgmf.training.episodes import Episodes


class Apart(Encoder):
    """Its scores do not depend on its features, so only what reads the features can train them."""

    out_channels = 6

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.features, self.scores, self.noisy = nn.Linear(13, 6), nn.Linear(13, 3), False

    def forward(self, values, present):
        x = torch.cat(values, 1).nan_to_num()
        features = self.features(x)
        return Encoding(torch.randn_like(features) if self.noisy else features, self.scores(x))


def fit(X, y, **settings):
    return HGMFClassifier(**{"encoder": Apart(), "max_epochs": 2, "random_state": 0} | settings).fit(X, y)


def test_an_untrained_stem_gives_the_principal_components():
    x = torch.randn(60, 7, generator=torch.Generator().manual_seed(0)) * torch.arange(1, 8) + 3
    stem = PrincipalStem(4, components=8)
    stem.fit(x)
    expected = PCA(4).fit_transform(x.numpy())
    expected /= np.sqrt(np.mean(expected**2))
    np.testing.assert_allclose(stem(x).pooled().detach().abs(), np.abs(expected), atol=1e-3)


def test_noise_in_place_of_an_encoders_features_moves_the_probabilities(blobs):
    model, (X_new, _) = fit(*blobs(), num_layers=0), blobs(seed=1)
    before = model.predict_proba(X_new)
    for encoder in model.model_.sources[0].encoders:
        encoder.noisy = True
    assert np.abs(model.predict_proba(X_new) - before).mean() > 0.1


def test_the_graph_layer_reads_the_features_beside_the_evidence(blobs):
    model, (X_new, _) = fit(*blobs(gap=0.5)), blobs(seed=1, gap=0.5)
    before = model.predict_proba(X_new)
    model.model_.sources[0].register_forward_hook(
        lambda _, __, output: output._replace(features=torch.randn_like(output.features))
    )
    assert np.abs(model.predict_proba(X_new) - before).max() > 1e-3


@pytest.mark.parametrize("epochs", [0, 2])
def test_gradients_reach_the_features_through_the_core_only_if_asked(blobs, epochs):
    model = fit(*blobs(), end_to_end_epochs=epochs)
    for encoder in model.model_.sources[0].encoders:
        assert torch.equal(encoder.features.weight, Apart().features.weight) == (epochs == 0)
    assert any("graph" in record for record in model.history_) == (epochs > 0)


def test_end_to_end_training_without_a_graph_is_named(blobs):
    with pytest.warns(UserWarning, match="end_to_end_epochs=1 had no effect"):
        fit(*blobs(40), end_to_end_epochs=1, num_layers=0)


@pytest.mark.parametrize("settings", [{"weighting": "qmf"}, {"end_to_end_epochs": 3}], ids=str)
def test_a_network_that_memorises_random_labels_does_not_score_them_when_held_out(settings):
    rng = np.random.default_rng(0)
    X, y = {name: rng.normal(size=(150, 50)) for name in "ab"}, rng.integers(2, size=150)
    model = fit(X, y, encoder="factor", max_epochs=15, lr=0.02, validation_fraction=0, **settings)
    assert np.mean(model.held_out_.argmax(1) == y) < 0.62


def test_a_users_module_joins_the_default_sources(blobs):
    (X, y), (X_new, y_new) = blobs(gap=0.7), blobs(400, seed=1, gap=0.7)
    model = fit(X, y, encoder="auto", modalities={"m0": nn.Linear(6, 1)}, max_epochs=10)
    assert {"kernel", "neural"} <= {source.kind for source in model.model_.sources}
    assert model.score(X_new, y_new) > HGMFClassifier(random_state=0).fit(X, y).score(X_new, y_new) - 0.02


def test_the_users_validation_rows_stop_every_encoder_that_may_see_them():
    fold, target = torch.tensor([0] * 4 + [1, 2] * 8), torch.eye(2).repeat(10, 1)
    episodes = Episodes(**vars(Episodes.of(target, fold)) | {"tuning": fold == 0})
    for episode in (1, 2, -1):
        assert with_validation(episodes, episode, Multiclass(2), 0.25).hidden.tolist() == [0, 1, 2, 3]
    stops = with_validation(episodes, 0, Multiclass(2), 0.25).hidden
    assert len(stops) == 4 and (stops >= 4).all()


def test_a_saved_model_ignores_later_defaults(blobs, tmp_path, monkeypatch):
    X, y = blobs(60)
    model = fit(X, y, encoder="transformer", weighting="qmf", recovery="dicmor", max_epochs=1)
    model.save(tmp_path / "model")
    changes = {"qmf": {"offset": 2.0}, "dicmor": {"reduction": 4}, "transformer": {"heads": 1}}
    for method, options in changes.items():
        monkeypatch.setitem(encoders.STAGE_OPTIONS, method, encoders.STAGE_OPTIONS[method] | options)
    np.testing.assert_array_equal(hgmf.load(tmp_path / "model").predict_proba(X), model.predict_proba(X))
