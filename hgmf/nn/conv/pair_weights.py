"""The published weight form: matrices for each ordered pair of types."""

import torch
from torch import Tensor, nn
from torch_geometric.nn.inits import glorot

from hgmf.nn.conv.by_key import map_by_key, typed_linear
from hgmf.nn.conv.matrices import Matrices
from hgmf.nn.conv.terms import CENTRE, Terms


class PairWeights(nn.Module):
    """Holds W_pq as `w[p][q]` and V_qp as `v[q, p]`.

    Args:
        widths: The input width of each type.
        out_channels: The width of a head.
        heads: The number of heads.
    """

    def __init__(self, widths: list[int], out_channels: int, heads: int) -> None:
        super().__init__()
        types = len(widths)
        self.att = nn.Parameter(torch.empty(types, 4, heads, out_channels))
        self.w = Matrices((types, heads, out_channels), widths)
        self.v = nn.Parameter(torch.empty(types, types, heads, out_channels, out_channels))

    def reset_parameters(self) -> None:
        """Draws every matrix and vector afresh."""
        glorot(self.att)
        glorot(self.v)
        self.w.reset_parameters()

    def forward(self, nodes: list[tuple[Tensor, Tensor]], type_attr: Tensor | None) -> Terms:
        """Projects `(x, node_type)` of the sources and then, if they are other nodes, of the targets."""
        types, _, heads, channels = self.att.shape
        # For q other than p, W_pq z_i is only ever multiplied by a_q, so that product is taken first.
        matrices = [
            torch.cat(
                [w[p].flatten(0, 1), torch.einsum("qhc,qhcd->qhd", self.att[:, CENTRE], w).flatten(0, 1)]
            )
            for p, w in enumerate(self.w)
        ]
        rows = [typed_linear(x, node_type, matrices) for x, node_type in nodes]
        projected = [row[:, : heads * channels].unflatten(1, (heads, channels)) for row in rows]
        centre_score = rows[-1][:, heads * channels :].unflatten(1, (types, heads))
        return Terms(projected[0], projected[-1], self.att.to(rows[0].dtype), centre_score, self._convert)

    def finish(self, messages: Tensor) -> Tensor:
        """Returns the messages as they are, since each group has met its own V."""
        return messages

    def _convert(self, summary: Tensor, q: Tensor, p: Tensor) -> Tensor:
        matrices = self.v.flatten(0, 1).unbind()
        return map_by_key(
            summary,
            q * len(self.v) + p,
            len(matrices),
            lambda k, rows: torch.bmm(matrices[k], rows.permute(1, 2, 0)).permute(2, 0, 1),
        )
