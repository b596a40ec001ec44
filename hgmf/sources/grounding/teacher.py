"""Each sample's own text as a teacher of the other modalities."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import torch
from sklearn.feature_extraction.text import CountVectorizer
from torch import Tensor

from hgmf.preprocessing.pretrained_text import TEXT_MODEL, PretrainedText
from hgmf.settings import Settings
from hgmf.sources.kernel.solver import Inputs, RidgeSolver, stacked
from hgmf.sources.kernel.whitening import Whitening
from hgmf.sources.neural.grounding import TOKEN, distinct_texts
from hgmf.sources.source import Context, SourceFit, Training
from hypergraph.search.search_space import SearchSpace

LANDMARKS = 1024
MAX_WORDS = 20_000


def taught(fits: Sequence[SourceFit], context: Context, training: Training) -> list[SourceFit]:
    """Lets the text of unlabelled samples correct the beliefs that the sources are refitted to.

    In each episode, a kernel ridge regression learns the visible labels from their samples' text. It speaks
    only of samples that have no label at all, so text that spells out a hidden label teaches nothing.
    """
    episodes, task, lines = training.episodes, context.task, training.text
    texts, index = distinct_texts(lines or [None] * len(episodes.fold))
    has_text = index.to(episodes.fold.device) >= 0
    pupils = has_text & ~episodes.labelled
    if not pupils.any() or not (has_text & episodes.labelled).any():
        return list(fits)
    training.trainer.reseed("teacher")
    vectors, metric = _vectors(texts, context.settings)[index[index >= 0]].to(has_text.device), Whitening()
    metric.fit(vectors, task.num_classes)
    inputs = Inputs(metric(vectors).__getitem__, has_text.nonzero()[:, 0])
    evidence = stacked([RidgeSolver(inputs, episodes, context.priors, LANDMARKS)])[:, :, 0]

    def refit(plain: Callable[[Tensor], Tensor], beliefs: Tensor) -> Tensor:
        if task.continuous:  # Estimates of a number average, where scores add.
            better = (beliefs + evidence) / 2
        else:
            better = (
                task.belief(task.link(beliefs + episodes.mean) + task.sharpness * evidence) - episodes.mean
            )
        return plain(torch.where(pupils[:, None], better, beliefs))

    return [replace(fit, refit=partial(refit, fit.refit)) for fit in fits]


def _vectors(texts: list[str], settings: Settings) -> Tensor:
    """The texts by the pretrained encoder, or else by the principal components of their words' TF-IDF."""
    options = (settings.method_options or {}).get("grounding", {})
    if settings.grounding == "pretrained":
        encoder = PretrainedText(options.get("text_model", TEXT_MODEL), cache=options.get("cache", True))
        values = encoder.embed(texts)
    else:
        values = CountVectorizer(token_pattern=TOKEN.pattern, max_features=MAX_WORDS).fit_transform(texts)
    values = values.astype("float32")
    return torch.from_numpy(SearchSpace.fit(values).transform(values))
