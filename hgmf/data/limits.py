"""Sizes past which input is refused, since they point to a mistake and would exhaust time or memory."""

MAX_MODALITIES = 256
MAX_CLASSES = 10_000
MAX_EVIDENCE = 1_000_000_000
MAX_CELLS = 1_000_000_000
MAX_SEQUENCE_LENGTH = 100_000
MAX_IMAGE_PIXELS = 64_000_000


def check_limit(count: int, limit: int, what: str) -> None:
    """Raise a ValueError if there are more than ``limit`` of ``what``."""
    if count > limit:
        raise ValueError(f"{count:,} {what}: the limit is {limit:,}")
