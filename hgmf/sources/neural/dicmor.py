"""Wiring of ``recovery="dicmor"``."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from hgmf.data.multimodal_data import MultimodalData
from hgmf.nn.dicmor.dicmor import RECOVERABLE, DiCMoR
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.option_checks import check_counts
from hgmf.preprocessing import Preprocessing
from hgmf.sources.neural.stage_context import StageContext
from hypergraph.samples.modality import Modality


def build(context: StageContext, **options: Any) -> DiCMoR:
    """Builds the recovery stage; ``options`` are the keyword-only arguments of :class:`~hgmf.nn.DiCMoR`."""
    options = {"dropout": context.dropout} | options
    return DiCMoR(context.preprocessing.kinds, context.channels, context.task, **options)


@torch.no_grad()
def recover(
    stage: DiCMoR,
    preprocessing: Preprocessing,
    data: MultimodalData,
    encodings: Iterable[tuple[Any, Encoding]],
    sample: bool,
    seed: int,
) -> dict[str, Any]:
    """Fills the absent cells of the vector and sequence modalities, in the user's units.

    Args:
        stage: The trained stage.
        preprocessing: The preprocessing that it was trained with.
        data: The samples, matched to the model's schema.
        encodings: The rows of each batch of ``data``, and their encoding in evaluation mode.
        sample: Whether to draw values, rather than give their expectation.
        seed: The seed of the draws.

    Returns:
        For each such modality, a row per sample: an array, a sparse matrix or a list of sequences.
    """
    check_counts("recover", 0, random_state=seed)
    generator = torch.Generator().manual_seed(int(seed)) if sample else None
    modalities = list(data.modalities.values())
    parts: dict[int, list[np.ndarray]] = {m: [] for m, kind in enumerate(stage.kinds) if kind in RECOVERABLE}
    visited = []
    for rows, encoding in encodings:
        visited.append(torch.as_tensor(rows).cpu().numpy())
        for m, batches in parts.items():
            batches.append(preprocessing.restore(m, stage.read(encoding.context, m, generator)))
    order = np.concatenate(visited)
    return {
        data.names[m]: _merge(modalities[m], order[~modalities[m].present[order]], np.concatenate(batches))
        for m, batches in parts.items()
    }


def _merge(modality: Modality, absent: np.ndarray, recovered: np.ndarray) -> Any:
    """Interleaves the present rows with the ``recovered`` values of the ``absent`` ones."""
    place = np.concatenate([np.flatnonzero(modality.present), absent]).argsort()
    known = modality.take()
    if modality.kind == "sequence":
        sequences = [*known, *recovered.astype(np.float32)]
        return [sequences[i] for i in place]
    recovered = recovered.astype(np.result_type(known.dtype, np.float32))
    if sp.issparse(known):
        return sp.vstack([known, type(known)(recovered)], format="csr")[place]
    return np.concatenate([known, recovered])[place]
