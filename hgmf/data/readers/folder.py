"""Find the files of a data set, and what their names say of them."""

import json
import re
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from hgmf.data.errors import blame
from hgmf.data.limits import MAX_MODALITIES, check_limit
from hgmf.data.options import Options, matching
from hgmf.data.readers.matrices import LINK_NAME, tenx_files
from hgmf.data.readers.table_files import STRUCTURED, WORKBOOKS, open_text, split_name
from hgmf.data.schema import name_some
from hgmf.data.tables.names import ID_LISTS, ROW_LISTS, as_split, take_split
from hgmf.data.tables.table import Holds
from hypergraph.samples.alignment import plain
from hypergraph.samples.conversion import IMAGE_SUFFIXES

_ARRAYS = (".npy", ".npz", ".mtx", ".mat", ".h5ad", ".h5mu")
_SURE_SUFFIXES = {".csv", ".tsv", ".tab", ".gct", *WORKBOOKS, *STRUCTURED, *_ARRAYS} - {".json"}
_VAGUE_SUFFIXES = ("", ".txt", ".dat", ".data", ".counts")
# Prose, and the files of a cBioPortal study that hold no measurements of samples.
_NO_DATA = re.compile(
    r"readme|licen[cs]e|makefile|meta_|data_(sv$|fusions|timeline|gene_panel|resource)", re.I
)
_SHARD = re.compile(r"(.+)-\d{5}-of-(\d{5}).*\.parquet")
_LABELS = ("labels", "label", "y")
# A headerless column in a file of one of these names has that role.
LISTED_ROLES = {"split": "split", "splits": "split", "group": "group", "groups": "group", "subject": "group"}
# The record of each kind of run, with the results that it wrote if it does not list them.
_RECORDS = {
    "metrics.json": ["embeddings.csv"],
    "evaluation.json": ["summary.csv", "runs.csv"],
    "clusters.json": [],
}


@dataclass(frozen=True)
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
        return "labels" if self.name.lower() in _LABELS else "modality"


def find_files(path: Path, options: Options, notes: list[str]) -> list[File]:
    """Return the file at ``path``, or the data in that folder, with a note of whatever else is there."""
    if not path.is_dir() or split_name(path)[1] in STRUCTURED:
        return [_file(path, options)]
    named = [path / file for file in options.files if options.schema is None or (path / file).exists()]
    files, skipped = _list(path, named, options)
    for inner in (inner for inner in sorted(path.iterdir()) if f"{inner.name}/" in skipped):
        parts, others = _parts_in(inner, options)
        if parts and not matching([inner.name], options.ignore):
            files += parts
            skipped.remove(f"{inner.name}/")
            skipped += [f"{inner.name}/{name}" for name in others]
    if not files:
        raise ValueError(f"{path}: no table or matrix in it, only {name_some(skipped) or 'empty folders'}")
    if skipped:
        notes.append(f"not read as tables: {name_some(skipped, 30)}")
    files = _with_splits(files, options)
    check_limit(len({file.name for file in files if file.holds == "modality"}), MAX_MODALITIES, "modalities")
    return files


def _parts_in(folder: Path, options: Options) -> tuple[list[File], list[str]]:
    """Return the files of a subfolder, as in train/rna.csv or rna/train.csv, and the names of the others."""
    if split := as_split(folder.name):
        files, others = _list(folder, [], options)
        return [File(file.path, take_split(file.name)[0], split) for file in files], others
    named = {path: take_split(split_name(path)[0]) for path in sorted(folder.iterdir())}
    splits = {path: split for path, (rest, split) in named.items() if split and plain(rest) in ID_LISTS}
    parts = [File(path, folder.name, split) for path, split in splits.items() if _is_data(path)]
    return parts, [path.name for path in named if path not in splits]


def _file(path: Path, options: Options) -> File:
    given = {Path(file).name: settings.get("name") for file, settings in options.files.items()}
    return File(path, given.get(path.name) or split_name(path)[0])


