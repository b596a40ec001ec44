"""From settings to an untrained encoder."""

import inspect
import os
from typing import Any

from hgmf.nn.copying import deep_copy
from hgmf.nn.dicmor.dicmor import RECOVERABLE, DiCMoR
from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.factor_fusion import FactorFusion
from hgmf.nn.encoders.modular_encoder import ModularEncoder
from hgmf.nn.encoders.stage import Stage
from hgmf.nn.grounding.text_grounding import TextGrounding
from hgmf.nn.qmf.qmf import QMF
from hgmf.preprocessing import Preprocessing
from hgmf.settings import Settings
from hgmf.sources.neural import dicmor, grounding, qmf, transformer
from hgmf.sources.neural.stage_context import StageContext


def options_of(*functions: Any) -> dict[str, Any]:
    """The keyword-only parameters of some functions or classes, with their defaults."""
    parameters = (p for function in functions for p in inspect.signature(function).parameters.values())
    return {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}


STAGE_OPTIONS = {
    "dicmor": options_of(DiCMoR),
    "qmf": options_of(QMF),
    "transformer": options_of(transformer.build),
    "grounding": options_of(grounding.build, TextGrounding),
}


def stage_methods(settings: Settings) -> list[str]:
    """The methods that become stages of the encoder."""
    if isinstance(settings.encoder, Encoder):
        return []
    wanted = {
        "qmf": settings.weighting,
        "dicmor": settings.recovery,
        "transformer": settings.encoder == "transformer",
        "grounding": settings.grounding,
    }
    return [method for method, on in wanted.items() if on]


def stem_inputs(settings: Settings, preprocessing: Preprocessing) -> list[str]:
    """What each modality's stem reads, and so which stem it is.

    Returns:
        ``"embedding"`` or ``"columns"`` for a :class:`PrincipalStem` on the modality's fixed embedding, or on
        its standardised values where a stage needs those. ``"own"`` for the preprocessing's batches and stem.
    """
    methods, inputs = stage_methods(settings), []
    literal = {
        *(RECOVERABLE if "dicmor" in methods else ()),
        *(("image", "text") if "qmf" in methods else ()),
    }
    for part in preprocessing.parts:
        needs_tokens = len(part.shape) > 1 and (part.tokens or part.kind in literal)
        if isinstance(settings.encoder, Encoder) or part.trainable or needs_tokens:
            inputs.append("own")
        else:
            inputs.append("columns" if part.kind in literal else "embedding")
    return inputs


def stage_options(settings: Settings, method: str, context: StageContext) -> dict[str, Any]:
    """All of a method's options. The context's memory keeps them, so later defaults change no saved model."""
    given = (settings.method_options or {}).get(method, {})
    shared = {"dropout": settings.dropout} if "dropout" in STAGE_OPTIONS[method] else {}
    plain = {name: str(value) if isinstance(value, os.PathLike) else value for name, value in given.items()}
    return context.memory.setdefault("options", {}).setdefault(method, STAGE_OPTIONS[method] | shared | plain)


def build_grounding(settings: Settings, context: StageContext) -> TextGrounding:
    """The grounding stage. Only the first encoder's generator is ever asked to write, and so is finished."""
    unfinished: dict[str, Any] = {} if context.first else {"finish_steps": 0}
    options = stage_options(settings, "grounding", context) | unfinished
    return grounding.build(context, str(settings.grounding), **options)


def build_encoder(settings: Settings, context: StageContext) -> Encoder:
    """A copy of the user's encoder, or else a stem per modality followed by the stages asked for."""
    if isinstance(settings.encoder, Encoder):
        return deep_copy(settings.encoder)
    methods = stage_methods(settings)
    options = {method: stage_options(settings, method, context) for method in methods}
    stems = context.new_stems(context.channels)
    stages: dict[str, Stage] = {}
    if "qmf" in methods:
        stages["weighting"] = qmf.build(context, **options["qmf"])
    if "dicmor" in methods:
        stages["recovery"] = dicmor.build(context, **options["dicmor"])
    if "transformer" in methods:
        stages["fusion"] = transformer.build(context, **options["transformer"])
    else:
        stages["fusion"] = FactorFusion(len(stems), context.channels, context.task.channels, settings.dropout)
    if "grounding" in methods:
        stages["grounding"] = build_grounding(settings, context)
    return ModularEncoder(stems, stages, context.channels, settings.modality_dropout)
