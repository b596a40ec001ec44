"""A few samples, ready to be run through a model many times."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData
from hgmf.explanation.stored import own_nodes, stored_edges, stored_features
from hgmf.model import Model
from hgmf.nn.core.neighbourhood import Edges
from hgmf.nn.core.published_core import PublishedCore
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.encoders.kernel_encoder import KernelEncoder

STORED_BATCH_ROWS = 4096


@dataclass(frozen=True)
class Cases:
    """Samples with their edges, which are found once. No edge comes from a sample's own stored copy.

    Attributes:
        model: The model.
        data: The samples in the user's units, if they were given.
        values: What the encoder reads; ``None`` if that takes data which was not given.
        present: ``[cases, modalities]``.
        edges: From the stored graph to the cases; ``None`` without a graph.
        nodes: The stored node that each case is, value for value, or -1.
        batch_rows: The number of rows to encode at a time.
    """

    model: Model
    data: MultimodalData | None
    values: list[Tensor] | None
    present: Tensor
    edges: Edges | None
    nodes: np.ndarray
    batch_rows: int

    @classmethod
    def stored(cls, model: Model, nodes: np.ndarray) -> Self:
        """Nodes of the model's graph, which holds all that the kernel encoder reads."""
        graph, values = model.graph, None
        if graph is None:
            raise ValueError("a model without graph layers keeps nothing of its samples: pass them as X")
        present = graph.present[nodes]
        if isinstance(model.encoder, KernelEncoder):
            values = [torch.from_numpy(x).to(present.device) for x in stored_features(graph, nodes)]
        return cls(model, None, values, present, stored_edges(graph, nodes), nodes, STORED_BATCH_ROWS)

    @classmethod
    def given(cls, model: Model, data: MultimodalData, rows: np.ndarray) -> Self:
        """Some rows of a data set, matched to the model. ``rows`` are their places in the whole set."""
        batches, graph = model.batches(data), model.graph
        values, present = batches[torch.arange(len(data))]
        edges, nodes = None, np.full(len(data), -1)
        if graph is not None:
            nodes, edges = own_nodes(graph, batches.embedded, data.ids, rows)
        return cls(model, data, values, present, edges, nodes, batches.size)

    def __len__(self) -> int:
        return len(self.present)

    @torch.no_grad()
    def encoding(self) -> Encoding:
        """The cases' encoding. Without ``values``, it holds only what the graph layers read of it."""
        if self.values is not None:
            return self.model.encoder(self.values, self.present)
        core = self.model.core
        blank = torch.zeros(len(self), self.model.task.channels, device=self.present.device)
        if isinstance(core, PublishedCore):
            return Encoding(core.features[self.nodes], blank)
        return Encoding(blank, blank, core.reliability[self.nodes] if core.reliability.numel() else None)

    def inputs(self, rows: Tensor) -> list[Tensor]:
        """What the encoder reads of some cases, which may repeat."""
        if self.values is None:
            raise ValueError("this model's encoder reads the samples themselves, and it keeps none: pass X")
        return [x[rows] for x in self.values]

    def scores(self, encoding: Encoding, present: Tensor, edges: Edges | None) -> Tensor:
        """The model's scores for an encoding and its edges."""
        return self.model.core(encoding, present, self.model.graph, edges)[0]

    def alone(self, encoding: Encoding, present: Tensor) -> Tensor:
        """The same without any neighbour."""
        none = None if self.edges is None else Edges(*(part[..., :0] for part in self.edges))
        return self.scores(encoding, present, none)

    @torch.no_grad()
    def variants(self, rows: Tensor, keep: Tensor) -> Tensor:
        """Scores some cases with only the modalities in ``keep``, and the hyperedges found in those.

        Returns:
            The scores with and without neighbours, ``[2, rows, channels]``.
        """
        parts = []
        for some, present in zip(rows.split(self.batch_rows), keep.split(self.batch_rows)):
            encoding = self.model.encoder(self.inputs(some), present)
            joined = self.scores(encoding, present, self._edges_within(some, present))
            parts.append(torch.stack([joined, self.alone(encoding, present)]))
        return torch.cat(parts, 1)

    def _edges_within(self, rows: Tensor, keep: Tensor) -> Edges | None:
        if self.edges is None or self.model.graph is None:
            return None
        (source, target), block, distance = self.edges
        intact = (self.model.graph.blocks <= keep[:, None]).all(2)
        variant, edge = ((target == rows[:, None]) & intact[:, block]).nonzero().T
        return Edges(torch.stack([source[edge], variant]), block[edge], distance[edge])
