"""Find the files of a data set, and what their names say of them."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.limits import MAX_MODALITIES, check_limit
from hgmf.data.options import LAYOUT_KEYS, Options, matching
from hgmf.data.readers.matlab import read_matlab
from hgmf.data.readers.matrices import LINK_NAME, read_annotated, read_matrix, tenx_files
from hgmf.data.readers.table_files import STRUCTURED, WORKBOOKS, open_text, read_tables, split_name
from hgmf.data.schema import name_some
from hgmf.data.tables.names import SPLITS, made_unique, take_split
from hgmf.data.tables.table import Holds, Table
from hypergraph.samples.conversion import IMAGE_SUFFIXES

ARRAY_READERS: dict[str, Callable[[Path, str, Holds, Options], list[Table]]] = {
    **dict.fromkeys([".npy", ".npz", ".mtx"], read_matrix),
    **dict.fromkeys([".h5ad", ".h5mu"], read_annotated),
    ".mat": read_matlab,
}
_KNOWN = {".csv", ".tsv", ".tab", ".gct", *WORKBOOKS, *STRUCTURED, *ARRAY_READERS} - {".json"}
_MAYBE_TABLES = re.compile(r"|\.txt|\.data?|\.counts|\..{6,}")  # the last is no suffix, but part of a name
_NOT_DATA = re.compile(r"(readme|licen[cs]e|makefile|changelog|meta_)|(predictions|sample_submission)$", re.I)
_LABEL_FILES = ("labels", "label", "y")
# Each record of a run, with what it wrote if it does not say.
_RECORDS = {"metrics.json": ["embeddings.csv"], "evaluation.json": ["summary.csv", "runs.csv"]}


@dataclass
class File:
    """A file, with the name of the modality and the split that it holds."""

    path: Path
    name: str
    split: str | None = None

    @property
    def holds(self) -> Holds:
        """What the name says that its columns are."""
        if link := LINK_NAME.fullmatch(self.name):
            return "edges" if link[1].lower() == "edges" else "hyperedges"
        return "labels" if self.name.lower() in _LABEL_FILES else "modality"


def find_files(path: Path, options: Options, notes: list[str]) -> list[File]:
    """Return the file at ``path``, or the data in that folder, with a note of whatever else is there."""
    if not path.is_dir() or split_name(path)[1] in STRUCTURED:
        return [File(path, _name(path, options))]
    skipped: list[str] = []
    files = _list(path, options, skipped)
    for inner in sorted(path.iterdir()):
        if inner.is_dir() and (split := SPLITS.get(inner.name.lower())):
            others: list[str] = []
            own = _list(inner, replace(options, files={}), others)
            files += [File(file.path, take_split(file.name)[0] or "samples", split) for file in own]
            skipped += [f"{inner.name}/{name}" for name in others] if own else [f"{inner.name}/"]
    if not files:
        raise ValueError(f"{path}: no table or matrix in it, only {name_some(skipped) or 'empty folders'}")
    if skipped:
        notes.append(f"not read as tables: {name_some(skipped, 30)}")
    files = _with_splits(files, options)
    check_limit(len({file.name for file in files if file.holds == "modality"}), MAX_MODALITIES, "modalities")
    return files


def load_files(files: list[File], options: Options, alone: bool, notes: list[str]) -> list[Table]:
    """Parse files. ``alone`` says that the user named one, which then holds all the modalities."""
    listed = {
        match[1]: file for file in files if (match := re.fullmatch(r"(.+)[_.-]featname", file.name, re.I))
    }
    tables = []
    for file in (file for file in files if file not in listed.values()):
        for table in load_file(file, options):
            if table.name in listed:
                _name_features(table, listed[table.name].path)
            if file.split and not alone:
                table.source = (
                    f"{file.path.parent.name}/{table.source}" if _in_subfolder(file) else table.source
                )
                table.splits = np.full(len(table), file.split, dtype=object)
            tables.append(table)
    only = sum(file.holds not in ("edges", "hyperedges") for file in files) == 1
    for table in tables:
        mark_wide(table, alone, only)
    _note_idle_options(files, options, notes)
    return tables


def load_file(file: File, options: Options) -> list[Table]:
    """Parse one file."""
    options, reader = options.for_file(file.path), ARRAY_READERS.get(split_name(file.path)[1])
    if file.holds in ("edges", "hyperedges"):
        options = replace(options, header=False, samples_in_columns=None)
    if reader is None:
        return list(read_tables(file.path, file.name, file.holds, options))
    with blame(file.path):
        return reader(file.path, file.name, file.holds, options)


def mark_wide(table: Table, alone: bool, only: bool) -> None:
    """Settle whether a table holds several modalities, or the one that it is named after."""
    options = table.options
    if options.schema is None:
        wide = (
            alone or table.name == "samples" or (only and bool(options.modalities or table.label_columns()))
        )
    elif own := options.schema.get(table.name):
        fitted = options.fitted_columns("vector", "table", "text", "image").intersection(table.columns)
        wide = (alone or only) and bool(fitted.difference(own["columns"] or ()))
    else:
        fitted = options.fitted_columns("vector", "table", "text", "image", "sequence")
        wide = alone or table.name == "samples" or (only and not fitted.isdisjoint(table.columns))
        if only and len(options.schema) == 1 and len(table.arrays) + (not table.header) == 1:
            table.name = next(iter(options.schema))  # a lone matrix has no names to go by
            table.arrays = dict(zip([table.name], table.arrays.values()))
    if wide and table.holds == "modality":
        table.holds = "modalities"


def _name(path: Path, options: Options) -> str:
    given = {Path(file).name: settings.get("name") for file, settings in options.files.items()}
    stem, suffix = split_name(path)
    return given.get(path.name) or (stem + path.name[len(stem) :][: len(suffix)] if len(suffix) > 9 else stem)


def _list(folder: Path, options: Options, skipped: list[str]) -> list[File]:
    named = [folder / file for file in options.files]
    files = [File(path, _name(path, options)) for path in named if options.schema is None or path.exists()]
    paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$"))]
    used = {*named, folder / "hgmf.toml", *(companion for path in paths for companion in tenx_files(path))}
    results, images = _results(folder), 0
    for path in (path for path in paths if path not in used):
        wanted = path.name not in results and not matching([path.name, split_name(path)[0]], options.ignore)
        if wanted and _is_data(path, options):
            files.append(File(path, _name(path, options)))
        elif (
            wanted and path.is_dir() and (matrix := next(filter(tenx_files, path.glob("matrix.mtx*")), None))
        ):
            files.append(File(matrix, path.name))
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            images += 1
        elif not (path.is_dir() and path.name.lower() in SPLITS):
            skipped.append(path.name + "/" * path.is_dir())
    skipped += [f"{images:,} images"] * bool(images)
    return files


def _results(folder: Path) -> set[str]:
    """The files that an earlier run wrote beside the data."""
    written: set[str] = set()
    for record in (name for name in _RECORDS if (folder / name).is_file()):
        with blame(folder / record):
            content = json.loads((folder / record).read_bytes())
        written.update(content.get("files", _RECORDS[record]) if isinstance(content, dict) else ())
    return written


def _is_data(path: Path, options: Options) -> bool:
    """A file with a vague suffix, or none, is data if its name says so or it begins like a table."""
    stem, suffix = split_name(path)
    if suffix in _KNOWN:
        return (path.is_file() or suffix in STRUCTURED) and stem not in ("predictions", "sample_submission")
    if not path.is_file() or not _MAYBE_TABLES.fullmatch(suffix) or _NOT_DATA.match(stem):
        return False
    rest, split = take_split(stem)
    if File(path, rest).holds != "modality" or (split and rest.lower() in ("", "id", "ids", "samples")):
        return True
    with blame(path), open_text(path, "latin-1") as file:
        lines = [line for line in islice(file, 1000) if line.strip() and line[0] not in "#!"][1:20]
    rows = [re.split(r"[,; ]+", line.strip()) for line in lines]
    numbers = [
        len(row) > 1 and 2 * sum(bool(re.match(r"-?\.?\d", cell)) for cell in row) >= len(row) for row in rows
    ]
    tabbed = all("\t" in line for line in lines)
    return (
        bool(lines) and "\0" not in lines[0] and (tabbed or (all(numbers) and len(set(map(len, rows))) == 1))
    )


def _with_splits(files: list[File], options: Options) -> list[File]:
    """Read rna_train.csv as a part of rna. Alone among unsplit files, blood_test.csv is a modality."""
    parts = [file if file.split else File(file.path, *take_split(file.name)) for file in files]
    split = [part for part in parts if part.split]
    names = [part.name for part in split]
    meant = any(
        part.holds == "labels" or part.split == "train" or part.name in ("", *(options.schema or ()))
        for part in split
    )
    if not (
        meant or len(set(names)) < len(names) or len(split) == len(parts) > 1 or any(f.split for f in files)
    ):
        return files
    return [replace(part, name=part.name or "samples") for part in parts]


def _in_subfolder(file: File) -> bool:
    return file.path.parent.name.lower() in SPLITS


def _name_features(table: Table, path: Path) -> None:
    with blame(path), open_text(path, table.options.encoding) as file:
        features = pd.read_csv(file, header=None, dtype=str, keep_default_na=False)[0]
        if len(features) != table.frame.shape[1]:
            raise ValueError(
                f"it has {len(features)} names, but {table.source} has {table.frame.shape[1]} columns"
            )
    table.frame.columns, table.header = pd.Index(made_unique(features), dtype=object), True


def _note_idle_options(files: list[File], options: Options, notes: list[str]) -> None:
    suffixes = {split_name(file.path)[1] for file in files}
    heeded = {"samples_in_columns"} if suffixes - {".h5ad", ".h5mu"} else set()
    heeded |= {"sheet", "header", "skip_rows", "decimal"} if suffixes & set(WORKBOOKS) else set()
    heeded |= {"encoding", "decimal"} if suffixes & set(STRUCTURED) else set()
    heeded |= set(LAYOUT_KEYS) - {"sheet"} if suffixes - {*WORKBOOKS, *STRUCTURED, *ARRAY_READERS} else set()
    if idle := [
        key for key in LAYOUT_KEYS if key not in heeded and getattr(options, key) != getattr(Options, key)
    ]:
        notes.append(f"options that apply to none of these files: {name_some(idle)}")
