"""The missing-modality transformer."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.transformer.masked_layer import MaskedLayer
from hgmf.nn.transformer.token_embedding import TokenEmbedding


class TaskOutputs(NamedTuple):
    """The joint task at index 0 of the second axis, then one task per modality.

    Attributes:
        features: The final class tokens, ``[rows, 1 + modalities, channels]``.
        scores: Each task's head on its token, ``[rows, 1 + modalities, out_channels]``.
    """

    features: Tensor
    scores: Tensor


class MissingModalityTransformer(nn.Module):
    r"""A transformer with a joint task and a task per modality, after Ma et al. (CVPR 2022).

    The tasks share their weights. One pass under a block-diagonal mask serves all unimodal tasks. The
    joint task leaves that pass at the layer where fusion starts, and nothing flows back, so a unimodal
    output depends on its own modality alone. With switches :math:`s`, the joint task is

    .. math:: H^l = s_l\,\mathrm{Layer}_l(H^{l-1}; \text{fused})
        + (1 - s_l)\,\mathrm{Layer}_l(H^{l-1}; \text{separate}).

    Args:
        num_modalities: The number of modalities.
        channels: The width of the tokens.
        out_channels: The width of the scores.
        num_layers: The number of layers.
        heads: The number of attention heads, which must divide ``channels``.
        dropout: The dropout rate.
        max_tokens: The most tokens per modality; longer rows are averaged down to this.
        masks: If false, the unimodal class tokens take part in fusion, as an ablation.
        frequencies: The number of sinusoids that encode a position.

    Example:
        >>> model = MissingModalityTransformer(num_modalities=2, channels=8, out_channels=3)
        >>> words = Tokens(torch.randn(4, 5, 8), torch.ones(4, 5, dtype=torch.bool))
        >>> vector = Tokens(torch.randn(4, 1, 8), torch.tensor([[True], [False], [True], [True]]))
        >>> model([words, vector], fusion=1).scores.shape
        torch.Size([4, 3, 3])
    """

    def __init__(
        self,
        num_modalities: int,
        channels: int,
        out_channels: int,
        num_layers: int = 3,
        heads: int = 4,
        dropout: float = 0.0,
        max_tokens: int = 32,
        masks: bool = True,
        frequencies: int = 8,
    ) -> None:
        super().__init__()
        if channels % heads:
            raise ValueError(f"the transformer's heads ({heads}) must divide its channels ({channels})")
        self.masks = masks
        self.embedding = TokenEmbedding(num_modalities, channels, max_tokens, frequencies)
        self.layers = nn.ModuleList(MaskedLayer(channels, heads, dropout) for _ in range(num_layers))
        self.norm = nn.LayerNorm(channels)
        self.head_weight = nn.Parameter(0.02 * torch.randn(1 + num_modalities, channels, out_channels))
        self.head_bias = nn.Parameter(torch.zeros(1 + num_modalities, out_channels))

    def forward(
        self, tokens: Sequence[Tokens], fusion: int | Tensor = 0, reliability: Tensor | None = None
    ) -> TaskOutputs:
        """Runs every task. The outputs of a modality that a row lacks mean nothing.

        Args:
            tokens: One entry per modality. States outside a mask are never read.
            fusion: The first layer that fuses, counted from 0; or the switches ``[layers]``, which get a
                gradient at the cost of running both branches of each layer.
            reliability: ``[rows, modalities]``, a positive factor on the attention paid to each modality.
        """
        apart, layout = self.embedding(tokens)
        separate, fused = layout.separate().to(apart), layout.fused(reliability, self.masks).to(apart)
        joint = apart
        for depth, layer in enumerate(self.layers):
            keep = len(self.head_bias) if depth == len(self.layers) - 1 else None
            apart = layer(apart, separate, keep)
            if isinstance(fusion, Tensor):
                joint = torch.lerp(layer(joint, separate, keep), layer(joint, fused, keep), fusion[depth])
            else:
                joint = layer(joint, fused, keep) if depth >= fusion else apart
        features = self.norm(torch.cat([joint[:, :1], apart[:, 1:]], 1) if self.masks else joint)
        return TaskOutputs(
            features, torch.einsum("rtc,tco->rto", features, self.head_weight) + self.head_bias
        )
