"""Checks of a method's options, each of which raises a ValueError that names the first bad one."""

import math
from numbers import Integral, Real


def check_counts(method: str, least: int, **options: object) -> None:
    """Each option is an integer of at least ``least``."""
    for name, value in options.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise ValueError(f"{method}: {name} must be an integer of at least {least}, not {value!r}")


def check_weights(method: str, below: float = math.inf, **options: object) -> None:
    """Each option is a number of at least 0, and less than ``below``."""
    for name, value in options.items():
        if not isinstance(value, Real) or not 0 <= float(value) < below:
            limit = f" and below {below}" if below < math.inf else ""
            raise ValueError(f"{method}: {name} must be a finite number of at least 0{limit}, not {value!r}")


def check_switches(method: str, **options: object) -> None:
    """Each option is true or false. Text is refused, since ``"false"`` would count as true."""
    for name, value in options.items():
        if value not in (True, False):
            raise ValueError(f"{method}: {name} must be True or False, not {value!r}")