def _list(folder: Path, named: list[Path], options: Options) -> tuple[list[File], list[str]]:
    """Return the data files, those ``named`` first, and the names of the others."""
    paths = [path for path in sorted(folder.iterdir()) if not path.name.startswith((".", "~$"))]
    companions = [companion for path in paths for companion in tenx_files(path)]
    accounted = {*named, *companions, folder / "hgmf.toml"}
    results = _results(folder)
    files, skipped = [_file(path, options) for path in named], []
    for path in (path for path in paths if path not in accounted):
        wanted = path.name not in results and not matching([path.name, split_name(path)[0]], options.ignore)
        matrices = [matrix for matrix in path.glob("matrix.mtx*") if tenx_files(matrix)]
        if wanted and (matrices or _is_data(path)):
            files.append(File(matrices[0], path.name) if matrices else _file(path, options))
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            skipped.append(f"*{path.suffix}")
        else:
            skipped.append(path.name + "/" * path.is_dir())
    return list(dict.fromkeys(map(_with_fellow_shards, files))), list(dict.fromkeys(skipped))


def _with_fellow_shards(file: File) -> File:
    """Files such as train-00000-of-00002.parquet are one table, whose path is a wildcard."""
    if shard := _SHARD.fullmatch(file.path.name):
        return File(file.path.with_name(f"{shard[1]}-*-of-{shard[2]}*.parquet"), shard[1])
    return file


def _results(folder: Path) -> set[str]:
    """The predictions and other results that lie beside the data."""
    written = {"predictions.csv", "sample_submission.csv"}
    for record in (name for name in _RECORDS if (folder / name).is_file()):
        with blame(folder / record):
            content = json.loads((folder / record).read_bytes())
        written.update(content.get("files", _RECORDS[record]) if isinstance(content, dict) else ())
    return written


def _is_data(path: Path) -> bool:
    """A file with a vague suffix, or none, is data if its name says so or it begins like a table."""
    stem, suffix = split_name(path)
    if suffix in _SURE_SUFFIXES:
        return path.is_file() or suffix in STRUCTURED
    if suffix == ".json" and plain(stem).endswith(("split", "splits")):
        return True
    if not path.is_file() or suffix not in _VAGUE_SUFFIXES or _NO_DATA.match(stem):
        return False
    rest, split = take_split(stem)
    if (
        File(path, rest).holds != "modality"
        or rest.lower() in LISTED_ROLES
        or (split and plain(rest) in ID_LISTS)
    ):
        return True
    with blame(path), open_text(path, "latin-1") as file:
        lines = [line for line in islice(file, 1000) if line.strip() and line[0] not in "#!"][:20]
    return bool(lines) and _is_tabular(lines[1:] or lines)


def _is_tabular(lines: list[str]) -> bool:
    """Every line has tabs; or all have equally many cells, with numbers among them."""
    if all("\t" in line for line in lines):
        return True
    for mark in (",", ";", None):
        rows = [line.split(mark) for line in lines]
        numbers = all(any(re.fullmatch(r"\s*-?[\d.,]+(e[-+]?\d+)?\s*", c, re.I) for c in row) for row in rows)
        if numbers and len(set(map(len, rows))) == 1 and len(rows[0]) > 1:
            return True
    return False


def _with_splits(files: list[File], options: Options) -> list[File]:
    """Read rna_train.csv as a part of rna. Alone among unsplit files, blood_test.csv is a modality."""
    parts = [file if file.split else File(file.path, *take_split(file.name)) for file in files]
    untrained = {p.name for p in parts if p.split} - {p.name for p in parts if p.split == "train"}
    parts = [replace(p, split="train") if p.name in untrained and not p.split else p for p in parts]
    split = [part for part in parts if part.split]
    names = [part.name for part in split]
    meant = (
        any(file.split for file in files)
        or any(part.split == "train" or part.holds == "labels" for part in split)
        or any(plain(name) in (*ID_LISTS, *ROW_LISTS) or name in (options.schema or ()) for name in names)
        or len(set(names)) < len(names)
        or len(split) == len(parts) > 1
    )
    return [replace(part, name=part.name or "samples") for part in parts] if meant else files
