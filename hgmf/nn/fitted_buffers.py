"""Modules whose buffers take their shapes from the data."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn


class FittedBuffers(nn.Module):
    """A module whose named buffers start empty and take the saved shapes in ``load_state_dict``."""

    def __init__(self, *names: str) -> None:
        super().__init__()
        self.register_fitted(*names)
        self.register_load_state_dict_pre_hook(_take_shapes)

    def register_fitted(self, *names: str) -> None:
        """Adds empty buffers."""
        for name in names:
            self.register_buffer(name, torch.empty(0))


def _take_shapes(module: nn.Module, state: Mapping[str, Tensor], prefix: str, *_: Any) -> None:
    for name, buffer in module.named_buffers(recurse=False):
        if prefix + name in state:
            setattr(module, name, torch.empty_like(state[prefix + name], device=buffer.device))
