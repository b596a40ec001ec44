"""From settings to an untrained encoder and core."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

from hgmf.methods import dicmor, grounding, qmf, transformer
from hgmf.methods.context import Context
from hgmf.nn.core.evidence_core import EvidenceCore
from hgmf.nn.core.published_core import PublishedCore
from hgmf.nn.encoders.encoder import Encoder
from hgmf.nn.encoders.factor_fusion import FactorFusion
from hgmf.nn.encoders.kernel_encoder import KernelEncoder
from hgmf.nn.encoders.modular_encoder import ModularEncoder
from hgmf.nn.encoders.outer_product_fusion import OuterProductFusion
from hgmf.nn.encoders.stage import Stage
from hgmf.preprocessing import Preprocessing
from hgmf.settings import Settings

METHODS = ("dicmor", "qmf", "transformer", "grounding", "published")
PUBLISHED_MAX_MODALITIES = 4
PUBLISHED_MAX_SAMPLES = 10_000
PUBLISHED_TOKEN_CHANNELS = 16


def check_combination(settings: Settings, num_modalities: int, num_samples: int) -> None:
    """Refuses settings that do not go together or do not suit the size of the data, before any work."""
    options = settings.method_options or {}
    if not isinstance(options, Mapping) or not all(isinstance(given, Mapping) for given in options.values()):
        raise ValueError(f"method_options takes a dict of options for each method, not {options!r}")
    unknown = set(options) - set(METHODS)
    if unknown:
        raise ValueError(f"method_options has no method {sorted(unknown)[0]!r}; it takes {METHODS}")
    if _uses_stages(settings) and settings.encoder not in ("auto", "factor", "transformer"):
        raise ValueError("recovery, weighting and grounding need encoder='auto', 'factor' or 'transformer'")
    too_large = num_modalities > PUBLISHED_MAX_MODALITIES or num_samples > PUBLISHED_MAX_SAMPLES
    if settings.encoder == "published" and too_large:
        raise ValueError(
            f"HGMF as published grows exponentially, and takes at most {PUBLISHED_MAX_MODALITIES} modalities"
            f" and {PUBLISHED_MAX_SAMPLES:,} samples, not {num_modalities} and {num_samples:,}:"
            " use encoder='factor'"
        )


def is_closed_form(settings: Settings, preprocessing: Preprocessing) -> bool:
    """Whether the settings call for the kernel encoder."""
    needs_gradients = preprocessing.trainable or _uses_stages(settings)
    return settings.encoder == "kernel" or (settings.encoder == "auto" and not needs_gradients)


def assemble(settings: Settings, context: Context) -> tuple[Encoder, EvidenceCore | PublishedCore]:
    """Builds the networks that the settings describe."""
    encoder = _encoder(settings, context)
    if settings.encoder == "published" and settings.num_layers:
        return encoder, _call(_published_core, settings, "published", settings, context)
    count, self_training = len(context.preprocessing.names), isinstance(encoder, KernelEncoder)
    return encoder, EvidenceCore(context.task, count, self_training, settings.num_layers, settings.backend)


def _encoder(settings: Settings, context: Context) -> Encoder:
    if isinstance(settings.encoder, Encoder):
        return copy.deepcopy(settings.encoder)
    preprocessing, channels, outputs = context.preprocessing, context.channels, context.task.channels
    count = len(preprocessing.names)
    if is_closed_form(settings, preprocessing):
        for part in preprocessing.parts:
            if part.module is not None or part.options.get("finetune"):
                raise ValueError(
                    f"modality {part.name!r} needs gradients, so encoder='kernel' cannot train it"
                )
        return KernelEncoder(count, context.task)
    if settings.encoder == "published":
        fusion = OuterProductFusion(count, PUBLISHED_TOKEN_CHANNELS, channels, outputs)
        stems = preprocessing.stems(PUBLISHED_TOKEN_CHANNELS, settings.dropout)
        return ModularEncoder(stems, {"fusion": fusion}, channels * len(fusion.subsets))

    stems = preprocessing.stems(channels, settings.dropout)
    stages: dict[str, Stage] = {}
    if settings.weighting:
        stages["weighting"] = _call(qmf.build, settings, "qmf", context)
    if settings.recovery:
        stages["recovery"] = _call(dicmor.build, settings, "dicmor", context)
    if settings.encoder == "transformer":
        stages["fusion"] = _call(transformer.build, settings, "transformer", context)
    else:
        stages["fusion"] = FactorFusion(count, channels, outputs, settings.dropout)
    if settings.grounding:
        stages["grounding"] = _call(grounding.build, settings, "grounding", context, settings.grounding)
    return ModularEncoder(stems, stages, channels, settings.modality_dropout)


def _published_core(settings: Settings, context: Context, activation: str = "sigmoid") -> PublishedCore:
    shape = len(context.preprocessing.names), context.channels, context.task.channels, settings.num_layers
    return PublishedCore(*shape, settings.dropout, activation, settings.backend)


def _uses_stages(settings: Settings) -> bool:
    return bool(settings.recovery or settings.weighting or settings.grounding)


def _call(build: Callable[..., Any], settings: Settings, method: str, *args: Any) -> Any:
    try:
        return build(*args, **(settings.method_options or {}).get(method, {}))
    except TypeError as error:
        if "keyword argument" not in str(error):
            raise
        raise ValueError(f"method_options: {method} has no option {str(error).split()[-1]}") from error
