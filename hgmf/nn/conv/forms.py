"""The choice among the weight forms."""

from hgmf.nn.conv.pair_weights import PairWeights
from hgmf.nn.conv.shared_weights import SharedWeights


def make_weights(
    form: str,
    in_channels: int | list[int],
    out_channels: int,
    heads: int,
    *,
    offsets: int,
    composed: bool,
    project: bool,
    root_weight: bool,
) -> SharedWeights | PairWeights:
    """Checks the sizes, and builds a form. `offsets` counts the types, or if `composed` their features."""
    widths = in_channels if isinstance(in_channels, list) else [in_channels] * offsets
    if min(offsets, out_channels, heads, *(width for width in widths if width != -1)) < 1:
        raise ValueError("in_channels, out_channels, heads and num_types or type_dim must be at least 1")
    if len(widths) != offsets or (isinstance(in_channels, list) and composed):
        raise ValueError(f"in_channels lists {len(widths)} widths: set num_types to match, and no type_dim")
    if form == "pair":
        if composed or not project:
            raise ValueError("type_dim and project=False need weights='shared' or 'light'")
        return PairWeights(widths, out_channels, heads)
    if form not in ("light", "shared"):
        raise ValueError(f"weights must be 'light', 'shared' or 'pair', not {form!r}")
    if not project and in_channels not in (out_channels, heads * out_channels):
        raise ValueError("project=False needs in_channels equal to out_channels or heads * out_channels")
    light = form == "light" and project
    convert = root_weight or not light  # only V tells the messages from the node's own term
    return SharedWeights(
        in_channels, out_channels, heads, offsets, project=project, light=light, convert=convert
    )
