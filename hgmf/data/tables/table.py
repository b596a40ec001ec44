"""What every file and Python object becomes before it is joined."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from hgmf.data.options import Options, matching
from hgmf.data.tables.names import LABEL_NAMES, SUBJECT_NAMES, find_column, find_columns
from hypergraph.samples.alignment import SUBJECT_ID_NAMES, is_default_index
from hypergraph.samples.modality import Modality

Holds = Literal["modality", "modalities", "labels", "annotations", "edges", "hyperedges"]
LINKS = ("edges", "hyperedges")
_MOST_TREATMENTS = 10


@dataclass(eq=False)
class Table:
    """Rows on their way to becoming samples. The steps of joining change a table in place.

    Attributes:
        name: The modality that it holds. The parts of one table, a part per split, share a name.
        source: What messages call it.
        frame: Its cells. Once ids are settled, they are the index; a default index holds none.
        options: How to read it.
        holds: What its columns are, beside those with a role. Annotations are never features.
        arrays: Modalities that have the same rows.
        labels: Its label columns, if their source says which they are.
        folder: Where its file lies. None marks a Python object, whose cells are taken as they are.
        header: Whether the columns' names were given, and not counted.
        splits: Each row's split, if it came from a file or variable per split.
        named_by: The column that its ids came from.
        subject: The column that tells which rows are one subject's, if it was first taken for the ids.
        decided: The options that were worked out, and must hold for new samples too.
        notes: What was decided or left out.
    """

    name: str
    source: str
    frame: pd.DataFrame
    options: Options
    holds: Holds = "modality"
    arrays: dict[str, Modality] = field(default_factory=dict)
    labels: list | None = None
    folder: Path | None = None
    header: bool = True
    splits: np.ndarray | None = None
    named_by: str | None = None
    subject: str | None = None
    decided: dict[str, Any] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.frame)

    @property
    def columns(self) -> list[str]:
        """The columns that have a name."""
        columns = self.frame.columns
        if columns.inferred_type == "string":
            return columns.tolist()
        return [column for column in columns.tolist() if isinstance(column, str)]

    @property
    def has_ids(self) -> bool:
        """Whether the index holds ids."""
        return not is_default_index(self.frame.index)

    @property
    def has_features(self) -> bool:
        """Whether columns without a role are features."""
        return self.holds in ("modality", "modalities")

    @property
    def names_roles(self) -> bool:
        """Whether a column called "label" or "split" has that role unasked, as it has not in a frame."""
        return self.folder is not None or not self.has_features

    @property
    def split(self) -> str | None:
        """The split that this part holds, until the parts are stacked."""
        return None if self.splits is None else self.splits[0]

    def label_columns(self) -> list:
        """The columns known or asked to be labels, or else the one with a label's usual name."""
        if self.labels is not None:
            return self.labels
        columns = self.columns
        if asked := self.options.targets:
            named = (self._last_column() if name == "-1" else name for name in asked)
            fitted = self.options.fitted_columns("vector", "table")
            return [name for name in named if name in columns and name not in fitted]
        if not self.names_roles:
            return []
        beside_x = find_column(columns, ["x"]) is not None  # then "y" is a coordinate
        return list(filter(None, [find_column(columns, LABEL_NAMES if beside_x else (*LABEL_NAMES, "y"))]))

    def _last_column(self) -> str | None:
        """The last column, unless it is a feature, as in new samples that come without labels."""
        last, width = self.frame.columns[-1:].tolist(), self.frame.shape[1]
        fitted = (self.options.schema or {}).get(self.name, {}).get("width")
        is_feature = self.asked_features(last) if self.header else width == fitted
        return last[0] if width > 1 and not is_feature else None

    def subject_columns(self) -> list[str]:
        """The columns that are named as a subject's id is. A bare "subject" may also hold topics."""
        bare = find_columns(self.columns, SUBJECT_NAMES)
        individual = [column for column in bare if names_individuals(self.frame[column], fewest=2)]
        return find_columns(self.columns, SUBJECT_ID_NAMES) + individual

    def asked_features(self, columns: list[str]) -> list[str]:
        """Those of ``columns`` that the user or a fitted model has declared to be features."""
        options = self.options
        grouped = [pattern for patterns in options.modalities.values() for pattern in patterns]
        declared = {*matching(columns, (*options.categorical, *options.text, *options.image))}
        declared |= {*grouped, *options.fitted_columns("vector", "table", "text", "image", "sequence")}
        return [column for column in columns if column in declared]

    def note(self, text: str) -> None:
        """Record a decision."""
        self.notes.append(f"{self.source}: {text}")

    def drop(self, columns: list) -> None:
        """Remove columns, without copying the others."""
        for column in dict.fromkeys(columns):
            del self.frame[column]

    def take(self, rows: np.ndarray, index: pd.Index) -> None:
        """Select rows by position, where -1 gives an empty row, and give them a new index."""
        self.frame = self.frame.reset_index(drop=True).reindex(rows).set_axis(index)
        self.arrays = {name: modality.reindex(rows) for name, modality in self.arrays.items()}
        self.splits = None if self.splits is None else np.array([*self.splits, None])[rows]

    def derive(self, frame: pd.DataFrame, **changes: Any) -> "Table":
        """Return a table of the same source and split with other rows."""
        splits = None if self.splits is None else np.full(len(frame), self.split, dtype=object)
        return replace(self, frame=frame, splits=splits, notes=[], **changes)


def rows_only(length: int) -> pd.DataFrame:
    """The frame of a table that has only arrays."""
    return pd.DataFrame(index=pd.RangeIndex(length))


def names_individuals(column: pd.Series, fewest: int = 4) -> bool:
    """Whether values name individuals, such as S01 to S20, and not a few treatments, topics or answers."""
    distinct = {str(word) for word in column.dropna().unique()} - {""}
    if any(word.count(" ") > 1 for word in distinct) or distinct <= {"0", "1", "0.0", "1.0"}:
        return False
    numbered = all(re.search(r"\d", word) for word in distinct)
    return len(distinct) >= fewest if numbered else len(distinct) > _MOST_TREATMENTS
