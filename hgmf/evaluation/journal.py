"""The file in which a sweep keeps its finished runs."""

import json
import os
from pathlib import Path
from typing import Any

Records = list[dict[str, Any]]


class Journal:
    """Finished runs by name. Each is appended to the file as one line of JSON, so a kill loses at most one.

    Args:
        path: The file, which is read if it exists. With ``None``, nothing is kept.
        fingerprint: A digest of the data and the settings; a file from another sweep is refused.
    """

    def __init__(self, path: str | os.PathLike[str] | None, fingerprint: str) -> None:
        self.path = None if path is None else Path(path)
        self.runs: dict[tuple[Any, ...], Records] = {}
        self._header = json.dumps({"hgmf evaluation": fingerprint}).encode()
        if self.path is None:
            return
        self.path.touch()
        content = self.path.read_bytes()
        *lines, torn = content.split(b"\n")
        if content and lines[:1] != [self._header]:
            raise ValueError(f"{path} is the checkpoint of other data or settings: delete it to start afresh")
        try:
            self.runs = {tuple(name): records for name, records in map(json.loads, lines[1:])}
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} is damaged: delete it to start afresh") from error
        os.truncate(self.path, len(content) - len(torn))

    def add(self, name: tuple[Any, ...], records: Records) -> None:
        """Keeps a finished run."""
        if self.path is not None:
            with self.path.open("ab") as file:
                lines = [self._header] * (file.tell() == 0) + [json.dumps([name, records]).encode()]
                file.write(b"\n".join(lines) + b"\n")
        self.runs[name] = records
