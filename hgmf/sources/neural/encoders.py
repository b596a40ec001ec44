"""From settings to an untrained encoder."""

import inspect
from collections.abc import Mapping
from typing import Any

from hgmf.nn.copying import deep_copy
from hgmf.nn.dicmor.dicmor import DiCMoR
from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.factor_fusion import FactorFusion
from hgmf.nn.encoders.modular_encoder import ModularEncoder
from hgmf.nn.encoders.stage import Stage
from hgmf.nn.grounding.text_grounding import TextGrounding
from hgmf.nn.qmf.qmf import QMF
from hgmf.settings import Settings
from hgmf.sources.neural import dicmor, grounding, qmf, transformer
from hgmf.sources.neural.stage_context import StageContext


def options_of(*functions: Any) -> list[str]:
    """The keyword-only parameters of some functions or classes."""
    parameters = (p for function in functions for p in inspect.signature(function).parameters.values())
    return [parameter.name for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]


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


def build_encoder(settings: Settings, context: StageContext) -> Encoder:
    """A copy of the user's encoder, or else a stem per modality followed by the stages asked for."""
    if isinstance(settings.encoder, Encoder):
        return deep_copy(settings.encoder)
    methods = stage_methods(settings)
    options: Mapping[str, Any] = dict.fromkeys(methods, {}) | (settings.method_options or {})
    stems = context.preprocessing.stems(context.channels, settings.dropout)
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
        stages["grounding"] = grounding.from_settings(settings, context)
    return ModularEncoder(stems, stages, context.channels, settings.modality_dropout)
