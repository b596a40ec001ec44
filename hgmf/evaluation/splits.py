"""Which samples are kept for testing."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split, is_labelled
from hgmf.evaluation.choices import SPLITS
from hgmf.tasks import Labels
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
    return "given" if in_split(data, "test").any() else "grouped" if "group" in data.meta else "stratified"


def make_splits(
    data: MultimodalData, y: Labels, kind: str, repeats: int, labelled: float, seed: int, classes: bool
) -> list[Split]:
    """Makes the splits of a sweep. The arguments are those of :func:`hgmf.evaluate`.

    With ``classes``, a stratified split trains on at least one sample of each value of ``y``.
    """
    if repeats < 1:
        raise ValueError(f"repeats must be at least 1, not {repeats}")
    if not 0 < labelled < 1:
        raise ValueError(f"labelled is a share between 0 and 1, not {labelled}")
    known, splits = is_labelled(y), []
    for repeat in range(repeats):
        name, own_seed = f"repeat {repeat + 1}", seed + repeat
        if kind == "domain":
            domains = _column(data, "domain", known)
            tests = {
                f"{domain}, {name}": domains.isin([domain]).to_numpy() for domain in domains[known].unique()
            }
        elif kind == "grouped":
            tests = {name: _grouped(_column(data, "group", known), known, labelled, own_seed)}
        elif kind == "given":
            tests = {name: in_split(data, "test")}
        else:
            tests = {name: _stratified(y, labelled, own_seed, classes)}
        splits += [Split(title, test, own_seed) for title, test in tests.items()]
    for split in splits:
        for side, rows in (("test", split.test), ("training", ~split.test)):
            if not (rows & known).any():
                raise ValueError(f"the {kind} split has no labelled {side} samples")
    return splits


def with_test_split(data: MultimodalData, labelled: float, random_state: int = 0) -> MultimodalData:
    """Marks a share of each class as ``"train"`` and the other labelled samples as ``"test"``.

    Example:
        >>> data = MultimodalData({"a": np.ones((4, 1))}, y=["x", "x", "y", "y"])
        >>> with_test_split(data, 0.5).meta["split"].value_counts().tolist()
        [2, 2]
    """
    (split,) = make_splits(data, data.y, "stratified", 1, labelled, random_state, classes=True)
    return MultimodalData(data, meta=data.meta.assign(split=np.where(split.test, "test", "train")))


def _stratified(y: Labels, share: float, seed: int, classes: bool) -> np.ndarray:
    """Trains on evenly spaced samples in the order of their labels, which suits any task and rare classes."""
    rng = np.random.default_rng(seed)
    test = is_labelled(y).copy()
    table = pd.DataFrame(y).reset_index(drop=True).iloc[rng.permutation(np.flatnonzero(test))]
    table = table.sort_values(list(table.columns), kind="stable")
    count = max(1, round(share * len(table)))
    test[table.index[((np.arange(count) + rng.random()) * len(table) / count).astype(int)]] = False
    if classes:
        untaught = ~y.isin(y[~test]).to_numpy()
        test[table[untaught[table.index]].drop_duplicates().index] = False
    return test


def _grouped(groups: pd.Series, known: np.ndarray, share: float, seed: int) -> np.ndarray:
    names = groups[known].unique()
    count = min(max(1, round(share * len(names))), len(names) - 1)
    return groups.isin(np.random.default_rng(seed).permutation(names)[count:]).to_numpy()


def _column(data: MultimodalData, role: str, known: np.ndarray) -> pd.Series:
    if role not in data.meta:
        raise ValueError(f"this kind of split needs each sample's {role}: set {role} to its column")
    column = data.meta[role]
    lacking = column.isna().to_numpy() & known
    if lacking.any():
        raise ValueError(f"{describe_row(int(lacking.argmax()), data.ids)} has a label but no {role}")
    if column[known].nunique() < 2:
        raise ValueError(f"this kind of split needs at least two {role}s with labels")
    return column
