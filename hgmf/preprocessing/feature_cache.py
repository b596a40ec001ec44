"""Frozen features on disk, so that each image or text goes through a model once."""

import os
import sqlite3
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

DTYPE = "<f4"


def default_folder() -> Path:
    """The folder named by ``HGMF_CACHE``, or else ``hgmf`` in the user's cache folder."""
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("HGMF_CACHE") or Path(home, "hgmf"))


class FeatureCache:
    """Flat float32 arrays by key, in an SQLite file that several processes may share.

    Each write is one transaction. A file that cannot be used gives a warning, and acts as an empty one.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, keys: Iterable[str]) -> dict[str, np.ndarray]:
        """The arrays of those keys that are stored."""
        found = {}
        with self._tolerate(), self._connect() as database:
            for key in keys:
                for (blob,) in database.execute("SELECT value FROM features WHERE key = ?", (key,)):
                    found[key] = np.frombuffer(blob, dtype=DTYPE)
        return found

    def write(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Stores all of the arrays, or none."""
        entries = [(key, array.astype(DTYPE).tobytes()) for key, array in arrays.items()]
        with self._tolerate(), self._connect() as database:
            database.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", entries)

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS features (key TEXT PRIMARY KEY, value BLOB)")
            yield database

    @contextmanager
    def _tolerate(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            warnings.warn(f"features are not cached, as {self.path} cannot be used: {error}", stacklevel=1)
