"""The fitted map from any sample to its clusters and its embedding."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from hgmf.clustering.partition import balancing_bias, score_scale
from hypergraph.embedding.geometry import Geometry
from hypergraph.embedding.smoother import KernelMap
from hypergraph.embedding.view import Views, principal_axes, unit_rows


@dataclass
class Assigner:
    """Regresses the clusters and one common embedding on each view, and adds up over a sample's views.

    All views aim at the same targets, so samples with different views land in one space.

    Attributes:
        maps: By view, the regression to the clusters' scores and then the embedding.
        scale: What turns scores into logits.
        bias: What is added to those.
        width: The width of the embedding.
    """

    maps: dict[str, KernelMap]
    scale: np.ndarray
    bias: np.ndarray
    width: int

    @classmethod
    def fit(cls, geometry: Geometry, beliefs: np.ndarray) -> Self:
        """Fits to the samples' beliefs, and to those directions of the embeddings that views agree on."""
        embedding = geometry.embedding()
        width = min(2 * geometry.rank, embedding.shape[1])
        target = np.hstack([beliefs, unit_rows(embedding @ principal_axes(embedding)[1][:, :width])])
        maps = {
            name: smoother.regress(target[smoother.rows]) for name, smoother in geometry.smoothers.items()
        }
        count = beliefs.shape[1]
        assigner = cls(maps, np.ones(count), np.zeros(count), width)
        scores = assigner._total(geometry.views, geometry.count)[:, :count]
        assigner.scale = score_scale(scores)
        assigner.bias = balancing_bias(scores * assigner.scale, beliefs.mean(axis=0, dtype=float) + 1e-9)
        return assigner

    def apply(self, views: Views, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Returns the beliefs ``[count, clusters]`` and the embedding, in rows of length 1."""
        scores, embedding = np.hsplit(self._total(views, count), [len(self.bias)])
        return softmax(scores * self.scale + self.bias, axis=1), unit_rows(embedding).astype(np.float32)

    def keep(self, clusters: np.ndarray) -> Self:
        """Returns the assigner to some of the clusters, numbered in the order given."""
        columns = np.append(clusters, len(self.bias) + np.arange(self.width))
        maps = {
            name: old._replace(coefficients=old.coefficients[:, columns], offset=old.offset[columns])
            for name, old in self.maps.items()
        }
        return type(self)(maps, self.scale[clusters], self.bias[clusters], self.width)

    def _total(self, views: Views, count: int) -> np.ndarray:
        total = np.zeros((count, len(self.bias) + self.width))
        for name in self.maps:
            if name in views:
                total[views[name].rows] += self.maps[name].apply(views[name].values)
        return total

    def state(self) -> dict[str, Any]:
        """Returns a tree for :func:`hypergraph.files.storage.write`."""
        return vars(self) | {"maps": {name: fitted.state() for name, fitted in self.maps.items()}}

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        maps = {name: KernelMap.from_state(saved) for name, saved in tree["maps"].items()}
        return cls(maps, tree["scale"], tree["bias"], tree["width"])
