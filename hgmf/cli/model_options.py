"""The arguments that describe a model."""

import argparse
import json
import tomllib
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgmf.evaluation.choices import BASELINES

if TYPE_CHECKING:
    from hgmf.data import MultimodalData
    from hgmf.estimators.estimator import HGMFEstimator

_COUNT: dict[str, Any] = {"type": int, "metavar": "N"}
_NUMBER: dict[str, Any] = {"type": float, "metavar": "X"}
_SHARE: dict[str, Any] = {"type": float, "metavar": "SHARE"}
_SETTINGS: dict[str, dict[str, Any]] = {
    "encoder": {"choices": ["auto", "kernel", "factor", "transformer", "published"]},
    "recovery": {"choices": ["dicmor"], "help": "recover absent modalities"},
    "weighting": {"choices": ["qmf"], "help": "weigh each sample's modalities by their quality"},
    "grounding": {"choices": ["pretrained", "self-supervised"], "help": "learn from side text too"},
    "num_layers": {**_COUNT, "help": "graph layers; 0 for no graph"},
    "k": {**_COUNT, "help": "the size of a hyperedge"},
    "hidden_channels": {**_COUNT, "help": "the width of a neural encoder; the next eight are for those too"},
    "dropout": _NUMBER,
    "modality_dropout": _NUMBER,
    "lr": _NUMBER,
    "weight_decay": _NUMBER,
    "max_epochs": _COUNT,
    "patience": _COUNT,
    "batch_size": _COUNT,
    "validation_fraction": _NUMBER,
    "backend": {"choices": ["auto", "fused", "scatter"], "help": "the kernels of the graph layers"},
    "device": {"help": "a torch device, such as cuda"},
    "minus_one": {"choices": ["class", "unlabelled"], "help": "what a label of -1 means"},
    "sensitivity": {**_SHARE, "help": "decide by the threshold that finds this share of the positive class"},
    "precision": {**_SHARE, "help": "or by that at which this share of its predictions is right"},
}


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the estimator's settings."""
    group = parser.add_argument_group("the model", "What is not given keeps the default of HGMFClassifier.")
    add_seed_argument(group)
    group.add_argument(
        "--task",
        choices=["classification", "regression", "survival"],
        help="by default, as the labels suggest",
    )
    for name, settings in _SETTINGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)
    group.add_argument(
        "--pos-label", metavar="CLASS", help="the positive class; by default the second of two"
    )
    group.add_argument("--class-weight", action="append", metavar="CLASS=X", help="repeatable; or 'balanced'")
    add_option_argument(group, "method")
    add_option_argument(group, "modality")
    text = group.add_mutually_exclusive_group()
    text.add_argument(
        "--class-text", type=Path, metavar="FILE", help="for grounding: TOML lines of class = 'text'"
    )
    text.add_argument("--sample-text", type=Path, metavar="FILE", help="for grounding: a table of id, text")


def add_seed_argument(parser: Any) -> None:
    """Adds ``--seed`` to a parser or a group."""
    parser.add_argument("--seed", type=_seed, default=0, metavar="N", help="the seed (default: %(default)s)")


def add_comparison_arguments(parser: Any) -> None:
    """Adds ``--baselines`` and ``--jobs`` to a parser or a group."""
    parser.add_argument(
        "--baselines",
        nargs="*",
        choices=BASELINES,
        metavar="NAME",
        help=f"plain models to score too: any or none of {', '.join(BASELINES)}",
    )
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="processes that refit; by default all cores, if that is quicker"
    )


def add_coverage_argument(parser: Any) -> None:
    """Adds ``--coverage`` to a parser or a group."""
    parser.add_argument(
        "--coverage",
        type=_share,
        default=0.9,
        metavar="SHARE",
        help="how often a prediction's set or interval should hold the truth (default: %(default)s)",
    )


def add_option_argument(parser: Any, owner: str) -> None:
    """Adds ``--method-option`` or ``--modality-option`` to a parser or a group."""
    parser.add_argument(
        f"--{owner}-option",
        action="append",
        type=_option,
        metavar=f"{owner.upper()}.KEY=VALUE",
        help=f"an option of one {owner}; repeatable",
    )


