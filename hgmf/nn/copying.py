"""Copies that keep what a user has set on a parameter, such as ``lr_scale``."""

import copy
from typing import Any, TypeVar

from torch import nn

T = TypeVar("T")


def deep_copy(value: T, memo: dict[int, Any] | None = None) -> T:
    """``copy.deepcopy``, except that the parameters within keep their attributes, which torch drops."""
    memo = {} if memo is None else memo
    result = copy.deepcopy(value, memo)
    for original in memo.get(id(memo), ()):  # There, deepcopy lists all that it has copied.
        if isinstance(original, nn.Parameter):
            vars(memo[id(original)]).update(vars(original))
    return result
