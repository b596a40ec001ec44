"""Trees as plain arrays, and walking down them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hgmf.nn.conv.jit import compiled
from hgmf.nn.fitted_buffers import FittedBuffers

BLOCK_ROWS = 256


class Forest(FittedBuffers):
    """The splits of some trees. Their leaves are numbered on from tree to tree.

    Attributes:
        roots: The node at which each tree starts. A negative node ``n`` stands for the leaf ``~n``.
        feature: The column that each node tests.
        threshold: Rows above it go to the second child.
        branches: ``[nodes, 2]``.
    """

    roots: Tensor
    feature: Tensor
    threshold: Tensor
    branches: Tensor

    def __init__(self) -> None:
        super().__init__("roots", "feature", "threshold", "branches")

    @property
    def num_leaves(self) -> int:
        return len(self.feature) + len(self.roots)

    def keep(self, trees: Sequence[tuple[Any, np.ndarray]]) -> None:
        """Copies scikit-learn's ``tree_`` objects, each given with the column behind each of its features."""
        parts, nodes, leaves = [], 0, 0
        for tree, columns in trees:
            splits = tree.children_left >= 0
            number = np.where(splits, nodes + splits.cumsum() - 1, ~(leaves + (~splits).cumsum() - 1))
            branches = number[np.column_stack([tree.children_left, tree.children_right])[splits]]
            parts.append((number[:1], columns[tree.feature[splits]], tree.threshold[splits], branches))
            nodes, leaves = nodes + splits.sum(), leaves + (~splits).sum()
        roots, feature, threshold, branches = (torch.from_numpy(np.concatenate(part)) for part in zip(*parts))
        self.roots, self.feature, self.branches = roots.int(), feature.int(), branches.int()
        self.threshold = threshold.float()

    def forward(self, x: Tensor) -> Tensor:
        """The leaf of each row in each tree, ``[rows, trees]``."""
        leaves = np.empty((len(x), len(self.roots)), dtype=np.int32)
        _descend(x.detach().cpu().contiguous().numpy(), *self._arrays(), leaves)
        return torch.from_numpy(leaves).to(x.device)

    def jumps(self, x: Tensor, start: Tensor, values: Tensor) -> Tensor:
        """Follows the line from ``start`` to ``x``, and credits each change of leaf to its column.

        Returns:
            The changes in the sum of the leaves' ``values``, ``[rows, columns, width of values]``.
        """
        result = np.zeros((*x.shape, values.shape[1]), dtype=np.float32)
        given = (part.detach().cpu().contiguous().numpy() for part in (x, start, values))
        _follow(*given, *self._arrays(), result)
        return torch.from_numpy(result).to(x.device)

    def _arrays(self) -> list[np.ndarray]:
        return [part.cpu().numpy() for part in (self.roots, self.feature, self.threshold, self.branches)]


@compiled
def _descend(
    x: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    branches: np.ndarray,
    out: np.ndarray,
) -> None:
    for first in range(0, len(x), BLOCK_ROWS):  # A block of rows and one tree fit in the processor's cache.
        for tree in range(len(roots)):
            for row in range(first, min(first + BLOCK_ROWS, len(x))):
                node = roots[tree]
                while node >= 0:
                    node = branches[node, int(x[row, feature[node]] > threshold[node])]
                out[row, tree] = ~node


@compiled
def _follow(
    x: np.ndarray,
    start: np.ndarray,
    values: np.ndarray,
    roots: np.ndarray,
    feature: np.ndarray,
    threshold: np.ndarray,
    branches: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(x)):
        for root in roots:
            along, crossed, last = -1.0, -1, 0
            while along <= 1:
                node, soonest, next_crossed = root, 2.0, -1
                while node >= 0:
                    column = feature[node]
                    above = start[row, column] > threshold[node]
                    if above != (x[row, column] > threshold[node]):
                        when = (threshold[node] - start[row, column]) / (x[row, column] - start[row, column])
                        if when <= along:
                            above = not above
                        elif when < soonest:
                            soonest, next_crossed = when, column
                    node = branches[node, int(above)]
                for channel in range(values.shape[1] if crossed >= 0 else 0):
                    out[row, crossed, channel] += values[~node, channel] - values[last, channel]
                along, crossed, last = soonest, next_crossed, ~node
