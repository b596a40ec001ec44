"""Wiring of ``weighting="qmf"``."""

from typing import Any

import numpy as np
import torch

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.noise import BLANK, corrupt
from hgmf.nn.qmf.qmf import QMF
from hgmf.preprocessing.preprocessor import Samples
from hgmf.sources.neural.stage_context import StageContext
from hypergraph.samples.modality import Modality

PROBE_SIDES = (64, 128, 128, 224) * 4
PROBE_WORDS = range(2, 34, 2)


def build(context: StageContext, **options: Any) -> QMF:
    """Builds the weighting stage; ``options`` are the keyword-only arguments of :class:`~hgmf.nn.QMF`."""
    parts = context.preprocessing.parts
    stage = QMF(len(parts), context.channels, context.task, context.num_rows, **options)
    if context.target is not None and stage.typicality:
        for m, part in enumerate(parts):
            if part.kind in ("image", "text") and not part.trainable:
                probes = Samples(part.name, _pure_noise(part.kind), None)
                stage.show_noise(m, torch.from_numpy(part.loader(probes)(probes.rows)))
    return stage


def _pure_noise(kind: str) -> Modality:
    """Texts of blanks, or plain colours, half under Gaussian and half under salt-and-pepper noise."""
    if kind == "text":
        return MultimodalData({kind: [" ".join([BLANK] * count) for count in PROBE_WORDS]}).modalities[kind]
    rng = np.random.default_rng(0)
    data = MultimodalData(
        {kind: [np.full((n, n, 3), rng.integers(64, 192, 3), np.uint8) for n in PROBE_SIDES]}
    )
    first = np.arange(len(data))[:, None] < len(data) // 2
    return corrupt(corrupt(data, first, "gaussian", 10, rng), ~first, "salt_and_pepper", 100, rng).modalities[
        kind
    ]
