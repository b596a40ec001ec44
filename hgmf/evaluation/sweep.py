"""Every method, on every split, under every simulated failure."""

import os
from collections.abc import Sequence
from itertools import product
from typing import Any

import pandas as pd
from sklearn.base import clone

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.reading import read
from hgmf.data.rows import in_split
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation import choices
from hgmf.evaluation.baseline import GUESS, display_name
from hgmf.evaluation.conditions import Condition, make_conditions
from hgmf.evaluation.evaluation import RUN, Evaluation
from hgmf.evaluation.intervals import label_reuse
from hgmf.evaluation.journal import Journal
from hgmf.evaluation.problem import estimator_for
from hgmf.evaluation.splits import choose_splits, make_splits
from hgmf.evaluation.study import Predicted, Study
from hgmf.evaluation.trial import Run, Trial
from hgmf.evaluation.workers import Job, check_jobs, run_jobs
from hgmf.model.assembly import model_for
from hgmf.settings import plain_settings
from hgmf.training.trainer import progress_bar


def evaluate(
    X: Any,
    y: Any = None,
    model: HGMFEstimator | None = None,
    *,
    splits: str = "auto",
    folds: int | None = None,
    repeats: int | None = None,
    labelled: float | None = None,
    groups: Any = None,
    protocol: str = "auto",
    missing_cells: Sequence[float] | None = None,
    missing_samples: Sequence[float] = (),
    mechanisms: Sequence[str] = ("random",),
    subsets: str = "each",
    noise: Sequence[float] = (),
    noise_kind: str = "gaussian",
    failures_in: str = "test",
    baselines: Sequence[str] | None = None,
    ablation: bool = True,
    sentiment: bool = False,
    text: Any = None,
    random_state: int = 0,
    checkpoint: str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    verbose: bool | None = None,
) -> Evaluation:
    """Compares a model with baselines on your data, as it is and as its modalities fail.

    Args:
        X: The samples: whatever :func:`hgmf.data.read` takes.
        y: Their labels, if ``X`` holds none.
        model: An estimator, which is cloned for each fit; by default the one that suits the labels.
        splits: ``"stratified"``, ``"grouped"``, ``"given"`` (the data's split column) or ``"domain"`` (each
            domain left out in turn). ``"auto"`` takes a given split if there is one, then groups.
        folds: Cross-validates in this many folds, ``repeats`` times (by default once).
        repeats: Without ``folds``, how often to split and fit (by default 5), each time with the next seed.
        labelled: Without ``folds``, the share of the labelled samples, or of the groups, to train on (by
            default 0.8). Test sides do not overlap while others fit, so the defaults make five folds.
        groups: What related samples share, such as their subject. Those in ``X``, and copies, count too.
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
        baselines: Names of :class:`Baseline` models. By default, the task's usual linear one,
            ``"selected-features"`` and ``"boosted-trees"``. A guess that reads no feature goes with any.
        ablation: Whether to score the model with ``num_layers=0`` too.
        sentiment: Whether to add Acc-2 and Acc-7 to a regression's metrics.
        text: The side text that ``fit`` takes, for grounding.
        random_state: The first repeat's seed, which replaces the model's own.
        checkpoint: A file that keeps each finished run. A later call skips the runs that it holds.
        n_jobs: The number of processes, or -1 for one per core. By default, all the cores that the memory
            allows are used once the sweep looks long enough to repay starting them.
        verbose: Whether to show a progress bar; ``None`` shows one in a terminal or a notebook.

    Example:
        >>> import numpy as np
        >>> x = np.repeat([[0.0], [9.0]], 10, axis=0) + np.linspace(0, 1, 20)[:, None]
        >>> result = evaluate({"a": x, "b": -x}, ["low"] * 10 + ["high"] * 10, repeats=1, ablation=False)
        >>> result.summary().query("method == 'hgmf' and variant == 'b'")["accuracy"].tolist()
        [1.0]
    """
    _check_choice("protocol", [protocol], choices.PROTOCOL_CHOICES)
    _check_choice("mechanisms", mechanisms, choices.MECHANISMS)
    _check_choice("subsets", [subsets], choices.SUBSETS)
    _check_choice("failures_in", [failures_in], choices.SCOPES)
    _check_choice("baselines", baselines or (), choices.BASELINES)
    data = MultimodalData(read(X) if isinstance(X, str | os.PathLike) else X, y)
    model = estimator_for(data) if model is None else model
    model_for(model)  # Refuses bad settings before any run.
    check_jobs(n_jobs)
    study = Study(model, data, groups, text, sentiment)
    data = study.data

    kind = choose_splits(data, splits)
    repeats, labelled = _schedule(kind, folds, repeats, labelled)
    divisions = make_splits(data, study.scorer, kind, repeats, labelled, random_state)
    validates = kind == "given" and in_split(data, "validation").any()
    validation = in_split(data, "validation") if validates else None
    conditions = make_conditions(data, missing_cells, missing_samples, mechanisms, subsets, noise, noise_kind)
    plan, methods = _plan(protocol, failures_in, conditions), _methods(study, ablation, baselines)
    jobs = [
        Job(Trial(study, split, methods[name], used, failures_in, validation), plan[used], name)
        for split, used, name in product(divisions, plan, methods)
    ]

    settings: dict[str, Any] = {"splits": kind, "labelled": labelled, "failures_in": failures_in}
    settings |= {"sentiment": sentiment, "seed": random_state}
    lines = study.text(study.positions)
    digest = "" if checkpoint is None else model._fingerprint(data, data.y, data.meta, lines, settings)
    runs = _finish(jobs, Journal(checkpoint, digest), n_jobs, verbose)
    records = [dict(zip(RUN, name)) | record for name, run in runs.items() for record in run.records]
    predicted: dict[str, dict[str, dict[str, Predicted]]] = {}
    for (used, *_, method, split_name), run in runs.items():
        if run.predicted:
            predicted.setdefault(used, {}).setdefault(method, {})[split_name] = run.predicted
    if not predicted:
        raise ValueError("no test sample has a modality that any training sample has")
    settings |= {"repeats": repeats, "model": plain_settings(model)}
    reuse = label_reuse([split.test for split in divisions], study.known)
    notes = [f"{note[0].upper()}{note[1:]}." for note in study.notes] + study.leak_notes(divisions[0].test)
    return Evaluation(study, settings, pd.DataFrame(records), predicted, reuse, notes)


