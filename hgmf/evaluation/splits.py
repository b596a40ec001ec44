"""Which samples are kept for testing."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from hgmf.data.groups import find_groups
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split, is_labelled
from hgmf.evaluation.choices import SPLITS
from hgmf.tasks.scoring.classes import MulticlassScorer
from hgmf.tasks.scoring.scorer import Scorer
from hypergraph.samples.conversion import describe_row


class Split(NamedTuple):
    """One division of the samples.

    Attributes:
        name: Which repeat, and which domain if one is left out.
        test: A mask of the test side. Its labelled samples are scored.
        seed: The seed of everything random in its runs.
    """

    name: str
    test: np.ndarray
    seed: int


def choose_splits(data: MultimodalData, kind: str) -> str:
    """Resolves ``"auto"``: the data's own test split if it has one, else by group if it has those."""
    if kind not in SPLITS:
        raise ValueError(f"splits must be one of {SPLITS}, not {kind!r}")
    if kind != "auto":
        return kind
    tested = in_split(data, "test") & is_labelled(data.y)
    return "given" if tested.any() else "grouped" if "group" in data.meta else "stratified"


def make_splits(
    data: MultimodalData, scorer: Scorer, kind: str, repeats: int, labelled: float, seed: int
) -> list[Split]:
    """Makes the splits of a sweep. The arguments are those of :func:`hgmf.evaluate`."""
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}")
    if not 0 < labelled < 1:
        raise ValueError(f"labelled is a share between 0 and 1, not {labelled}")
    known = is_labelled(data.y)
    if kind == "domain":
        domains = _domains(data, known)
        tests = [{f"{name}, ": domains.isin([name]).to_numpy() for name in domains[known].unique()}] * repeats
    elif kind == "given":
        tests = [{"": in_split(data, "test")}] * repeats
    else:
        groups = _groups(data) if kind == "grouped" else np.arange(len(data))
        tests = [
            {"": test} for test in islice(_repeated_folds(data, scorer, groups, labelled, seed), repeats)
        ]
    splits = [
        Split(f"{title}repeat {repeat + 1}", test, seed + repeat)
        for repeat, named in enumerate(tests)
        for title, test in named.items()
    ]
    splits = [split for split in splits if (split.test & known).any()]
    if not splits:
        cause = ": every labelled sample or group is needed for training" * (kind != "given")
        raise ValueError(f"the {kind} split has no labelled test samples{cause}")
    if not all((~split.test & known).any() for split in splits):
        raise ValueError(f"the {kind} split has no labelled training samples")
    return splits


def deal_folds(
    data: MultimodalData, scorer: Scorer, groups: np.ndarray, labelled: float, seed: int
) -> list[np.ndarray]:
    """As many disjoint test sides as fit, each of whole groups and spread evenly over the labels.

    Each leaves the share ``labelled`` of the groups with labels to train on, and among them every class.
    """
    known = is_labelled(data.y)
    y = data.y[known]  # type: ignore[index]
    units, unit = np.unique(groups[known], return_inverse=True)
    stratum = np.bincount(unit, scorer.strata(y)) / np.bincount(unit)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(units))
    order = order[stratum[order].argsort(kind="stable")]
    # Systematic sampling: the units step around a circle, of which each fold takes an equal arc.
    arc = max(1 - labelled, 1 / len(units))
    fold = ((-rng.random() - np.arange(len(units)) * arc) % 1 / arc).astype(int)
    essentials, tests = scorer.essentials(y), []
    for number in range(int(1 / arc + 1e-9)):
        tested = np.isin(unit, order[fold == number])
        untaught = ~np.isin(essentials, essentials[~tested])
        teachers = unit[untaught][np.unique(essentials[untaught], return_index=True)[1]]
        tests.append(np.isin(groups, units[np.setdiff1d(unit[tested], teachers)]))
    return tests


def with_test_split(data: MultimodalData, labelled: float, random_state: int = 0) -> MultimodalData:
    """Marks a share of each class as ``"train"`` and the other labelled samples as ``"test"``.

    Groups that the data names stay whole.

    Example:
        >>> data = MultimodalData({"a": np.ones((4, 1))}, y=["x", "x", "y", "y"])
        >>> with_test_split(data, 0.5).meta["split"].value_counts().tolist()
        [2, 2]
    """
    scorer = MulticlassScorer.of(data.y[is_labelled(data.y)])  # type: ignore[index]
    kind = "grouped" if "group" in data.meta else "stratified"
    (split,) = make_splits(data, scorer, kind, 1, labelled, random_state)
    return MultimodalData(data, meta=data.meta.assign(split=np.where(split.test, "test", "train")))


def _repeated_folds(
    data: MultimodalData, scorer: Scorer, groups: np.ndarray, labelled: float, seed: int
) -> Iterator[np.ndarray]:
    for repeat in count():
        yield from deal_folds(data, scorer, groups, labelled, seed + repeat)


def _groups(data: MultimodalData) -> np.ndarray:
    if "group" not in data.meta:
        raise ValueError("this kind of split needs each sample's group: set group to its column")
    codes = find_groups(data)[0]
    return np.arange(len(data)) if codes is None else codes


def _domains(data: MultimodalData, known: np.ndarray) -> pd.Series:
    if "domain" not in data.meta:
        raise ValueError("this kind of split needs each sample's domain: set domain to its column")
    column = data.meta["domain"]
    lacking = column.isna().to_numpy() & known
    if lacking.any():
        raise ValueError(f"{describe_row(int(lacking.argmax()), data.ids)} has a label but no domain")
    if column[known].nunique() < 2:
        raise ValueError("this kind of split needs at least two domains with labels")
    return column
