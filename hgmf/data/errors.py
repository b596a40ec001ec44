"""Turn whatever goes wrong in a file into one line that names it."""

import csv
import gzip
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def blame(path: Path | str) -> Iterator[None]:
    """Put the file's name before the faults found in it."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path}: cannot decode the text ({error}); "
            "save it as UTF-8, or set encoding, such as cp1252 or utf-16"
        ) from error
    except (ValueError, csv.Error, EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        message = " ".join(str(error).split())
        raise ValueError(message if message.startswith(str(path)) else f"{path}: {message}") from error


@contextmanager
def decoding(expected: str) -> Iterator[None]:
    """Wrap a library's parser, which may raise anything at all for a damaged file."""
    try:
        yield
    except Exception as error:
        raise ValueError(f"cannot be read as {expected}, it may be damaged: {error}") from error
