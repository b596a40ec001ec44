"""Read one file of rows and columns: delimited text, a workbook, Parquet, JSON Lines or ARFF."""

import bz2
import csv
import gzip
import io
import json
import lzma
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from hgmf.data.errors import blame, decoding
from hgmf.data.options import Options
from hgmf.data.readers.arff import parse_arff
from hgmf.data.readers.delimited import read_delimited
from hgmf.data.readers.layout import Rows, find_layout
from hgmf.data.schema import name_some
from hgmf.data.tables import names
from hgmf.data.tables.cells import looks_numeric
from hgmf.data.tables.table import Holds, Table
from hypergraph.extras import require
from hypergraph.samples.alignment import is_default_index, plain

_OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
WORKBOOKS, _PARQUET, _JSON = (".xlsx", ".xlsm"), (".parquet", ".pq"), (".jsonl", ".ndjson", ".json")
STRUCTURED = (*_PARQUET, *_JSON, ".arff")
_OTHER_FORMATS = {".zip", ".tar", ".tgz", ".xls", ".h5", ".rds", ".rdata", ".pkl", ".pt", ".sav", ".dta"}
_OTHER_FORMATS |= {".feather", ".arrow", ".loom", ".xpt"}
_PART = re.compile(r"(part[-.]\d|0\d{3}|[\da-f]{32}).*\.parquet")


def split_name(path: Path) -> tuple[str, str]:
    """Return a file's stem and lower-case suffix, looking through any compression."""
    if _is_parquet_folder(path):
        return path.name.removesuffix(".parquet"), ".parquet"
    inner = path.with_suffix("") if path.suffix.lower() in _OPENERS else path
    # TCGA.BRCA.sampleMap_HiSeqV2 and adult.test have none.
    is_suffix = "_" not in inner.suffix and not names.as_split(inner.suffix)
    return (inner.stem, inner.suffix.lower()) if is_suffix else (inner.name, "")


def _is_parquet_folder(path: Path) -> bool:
    """Spark, Dask and Arrow write a table as numbered parts, perhaps under folders such as site=a."""
    inside = list(path.glob("[!._]*"))
    return bool(inside) and all(
        any(inner.rglob("*.parquet")) if "=" in inner.name else _PART.fullmatch(inner.name)
        for inner in inside
    )


def open_text(path: Path, encoding: str) -> IO[str]:
    """Open a file that may be compressed."""
    opener: Any = _OPENERS.get(path.suffix.lower(), open)
    return opener(path, "rt", encoding=encoding, newline="")


def read_tables(
    path: Path, name: str, holds: Holds, options: Options, rows: int | None = None
) -> Iterator[Table]:
    """Yield a file's table, with its ids still among the columns: whole, or ``rows`` at a time."""
    suffix = split_name(path)[1]

    def table(frame: pd.DataFrame, settled: Options, header: bool = True) -> Table:
        if frame.empty:
            raise ValueError("the table has no rows")
        return _with_unique_names(
            Table(name, path.name, frame, settled, holds, folder=path.parent, header=header)
        )

    with blame(path):
        if suffix in STRUCTURED:
            parse = _read_parquet if suffix in _PARQUET else _read_json if suffix in _JSON else _read_arff
            yield from (table(frame, options) for frame in parse(path, options, rows))
            return
        if suffix in _OTHER_FORMATS:
            raise ValueError(f"{suffix} files are not read: unpack it, or export it as CSV, Parquet or .h5ad")
        if suffix in WORKBOOKS:
            options = replace(options, delimiter=",")
        file = (
            _sheet_as_csv(path, options.sheet) if suffix in WORKBOOKS else open_text(path, options.encoding)
        )
        with file:
            layout = find_layout(file, options)
            verbatim = holds not in ("modality", "modalities")
            for frame in read_delimited(file, layout, verbatim, rows):
                part = table(frame, layout.options, layout.header is not None)
                if options.samples_in_columns and part.has_features and not part.header:
                    _turn_headerless(part)
                if skipped := [row for row in layout.above if any(row)]:
                    part.note(f"comments or titles above the table are not data ({len(skipped):,} lines)")
                yield part
            if (described := _geo_samples(layout.above)) is not None:
                yield Table(name, path.name, described, options, "annotations", folder=path.parent)


def _with_unique_names(table: Table) -> Table:
    columns = table.frame.columns
    if columns.has_duplicates:
        repeated = columns[columns.duplicated()].unique()
        roles = (*names.ID_NAMES, *names.LABEL_NAMES, *names.META_ROLES)
        if (
            names.find_column(repeated, roles)
            or repeated.isin([table.options.id, *table.options.targets]).any()
        ):
            raise ValueError(f"column {repeated[0]!r} occurs twice")
        table.frame.columns = pd.Index(names.made_unique(columns), dtype=object)
        table.note(f"repeated columns are numbered, as in A and A.1: {name_some(repeated)}")
    return table


