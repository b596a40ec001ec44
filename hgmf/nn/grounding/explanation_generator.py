"""The network that writes a sentence about a sample."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from hgmf.nn.grounding.sentences import END, UNKNOWN, last_state, once_per_sentence, within


class ExplanationGenerator(nn.Module):
    r"""A two-layer LSTM language model, conditioned in its second layer (Min et al., ECCV 2022).

    .. math::
        h^1_n = \mathrm{LSTM}_1(\mathrm{Embed}(o_{n-1})), \quad h^2_n = \mathrm{LSTM}_2(h^1_n \| c), \quad
        p(o_n) = \operatorname{softmax}(W h^2_n + b)

    ``END`` doubles as the start token :math:`o_0`.

    Args:
        num_words: The number of word ids, ``END`` and ``UNKNOWN`` included.
        condition_channels: The width of :math:`c`, a sample's embedding beside its one-hot class.
        channels: The width of the word embedding and both layers.
        max_length: The most tokens that :meth:`generate` writes.
    """

    def __init__(
        self, num_words: int, condition_channels: int, channels: int = 128, max_length: int = 80
    ) -> None:
        super().__init__()
        self.max_length = max_length
        self.embedding = nn.Embedding(num_words, channels)
        self.first = nn.LSTM(channels, channels, batch_first=True)
        self.second = nn.LSTM(channels + condition_channels, channels, batch_first=True)
        self.head = nn.Linear(channels, num_words)

    def forward(self, sentences: Tensor, condition: Tensor) -> tuple[Tensor, Tensor]:
        """Reads sentences with teacher forcing.

        Args:
            sentences: Word ids, ``[rows, length]``.
            condition: ``[rows, condition_channels]``.

        Returns:
            Each token's log-probability, ``[rows, length]``, zero after the first ``END``; and the
            self-supervised sentence vector, :math:`h^1` at the final step, ``[rows, channels]``.
        """
        first = once_per_sentence(self._read, sentences)
        second, _ = self.second(torch.cat([first, condition[:, None].expand(-1, first.shape[1], -1)], -1))
        mask = within(sentences)
        log_p = -F.cross_entropy(self.head(second[mask]), sentences[mask], reduction="none")
        return log_p.new_zeros(mask.shape).masked_scatter(mask, log_p), last_state(first, sentences)

    @torch.no_grad()
    def generate(self, condition: Tensor, sample: bool = False) -> Tensor:
        """Writes one sentence per row, as ``[rows, max_length]`` word ids padded with ``END``.

        Args:
            condition: ``[rows, condition_channels]``.
            sample: Draw from the model. Otherwise take the likeliest known word at each step, and at
                least one.
        """
        sentences = condition.new_full((len(condition), self.max_length), END, dtype=torch.long)
        word = sentences[:, 0]
        going = torch.ones_like(word, dtype=torch.bool)
        first = second = [condition.new_zeros(len(condition), self.head.in_features)] * 2
        first_weights, second_weights = list(self.first.parameters()), list(self.second.parameters())
        for step in range(self.max_length):
            first = list(torch.lstm_cell(self.embedding(word), first, *first_weights))
            second = list(torch.lstm_cell(torch.cat([first[0], condition], 1), second, *second_weights))
            logits = self.head(second[0])
            if sample:
                cumulative = logits.softmax(1).cumsum(1)
                word = torch.searchsorted(cumulative, torch.rand_like(logits[:, :1]) * cumulative[:, -1:])[
                    :, 0
                ]
            else:
                logits[:, [UNKNOWN] if step else [UNKNOWN, END]] = -torch.inf
                word = logits.argmax(1)
            sentences[:, step] = word = word * going
            going = word != END
            if not going.any():
                break
        return sentences

    def _read(self, sentences: Tensor) -> Tensor:
        return self.first(self.embedding(F.pad(sentences[:, :-1], (1, 0), value=END)))[0]
