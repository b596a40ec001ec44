"""The file from which an interrupted run resumes."""

import os
import time
from pathlib import Path
from typing import Any

from hgmf.training.ranks import from_first_rank, rank
from hypergraph.files import storage

SECONDS_BETWEEN_WRITES = 10.0


class Checkpoint:
    """The state of each phase of a run, as of its last finished epoch.

    Args:
        path: The file. If it exists, it is read.
        fingerprint: A digest of the data and the settings; a file from another run is refused.
        writes: Whether this process is the one that reads and writes the file. Every rank must make
            a checkpoint, and gets the state that the first one read.
    """

    def __init__(self, path: str | os.PathLike[str], fingerprint: str, seed: int, writes: bool) -> None:
        self.path, self.writes = Path(path), writes
        self.tree: dict[str, Any] = {"fingerprint": fingerprint, "seed": seed, "phases": {}}
        if writes and self.path.exists():
            self.tree = storage.read(self.path, "checkpoint")
        self.tree = from_first_rank(self.tree)  # The other machines may not see the file.
        if self.tree["fingerprint"] != fingerprint:
            if not writes:
                raise ValueError(f"rank {rank()} has other data or settings than the first rank's checkpoint")
            raise ValueError(f"{path} is the checkpoint of other data or settings: delete it to start afresh")
        self.write()

    def update(self, phase: str, state: dict[str, Any]) -> None:
        """Records a phase's state, and writes the file if it has not been written lately."""
        self.tree["phases"][phase] = state
        if time.monotonic() - self.written >= SECONDS_BETWEEN_WRITES:
            self.write()

    def write(self) -> None:
        """Writes the file, atomically."""
        if self.writes:
            storage.write(self.path, "checkpoint", self.tree)
        self.written = time.monotonic()
