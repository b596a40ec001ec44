"""The results of a sweep, as tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hgmf.evaluation.choices import MODEL, PROTOCOLS
from hgmf.evaluation.intervals import LEVEL, Jackknife
from hgmf.evaluation.study import Predicted, Study
from hgmf.evaluation.text import as_text, recall_table, with_interval, with_spread
from hgmf.evaluation.verdicts import verdicts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CONDITION = ["protocol", "failure", "variant", "level"]
RUN = [*CONDITION, "method", "split"]
SIZES = ["absent_cells", "incomplete_samples", "samples"]
SHOWN_PATTERNS = 12
_FAILURES = {
    "cells": "by share of cells absent",
    "samples": "by share of samples incomplete",
    "subset": "by subset of modalities, on the samples that have any of them",
    "noise": "by level of noise in half the cells",
}
_SPLITS = {
    "stratified": "stratified splits, each training on {labelled:.0%} of the labelled samples",
    "grouped": "grouped splits, each training on {labelled:.0%} of the groups",
    "given": "seeds on the data's own split",
    "domain": "runs, each with one domain left out",
}


@dataclass(repr=False)
class Evaluation:
    """What :func:`hgmf.evaluate` returns. Print it for a summary.

    Attributes:
        study: The samples, their groups and the task's scorer.
        settings: The kind of split, the seed, the model's parameters and the like.
        runs: The metrics of each protocol, failure, method, split and group of test samples.
        predicted: The forecasts of the data as given, by protocol, method and split.
        reuse: How far the splits score each other's training labels, which widens the intervals.
        notes: Sentences on the groups, and on what the scores do not show.
    """

    study: Study
    settings: dict[str, Any]
    runs: pd.DataFrame
    predicted: dict[str, dict[str, dict[str, Predicted]]]
    reuse: float
    notes: list[str]

    @property
    def task(self) -> str:
        """``"multiclass"``, ``"multilabel"``, ``"regression"`` or ``"survival"``."""
        return self.study.task

    @property
    def modalities(self) -> list[str]:
        """The data's modalities."""
        return self.study.data.names

    @property
    def metrics(self) -> list[str]:
        """The names of the task's metrics, the main one first."""
        return list(self.study.scorer.metric_names)

    def summary(self, by: str | None = "overall") -> pd.DataFrame:
        """Each metric's mean over the splits, and its standard deviation as ``<metric>_sd``.

        Args:
            by: The groups of test samples: ``"overall"``, ``"count"`` (of modalities), ``"pattern"``, or
                ``None`` for all three.
        """
        if by not in (None, "overall", "count", "pattern"):
            raise ValueError(f"by must be 'overall', 'count', 'pattern' or None, not {by!r}")
        runs = self.runs if by is None else self.runs[self.runs["by"] == by]
        columns = {"splits": ("split", "size")} | {name: (name, "mean") for name in SIZES}
        for metric in self.metrics:
            columns |= {metric: (metric, "mean"), f"{metric}_sd": (metric, "std")}
        return runs.groupby([*CONDITION, "by", "group", "method"], sort=False).agg(**columns).reset_index()

    def comparison(self, metric: str | None = None) -> pd.DataFrame:
        """The model's ``gain`` over each other method on the same splits, and its ``wins`` and ``losses``.

        A positive gain favours the model, for an error too. The metric is by default the task's main one.
        On the data as given, ``low`` and ``high`` bound a 95% interval that keeps groups whole.
        """
        metric = self._metric(metric)
        overall = self.runs[self.runs["by"] == "overall"]
        own = overall["method"] == MODEL
        pairs = overall[~own].merge(overall[own], on=[*CONDITION, "split"], suffixes=("", "_own"))
        gain = (pairs[f"{metric}_own"] - pairs[metric]) * (-1 if metric in self.study.scorer.errors else 1)
        pairs = pairs.assign(gain=gain, wins=gain > 0, losses=gain < 0)
        table = pairs.groupby([*CONDITION, "method"], sort=False, as_index=False).agg(
            gain=("gain", "mean"),
            gain_sd=("gain", "std"),
            wins=("wins", "sum"),
            losses=("losses", "sum"),
            splits=("gain", "count"),
        )
        bounds = self._gains[self._gains["metric"] == metric].rename(columns={"over": "method"})
        bounds = bounds[["protocol", "method", "low", "high"]].assign(failure="none")
        return table.merge(bounds, how="left", on=["protocol", "failure", "method"])

    def predictions(self) -> pd.DataFrame:
        """Each test sample's prediction and label on the data as given, by protocol, method and split.

        Over the folds of one cross-validation, these are the out-of-fold predictions of every sample.
        """
        tables = {
            (protocol, method, split): self.study.table(*predicted)
            for protocol, methods in self.predicted.items()
            for method, splits in methods.items()
            for split, predicted in splits.items()
        }
        return pd.concat(tables, names=["protocol", "method", "split"]).reset_index()

    def by_class(self) -> pd.DataFrame:
        """Each class's ``recall``, ``precision`` and ``auprc`` over all splits, on the data as given."""
        tables = {protocol: self.study.by_class(self._pooled(protocol)) for protocol in self.predicted}
        return pd.concat(tables, names=["protocol"]).reset_index("protocol").reset_index(drop=True)

    def verdicts(self, metric: str | None = None) -> list[str]:
        """Says whether the model's lead over each method is real, under the first protocol."""
        pooled = self._pooled(self._protocol)
        rows, forecast = pooled[MODEL]
        judged = (
            [self._metric(metric)] if metric else self.study.scorer.judged(self.study.truth(rows), forecast)
        )
        gains = self._gains[self._gains["protocol"] == self._protocol]
        return verdicts(gains, judged, self.study.by_class(pooled))

    def plot(self, metric: str | None = None, ax: "Axes | None" = None) -> "Axes":
        """Draws a metric against the missing rate, with a band of one standard deviation."""
        from hgmf.evaluation.plot import plot_rates

        return plot_rates(self.summary(), self._metric(metric), self.settings["failures_in"], ax)

    def tables(self, metric: str | None = None) -> dict[str, pd.DataFrame]:
        """What printing shows, by title: every metric on the data as given, and one in more detail."""
        metric, summary = self._metric(metric), self.summary(None)
        given, overall = summary["failure"] == "none", summary["by"] == "overall"
        scores = summary[given & overall]
        spread = {name: with_spread(scores, name) for name in self.metrics}
        tables = {"The data as given": scores[["protocol", "method"]].assign(**spread)}
        gains = self.comparison(metric).query("failure == 'none'")
        if len(gains):
            tables[f"{MODEL}'s gain in {metric}, with {LEVEL:.0%} intervals (positive is better)"] = (
                gains.assign(gain=with_interval(gains["gain"], gains["low"], gains["high"], "+"))
                .rename(columns={"method": "over"})
                .loc[:, ["protocol", "over", "gain", "wins", "losses"]]
            )

        protocol = self._protocol
        for title, table in recall_table(self.study.by_class(self._pooled(protocol))).items():
            tables[f"{title} ({protocol}, over all splits)"] = table.reset_index()
        patterns = summary[given & (summary["by"] == "pattern") & (summary["protocol"] == protocol)]
        wide = self._by_method(
            patterns.assign(modalities=self._short(patterns["group"])), "modalities", metric
        )
        if len(wide) > 1:
            cut = f", the commonest {SHOWN_PATTERNS} of {len(wide)}" * (len(wide) > SHOWN_PATTERNS)
            wide = wide.sort_values("samples", ascending=False, kind="stable").head(SHOWN_PATTERNS)
            tables[f"{metric} by pattern ({protocol}{cut})"] = wide

        for (protocol, failure), rows in summary[~given & overall].groupby(CONDITION[:2], sort=False):
            title = f"{metric} {_FAILURES[failure]} ({protocol}; {self.settings['failures_in']} samples fail)"
            if failure == "subset":
                rows, keys = rows.assign(modalities=self._short(rows["variant"])), ["modalities"]
            elif failure == "noise":
                rows, keys = rows.assign(noise=rows["variant"]), ["noise", "level"]
            else:
                actual = rows["absent_cells" if failure == "cells" else "incomplete_samples"]
                rows = rows.assign(mechanism=rows["variant"], asked=rows["level"], actual=actual)
                keys = ["mechanism", "asked", "actual"]
            tables[title] = self._by_method(rows, keys, metric)
        return tables

    def to_text(self, metric: str | None = None) -> str:
        """The protocols, the tables and the verdicts, for a terminal."""
        splits = _SPLITS[self.settings["splits"]].format(**self.settings)
        notes = [f"Mean ± standard deviation over {self.runs['split'].nunique()} {splits}."]
        notes += [f"{name.capitalize()}: {PROTOCOLS[name]}." for name in self.runs["protocol"].unique()]
        return as_text([*notes, *self.notes], self.tables(metric), self.verdicts(metric))

    def __repr__(self) -> str:
        return self.to_text()

    @property
    def _protocol(self) -> str:
        return next(iter(self.predicted))

    @cached_property
    def _gains(self) -> pd.DataFrame:
        tables = []
        for protocol, methods in self.predicted.items():
            parts = {name: list(splits.values()) for name, splits in methods.items()}
            tables.append(Jackknife(self.study, parts, self.reuse).gains().assign(protocol=protocol))
        return pd.concat(tables)

    def _pooled(self, protocol: str) -> dict[str, Predicted]:
        return {
            method: Predicted(*map(np.concatenate, zip(*splits.values())))
            for method, splits in self.predicted[protocol].items()
        }

    def _metric(self, metric: str | None) -> str:
        return self.study.scorer.check_metric(metric)

    def _short(self, patterns: pd.Series) -> pd.Series:
        """Names a pattern by what it lacks, where that is a single modality of many."""
        names = self.modalities
        shorter = {"|".join(names[:m] + names[m + 1 :]): f"all but {name}" for m, name in enumerate(names)}
        return patterns.replace((shorter if len(names) > 2 else {}) | {"|".join(names): "all"})

    @staticmethod
    def _by_method(rows: pd.DataFrame, keys: str | list[str], metric: str) -> pd.DataFrame:
        """A column per method. All methods score the same samples, so their rows come in the same order."""
        wide = rows.loc[rows["method"] == MODEL, [keys] if isinstance(keys, str) else keys]
        wide["samples"] = rows["samples"].round().astype(int)
        return wide.assign(
            **{method: with_spread(part, metric) for method, part in rows.groupby("method", sort=False)}
        )
