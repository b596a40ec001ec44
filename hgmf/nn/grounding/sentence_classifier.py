"""The judge of generated sentences."""

from torch import Tensor, nn

from hgmf.nn.grounding.sentences import last_state, once_per_sentence


class SentenceClassifier(nn.Module):
    """Tells the class from a sentence alone: an embedding, an LSTM and a linear head on its last state.

    Args:
        num_words: The number of word ids, ``END`` and ``UNKNOWN`` included.
        num_classes: The number of classes.
        channels: The width of the embedding and the LSTM.
    """

    def __init__(self, num_words: int, num_classes: int, channels: int = 128) -> None:
        super().__init__()
        self.embedding = nn.Embedding(num_words, channels)
        self.lstm = nn.LSTM(channels, channels, batch_first=True)
        self.head = nn.Linear(channels, num_classes)

    def forward(self, sentences: Tensor) -> Tensor:
        """From word ids, ``[rows, length]``, to logits, ``[rows, num_classes]``."""
        return once_per_sentence(self._classify, sentences)

    def _classify(self, sentences: Tensor) -> Tensor:
        states, _ = self.lstm(self.embedding(sentences))
        return self.head(last_state(states, sentences))
