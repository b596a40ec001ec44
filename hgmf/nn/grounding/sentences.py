"""Batches of sentences: ``[rows, length]`` word ids, each row ending at its first ``END``."""

from collections.abc import Callable

import torch
from torch import Tensor

END = 0
UNKNOWN = 1
FIRST_WORD = 2


def within(sentences: Tensor) -> Tensor:
    """Marks each sentence's words and its first ``END``.

    Example:
        >>> within(torch.tensor([[5, END, 7, END]])).tolist()
        [[True, True, False, False]]
    """
    ends = (sentences == END).long()
    return ends.cumsum(1) == ends


def trim(sentences: Tensor) -> Tensor:
    """Pads with ``END``, up to the length of the longest sentence."""
    mask = within(sentences)
    return (sentences * mask)[:, mask.any(0)]


def last_state(states: Tensor, sentences: Tensor) -> Tensor:
    """Picks each sentence's final step from ``states``, of shape ``[rows, length, channels]``."""
    return states[torch.arange(len(states), device=states.device), within(sentences).sum(1) - 1]


def once_per_sentence(function: Callable[[Tensor], Tensor], sentences: Tensor) -> Tensor:
    """Applies a row-wise ``function`` to the distinct sentences only: with per-class text there are few."""
    distinct, inverse = sentences.unique(dim=0, return_inverse=True)
    return function(distinct).index_select(0, inverse)