def _turn_headerless(table: Table) -> None:
    """With no header there are no ids, but a first column of words names the features."""
    frame = table.frame
    table.header = not looks_numeric(str(frame.iloc[0, 0]))
    features = frame.pop("0") if table.header else range(len(frame))
    table.frame = pd.DataFrame(frame.to_numpy().T, columns=names.made_unique(features))
    table.options = replace(table.options, samples_in_columns=False)


def _geo_samples(above: Rows) -> pd.DataFrame | None:
    """A series matrix describes its samples above the table, in cells such as "tissue: liver"."""
    ids = next((row[1:] for row in above if row[:1] == ["!Sample_geo_accession"]), None)
    if ids is None:
        return None
    described: dict[str, dict[str, str]] = {sample: {"id": sample} for sample in ids}
    for row in (row for row in above if row and row[0].startswith("!Sample_characteristics")):
        for sample, (trait, _, value) in zip(ids, (cell.partition(": ") for cell in row[1:])):
            described[sample] |= {trait: value} if value else {}
    return pd.DataFrame(list(described.values()))


def _read_parquet(path: Path, options: Options, rows: int | None) -> Iterator[pd.DataFrame]:
    dataset = require("pyarrow.dataset", extra="files")
    with decoding("Parquet"):
        shards = sorted(map(str, path.parent.glob(path.name))) if "*" in path.name else path
        source = dataset.dataset(shards, partitioning="hive")
        batches = source.to_batches(batch_size=rows, batch_readahead=1) if rows else [source.to_table()]
        for frame in (batch.to_pandas() for batch in batches if len(batch) or not rows):
            frame.columns = pd.Index([str(column) for column in frame.columns], dtype=object)
            if not is_default_index(frame.index):
                index = frame.index.to_flat_index()
                frame.insert(0, str(index.name or "Unnamed: 0"), index, allow_duplicates=True)
                frame.index = pd.RangeIndex(len(frame))
            yield _with_plain_cells(frame)


def _read_json(path: Path, options: Options, rows: int | None) -> Iterator[pd.DataFrame]:
    with open_text(path, options.encoding) as file:
        lines = file.readlines()
    if plain(path.stem).endswith(("split", "splits")) and path.suffix == ".json":
        with decoding('lists of ids, as in {"train": [...], "test": [...]}'):
            yield pd.DataFrame({k: pd.Series(v, dtype=object) for k, v in json.loads("".join(lines)).items()})
        return
    whole = "".join(lines[:3]).lstrip().startswith("[")
    records = json.loads("".join(lines)) if whole else list(_parse_lines(lines))
    by_column = path.suffix == ".json" and not whole and len(records) == 1 and options.schema is None
    if by_column or not all(isinstance(record, dict) for record in records):
        raise ValueError('expected a JSON object for each sample, as pandas writes with orient="records"')
    yield _with_plain_cells(pd.json_normalize(records))


def _parse_lines(lines: Iterable[str]) -> Iterator:
    for number, line in enumerate(lines, 1):
        if line.strip():
            with blame(f"line {number}"):
                yield json.loads(line)


def _with_plain_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """Lists become arrays, and an image's record its bytes."""

    def plain_cell(cell: Any) -> Any:
        if isinstance(cell, dict):
            return cell.get("bytes") or cell.get("path") or json.dumps(cell, default=str)
        if not isinstance(cell, list | np.ndarray):
            return cell
        words = len(cell) and isinstance(cell[0], str | dict)
        return np.array(list(map(str, cell)) if words else list(cell), dtype=object if words else float)

    for column in [name for name, dtype in frame.dtypes.items() if dtype == np.dtype(object)]:
        if any(isinstance(cell, dict | list | np.ndarray) for cell in frame[column].tolist()):
            with blame(f"column {column!r}"):
                frame[column] = frame[column].map(plain_cell, na_action="ignore")
    return frame


def _read_arff(path: Path, options: Options, rows: int | None) -> Iterator[pd.DataFrame]:
    with open_text(path, options.encoding) as file:
        yield parse_arff(file.read())


def _sheet_as_csv(path: Path, sheet: str | None) -> io.StringIO:
    """Going through text gives workbooks the same handling of titles, headers and cells as CSV files."""
    openpyxl = require("openpyxl", extra="files")
    with decoding("an Excel workbook"), path.open("rb") as file:
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheets = {}
        for page in book.worksheets:
            if page.title == sheet or (sheet is None and page.sheet_state == "visible"):
                page.reset_dimensions()
                sheets[page.title] = [[_cell_text(cell) for cell in row] for row in page.iter_rows()]
    filled = [rows for rows in sheets.values() if any(map(any, rows))]
    if len(filled) != 1:
        raise ValueError(
            f"set sheet to the one with the table; the workbook has {', '.join(book.sheetnames)}"
        )
    text, width = io.StringIO(), max(map(len, filled[0]))
    csv.writer(text).writerows(row + [""] * (width - len(row)) for row in filled[0])
    text.seek(0)
    return text


def _cell_text(cell: object) -> str:
    value, shown = getattr(cell, "value", None), getattr(cell, "number_format", None) or ""
    if isinstance(value, int) and re.fullmatch("00+", shown):  # 7, formatted to show as 007
        return str(value).zfill(len(shown))
    return "" if value is None else str(value)
