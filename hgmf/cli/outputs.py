"""Tables, records and figures as files that are written whole or not at all."""

import io
import json
import math
import os
import platform
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hypergraph.files.atomic import atomic_path

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DPI = 130
_PACKAGES = ("hgmf", "torch", "torch_geometric", "numba", "numpy", "pandas", "scikit-learn", "scipy")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NEGATIVE_NUMBER = re.compile(r"-(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def to_csv(table: pd.DataFrame, file: Any = None, header: bool = True) -> Any:
    """A table without its index. Text that a spreadsheet would run gets an apostrophe before it."""
    return _inert_table(table).to_csv(file, header=header, index=False, lineterminator="\r\n")


def print_csv(table: pd.DataFrame) -> None:
    """Prints what :func:`to_csv` gives, whose line ends Windows must not translate again."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(newline="")
    to_csv(table, sys.stdout)


@contextmanager
def csv_writer(path: str | os.PathLike[str]) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yields a function that adds a table's rows to the file, which appears only if the block succeeds."""
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        yield lambda table: to_csv(table, file, header=file.tell() == 0)


def write_csv(table: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Writes what :func:`to_csv` gives."""
    with csv_writer(path) as write:
        write(table)


def write_figure(ax: "Axes", path: str | os.PathLike[str]) -> None:
    """Writes the figure that holds the axes, in the format of the path's suffix, and closes it."""
    import matplotlib.pyplot as plt

    figure: Any = ax.figure
    with atomic_path(path) as temporary:
        figure.savefig(temporary, dpi=DPI)
    plt.close(figure)


def to_json(record: Any) -> str:
    """Strict JSON, in which a frame is a list of its rows and NaN is null."""
    return json.dumps(_plain(record), indent=2, default=str)


def write_json(record: Any, path: str | os.PathLike[str]) -> None:
    """Writes what :func:`to_json` gives."""
    with atomic_path(path) as temporary:
        temporary.write_text(to_json(record) + "\n", encoding="utf-8")


def versions() -> dict[str, str]:
    """The versions of Python and of the packages that decide a result."""
    return {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES}


def check_writable(path: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Makes the file's folder, and raises a ValueError if the file cannot or should not be written."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            raise ValueError(f"cannot write {path}: it is a folder or a device, not a file")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} exists: choose another place, or set --overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=path.parent, buffering=0) as probe:
            probe.write(b"\n")
    except OSError as error:
        cause = "it is a file, not a folder" if path.parent.is_file() else error.strerror
        raise ValueError(f"cannot write in {path.parent}: {cause}") from error


def _inert_table(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, table.iloc[:, position].map(_inert))
    return safe


def _inert(cell: Any) -> Any:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def _plain(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
