"""Scoring a fitted model on samples that tuned nothing."""

import math
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation.assessment import Assessment
from hgmf.evaluation.baseline import GUESS, Baseline, display_name
from hgmf.evaluation.choices import FOLDS, MODEL, PROTOCOLS
from hgmf.evaluation.intervals import Jackknife, label_reuse
from hgmf.evaluation.metrics import score_groups
from hgmf.evaluation.splits import Split, deal_folds
from hgmf.evaluation.study import Predicted, Study
from hgmf.evaluation.trial import Trial
from hgmf.evaluation.verdicts import verdicts
from hgmf.evaluation.workers import Job, run_jobs
from hgmf.training.trainer import progress_bar

ENOUGH_SCORED = 2_500
MOST_IN_A_FOLD = 20_000
MOST_UNLABELLED = 20_000


def assess(
    model: HGMFEstimator,
    data: MultimodalData,
    baselines: Sequence[str] | None = None,
    *,
    folds: int | None = None,
    groups: Any = None,
    text: Any = None,
    n_jobs: int | None = None,
) -> Assessment:
    """Scores a model on the data that it was fitted on with ``model.fit(data)``.

    If the data's test split has labels, those are scored. Otherwise the labelled groups are dealt into
    folds, and each fold is scored by a new fit that never has its labels. Those fits have the model's
    ``sample_weight``; the baselines and the scores count all samples alike.

    Args:
        model: The fitted model.
        data: That data, labels and all.
        baselines: Names of :class:`Baseline` models, which get the same samples and labels; by default
            the task's usual one. A guess that reads no feature is always scored.
        folds: The number of folds, or 0 to refit nothing. By default there are five, of which only as many
            are refitted as it takes to score 2,500 samples, with at most 20,000 unlabelled ones.
        groups: By default, those that ``fit`` held out together.
        text: The ``text`` that ``fit`` was given.
        n_jobs: As in :func:`hgmf.evaluate`.
    """
    check_folds(folds)
    if len(data) != len(model.beliefs_):
        raise ValueError(f"the model was fitted on {len(model.beliefs_)} samples, not these {len(data)}")
    groups = model.results_.groups if groups is None else groups
    study = Study(model, data, groups, text, weights=model.results_.weights)
    head = study.scorer.head
    names = [head.usual] if baselines is None else baselines
    methods = {f"{display_name(name, head)} baseline": name for name in names}
    test = in_split(data, "test")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # The model's own fit has given them.
        if (test & study.known).any() and not np.asarray(model.labelled_)[test].any():
            return _on_test(study, test, methods, n_jobs)
        return _on_folds(study, folds, methods, n_jobs)


def check_folds(folds: int | None) -> None:
    """Raises a ValueError for a number of folds that :func:`assess` cannot use."""
    if folds not in (None, 0) and folds < 2:  # type: ignore[operator]
        raise ValueError(f"folds must be at least 2, or 0 to refit nothing, not {folds}")


def _on_test(study: Study, test: np.ndarray, methods: Mapping[str, Any], n_jobs: int | None) -> Assessment:
    model, rows = study.model, np.flatnonzero(test & study.known)
    beliefs = pd.DataFrame(np.asarray(model.beliefs_)[rows], columns=model.task_.names)
    predicted = {MODEL: Predicted(rows, study.scorer.forecast(beliefs, model.task_))}
    predicted |= _refit(study, [Split("the test split", test, model.seed_)], methods, n_jobs)
    predicted |= _guess(study, np.flatnonzero(~test & study.known), rows)
    notes = [f"The {len(rows):,} labelled test samples are scored.", *study.leak_notes(test)]
    return _assessment(study, "test", notes, predicted, reuse=0)


