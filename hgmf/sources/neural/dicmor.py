"""Wiring of ``recovery="dicmor"``."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from hgmf.data.multimodal_data import MultimodalData
from hgmf.nn.dicmor.dicmor import RECOVERABLE, DiCMoR
from hgmf.nn.encoders.encoding import Encoding
from hgmf.preprocessing import Preprocessing
from hgmf.recovery.values import merge
from hgmf.sources.neural.stage_context import StageContext


def build(context: StageContext, **options: Any) -> DiCMoR:
    """Builds the recovery stage; ``options`` are the keyword-only arguments of :class:`~hgmf.nn.DiCMoR`."""
    return DiCMoR(context.preprocessing.kinds, context.channels, context.task, **options)


@torch.no_grad()
def recover(
    stage: DiCMoR,
    preprocessing: Preprocessing,
    data: MultimodalData,
    encodings: Iterable[tuple[Any, Encoding]],
    generator: torch.Generator | None,
) -> dict[str, Any]:
    """Fills the absent cells of the vector and sequence modalities, in the user's units.

    Args:
        stage: The trained stage.
        preprocessing: The preprocessing that it was trained with.
        data: The samples, matched to the model's schema.
        encodings: The rows of each batch of ``data``, in order, and their encoding in evaluation mode.
        generator: It draws values; without one they are the expected values.

    Returns:
        For each such modality, a row per sample: an array, a sparse matrix or a list of sequences.
    """
    modalities = list(data.modalities.values())
    parts: dict[int, list[np.ndarray]] = {m: [] for m, kind in enumerate(stage.kinds) if kind in RECOVERABLE}
    for _, encoding in encodings:
        for m, batches in parts.items():
            batches.append(preprocessing.restore(m, stage.read(encoding.context, m, generator)))
    return {data.names[m]: merge(modalities[m], np.concatenate(batches)) for m, batches in parts.items()}
