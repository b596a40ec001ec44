"""The weight forms whose size is linear in the number of types."""

import torch
from torch import Tensor, nn
from torch_geometric.nn.inits import glorot

from hgmf.nn.conv.by_key import typed_linear
from hgmf.nn.conv.matrices import Matrices
from hgmf.nn.conv.terms import Terms

GAIN_SPREAD = 0.4  # with W near the identity, gains that differ from the start let the layer tell types apart


class SharedWeights(nn.Module):
    """One W and one V for all types, with attention vectors and channel gains by type.

    A type's vectors are a common part plus an offset that starts at zero, so a type that training never
    met attends like an average one.

    Args:
        in_channels: The input width, or one per type, which gives each type its own W in place of gains.
        out_channels: The width of a head.
        heads: The number of heads.
        offsets: The number of types, or of the type features from which offsets are composed.
        project: Whether there are W, V and gains at all.
        light: Whether a square W is learnt as a small change to the identity, as in GCNII (Chen et al.,
            ICML 2020). Weight decay then pulls the layer towards plain smoothing, instead of towards zero.
        convert: Whether there is a V.
    """

    def __init__(
        self,
        in_channels: int | list[int],
        out_channels: int,
        heads: int,
        offsets: int,
        *,
        project: bool,
        light: bool,
        convert: bool,
    ) -> None:
        super().__init__()
        self.heads, self.out_channels, self.light = heads, out_channels, light
        one_width = isinstance(in_channels, int)
        widths = [in_channels] if isinstance(in_channels, int) else in_channels
        self.att = nn.Parameter(torch.empty(4, heads, out_channels))
        self.att_offset = nn.Parameter(torch.empty(offsets, 4, heads, out_channels))
        self.w = Matrices((heads * out_channels,), widths if project else [])
        self.v = nn.Parameter(torch.empty(heads, out_channels, out_channels)) if project and convert else None
        self.gain = (
            nn.Parameter(torch.empty(offsets, heads * out_channels)) if project and one_width else None
        )

    def reset_parameters(self) -> None:
        """Draws the common parts afresh and clears the offsets."""
        glorot(self.att)
        glorot(self.v)
        self.w.reset_parameters()
        nn.init.zeros_(self.att_offset)
        if self.gain is not None and self.light:
            nn.init.normal_(self.gain, std=GAIN_SPREAD)
        elif self.gain is not None:
            nn.init.zeros_(self.gain)

    def forward(self, nodes: list[tuple[Tensor, Tensor]], type_attr: Tensor | None) -> Terms:
        """Projects `(x, node_type)` of the sources and then, if they are other nodes, of the targets."""
        projected = [self._project(x, node_type, type_attr) for x, node_type in nodes]
        att = self.att + _by_type(self.att_offset, type_attr)
        return Terms(projected[0], projected[-1], att.to(projected[0].dtype))

    def finish(self, messages: Tensor) -> Tensor:
        """Applies V, which is common to all groups and so can wait until they are summed."""
        return messages if self.v is None else torch.einsum("nhc,hdc->nhd", messages, self.v)

    def _project(self, x: Tensor, node_type: Tensor, type_attr: Tensor | None) -> Tensor:
        if self.gain is not None:
            x = x @ self._matrix(self.w[0]).T
            x = x * (1 + _by_type(self.gain, type_attr)).index_select(0, node_type)
        elif self.w:
            x = typed_linear(x, node_type, [self._matrix(w) for w in self.w])
        return x.unflatten(1, (-1, self.out_channels)).expand(-1, self.heads, -1)

    def _matrix(self, w: Tensor) -> Tensor:
        rows, columns = w.shape
        if not self.light or rows != columns:
            return w
        return torch.eye(rows, dtype=w.dtype, device=w.device) + w / rows**0.5


def _by_type(offsets: Tensor, type_attr: Tensor | None) -> Tensor:
    return offsets if type_attr is None else torch.tensordot(type_attr.to(offsets.dtype), offsets, dims=1)
