"""Tables of edges and hyperedges, as the frames that ``MultimodalData`` takes."""

import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.schema import name_some
from hgmf.data.tables.cells import as_numbers, as_words, looks_numeric
from hgmf.data.tables.keys import as_ids
from hgmf.data.tables.names import find_column, find_columns
from hgmf.data.tables.table import Table

_ENDS = [("source", "target"), ("from", "to"), ("src", "dst"), ("node1", "node2")]


def link_frame(table: Table, ids: pd.Index | None, notes: list[str]) -> pd.DataFrame:
    """Return the two ends of each link, and its weight if it has one. ``ids`` are the samples'."""
    frame = table.frame
    if table.folder is None or table.labels is not None:  # an array of indexes
        return frame
    frame = frame[(frame.notna() & frame.ne("")).any(axis=1)]
    with blame(table.source):
        if not table.header:
            frame = _with_header(frame, ids)
        frame = frame.drop(columns=frame.columns.intersection(["", "Unnamed: 0"]))
        if frame.shape[1] < 2:
            raise ValueError("links need two columns: both ends of an edge, or a sample and its hyperedge")
        for pair in _ENDS if table.holds == "edges" else ():
            if len(named := find_columns(frame.columns, pair)) == 2:
                frame = frame[[*named, *frame.columns.drop(named)]]
        weight = find_column(frame.columns[2:], ["weight", "2"])
        if unused := frame.columns[2:].drop(weight, errors="ignore").tolist():
            notes.append(f"{table.source}: not used: {name_some(unused)}")
        ends = [as_ids(frame[column]) for column in frame.columns[:2]]
        if ids is not None and table.holds == "hyperedges":
            ends.sort(key=lambda end: -end.isin(ids).sum())
        links = pd.DataFrame({"sample": ends[0], "end": ends[1]}).replace("", None)
        if weight is not None:
            if (weights := as_numbers(as_words(frame[weight], table.options), table.options)) is None:
                raise ValueError(f"the weights in column {weight!r} are no numbers")
            links["weight"] = weights.to_numpy()
    return links


def _with_header(frame: pd.DataFrame, ids: pd.Index | None) -> pd.DataFrame:
    """The first row is a header if it names no sample."""
    first = as_ids(frame.iloc[0]).tolist()
    named = any(cell in ids if ids is not None else cell and looks_numeric(cell) for cell in first[:2])
    return frame if named or all(map(looks_numeric, first)) else frame.iloc[1:].set_axis(first, axis=1)
