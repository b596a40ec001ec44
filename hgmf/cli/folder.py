"""The folder that a run writes to. Only files that an earlier run wrote are ever replaced or removed."""

import hashlib
import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xxhash

from hgmf.cli import outputs
from hgmf.cli.layout import Layout
from hypergraph.files.atomic import clear_scratch, move_into_place, scratch_folder


class RunFolder:
    """Gathers a run's results out of sight, and then puts them in place of an earlier run's.

    The record, a JSON file among the results, lists the others under ``"files"`` with their digests.

    Attributes:
        path: The folder.
        checkpoint: The file that marks an unfinished run.
        written: The digest of each result that this run has put in place.
    """

    def __init__(self, path: Path, layout: Layout, scratch: Path) -> None:
        self.path, self.checkpoint = path, path / layout.checkpoint
        self.written: dict[str, str | None] = {}
        self._layout, self._scratch = layout, scratch
        self._permissions: dict[str, os.stat_result] = {
            name: (path / name).stat() for name in layout.names if (path / name).exists()
        }

    def stage(self, name: str) -> Path:
        """Where to write a result, until :meth:`publish`."""
        return self._scratch / name

    def publish(self, record: dict[str, Any]) -> None:
        """Moves the staged results into the folder, and removes those that describe an earlier run."""
        staged = [name for name in self._layout.others if self.stage(name).exists()]
        earlier = self.earlier_results(replacing=[*staged, self._layout.record])
        self.written |= {name: _digest(self.stage(name)) for name in staged}
        outputs.write_json(record | {"files": self.written}, self.stage(self._layout.record))
        for name in earlier - {*self.written, self._layout.record}:
            (self.path / name).unlink()
        for name in (*staged, self._layout.record):
            like = self._permissions.get(name) or self.stage(name).stat()
            move_into_place(self.stage(name), self.path / name, like)

    def earlier_results(self, replacing: Collection[str]) -> set[str]:
        """The files that are as a run left them. Raises a ValueError if another file would be replaced."""
        present = {name for name in self._layout.names if os.path.lexists(self.path / name)}
        record = _read_record(self.path / self._layout.record)
        own = set() if record is None else {self._layout.record}
        if record is not None and "files" not in record:  # Version 0.1.0 kept no list, nor any other's file.
            own = present
        elif record is not None:
            own |= {name for name in present if record["files"].get(name, "") == _digest(self.path / name)}
        for name in sorted(present.intersection(replacing) - own):
            raise ValueError(
                f"{self.path / name} was not written by an earlier run, or has been changed since, and would"
                " be replaced: move it, or choose another folder"
            )
        return own

    def summary(self) -> str:
        """Names what was written."""
        return f"Wrote {', '.join([*self.written, self._layout.record])} in {self.path}"


@contextmanager
def run_folder(
    path: Path, layout: Layout, wanted: Collection[str], overwrite: bool, source: str
) -> Iterator[RunFolder]:
    """Claims a folder for one run, after checking that its results can be written there.

    Args:
        path: The folder, which is made if need be.
        layout: The command's files.
        wanted: Those that this run will write, beside the record.
        overwrite: Whether to replace a finished run's results, and discard an unfinished one's checkpoint.
        source: The data that the run reads.
    """
    outputs.check_writable(path / layout.checkpoint, overwrite=True)
    with scratch_folder(path, "run") as scratch:
        if clear_scratch(path, "run") != [scratch]:
            raise ValueError(f"another run is writing in {path}: wait for it, or choose another folder")
        clear_scratch(path)
        folder = RunFolder(path, layout, scratch)
        for name in sorted(folder.earlier_results(replacing=[*wanted, layout.record])):
            if (path / name).resolve() == Path(source).resolve():
                raise ValueError(f"{source} is the data, and would be replaced: choose another folder")
            outputs.check_writable(path / name, overwrite or folder.checkpoint.exists())
        if overwrite:
            folder.checkpoint.unlink(missing_ok=True)
        yield folder


def _read_record(path: Path) -> dict[str, Any] | None:
    """The record of an earlier run, or ``None`` if there is no file or it is something else."""
    try:
        record = json.loads(path.read_bytes())
        return record if "hgmf" in record["versions"] else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]
