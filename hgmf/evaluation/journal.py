"""The file in which a sweep keeps its finished runs."""

import base64
import json
import os
from pathlib import Path
from typing import Any

import numpy as np

from hgmf.evaluation.study import Predicted
from hgmf.evaluation.trial import Run


class Journal:
    """Finished runs by name. Each is appended to the file as one line of JSON, so a kill loses at most one.

    Args:
        path: The file, which is read if it exists. With ``None``, nothing is kept.
        fingerprint: A digest of the data and the settings; a file from another sweep is refused.
    """

    def __init__(self, path: str | os.PathLike[str] | None, fingerprint: str) -> None:
        self.path = None if path is None else Path(path)
        self.runs: dict[tuple[Any, ...], Run] = {}
        self._header = json.dumps({"hgmf evaluation": fingerprint}).encode()
        if self.path is None:
            return
        self.path.touch()
        content = self.path.read_bytes()
        *lines, torn = content.split(b"\n")
        if content and lines[:1] != [self._header]:
            raise ValueError(f"{path} is the checkpoint of other data or settings: delete it to start afresh")
        try:
            for name, records, predicted in map(json.loads, lines[1:]):
                self.runs[tuple(name)] = Run(records, predicted and _decode(*predicted))
        except (ValueError, TypeError) as error:
            raise ValueError(f"{path} is damaged: delete it to start afresh") from error
        os.truncate(self.path, len(content) - len(torn))

    def add(self, name: tuple[Any, ...], run: Run) -> None:
        """Keeps a finished run."""
        if self.path is not None:
            line = json.dumps([name, run.records, run.predicted and _encode(run.predicted)]).encode()
            with self.path.open("ab") as file:
                file.write(b"\n".join([self._header] * (file.tell() == 0) + [line]) + b"\n")
        self.runs[name] = run


def _encode(predicted: Predicted) -> tuple[list[int], str]:
    return predicted.rows.tolist(), base64.b64encode(predicted.forecast.astype("<f8").tobytes()).decode()


def _decode(rows: list[int], forecast: str) -> Predicted:
    return Predicted(np.array(rows), np.frombuffer(base64.b64decode(forecast), "<f8").reshape(len(rows), -1))
