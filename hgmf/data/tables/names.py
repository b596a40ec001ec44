"""The names that people give to columns, files and variables with a role."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hypergraph.samples.alignment import SAMPLE_ID_NAMES, SUBJECT_ID_NAMES, plain

SUBJECT_NAMES = ("patient", "subject", "subjects", "participant", "donor")
ID_NAMES = (*SAMPLE_ID_NAMES, *SUBJECT_ID_NAMES)
LEADING_ID_NAMES = (*ID_NAMES, *SUBJECT_NAMES, "sample", "samples", "case", "record", "cell", "index", "name")
_GENE_NAMES = ("gene", "geneid", "genename", "genesymbol", "hugosymbol")
FEATURE_NAMES = (*_GENE_NAMES, "probe", "probeid", "idref", "feature", "featureid", "compositeelementref")
LABEL_NAMES = ("label", "labels", "class", "target")
TEXT_NAMES = ("text", "caption", "note", "notes", "description", "transcript", "review", "comment", "report")
META_ROLES = ("split", "group", "domain")
SPLITS = {
    **dict.fromkeys(["train", "training", "tr", "discovery"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev"], "validation"),
    **dict.fromkeys(["test", "testing", "te", "holdout", "heldout", "eval"], "test"),
}
SPLIT_ORDER = ("train", "validation", "test")
# Beside a split, these name a list of its rows or of its ids, as in train_idx and test_patients.
ROW_LISTS = ("idx", "index", "indices", "ind", "inds", "mask", "rows", "loc", "is")
ID_LISTS = ("", "set", "list", "split", "patients", "cases", "patientids", "sampleids", *LEADING_ID_NAMES)
_WORD_BREAK = re.compile(r"([_.\- ]|(?<=[a-z\d])(?=[A-Z])|(?<=^[XYxy])(?=[Tt]rain|[Tt]est|[Vv]al|t[re]$))")


def find_column(columns: Iterable, names: Iterable[str]) -> str | None:
    """Return the column that spells the earliest of ``names``."""
    spelt = _spellings(tuple(columns))
    return next((spelt[name] for name in names if name in spelt), None)


def find_columns(columns: Iterable, names: Iterable[str]) -> list[str]:
    """Return the columns that spell any of ``names``, in the order of those."""
    spelt = _spellings(tuple(columns))
    return [spelt[name] for name in names if name in spelt]


@lru_cache(maxsize=16)
def _spellings(columns: tuple) -> dict[str, str]:
    return {plain(column): column for column in reversed(columns) if isinstance(column, str)}


def as_split(word: object) -> str | None:
    """Return the split that a cell names, as "Test set" and "training_cohort" do."""
    return SPLITS.get(re.sub(r"(set|cohort|data|split)$", "", plain(str(word))))


def take_split(name: str) -> tuple[str, str | None]:
    """Part a name into the rest and the split that it mentions.

    Example:
        >>> take_split("train_labels"), take_split("Xtest"), take_split("protein")
        (('labels', 'train'), ('X', 'test'), ('protein', None))
    """
    pieces = _WORD_BREAK.split(name)  # words, and between them their separators
    for position in range(len(pieces) - 1, -1, -2):
        if split := SPLITS.get(pieces[position].lower()):
            rest = pieces[: position - 1] + pieces[position + 1 :] if position else pieces[2:]
            return "".join(rest), split
    return name, None


def made_unique(names: Iterable) -> list[str]:
    """Keep repeated and blank feature names apart, as pandas does: A, A.1, unnamed, unnamed.1."""
    taken: dict[str, int] = {}
    for name in names:
        stem = unique = str(name) or "unnamed"
        while unique in taken:
            taken[stem] += 1
            unique = f"{stem}.{taken[stem]}"
        taken[unique] = 0
    return list(taken)
