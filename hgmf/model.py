"""A whole model: preprocessing, encoder, graph and core."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from hgmf.assembly import assemble
from hgmf.batches import Batches
from hgmf.data.multimodal_data import MultimodalData
from hgmf.methods.context import Context
from hgmf.nn.core.neighbourhood import Edges
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.encoders.kernel_encoder import KernelEncoder
from hgmf.nn.task import Task
from hgmf.preprocessing import Preprocessing
from hgmf.settings import Settings
from hypergraph.hypernode_graph import HypernodeGraph


@contextmanager
def isolated_torch(device: torch.device) -> Iterator[None]:
    """Builds networks in float32, and leaves the caller's random numbers and default dtype as they were."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.random.fork_rng([device] * (device.type == "cuda")):
            yield
    finally:
        torch.set_default_dtype(dtype)


class Model(nn.Module):
    """The networks and the stored graph. Its methods take data that is matched to the training schema.

    Attributes:
        encoder: From modalities to features and evidence.
        core: From those, and the stored neighbours, to scores.
        graph: The samples given to ``fit``; ``None`` without graph layers.
        memory: What the methods need in order to be built again.
    """

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__()
        self.preprocessing, self.task = context.preprocessing, context.task
        self.num_rows, self.memory = context.num_rows, context.memory
        self.encoder, self.core = assemble(settings, context)
        self.graph: HypernodeGraph | None = None

    def place(self, device: torch.device) -> Self:
        """Moves the networks and the graph to a device."""
        self.graph = None if self.graph is None else self.graph.to(device)
        return self.to(device)

    def batches(self, data: MultimodalData) -> Batches:
        """The data as the encoder reads it."""
        fixed = isinstance(self.encoder, KernelEncoder)
        return Batches(data, self.preprocessing, fixed, self.task.prototypes.device)

    @torch.no_grad()
    def encodings(self, data: MultimodalData) -> Iterator[tuple[Tensor, Encoding]]:
        """Yields the rows of each batch and their encoding."""
        batches = self.batches(data)
        for rows in batches.chunks():
            yield rows, self.encoder(*batches[rows])

    @torch.no_grad()
    def attached(self, data: MultimodalData) -> Iterator[tuple[Encoding, Tensor, Edges | None]]:
        """Yields each batch's encoding, its modalities, and its edges from the stored graph.

        A sample whose id is in the graph does not meet its stored copy.
        """
        batches, graph = self.batches(data), self.graph
        copies = np.full(len(data), -1)
        if graph is not None and graph.ids is not None and data.ids is not None:
            copies = graph.ids.get_indexer(data.ids)
        for rows in batches.chunks():
            values, present = batches[rows]
            edges = None
            if graph is not None:
                queries = {name: modality[rows.numpy()] for name, modality in batches.embedded.items()}
                edges = Edges(*graph.attach(queries, copies[rows.numpy()]))
            yield self.encoder(values, present), present, edges

    @torch.no_grad()
    def forward(self, data: MultimodalData) -> tuple[Tensor, Tensor]:
        """Returns the scores and the fused embeddings of new samples, on the CPU."""
        parts = [self.core(encoding, has, self.graph, edges) for encoding, has, edges in self.attached(data)]
        scores, features = (torch.cat(column).cpu() for column in zip(*parts))
        return scores, features

    def state(self) -> dict[str, Any]:
        """A tree for :func:`hypergraph.files.storage.write`."""
        return {
            "preprocessing": self.preprocessing.state(),
            "num_rows": self.num_rows,
            "memory": self.memory,
            "weights": dict(self.state_dict()),
            "graph": None if self.graph is None else self.graph.state(),
        }

    @classmethod
    def from_state(cls, tree: dict[str, Any], settings: Settings, task: Task) -> Self:
        """Restores what :meth:`state` returned, on the CPU."""
        preprocessing = Preprocessing.from_state(tree["preprocessing"], settings.modalities)
        shape = settings.hidden_channels, settings.dropout, tree["num_rows"]
        with isolated_torch(torch.device("cpu")):
            model = cls(settings, Context(preprocessing, task, *shape, memory=tree["memory"]))
        model.load_state_dict(tree["weights"])
        model.graph = tree["graph"] and HypernodeGraph.from_state(tree["graph"])
        return model.eval()
