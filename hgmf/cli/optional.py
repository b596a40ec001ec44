"""Steps whose failure must not cost a run its other results."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def optional(loss: str, debug: bool) -> Iterator[None]:
    """Turns a failure into a warning, so that it does not cost the other results."""
    try:
        yield
    except Exception as error:
        if debug:
            raise
        warnings.warn(f"{loss}, but the other results are kept: {error!r}", stacklevel=1)
