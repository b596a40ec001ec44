import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch

import hgmf
from hgmf import HGMFClassifier
from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hgmf.priors import Priors
from hgmf.reliability.reliability import Reliability
from hgmf.sources import Batches


def views(rows, seed, count=3, width=20):
    """Positive, noisy views of six hidden factors, of which the first three set the class."""
    rng, fixed = np.random.default_rng(seed), np.random.default_rng(99)
    hidden = rng.normal(size=(rows, 6))
    X = {f"v{m}": 20 + hidden @ fixed.normal(size=(6, width)) for m in range(count)}
    return {name: x + rng.normal(size=x.shape) for name, x in X.items()}, hidden[:, :3].argmax(1)


def swap(X, share, seed):
    """Gives some samples one modality of the sample before, and returns which cells those are."""
    rng, rows = np.random.default_rng(seed), len(X["v0"])
    bad = np.eye(len(X), dtype=bool)[rng.integers(len(X), size=rows)] & (rng.random((rows, 1)) < share)
    for x, chosen in zip(X.values(), bad.T):
        x[chosen] = np.roll(x, 1, 0)[chosen]
    return bad


def fitted(X, groups=None):
    """The part, and a function that gives its weights for new samples."""
    torch.manual_seed(0)
    preprocessing, part = Preprocessing.fit(MultimodalData(X)), Reliability(len(X))

    def batches(X):
        return Batches(MultimodalData(X), preprocessing, torch.device("cpu"))

    part.fit(batches(X), groups)
    return part, lambda X: part(batches(X)).weight.numpy()


@pytest.fixture(scope="module")
def model():
    return HGMFClassifier(random_state=0).fit(*views(300, 0))


@pytest.mark.parametrize("count", [3, 30])
def test_swapped_cells_are_found_in_training_and_after_and_their_share_is_estimated(count):
    (X, _), (new, _) = views(600, 0, count), views(600, 1, count)
    bad, new_bad = swap(X, 0.2, 2), swap(new, 0.2, 3)
    part, weigh = fitted(X)
    for weight, truth in ((part.weight.numpy(), bad), (weigh(new), new_bad)):
        assert (weight[truth] < 0.5).mean() > 0.85
        assert (weight[~truth] < 0.5).mean() < 0.01
    assert part.agreement.share.item() == pytest.approx(bad.mean(), rel=0.3)


def test_of_two_modalities_that_disagree_both_are_suspect_and_neither_is_set_aside():
    X, _ = views(600, 0, count=2)
    bad = swap(X, 0.1, 1).any(1)
    part, _ = fitted(X)
    assert part.weight.min() >= 0.5
    assert part.training_trust.suspect[bad].mean() > 0.7 and part.training_trust.suspect[~bad].mean() < 0.02


@pytest.mark.parametrize("seed", range(3))
def test_unrelated_wide_or_heavy_tailed_modalities_are_trusted(seed):
    def draw(rows):
        return {
            "wide": rng.normal(size=(rows, 600)),
            "tails": rng.standard_t(2, size=(rows, 15)),
            "lab": rng.lognormal(size=(rows, 1)),
            "flags": (rng.random((rows, 4)) < 0.2).astype(float),
        }

    rng = np.random.default_rng(seed)
    part, weigh = fitted(draw(150))
    assert part.weight.min() > 0.9 and weigh(draw(300)).min() > 0.9


def test_repeated_measurements_of_a_group_are_not_taken_for_agreement():
    rng, group = np.random.default_rng(0), np.arange(400) // 10
    X = {name: rng.normal(size=(40, 30))[group] + 0.1 * rng.normal(size=(400, 30)) for name in "abc"}
    _, weigh = fitted(X, torch.tensor(group))
    assert (weigh({name: rng.normal(size=(300, 30)) for name in "abc"}) < 0.5).mean() < 0.01


def test_one_extreme_value_or_a_shift_in_every_modality_costs_no_trust():
    _, weigh = fitted(views(400, 0)[0])
    extreme, _ = views(200, 1)
    extreme["v0"][:, 3] *= 30
    assert (weigh(extreme) < 0.5).mean() < 0.01
    rng = np.random.default_rng(2)
    elsewhere = {name: x + rng.normal(size=20) * x.std(0) / 2 for name, x in views(200, 1)[0].items()}
    assert (weigh(elsewhere) < 0.5).mean() < 0.01


