"""What the benchmark scripts share: their arguments, the data sets and result tables.

The data folder holds one folder per set. That holds either ``data.npz`` (``x_<modality>``, all NaN where
absent, ``y``, and perhaps ``split``, ``domain`` and ``group``), or ``samples.csv`` with ``images.zip``.
"""

import argparse
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from hgmf.data import MultimodalData
from hgmf.preprocessing.feature_cache import default_folder

SPLITS = np.array(["train", "validation", "test"])
META = ("split", "domain", "group")


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with ``--data`` and ``--seeds``."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--data", type=Path, required=True, help="the folder that holds the data sets")
    result.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    return result


def load(root: Path, name: str) -> MultimodalData:
    """Reads a set, with its labels in ``y``, and its split, domain and group in ``meta``."""
    if (root / name / "samples.csv").exists():
        return _load_raw(root, name)
    with np.load(root / name / "data.npz") as file:
        X = {key.removeprefix("x_"): file[key] for key in file if key.startswith("x_")}
        meta = {key: SPLITS[file[key]] if key == "split" else file[key] for key in META if key in file}
        return MultimodalData(X, file["y"], meta=meta or None)


def samples(root: Path, name: str) -> pd.DataFrame:
    """A raw set's ``samples.csv``, with full paths to its images, which are unzipped once."""
    folder = default_folder() / "benchmarks" / name
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            with zipfile.ZipFile(root / name / "images.zip") as archive:
                archive.extractall(Path(scratch, name))
            if not folder.exists():
                Path(scratch, name).rename(folder)
    table = pd.read_csv(root / name / "samples.csv", keep_default_na=False, na_values=[""])
    for column in table.filter(regex="^image"):
        table[column] = table[column].map(folder.joinpath, na_action="ignore")
    return table


def _load_raw(root: Path, name: str) -> MultimodalData:
    table = samples(root, name).drop(columns="id").replace({"split": {"val": "validation"}})
    y = table.pop("label" if "label" in table else "price")
    meta = {key: table.pop(key) for key in META if key in table}
    X = {column: table.pop(column).tolist() for column in table.filter(regex="^(image|text)")}
    if len(table.columns):
        X["table"] = table.astype(dict.fromkeys(table.filter(["zipcode"]), "category"))
    return MultimodalData(X, y, meta=meta or None)


def mean_sd(values: Sequence[float], digits: int = 1) -> str:
    """The mean and sample standard deviation over seeds, as ``77.8 ± 0.3``."""
    spread = f" ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{spread}"


def table(results: Mapping[str, Mapping[str, Sequence[float]]], corner: str = "", digits: int = 1) -> str:
    """A Markdown table of ``results[row][column]``, each a list with a value per seed."""
    columns = list(dict.fromkeys(column for row in results.values() for column in row))
    rows = [
        [name, *(mean_sd(row[column], digits) if column in row else "" for column in columns)]
        for name, row in results.items()
    ]
    return markdown([corner, *map(str, columns)], rows)


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A Markdown table."""
    return "\n".join("| " + " | ".join(line) + " |" for line in (header, ["---"] * len(header), *rows))
