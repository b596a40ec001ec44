"""What all the views together say about which samples belong together."""

from functools import cached_property

import numpy as np

from hypergraph.embedding.smoother import Smoother
from hypergraph.embedding.spectrum import Spectrum, graph_spectrum, leading, neighbour_graph
from hypergraph.embedding.view import View, Views, unit_rows

MAX_SAMPLES = 10_000
SHARPNESS = 4


class Geometry:
    """Two label-free embeddings of the same samples, whose errors differ.

    One follows neighbours, which is local. The other is a kernel canonical correlation analysis that skips
    absent views, which is global. Cost grows faster than the samples: draw at most ``MAX_SAMPLES``.

    Args:
        views: Views that vary.
        count: The number of samples.
        rank: About how many groups are to be told apart.
        rng: The source of randomness.

    Attributes:
        smoothers: A regression from each view.
        adjacency: The k-NN graph over all views, each in its own metric.
    """

    def __init__(self, views: Views, count: int, rank: int, rng: np.random.Generator) -> None:
        self.views, self.count, self.rank, self.rng = views, count, rank, rng
        self.smoothers = {name: Smoother(view, rank, rng) for name, view in views.items()}
        self.adjacency = neighbour_graph((View(s.rows, s.values) for s in self.smoothers.values()), count)

    @cached_property
    def present(self) -> np.ndarray:
        """Which views each sample has, ``[count, views]``."""
        return np.column_stack([np.isin(np.arange(self.count), view.rows) for view in self.views.values()])

    @cached_property
    def local(self) -> Spectrum:
        """The graph's spectrum. Its first vector tells only the degree, if the graph is connected."""
        return graph_spectrum(self.adjacency, 2 * self.rank + 2, self.rng)

    @cached_property
    def shared(self) -> Spectrum:
        """The functions that the views, on average, can fit best."""
        scale = self.present.sum(axis=1, keepdims=True, dtype=np.float32).clip(1) ** -0.5

        def average(block: np.ndarray) -> np.ndarray:
            scaled, total = scale * block, np.zeros_like(block)
            for smoother in self.smoothers.values():
                total[smoother.rows] += smoother.smooth(scaled[smoother.rows])
            return scale * total

        return leading(average, self.count, self.rank + self.rank // 2 + 1, self.rng, lowest=0.0)

    def diffusion_map(self) -> np.ndarray:
        """The local embedding, in which slow directions count most, as rows of length 1."""
        values, vectors = self.local
        return unit_rows(vectors[:, 1:] * values[1:].clip(0) ** SHARPNESS)

    def canonical_map(self) -> np.ndarray:
        """The shared embedding, likewise."""
        return unit_rows(self.shared.vectors * self.shared.values)

    def both_maps(self) -> np.ndarray:
        """The two maps side by side."""
        return np.hstack([self.canonical_map(), self.diffusion_map()])

    def embedding(self) -> np.ndarray:
        """Both maps as each sample's own views predict them, which fades all that the views cannot tell."""
        return unit_rows(self.held_out(self.both_maps()))

    def held_out(self, target: np.ndarray) -> np.ndarray:
        """The sum over each sample's views of what the other samples' targets predict for it."""
        total = np.zeros_like(target)
        for smoother in self.smoothers.values():
            total[smoother.rows] += smoother.held_out(target[smoother.rows])
        return total