def _schedule(kind: str, folds: int | None, repeats: int | None, labelled: float | None) -> tuple[int, float]:
    """The number of splits, and the share that each trains on."""
    if folds is None:
        return choices.FOLDS if repeats is None else repeats, 0.8 if labelled is None else labelled
    if folds < 2:
        raise ValueError(f"folds must be at least 2, not {folds}")
    if labelled is not None:
        raise ValueError("folds decides the share to train on: give folds or labelled, not both")
    if kind in ("given", "domain"):
        raise ValueError(f"the {kind} split has no folds: set splits to 'stratified' or 'grouped'")
    return folds * (1 if repeats is None else repeats), 1 - 1 / folds


def _methods(study: Study, ablation: bool, baselines: Sequence[str] | None) -> dict[str, HGMFEstimator | str]:
    head = study.scorer.head
    methods: dict[str, HGMFEstimator | str] = {choices.MODEL: study.model}
    if ablation and study.model.num_layers and not study.data.links:  # Links cannot do without the graph.
        methods[f"{choices.MODEL}, no graph"] = clone(study.model).set_params(num_layers=0)
    names = [head.usual, "selected-features", "boosted-trees"] if baselines is None else list(baselines)
    return methods | {display_name(name, head): name for name in names + [GUESS] * bool(names)}


def _finish(
    jobs: list[Job], journal: Journal, n_jobs: int | None, verbose: bool | None
) -> dict[tuple[Any, ...], Run]:
    """Does the runs that the journal lacks, and returns those of all the jobs by name, in order."""
    names = [_name(job, condition) for job in jobs for condition in job.conditions]
    pending = []
    for job in jobs:
        left = [condition for condition in job.conditions if _name(job, condition) not in journal.runs]
        batches = [left] if left and job.trial.fits_once else [[condition] for condition in left]
        pending += [job._replace(conditions=batch) for batch in batches]
    with progress_bar("evaluating", sum(name in journal.runs for name in names), len(names), verbose) as bar:
        for number, runs in run_jobs(pending, n_jobs):
            for condition, run in zip(pending[number].conditions, runs):
                journal.add(_name(pending[number], condition), run)
            bar.update(len(runs))
    return {name: journal.runs[name] for name in names}


def _name(job: Job, condition: Condition) -> tuple[Any, ...]:
    return job.trial.protocol, *condition[:3], job.title, job.trial.split.name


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
