"""Every method, on every split, under every simulated failure."""

import os
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.reading import read
from hgmf.data.rows import in_split
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.estimators.side_text import text_by_row
from hgmf.evaluation import choices
from hgmf.evaluation.conditions import Condition, make_conditions
from hgmf.evaluation.evaluation import MODEL, RUN, Evaluation
from hgmf.evaluation.journal import Journal
from hgmf.evaluation.problem import estimator_for, labels_for
from hgmf.evaluation.splits import choose_splits, make_splits
from hgmf.evaluation.trial import Trial
from hgmf.model.assembly import check_combination
from hgmf.settings import check_settings, plain_settings
from hgmf.training.trainer import progress_bar


def evaluate(
    X: Any,
    y: Any = None,
    model: HGMFEstimator | None = None,
    *,
    splits: str = "auto",
    repeats: int = 5,
    labelled: float = 0.8,
    protocol: str = "auto",
    missing_cells: Sequence[float] | None = None,
    missing_samples: Sequence[float] = (),
    mechanisms: Sequence[str] = ("random",),
    subsets: str = "each",
    noise: Sequence[float] = (),
    noise_kind: str = "gaussian",
    failures_in: str = "test",
    baselines: Sequence[str] = choices.BASELINES[:1],
    ablation: bool = True,
    sentiment: bool = False,
    text: Any = None,
    random_state: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: bool | None = None,
) -> Evaluation:
    """Compares a model with baselines on your data, as it is and as its modalities fail.

    Args:
        X: The samples: whatever :func:`hgmf.data.read` takes.
        y: Their labels, if ``X`` holds none.
        model: An estimator, which is cloned for each fit; by default the one that suits the labels.
        splits: ``"stratified"``, ``"grouped"``, ``"given"`` (the data's split column) or ``"domain"`` (each
            domain left out in turn). ``"auto"`` takes a given split if there is one, then groups.
        repeats: How often to split and fit, each time with the next seed.
        labelled: The share of the labelled samples, or of the groups, to train on.
        protocol: ``"transductive"``, ``"inductive"`` or ``"both"``. ``"auto"`` scores the data as given
            under both, failures in test samples inductively, and failures in all samples transductively.
        missing_cells: Shares of all cells to make absent; by default each tenth that the data allows.
        missing_samples: Shares of the samples to make incomplete.
        mechanisms: How those are chosen: any of ``"random"``, ``"values"`` and ``"label"``.
        subsets: Fixed subsets of the modalities to keep: ``"all"``, ``"none"``, or ``"each"`` for each
            modality alone and each left out.
        noise: Levels of noise to put in half the cells; see :func:`hgmf.data.corrupt`.
        noise_kind: ``"gaussian"`` or ``"salt_and_pepper"``.
        failures_in: Whether failures strike the ``"test"`` samples, or ``"all"`` samples before training.
        baselines: Any of ``"late-fusion"``, ``"early-fusion"`` and ``"extra-trees"``.
        ablation: Whether to score the model with ``num_layers=0`` too.
        sentiment: Whether to add Acc-2 and Acc-7 to a regression's metrics.
        text: The side text that ``fit`` takes, for grounding.
        random_state: The first repeat's seed, which replaces the model's own.
        checkpoint: A file that keeps each finished run. A later call skips the runs that it holds.
        verbose: Whether to show a progress bar; ``None`` shows one in a terminal or a notebook.

    Example:
        >>> x = np.repeat([[0.0], [9.0]], 10, axis=0) + np.linspace(0, 1, 20)[:, None]
        >>> result = evaluate({"a": x, "b": -x}, ["low"] * 10 + ["high"] * 10, repeats=1, ablation=False)
        >>> result.summary().query("method == 'hgmf' and variant == 'b'")["accuracy"].tolist()
        [1.0]
    """
    _check_choice("protocol", [protocol], choices.PROTOCOL_CHOICES)
    _check_choice("mechanisms", mechanisms, choices.MECHANISMS)
    _check_choice("subsets", [subsets], choices.SUBSETS)
    _check_choice("failures_in", [failures_in], choices.SCOPES)
    _check_choice("baselines", baselines, choices.BASELINES)
    data = MultimodalData(read(X) if isinstance(X, str | os.PathLike) else X, y)
    model = estimator_for(data) if model is None else model
    check_settings(model)
    check_combination(model, data.shape[1], len(data))
    task, y = labels_for(model, data)
    if sentiment and task != "regression":
        raise ValueError("sentiment adds Acc-2 and Acc-7 to a regression, but the task is classification")
    data = MultimodalData(data, y)
    lines = text_by_row(text, y, data.ids, wanted=model.grounding is not None)
    text = text if isinstance(text, Mapping | None) else np.array(lines, dtype=object)

    kind = choose_splits(data, splits)
    divisions = make_splits(data, y, kind, repeats, labelled, random_state, task == "multiclass")
    validates = kind == "given" and in_split(data, "validation").any()
    validation = in_split(data, "validation") if validates else None
    conditions = make_conditions(data, missing_cells, missing_samples, mechanisms, subsets, noise, noise_kind)
    plan = _plan(protocol, failures_in, conditions)
    methods: dict[str, tuple[HGMFEstimator, str | None]] = {MODEL: (model, None)}
    if ablation and model.num_layers:
        methods[f"{MODEL}, no graph"] = clone(model).set_params(num_layers=0), None
    methods |= {name: (model, name) for name in baselines}

    settings: dict[str, Any] = {"splits": kind, "labelled": labelled, "failures_in": failures_in}
    settings |= {"sentiment": sentiment, "seed": random_state}
    digest = "" if checkpoint is None else model._fingerprint(data, y, data.meta, lines, settings)
    journal, records = Journal(checkpoint, digest), []
    total = len(divisions) * len(methods) * sum(map(len, plan.values()))
    with progress_bar("evaluating", 0, total, verbose) as bar:
        for split, used, method in product(divisions, plan, methods):
            trial = Trial(data, task, split, used, failures_in, *methods[method], text, validation, sentiment)
            for condition in plan[used]:
                run = (used, *condition[:3], method, split.name)
                if run not in journal.runs:
                    try:
                        journal.add(run, trial.run(condition))
                    except ValueError as error:
                        where = ", ".join(filter(None, (method, split.name, condition.variant)))
                        raise ValueError(f"{error} (in the run of {where})") from error
                records += [dict(zip(RUN, run)) | record for record in journal.runs[run]]
                bar.update()
    if not records:
        raise ValueError("no test sample has a modality that any training sample has")
    settings |= {"repeats": repeats, "model": plain_settings(model)}
    return Evaluation(task, data.names, settings, pd.DataFrame(records))


def _plan(protocol: str, failures_in: str, conditions: list[Condition]) -> dict[str, list[Condition]]:
    """The conditions to run under each protocol."""
    if protocol in choices.PROTOCOLS:
        return {protocol: conditions}
    plan = dict.fromkeys(choices.PROTOCOLS, conditions)
    if protocol == "auto":
        plan["transductive" if failures_in == "test" else "inductive"] = conditions[:1]
    return plan


def _check_choice(name: str, values: Sequence[str], allowed: Sequence[str]) -> None:
    if isinstance(values, str):
        raise ValueError(f"{name} takes a list, such as [{values!r}]")
    for value in values:
        if value not in allowed:
            raise ValueError(f"{name} must be among {allowed}, not {value!r}")