def _on_folds(study: Study, folds: int | None, methods: Mapping[str, Any], n_jobs: int | None) -> Assessment:
    if folds == 0:
        return _unscored(study, "There are no test labels and nothing was refitted, so there are no scores.")
    everything, labels, seed = len(study.data), study.known.sum(), study.model.seed_
    kept = np.arange(everything) if folds or study.data.links else _fewer_unlabelled(study, seed)
    study = study.subset(kept)
    share = 1 / folds if folds else min(1 / FOLDS, MOST_IN_A_FOLD / labels)
    tests = [
        test for test in deal_folds(study.data, study.scorer, study.groups, 1 - share, seed) if test.any()
    ]
    tests = tests[: folds or math.ceil(ENOUGH_SCORED / (share * labels))]
    if not tests:
        return _unscored(
            study, "Every labelled sample or group is needed for training, so there are no scores."
        )
    splits = [Split(f"fold {number + 1}", test, seed) for number, test in enumerate(tests)]
    predicted = _refit(study, splits, {MODEL: study.model, **methods}, n_jobs)
    rows = predicted[MODEL].rows
    predicted |= _guess(study, np.flatnonzero(study.known), rows)

    scored = f"All {labels:,}" if len(rows) == labels else f"{len(rows):,} of the {labels:,}"
    notes = [
        f"There are no test labels. {scored} labelled samples are scored, in {len(tests)}"
        f" fold{'s' * (len(tests) > 1)}, each by a new fit that never had that fold's labels."
    ]
    if "group" in study.data.meta:
        notes.append(f"Folds and intervals keep each of {len(set(study.groups[rows])):,} groups whole.")
    if len(kept) < everything:
        notes.append(f"Those fits had {MOST_UNLABELLED:,} of the {everything - labels:,} unlabelled samples.")
    return _assessment(study, "out-of-fold", notes, predicted, label_reuse(tests, study.known))


def _fewer_unlabelled(study: Study, seed: int) -> np.ndarray:
    """The positions of all the labelled samples, and of a bounded number of the others."""
    unlabelled = np.random.default_rng(seed).permutation(np.flatnonzero(~study.known))
    return np.union1d(np.flatnonzero(study.known), unlabelled[:MOST_UNLABELLED])


def _refit(
    study: Study, splits: list[Split], methods: Mapping[str, Any], n_jobs: int | None
) -> dict[str, Predicted]:
    """Each method's predictions of the test sides of all the splits, in the order of the samples."""
    jobs = [
        Job(Trial(study, split, method), title=name) for split in splits for name, method in methods.items()
    ]
    parts: dict[str, list[Any]] = {name: [] for name in methods}
    with progress_bar("scoring", 0, len(jobs), study.model.verbose) as bar:
        for number, (run,) in run_jobs(jobs, n_jobs):
            parts[jobs[number].title] += [run.predicted] if run.predicted else []
            bar.update()
    joined = {}
    for name, own in parts.items():
        rows, forecast = map(np.concatenate, zip(*own))
        joined[name] = Predicted(np.sort(rows), forecast[rows.argsort()])
    return joined


def _guess(study: Study, taught: np.ndarray, rows: np.ndarray) -> dict[str, Predicted]:
    """One guess serves all folds: guesses that differed by fold would rank samples, and worse than chance."""
    guess = Baseline(GUESS, study.task).fit(study.data[taught], study.labels(taught))
    forecast = study.scorer.forecast(guess.predict_beliefs(study.data[rows]))
    return {study.scorer.head.guess: Predicted(rows, forecast)}


def _unscored(study: Study, reason: str) -> Assessment:
    return Assessment(study.task, study.scorer.metric_names, "out-of-fold", [reason])


def _assessment(
    study: Study,
    scored_on: str,
    notes: list[str],
    predicted: dict[str, Predicted],
    reuse: float,
) -> Assessment:
    scorer, (rows, own) = study.scorer, predicted[MODEL]
    truth, samples = study.truth(rows), study.data[rows]
    jackknife = Jackknife(study, {name: [part] for name, part in predicted.items()}, reuse)
    records = []
    for method, (_, forecast) in predicted.items():
        overall, *others = score_groups(scorer, truth, forecast, samples)
        for metric, bounds in jackknife.scores(method).iterrows():
            overall |= {f"{metric}_low": bounds["low"], f"{metric}_high": bounds["high"]}
        records += [{"method": method} | record for record in (overall, *others)]
    by_class = study.by_class(predicted)
    gains, table = jackknife.gains(), study.table(rows, own)
    return Assessment(
        task=study.task,
        metrics=scorer.metric_names,
        scored_on=scored_on,
        notes=[f"Protocol: transductive; {PROTOCOLS['transductive']}.", *notes],
        verdicts=verdicts(gains, scorer.judged(truth, own), by_class),
        scores=pd.DataFrame(records),
        gains=gains,
        by_class=by_class,
        rows=study.positions[rows],
        beliefs=scorer.beliefs(own).reindex(columns=study.model.task_.names).set_axis(table.index),
        predictions=table,
    )
