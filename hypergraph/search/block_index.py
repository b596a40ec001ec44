"""The normalised distance of one block, and the search among its candidates."""

import numpy as np

from hypergraph.samples.modality import Modality
from hypergraph.search.apart import nearest_apart
from hypergraph.search.inverted_file import Cells
from hypergraph.search.nearest import CHUNK_CELLS, unpack
from hypergraph.search.neighbour_index import NeighbourIndex


class BlockIndex:
    """Searches the nodes that have every modality of a block.

    Each modality's squared distance is divided by its mean over all pairs of candidates, and the modalities
    that vary are averaged. So they count equally, and 1 is the distance of a random pair.

    Args:
        features: The block's modalities, in search space, over all stored nodes.
        k: The size of a hyperedge, centre included.
        cells: The cells of an earlier index of this block.
    """

    def __init__(self, features: list[Modality], k: int, cells: Cells | None = None) -> None:
        self.nodes = np.flatnonzero(np.all([modality.present for modality in features], axis=0))
        vectors = _join(features, self.nodes)
        self._mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors -= self._mean
        variance = np.einsum("ij,ij->j", vectors, vectors, dtype=np.float64) / len(vectors)
        widths = [modality.values.shape[1] for modality in features]
        mean_pair = 2 * np.add.reduceat(variance, np.cumsum([0, *widths[:-1]]))
        divisor = np.where(mean_pair > 0, mean_pair * np.count_nonzero(mean_pair), np.inf)
        self._weight = np.repeat(divisor**-0.5, widths).astype(np.float32)
        vectors *= self._weight
        self.index = NeighbourIndex(vectors, min(k, len(vectors) + 1), cells)

    def embed(self, features: list[Modality], rows: np.ndarray) -> np.ndarray:
        """Returns vectors for the rows, whose squared Euclidean distance is the block's distance."""
        vectors = _join(features, rows)
        vectors -= self._mean
        vectors *= self._weight
        return vectors

    def search(
        self, queries: np.ndarray, exclude: np.ndarray, groups: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns distances and nodes of the ``k - 1`` nearest to each query other than its ``exclude``.

        With the stored nodes' ``groups``, all of the excluded node's group is passed over. Nodes are padded
        with -1 where the block runs out.
        """
        if groups is not None and (exclude >= 0).any():
            own = np.where(exclude >= 0, groups[exclude], -1)
            keys = nearest_apart(self.index.rows, groups[self.nodes], queries, own, self.index.k - 1)
            distance, found = unpack(keys)
            return distance, np.where(found >= 0, self.nodes[found], -1)
        distance, found = self.index.search(queries)
        nodes = np.where(found >= 0, self.nodes[found], -1)
        behind = np.logical_or.accumulate(nodes == exclude[:, None], axis=1)[:, :-1]
        return (
            np.where(behind, distance[:, 1:], distance[:, :-1]),
            np.where(behind, nodes[:, 1:], nodes[:, :-1]),
        )


def _join(features: list[Modality], rows: np.ndarray) -> np.ndarray:
    """Puts modalities side by side, a slice at a time so that no second copy is held."""
    width = sum(modality.values.shape[1] for modality in features)
    result = np.empty((len(rows), width), dtype=np.float32)
    step = max(1, CHUNK_CELLS // width)
    for start in range(0, len(rows), step):
        parts = [modality.values[modality.index[rows[start : start + step]]] for modality in features]
        np.concatenate(parts, axis=1, out=result[start : start + step])
    return result