FAULTS = {
    "times 1000": (lambda x: 1000 * x, "other units"),
    "unlogged": (lambda x: 2**x, "other units"),
    "zeros": (np.zeros_like, "all zero"),
    "gaps": (lambda x: np.where(np.arange(20) < 2, x, np.nan), "mostly missing"),
    "noise": (lambda x: x + 6 * np.random.default_rng(0).normal(size=x.shape), "far from the training data"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_modality_is_named_and_does_no_more_harm_than_an_absent_one(model, fault):
    (X, y), (damage, reason) = views(200, 1), FAULTS[fault]
    faulty = X | {"v1": damage(X["v1"])}
    with pytest.warns(UserWarning, match=f"'v1' is distrusted in .* {reason}"):
        weights, accuracy = model.modality_weights(faulty), model.score(faulty, y)
    assert weights[:, 1].mean() < 0.05 and weights[:, [0, 2]].mean() > 0.98
    assert accuracy >= model.score({"v0": X["v0"], "v2": X["v2"]}, y) - 0.02
    assert model.suspect_cells(faulty).value_counts(["modality", "reason"]).index[0] == ("v1", reason)


def test_a_sample_keeps_its_only_cell_and_clean_data_raises_no_warning(model):
    X, _ = views(200, 1)
    with warnings.catch_warnings(action="error"):
        assert model.modality_weights(X).mean() > 0.99
    with pytest.warns(UserWarning, match="other units"):
        assert model.modality_weights({"v1": 1000 * X["v1"][:1]}).tolist() == [[0, 0.5, 0]]


def test_sparse_table_and_sequence_cells_in_other_units_are_found():
    def draw(rows, factor):
        return {
            "counts": sp.csr_matrix(factor * rng.poisson(0.3, (rows, 60)).astype(float)),
            "table": pd.DataFrame(
                {"age": factor * rng.uniform(30, 80, rows), "sex": rng.choice([*"fm"], rows)}
            ),
            "signal": [factor * rng.normal(size=(rng.integers(5, 9), 2)) for _ in range(rows)],
        }

    rng = np.random.default_rng(0)
    _, weigh = fitted(draw(100, 1))
    assert weigh(draw(30, 1)).min() > 0.9 and weigh(draw(30, 1000)).max() == 0


def test_a_table_of_categories_is_trusted_without_its_only_number():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.choice(["no", "yes"], (100, 5)), columns=[*"abcde"])
    _, weigh = fitted({"table": table.assign(age=rng.uniform(30, 80, 100))})
    assert weigh({"table": table.assign(age=np.nan)}).min() == 1


def test_mix_ups_are_listed_by_id_and_cost_less_accuracy_than_without_the_checks(tmp_path):
    (X, y), (new, new_y) = views(400, 0), views(1000, 1)
    bad, hit = swap(X, 0.2, 2), swap(new, 0.2, 3).any(1)
    ids = pd.Index([f"s{row:03}" for row in range(400)])
    frames = {name: pd.DataFrame(x, ids) for name, x in X.items()}
    with pytest.warns(UserWarning, match="disagrees"):
        model = HGMFClassifier(random_state=0).fit(frames, pd.Series(y, ids))
        right = np.asarray(model.predict(new)) == new_y
        model.save(tmp_path / "model.hgmf")
        loaded, row = hgmf.load(tmp_path / "model.hgmf"), hit.argmax()
        alone = loaded.modality_weights({name: x[row, None] for name, x in new.items()})
        np.testing.assert_allclose(alone[0], model.modality_weights(new)[row], atol=1e-4)
    blind = HGMFClassifier(random_state=0, priors=Priors(reliability=False)).fit(X, y)
    assert right[hit].mean() > (blind.predict(new) == new_y)[hit].mean() + 0.05

    listed = loaded.suspect_cells()
    truth = {(ids[row], f"v{m}") for row, m in zip(*bad.nonzero())}
    found = set(zip(listed["id"], listed["modality"]))
    assert len(found & truth) > 0.8 * len(found | truth)
    with pytest.raises(ValueError, match="does not check its cells"):
        blind.suspect_cells()
