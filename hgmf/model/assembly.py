"""From settings to the model that they describe."""

import warnings
from collections.abc import Mapping
from dataclasses import fields

from hgmf.core import Core, PublishedCore
from hgmf.model.model import Model
from hgmf.model.published import PublishedModel
from hgmf.settings import NEURAL_SETTINGS, Settings, check_settings
from hgmf.sources.neural.encoders import STAGE_OPTIONS, options_of

MODELS: dict[str, type[Model]] = {model.kind: model for model in (Model, PublishedModel)}
METHOD_OPTIONS = STAGE_OPTIONS | {"published": options_of(PublishedCore)}
# The settings that only some models read, and the names by which a model says that it does.
OPTIONAL = {name: {name} for name in (*NEURAL_SETTINGS, "end_to_end_epochs", "k", "backend", "grounding")}
OPTIONAL |= {"recovery": {"recovery", "dicmor"}, "weighting": {"weighting", "qmf"}}


def model_for(settings: Settings) -> type[Model]:
    """Checks the settings, before any work, and returns the class of their model."""
    check_settings(settings)
    if not isinstance(settings.core, Core | None):
        raise ValueError(f"core must be an hgmf.core.Core, not {settings.core!r}")
    options = settings.method_options or {}
    if not isinstance(options, Mapping) or not all(isinstance(given, Mapping) for given in options.values()):
        raise ValueError(f"method_options takes a dict of options for each method, not {options!r}")
    for method, given in options.items():
        if method not in METHOD_OPTIONS:
            raise ValueError(f"method_options has no method {method!r}; it takes {list(METHOD_OPTIONS)}")
        if unknown := [name for name in given if name not in METHOD_OPTIONS[method]]:
            known = list(METHOD_OPTIONS[method])
            raise ValueError(f"method_options: {method} has no option {unknown[0]!r}; it takes {known}")
    return PublishedModel if settings.encoder == "published" else Model


def warn_of_unread(settings: Settings, model: Model) -> None:
    """Names each setting that was changed from its default, and that the model never reads."""
    defaults, reads = {field.name: field.default for field in fields(Settings)}, model.reads
    unread = [
        f"{name}={getattr(settings, name)!r}"
        for name, keys in OPTIONAL.items()
        if not keys & reads and getattr(settings, name) != defaults[name]
    ]
    unread += [
        f"method_options[{method!r}]" for method in settings.method_options or {} if method not in reads
    ]
    if unread:
        sources = ", ".join(source.kind for source in model.sources)
        message = f"{', '.join(unread)} had no effect: this model (sources: {sources}) never reads that"
        warnings.warn(message, stacklevel=3)
