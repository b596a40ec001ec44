"""Find the id, label, split, group and domain among a table's columns."""

import re
from collections.abc import Iterable
from functools import lru_cache

import pandas as pd

from hgmf.data.options import Options
from hgmf.data.schema import name_some
from hypergraph.samples.conversion import as_text

_ID_STEMS = ("sample", "patient", "subject", "participant", "case", "record", "cell")
ID_NAMES = ("id", *(stem + "id" for stem in _ID_STEMS), "samplename", "barcode", "ids")
LEADING_ID_NAMES = (*ID_NAMES, *_ID_STEMS, "index", "name")
FEATURE_NAMES = (
    "gene",
    "geneid",
    "genesymbol",
    "hugosymbol",
    "probe",
    "probeid",
    "idref",
    "feature",
    "featureid",
)
LABEL_NAMES = ("label", "labels", "class", "target")
TEXT_NAMES = ("text", "caption", "note", "notes", "description", "transcript", "review", "comment", "report")
META_ROLES = ("split", "group", "domain")
SPLITS = {
    **dict.fromkeys(["train", "training", "tr"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "te"], "test"),
}


@lru_cache(maxsize=1 << 16)
def plain(name: str) -> str:
    """Drop case, spaces and punctuation, so that "Sample ID" is "sample_id"."""
    return re.sub(r"[\W_]", "", name.lower())


def find_column(columns: Iterable[str], names: Iterable[str]) -> str | None:
    """Return the column that spells the earliest of ``names``."""
    spelt = {plain(column): column for column in reversed(list(columns))}
    return next((spelt[name] for name in names if name in spelt), None)


def find_labels(columns: Iterable[str], options: Options) -> list[str]:
    """Return the label columns: those asked for, or else the one with a label's usual name."""
    columns = list(columns)
    if options.label:
        return [name for name in options.label if name in columns]
    found = find_column(columns, LABEL_NAMES)
    if found is None and find_column(columns, ["x"]) is None:  # beside "x", "y" is a coordinate
        found = find_column(columns, ["y"])
    return [] if found is None else [found]


def find_meta(columns: Iterable[str], options: Options) -> dict[str, str]:
    """Map "split", "group" and "domain" to their columns, where there are such."""
    columns = [column for column in columns if column not in options.label]
    found = {role: getattr(options, role) or find_column(columns, [role]) for role in META_ROLES}
    return {role: column for role, column in found.items() if column in columns}


def as_meta(role: str, column: pd.Series) -> pd.Series:
    """Return a split, group or domain column as text, with splits under their three names."""
    words = pd.Series(as_text(column), index=column.index, name=role)
    if role != "split":
        return words
    splits = words.map(lambda word: SPLITS.get(word.lower()), na_action="ignore")
    unknown = words[splits.isna() & words.notna()].unique()
    if len(unknown):
        raise ValueError(
            f"the split column {column.name!r} has {name_some(unknown)}: "
            "write train, validation or test, or ignore the column"
        )
    return splits
