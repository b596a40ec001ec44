"""Writing a file so that readers see all of it or none of it."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

_LOCK, _FILES = "lock", "files"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a temporary path that replaces ``path`` if the block succeeds, and is removed if not.

    The temporary file has the same name, for writers that choose their format by suffix. A file that is
    replaced keeps its permissions. What killed writers left in the folder is cleared first.
    """
    target = Path(path)
    if not target.parent.is_dir():
        raise ValueError(f"cannot write {target}: the folder {target.parent} does not exist")
    clear_scratch(target.parent)
    with scratch_folder(target.parent) as scratch:
        temporary = scratch / target.name
        temporary.touch()
        fresh = temporary.stat()  # Some writers swap in a private file of their own.
        yield temporary
        move_into_place(temporary, target, target.stat() if target.exists() else fresh)


def move_into_place(temporary: Path, target: Path, like: os.stat_result) -> None:
    """Flushes a finished file to disk and renames it, with the group and the permissions of ``like``."""
    with temporary.open("rb+") as file:
        os.fsync(file.fileno())
    mode = stat.S_IMODE(like.st_mode)
    if temporary.stat().st_gid != like.st_gid:
        try:
            os.chown(temporary, -1, like.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG  # Those rights were granted to another group.
    temporary.chmod(mode)
    temporary.replace(target)


@contextmanager
def scratch_folder(parent: Path, purpose: str = "partial") -> Iterator[Path]:
    """Yields a private, hidden folder. A lock shows that it is in use, and ends if the process is killed."""
    holder = parent / f".hgmf-{purpose}-{uuid.uuid4().hex[:12]}"
    holder.mkdir()
    try:
        with FileLock(holder / _LOCK):
            (holder / _FILES).mkdir(mode=0o700)
            yield holder / _FILES
    finally:
        shutil.rmtree(holder, ignore_errors=True)


def clear_scratch(parent: Path, purpose: str = "partial") -> list[Path]:
    """Removes the scratch folders whose processes have died, and returns those still in use."""
    in_use = []
    for scratch in list(parent.glob(f".hgmf-{purpose}-*/{_FILES}")):  # Made only once the lock is held.
        if _is_locked(scratch.with_name(_LOCK)):
            in_use.append(scratch)
        else:
            shutil.rmtree(scratch.parent, ignore_errors=True)
    return in_use


def _is_locked(path: Path) -> bool:
    """Another user's lock cannot be tried, and counts as held."""
    with suppress(OSError), FileLock(path, timeout=0):
        return False
    return True
