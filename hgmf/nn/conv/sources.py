"""Typed edges, edge features, hyperedges and self loops, as the plain sources that a back end knows.

A back end sees only rows, their types and the edges that leave them. Whatever changes a message is
therefore applied beforehand, to a copy of the source's row.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from hgmf.nn.conv.checks import checked_index, is_transformed
from hgmf.nn.conv.inputs import Hyperedges
from hgmf.nn.conv.relations import Relations
from hgmf.nn.conv.sparse_products import weighted_sum


class Sources(NamedTuple):
    """Rows that send messages.

    Attributes:
        x: The rows, `[N_src, H, C]`.
        types: Their groups, `[N_src]`. The node types come first, then the relations, and last the
            hyperedges that have no relation.
        edge_index: Their edges, `[2, E]`.
        bias: A term to add to the scores of the first edges, `[*, H]` or `[*, 1]`.
        own: If self loops are to be added, the row at which the targets' own start.
    """

    x: Tensor
    types: Tensor
    edge_index: Tensor
    bias: Tensor | None = None
    own: int | None = None

    @classmethod
    def of(cls, hyperedges: Hyperedges, x: Tensor, relations: Relations | None, num_types: int) -> "Sources":
        """Each hyperedge as the mean of its members' rows, with an edge to each member."""
        (node, hyperedge), total = hyperedges.members, hyperedges.total
        sizes = node.new_zeros(total).index_add_(0, hyperedge, torch.ones_like(node))
        share = 1 / sizes[hyperedge].to(torch.promote_types(x.dtype, torch.float32))
        means = weighted_sum(share.unsqueeze(1).expand(-1, x.size(1)), x, node, hyperedge, total)
        if relations is None or hyperedges.relation is None:
            types = torch.full_like(sizes, num_types + (0 if relations is None else relations.count))
        else:
            means, types = relations(means, hyperedges.relation), num_types + hyperedges.relation
        bias = None if hyperedges.weight is None else _log_weight(hyperedges.weight, "hyperedge")[hyperedge]
        return cls(means, types, torch.stack([hyperedge, node]), bias)

    def favoured(self, bias: Tensor) -> "Sources":
        """Adds a term to each edge's score."""
        return self._replace(bias=bias if self.bias is None else self.bias + bias)

    def weighted(self, weight: Tensor) -> "Sources":
        """Adds the logarithm of a weight to each edge's score."""
        return self.favoured(_log_weight(weight, "edge"))

    def by_relation(self, relation: Tensor, relations: Relations, num_types: int) -> "Sources":
        """Copies each row once for each relation that leaves it, and groups the copies by relation."""
        source, target = self._checked_edges()
        keys, copy = torch.unique(source * relations.count + relation, return_inverse=True)
        row, relation = keys // relations.count, keys % relations.count
        x = relations(self.x.index_select(0, row), relation)
        return Sources(x, num_types + relation, torch.stack([copy, target]), self.bias)

    def by_edge(self, gain: Tensor, shift: Tensor) -> "Sources":
        """Gives each edge its own copy of its source, times `1 + gain` and plus `shift`, each `[E, H, C]`."""
        source, target = self._checked_edges()
        x = self.x.index_select(0, source) * (1 + gain) + shift
        edge_index = torch.stack([torch.arange(source.size(0), device=source.device), target])
        return Sources(x, self.types.index_select(0, source), edge_index, self.bias)

    def with_own(self, x: Tensor, types: Tensor) -> "Sources":
        """Asks for self loops, and appends the targets' rows for them unless they are the sources."""
        if x is self.x:
            return self._replace(own=0)
        x, types = torch.cat([self.x, x]), torch.cat([self.types, types])
        return Sources(x, types, self._checked_edges(), self.bias, self.x.size(0))

    def joined(self, other: "Sources") -> "Sources":
        """Appends other rows and their edges into the same targets."""
        source, target = other.edge_index
        edge_index = torch.cat([self._checked_edges(), torch.stack([source + self.x.size(0), target])], 1)
        bias = self.bias
        if other.bias is not None:
            first = other.bias[:0] if bias is None else bias
            bias = torch.cat(
                [padded(first, self.edge_index.size(1), 0), other.bias.expand(-1, first.size(1))]
            )
        x, types = torch.cat([self.x, other.x]), torch.cat([self.types, other.types])
        return Sources(x, types, edge_index, bias, self.own)

    def _checked_edges(self) -> Tensor:
        """The edges, checked now since the back end will see other rows than those that they index."""
        source = checked_index(self.edge_index[0], self.x.size(0), "edge_index[0]")
        if torch.compiler.is_compiling():  # which would drop a check whose result is not used
            return torch.stack([source, self.edge_index[1]])
        return self.edge_index.long()


def as_given(attended: Tensor, edge_index: Tensor, hyperedge_index: Tensor | None, num_nodes: int) -> Tensor:
    """Names the sources of the attended edges as the caller does, and hyperedge h as node `num_nodes + h`."""
    source, target = edge_index[0], attended[1]
    if hyperedge_index is not None:
        source = torch.cat([source, hyperedge_index[1] + num_nodes])
    return torch.stack([torch.cat([source, target[source.size(0) :]]), target])


def padded(values: Tensor, rows: int, fill: float) -> Tensor:
    """Fills `[*, H]` up to a number of rows."""
    return F.pad(values, (0, 0, 0, rows - values.size(0)), value=fill)


def _log_weight(weight: Tensor, noun: str) -> Tensor:
    """The logarithm as a column, with gradient 0 rather than NaN at a weight of 0."""
    if weight.numel() and not (torch.compiler.is_compiling() or is_transformed()):
        least = weight.min().item()
        if least < 0:
            raise ValueError(f"{noun}_weight is negative at {noun} {int(weight.argmin())}")
        if least > 0:
            return weight.log().unsqueeze(1)
    removed = weight == 0
    return weight.masked_fill(removed, 1).log().masked_fill(removed, -torch.inf).unsqueeze(1)
