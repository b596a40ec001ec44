"""Text grounding: from side text to a stage, and from its word ids back to sentences."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from hgmf.nn.grounding.sentences import END, FIRST_WORD, UNKNOWN
from hgmf.nn.grounding.text_grounding import SENTENCES, VECTORS, TextGrounding
from hgmf.nn.option_checks import check_counts, check_switches
from hgmf.preprocessing.pretrained_text import TEXT_MODEL, PretrainedText
from hgmf.sources.neural.stage_context import StageContext

TEXT_ENCODERS = ("pretrained", "self-supervised")
MEMORY = "grounding"
TOKEN = re.compile(r"\w+(?:['’-]\w+)*|[^\w\s]")


def build(
    context: StageContext,
    text_encoder: str = "pretrained",
    *,
    text_model: str = TEXT_MODEL,
    cache: bool = True,
    max_words: int = 2000,
    max_length: int = 80,
    anchor: bool = False,
    **options: Any,
) -> TextGrounding:
    """Builds the grounding stage, and puts each row's encoded text in ``context.side``.

    Args:
        context: What the stage is built from. Of the text, its memory keeps only a sorted vocabulary.
        text_encoder: ``"pretrained"`` or ``"self-supervised"``.
        text_model: The pretrained encoder's hub name or folder. Only ``fit`` loads it.
        cache: Whether to keep that encoder's sentence vectors on disk.
        max_words: The size of the generator's vocabulary, which takes the commonest words.
        max_length: The most tokens of a text that the generator reads, its end included.
        anchor: Whether the joint space keeps the geometry of the pretrained sentence vectors.
        **options: Passed to :class:`hgmf.nn.TextGrounding`.
    """
    if text_encoder not in TEXT_ENCODERS:
        raise ValueError(f"grounding must be one of {TEXT_ENCODERS}, not {text_encoder!r}")
    check_counts("grounding", 1, max_words=max_words)
    check_counts("grounding", 2, max_length=max_length)
    check_switches("grounding", cache=cache, anchor=anchor)
    if anchor and text_encoder != "pretrained":
        raise ValueError("grounding: anchor needs grounding='pretrained'")
    if context.target is not None:
        texts, index = distinct_texts(context.text or [])
        if not texts:
            raise ValueError("grounding needs text for at least one training sample: pass `text=` to fit")
        words, sentences = _tokenise(texts, max_words, max_length)
        context.side[SENTENCES] = _per_row(sentences, index, END)
        width = None
        if text_encoder == "pretrained":
            vectors = torch.from_numpy(PretrainedText(text_model, cache=cache).embed(texts))
            context.side[VECTORS], width = _per_row(vectors, index, 0), vectors.shape[1]
        context.memory[MEMORY] = {"words": words, "length": sentences.shape[1], "text_channels": width}
    memory = context.memory[MEMORY]
    shape = FIRST_WORD + len(memory["words"]), memory["length"], memory["text_channels"]
    stage = TextGrounding(context.channels, context.task, *shape, **options)
    if anchor and context.target is not None:
        stage.embedder.anchor(vectors)
    return stage


def describe(stage: TextGrounding, memory: Mapping[str, Any], features: Tensor, belief: Tensor) -> list[str]:
    """Writes a sentence for each prediction. It is plausible text, not evidence of how the model decided.

    Args:
        stage: The trained stage.
        memory: The ``memory`` of the context that it was built from.
        features: The encoder's fused features, ``[rows, channels]``.
        belief: The predictions, as :meth:`Task.belief` gives them.
    """
    words = memory[MEMORY]["words"]
    written = stage.write(features, belief).tolist()
    spaced = (" ".join(words[word - FIRST_WORD] for word in row if word != END) for row in written)
    return [re.sub(r" (?=[.,;:!?])", "", sentence) for sentence in spaced]


def distinct_texts(text: Sequence[str | None]) -> tuple[list[str], Tensor]:
    """The distinct texts, and each row's position among them: -1 where its text is absent or blank."""
    for row, value in enumerate(text):
        if not isinstance(value, str | None):
            raise ValueError(f"the text of row {row} must be a string or None, not {type(value).__name__}")
    texts = sorted({value for value in text if value and not value.isspace()})
    position: dict[str | None, int] = {value: i for i, value in enumerate(texts)}
    return texts, torch.tensor([position.get(value, -1) for value in text], dtype=torch.long)


def _tokenise(texts: Sequence[str], max_words: int, max_length: int) -> tuple[list[str], Tensor]:
    """The vocabulary, sorted so that it keeps no word order, and the word ids of each text."""
    tokens = [TOKEN.findall(text.lower())[: max_length - 1] for text in texts]
    counts = Counter(token for sentence in tokens for token in sentence)
    words = sorted(word for word, _ in counts.most_common(max_words))
    ids = {word: i for i, word in enumerate(words, FIRST_WORD)}
    rows = [torch.tensor([ids.get(token, UNKNOWN) for token in sentence] + [END]) for sentence in tokens]
    return words, pad_sequence(rows, batch_first=True, padding_value=END).int()


def _per_row(table: Tensor, index: Tensor, fill: int) -> Tensor:
    return table[index].masked_fill_(index[:, None] < 0, fill)
