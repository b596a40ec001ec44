"""From the tokens of each modality to the transformer's one sequence."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.encoders.encoding import Tokens
from hgmf.nn.transformer.token_layout import TokenLayout


class TokenEmbedding(nn.Module):
    """Adds position and modality embeddings to the content, and puts the class tokens before it.

    Positions are a learnt map of sinusoids, so any length works. A row with more than ``max_tokens``
    tokens of a modality has them averaged in that many runs, which bounds the cost of attention.
    """

    def __init__(self, num_modalities: int, channels: int, max_tokens: int, frequencies: int = 8) -> None:
        super().__init__()
        self.max_tokens = max_tokens
        self.class_tokens = nn.Parameter(0.1 * torch.randn(1 + num_modalities, channels))
        self.modality = nn.Parameter(0.1 * torch.randn(num_modalities, channels))
        self.position = nn.Parameter(0.03 * torch.randn(2 * frequencies, channels))

    def forward(self, tokens: Sequence[Tokens]) -> tuple[Tensor, TokenLayout]:
        """The sequence ``[rows, length, channels]``, zero where it is not valid, and its layout."""
        parts = [self._shorten(part) for part in tokens]
        device = self.modality.device
        source = torch.cat(
            [torch.full(part.mask.shape[1:], m, device=device) for m, part in enumerate(parts)]
        )
        place = torch.cat([torch.arange(part.mask.shape[1], device=device) for part in parts])
        angle = place[:, None] * 0.5 ** torch.arange(len(self.position) // 2, device=device)
        position = torch.cat([angle.sin(), angle.cos()], 1).to(self.position) @ self.position
        content = torch.cat([part.states for part in parts], 1) + self.modality[source] + position
        has = F.pad(torch.stack([part.mask.any(1) for part in parts], 1), (1, 0), value=True)
        valid = torch.cat([has, *(part.mask for part in parts)], 1)
        x = torch.cat([self.class_tokens.expand(len(content), -1, -1), content], 1)
        owner = torch.cat([torch.arange(1 + len(parts), device=device), source + 1])
        return x.masked_fill(~valid[..., None], 0), TokenLayout(owner, valid, len(parts))

    def _shorten(self, tokens: Tokens) -> Tokens:
        states, mask = tokens
        if mask.shape[1] <= self.max_tokens:
            return tokens
        length = mask.sum(1, keepdim=True).clamp(min=self.max_tokens)
        run = (mask.cumsum(1) - 1).clamp(min=0) * self.max_tokens // length
        member = (F.one_hot(run, self.max_tokens) * mask[..., None]).mT.to(states)
        count = member.sum(2)
        return Tokens(
            member @ states.masked_fill(~mask[..., None], 0) / count.clamp(min=1)[..., None], count > 0
        )
