"""What every file and Python object becomes before it is joined."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from hgmf.data.options import Options
from hgmf.data.tables.names import LABEL_NAMES, find_column
from hypergraph.samples.alignment import is_default_index
from hypergraph.samples.modality import Modality

Holds = Literal["modality", "modalities", "labels", "annotations", "edges", "hyperedges"]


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
        return [column for column in self.frame.columns.tolist() if isinstance(column, str)]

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
        """Whether a column called "label" or "split" has that role unasked. A user's own X is all features."""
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
            last = columns[-1] if columns and self.frame.shape[1] > 1 else None
            named = (last if name == "-1" else name for name in asked)
            return [name for name in named if name in columns]
        if not self.names_roles:
            return []
        beside_x = find_column(columns, ["x"]) is not None  # then "y" is a coordinate
        return list(filter(None, [find_column(columns, LABEL_NAMES if beside_x else (*LABEL_NAMES, "y"))]))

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
        self.splits = None if self.splits is None else np.append(self.splits, None)[rows]

    def derive(self, frame: pd.DataFrame, **changes: Any) -> "Table":
        """Return a table of the same source and split with other rows."""
        splits = None if self.splits is None else np.full(len(frame), self.split, dtype=object)
        return replace(self, frame=frame, splits=splits, notes=[], **changes)


def rows_only(length: int) -> pd.DataFrame:
    """The frame of a table that has only arrays."""
    return pd.DataFrame(index=pd.RangeIndex(length))


def is_subject_column(words: pd.Series) -> bool:
    """Whether values name individuals, such as S01 to S20, as opposed to a few treatments or topics."""
    distinct = [str(word) for word in words.dropna().unique()]
    numbered = all(re.search(r"\d", word) for word in distinct)
    short = all(word.count(" ") < 2 for word in distinct)
    return short and len(distinct) > (3 if numbered else 10)
