"""A few samples, ready to be run through a model many times."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hgmf.core import Edges, Nodes
from hgmf.core.links import Reach
from hgmf.data.multimodal_data import MultimodalData
from hgmf.explanation.stored import own_nodes
from hgmf.model.model import Model


@dataclass(frozen=True)
class Cases:
    """Samples with their edges, which are found once. No edge comes from a sample's own stored copy.

    Attributes:
        model: The model.
        data: The samples in the user's units, if they were given.
        values: What each source reads; ``None`` if that takes data which was not given.
        present: ``[cases, modalities]``, the cells that the model reads.
        trust: How far each is trusted; ``None`` if all are.
        edges: From the stored graph to the cases; ``None`` without a graph.
        nodes: The stored node that each case is, value for value, or -1.
    """

    model: Model
    data: MultimodalData | None
    values: list[list[Tensor]] | None
    present: Tensor
    trust: Tensor | None
    edges: Edges | None
    nodes: np.ndarray

    @classmethod
    def stored(cls, model: Model, nodes: np.ndarray) -> Self:
        """Nodes of the model's graph."""
        if model.graph is None:
            raise ValueError("a model without graph layers keeps nothing of its samples: pass them as X")
        rows = torch.as_tensor(nodes)
        return cls(model, None, *model.recall(rows), Edges.into(model.graph, rows), nodes)

    @classmethod
    def given(cls, model: Model, data: MultimodalData, rows: np.ndarray) -> Self:
        """Some rows of a data set, matched to the model. ``rows`` are their places in the whole set."""
        samples, every = model.batches(data), torch.arange(len(data))
        edges, nodes = None, np.full(len(data), -1)
        if model.graph is not None:
            nodes, edges = own_nodes(model.graph, model.search_space(samples), data.ids, rows)
            edges = edges._replace(links=edges.links or Reach.along(samples.steps, every))
        return cls(model, data, model.read(samples, every), *samples.cells(every), edges, nodes)

    def __len__(self) -> int:
        return len(self.present)

    @torch.no_grad()
    def encoding(self) -> Nodes:
        """The cases as the core reads them. Without ``values``, only as far as the graph's part goes."""
        if self.values is None and (
            known := self.model.core.recall(torch.as_tensor(self.nodes), self.present)
        ):
            return known
        return self.model.encode(self.inputs(torch.arange(len(self))), self.present, self.trust)

    def inputs(self, rows: Tensor) -> list[list[Tensor]]:
        """What each source reads of some cases, which may repeat."""
        if self.values is None:
            raise ValueError("this model's sources read the samples themselves, and it keeps none: pass X")
        return [[x[rows] for x in own] for own in self.values]

    def trust_of(self, rows: Tensor) -> Tensor | None:
        """Some rows of ``trust``."""
        return None if self.trust is None else self.trust[rows]

    def scores(self, nodes: Nodes, edges: Edges | None) -> Tensor:
        """The model's scores for some nodes and their edges."""
        return self.model.core(nodes, self.model.graph, edges).scores

    def alone(self, nodes: Nodes) -> Tensor:
        """The same without any neighbour."""
        return self.scores(nodes, None if self.edges is None else self.edges.none())

    @torch.no_grad()
    def variants(self, rows: Tensor, keep: Tensor) -> Tensor:
        """Scores some cases with only the modalities in ``keep``, and the hyperedges found in those.

        Returns:
            The scores with and without neighbours, ``[2, rows, channels]``.
        """
        parts = []
        for some, present in zip(rows.split(self.model.batch_rows), keep.split(self.model.batch_rows)):
            nodes = self.model.encode(self.inputs(some), present, self.trust_of(some))
            joined = self.scores(nodes, self._edges_within(some, present))
            parts.append(torch.stack([joined, self.alone(nodes)]))
        return torch.cat(parts, 1)

    def _edges_within(self, rows: Tensor, keep: Tensor) -> Edges | None:
        if self.edges is None or self.model.graph is None:
            return None
        (source, target), block, distance, links = self.edges
        intact = (self.model.graph.blocks <= keep[:, None]).all(2)
        variant, edge = ((target == rows[:, None]) & intact[:, block]).nonzero().T
        return Edges(
            torch.stack([source[edge], variant]),
            block[edge],
            distance[edge],
            tuple(reach.take(rows) for reach in links),
        )