def make_model(args: argparse.Namespace, data: "MultimodalData") -> "HGMFEstimator":
    """Returns the unfitted estimator that the arguments describe. A judgement joins the data's notes."""
    from hgmf.evaluation.problem import choose_task, estimator_for

    settings = {name: getattr(args, name) for name in _SETTINGS} | {
        "class_weight": _class_weight(args.class_weight, data),
        "pos_label": None if args.pos_label is None else _spelt_class(args.pos_label, data),
        "method_options": nest_options(args.method_option),
        "modalities": nest_options(args.modality_option),
        "random_state": args.seed,
    }
    task, notes = (args.task, []) if args.task else choose_task(data, settings["modalities"])
    data.notes += notes
    return estimator_for(data, task, **{name: value for name, value in settings.items() if value is not None})


def read_side_text(args: argparse.Namespace, data: "MultimodalData") -> Any:
    """Returns the ``text`` argument of ``fit``."""
    from hgmf.data.errors import blame

    path = args.class_text or args.sample_text
    if (path is None) != (args.grounding is None):
        raise ValueError("--grounding goes together with --class-text or --sample-text")
    if path is None:
        return None
    if args.sample_text:
        return _sample_text(path, data, args.encoding)
    with blame(path):
        texts = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if not texts or not all(isinstance(text, str) for text in texts.values()):
            raise ValueError("expected only lines of class = 'text'")
        return _by_class(texts, data)


def nest_options(options: Iterable[tuple[str, str, Any]] | None) -> dict[str, dict[str, Any]] | None:
    """Gathers ``OWNER.KEY=VALUE`` arguments by owner."""
    nested: dict[str, dict[str, Any]] = {}
    for owner, key, value in options or ():
        nested.setdefault(owner, {})[key] = value
    return nested or None


def _sample_text(path: Path, data: "MultimodalData", encoding: str | None) -> list[str | None]:
    """Reads a table of id and text as any other table is read. Samples without ids are numbered from 0."""
    from hgmf.data.readers.texts import read_texts
    from hgmf.data.schema import name_some

    ids = [str(row) for row in range(len(data))] if data.ids is None else data.ids.tolist()
    text = read_texts(path, ids, encoding)
    if len(unknown := text.index[~text.index.isin(ids)]):
        warnings.warn(f"{path}: ids that are not in the data: {name_some(unknown)}", stacklevel=1)
    return list(map(text.to_dict().get, ids))


def _option(text: str) -> tuple[str, str, Any]:
    name, _, value = text.partition("=")
    owner, _, key = name.rpartition(".")
    if not (owner and key and value):
        raise argparse.ArgumentTypeError(f"expected NAME.KEY=VALUE, got {text!r}")
    try:
        return owner, key, json.loads(value.lower() if value in ("True", "False") else value)
    except json.JSONDecodeError:
        return owner, key, value


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"expected a whole number from 0 to {2**31 - 1}, got {text!r}")
    return int(text)


def _share(text: str) -> float:
    if not 0 < float(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a share between 0 and 1, got {text!r}")
    return float(text)


def _class_weight(words: list[str] | None, data: "MultimodalData") -> Any:
    if words is None or words == ["balanced"]:
        return words and "balanced"
    try:
        weights = {name: float(weight) for name, weight in (word.rsplit("=", 1) for word in words)}
    except ValueError as error:
        raise ValueError(f"--class-weight takes 'balanced' or CLASS=NUMBER, not {' '.join(words)}") from error
    return _by_class(weights, data)


def _by_class(values: dict[str, Any], data: "MultimodalData") -> dict[Any, Any]:
    return {_spelt_class(name, data): value for name, value in values.items()}


def _spelt_class(name: str, data: "MultimodalData") -> Any:
    """The class that a word spells, which may be a number."""
    from hgmf.data.options import not_found

    y = data.y
    classes = [] if y is None else y.columns if y.ndim == 2 else y.dropna().convert_dtypes().unique().tolist()
    spelt = {str(value): value for value in classes}
    if name not in spelt:
        raise not_found("class", name, spelt)
    return spelt[name]
