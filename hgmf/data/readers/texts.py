"""Read a table of a text for each sample."""

from pathlib import Path

import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.options import Options
from hgmf.data.readers.table_files import read_tables
from hgmf.data.tables.cells import as_words
from hgmf.data.tables.keys import as_ids
from hgmf.data.tables.names import ID_NAMES, TEXT_NAMES, find_column
from hypergraph.samples.alignment import text_ids


def read_texts(path: Path, ids: list[str], encoding: str | None) -> pd.Series:
    """Return the texts by id. Some must belong to one of ``ids``."""
    options = Options.parse({"encoding": encoding, "header": True})
    table, *_ = read_tables(path, "text", "annotations", options)
    with blame(path):
        if not set(table.columns).isdisjoint(ids):
            raise ValueError("its first row is a sample's: add a header of id and text")
        key = find_column(table.columns, ID_NAMES) or table.columns[0]
        rest = [column for column in table.columns if column != key]
        column = rest[0] if len(rest) == 1 else find_column(rest, TEXT_NAMES)
        if column is None:
            raise ValueError("expected a header with two columns, id and text")
        text = as_words(table.frame[column], options).set_axis(as_ids(table.frame[key])).dropna()
        if not text.index.isin(ids).any():
            raise ValueError("it has no text for any id in the data")
    return text.set_axis(text_ids(text.index, str(path)))
