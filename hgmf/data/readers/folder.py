"""Read a folder with one file per modality, or one wide table."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf.data.errors import blame
from hgmf.data.limits import MAX_MODALITIES, check_limit
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.options import Options, check_patterns, matching, not_found
from hgmf.data.readers.joining import join_tables, prepare
from hgmf.data.readers.numpy_files import MATRIX_SUFFIXES, read_matrix
from hgmf.data.readers.roles import SPLITS, find_labels
from hgmf.data.readers.table import LABEL_FILES, TABLE_SUFFIXES, Table, split_name
from hgmf.data.schema import name_some
from hypergraph.samples.conversion import IMAGE_SUFFIXES

_PART = re.compile(rf"(.+)[_.-]({'|'.join(SPLITS)}|featname)", re.I)
# Results that were written beside the data, each with the file that shows them to be results.
_RESULTS = {"embeddings.csv": "model.hgmf", "summary.csv": "evaluation.json", "runs.csv": "evaluation.json"}


def list_files(folder: Path, options: Options, notes: list[str]) -> list[Path]:
    """Return the files named in ``options`` and the folder's tables and matrices, noting the others."""
    paths = [folder / file for file in options.files]
    if options.schema is not None:
        paths = [path for path in paths if path.exists()]
    skipped = []
    for path in sorted(folder.iterdir()):
        stem, suffix = split_name(path)
        if path in paths or not path.is_file() or path.name.startswith((".", "~$")):
            continue
        readable = suffix in (*TABLE_SUFFIXES, *MATRIX_SUFFIXES) and stem != "predictions"
        if suffix == ".txt" and path.suffix != ".gz" and stem.lower() not in LABEL_FILES:
            with path.open("rb") as file:  # a README is no table
                readable = b"\t" in file.readline() + file.readline()
        result = path.name in _RESULTS and (folder / _RESULTS[path.name]).exists()
        if readable and not result and not matching([path.name, stem], options.ignore):
            paths.append(path)
        elif suffix not in (".toml", *IMAGE_SUFFIXES):
            skipped.append(path.name)
    if not paths:
        raise ValueError(f"{folder}: no table or matrix in it, only {name_some(skipped) or 'folders'}")
    if skipped:
        notes.append(f"not read: {name_some(skipped)}")
    return paths


def read_files(paths: list[Path], options: Options, notes: list[str], alone: bool) -> MultimodalData:
    """Read and join files. ``alone`` says that the user named one file, which is then a wide table."""
    given = {Path(file).name: settings.get("name") for file, settings in options.files.items()}
    named: dict[str, Path] = {}
    for path in paths:
        name = given.get(path.name) or split_name(path)[0]
        if named.setdefault(name, path) != path:
            raise ValueError(f"{named[name]} and {path.name} would both be {name!r}: ignore or rename one")
    if len(named) > 1 and all(name.lower() in SPLITS for name in named):  # train.csv and test.csv
        named = {f"samples_{name}": path for name, path in named.items()}
    stems = {match[1] if (match := _PART.fullmatch(name)) else name for name in named}
    check_limit(sum(stem.lower() not in LABEL_FILES for stem in stems), MAX_MODALITIES, "modalities")
    arrays = {name: read_matrix(name, p) for name, p in named.items() if split_name(p)[1] in MATRIX_SUFFIXES}
    tables = [_load(name, path, options) for name, path in named.items() if name not in arrays]
    for name in [name for name in arrays if name.lower() in LABEL_FILES]:
        labels = arrays.pop(name)
        frame = pd.DataFrame(labels.take(), index=np.flatnonzero(labels.present)).reindex(range(len(labels)))
        tables.append(Table(name, named[name], frame.reset_index(drop=True), options))
    known = [column for table in tables for column in table.columns]
    if options.id and options.id not in (*known, options.in_training.get("id")):
        raise not_found("id column", options.id, known)
    if tables and not (alone or arrays) and all(map(_PART.fullmatch, named)):
        return _read_parts(tables, options, notes)
    prepare(tables, notes)
    known += [column for table in tables for column in table.columns]
    known += [name for path in paths[-1].parent.iterdir() for name in (path.name, split_name(path)[0])]
    check_patterns("column or file", options.ignore, known, options)
    wide = {table.name for table in tables if _is_wide(table, alone, only=len(paths) == 1)}
    return join_tables(tables, arrays, options, wide, notes)


def _is_wide(table: Table, alone: bool, only: bool) -> bool:
    """Whether a table holds several modalities, as opposed to the one that it is named after."""
    options = table.options
    if options.schema is None:
        complete = only and bool(options.modalities or find_labels(table.columns, options))
        return alone or complete or table.name == "samples"
    fitted = options.fitted_columns("vector", "table", "text", "image")
    own = options.schema.get(table.name)
    if own is not None:
        return (alone or only) and bool(fitted.intersection(table.columns).difference(own["columns"] or ()))
    return alone or table.name == "samples" or (only and not fitted.isdisjoint(table.columns))


def _load(name: str, path: Path, options: Options) -> Table:
    if name.lower().endswith("featname"):
        options = Options(header=False, delimiter=",", encoding=options.encoding)
    return Table.load(name, path, options)


def _read_parts(tables: list[Table], options: Options, notes: list[str]) -> MultimodalData:
    """Stack files such as rna_train.csv and rna_test.csv, with column names from any rna_featname.csv."""
    parts: dict[str, dict[str, Table]] = {}
    for table in tables:
        name, part = _PART.findall(table.name)[0]
        table.name = name
        parts.setdefault(name, {})[SPLITS.get(part.lower(), "featname")] = table
    features = {
        name: own.pop("featname").frame[0].astype(str) for name, own in parts.items() if "featname" in own
    }
    splits = [
        split for split in ("train", "validation", "test") if any(split in own for own in parts.values())
    ]
    for split in splits:
        members = [own[split] for own in parts.values() if split in own]
        prepare(members, notes)
        sizes = {table.path.name: len(table.frame) for table in members if not table.has_ids}
        if sizes and (len(set(sizes.values())) > 1 or len(members) < len(parts)):
            raise ValueError(
                f"with no ids, every {split} file must be there, with equally many rows: {sizes}"
            )
    stacked = []
    for name, own in parts.items():
        ordered = [own[split] for split in splits if split in own]
        with blame(ordered[0].path):
            stacked.append(_stack(ordered, [split for split in splits if split in own], features.get(name)))
    return join_tables(stacked, {}, options, {"samples"}, notes)


def _stack(tables: list[Table], splits: list[str], features: pd.Series | None) -> Table:
    first = tables[0]
    for table in tables:
        if (set(table.frame.columns) ^ set(first.frame.columns)) - {
            *find_labels(first.columns, first.options)
        }:
            raise ValueError(f"its columns differ from those of {table.path.name}")
    frame = pd.concat([table.frame for table in tables], ignore_index=not first.has_ids)
    if features is not None:
        if len(features) != frame.shape[1]:
            raise ValueError(f"it has {frame.shape[1]} columns, but there are {len(features)} feature names")
        frame.columns = pd.Index(features.tolist())
    stacked = Table(first.name, first.path, frame, first.options, id_name=first.id_name)
    stacked.check_names()
    stacked.split = pd.Series(
        np.repeat(splits, [len(table.frame) for table in tables]), frame.index, dtype=object
    )
    return stacked
