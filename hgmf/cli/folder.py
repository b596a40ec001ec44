"""The folder that a long run writes to."""

from collections.abc import Iterable
from pathlib import Path


def prepare_folder(checkpoint: Path, results: Iterable[str], overwrite: bool) -> bool:
    """Checks that the results can be written beside the checkpoint, and returns whether a run resumes.

    A checkpoint marks an unfinished run, which may replace the results. ``overwrite`` discards it.
    """
    from hgmf.cli.outputs import check_writable

    check_writable(checkpoint, overwrite=True)
    for name in results:
        check_writable(checkpoint.with_name(name), overwrite or checkpoint.exists())
    if overwrite:
        checkpoint.unlink(missing_ok=True)
    return checkpoint.exists()
