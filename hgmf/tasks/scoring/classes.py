"""The metrics and tables of classification."""

from collections import Counter
from typing import Any, Self

import numpy as np
import pandas as pd

from hgmf.tasks.heads.classes import ClassHead, LabelHead
from hgmf.tasks.labels import Labels
from hgmf.tasks.scoring.charts import Chart, Counts
from hgmf.tasks.scoring.scorer import Scorer, joined_names, mean_ratio

CALIBRATION_BINS = 10
MATRIX_CLASSES = 15
IMBALANCE = 2  # From this ratio of class sizes on, accuracy alone misleads.


class _FlagScorer(Scorer):
    """The truth has a flag per class. A forecast has the probabilities, then flags for the chosen classes."""

    errors = ("calibration_error",)
    shares = ("accuracy", "macro_f1", "auroc", "auprc")
    biased = ("calibration_error",)
    meanings = {
        "accuracy": "the share of samples predicted exactly right",
        "macro_f1": "a balance of recall and precision in which every class counts alike; 1 is best",
        "auroc": "how often a member of a class is ranked above a non-member; 0.5 is chance",
        "auprc": "the mean precision as more of a class is found; by chance, the class's share",
        "calibration_error": "the gap between the probabilities given and how often they come true",
        "recall": "the share of a class's samples that are found",
        "precision": "the share of the samples put in a class that belong there",
    }
    miss = "the prediction differs from the label"

    def metrics(self, truth: np.ndarray, forecast: np.ndarray) -> dict[str, float]:
        probabilities, chosen = _halves(forecast)
        auroc, auprc = _areas(truth, probabilities)
        values = {
            "accuracy": float((chosen == truth).all(1).mean()),
            "macro_f1": mean_ratio(2 * (chosen & truth).sum(0), chosen.sum(0) + truth.sum(0)),
            "auroc": _mean_of_defined(auroc),
            "auprc": self._overall_auprc(auprc),
            "calibration_error": _calibration_error(*self._confidence(truth, probabilities)),
        }
        return {name: values[name] for name in self.metric_names}

    def by_class(self, truth: np.ndarray, forecast: np.ndarray) -> pd.DataFrame:
        probabilities, chosen = _halves(forecast)
        hits = pd.Series((chosen & truth).sum(0))
        table = {
            "class": self.names,
            "samples": truth.sum(0),
            "recall": hits / truth.sum(0),
            "precision": hits / chosen.sum(0),
            "auprc": _areas(truth, probabilities)[1],
        }
        return pd.DataFrame(table)

    def misses(self, truth: np.ndarray, forecast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        probabilities, chosen = _halves(forecast)
        return np.abs(probabilities - truth).max(1), (chosen != truth).any(1)

    def table(self, forecast: np.ndarray, y: Labels | None = None) -> pd.DataFrame:
        named = {"prediction": self._name_choice(_halves(forecast)[1])}
        if y is not None:
            named["label"] = self._name_labels(y)
        return pd.DataFrame(named).join(self.beliefs(forecast).add_prefix("probability_"))

    def uncertainty(
        self, task: Any, beliefs: np.ndarray, coverage: float, counts: np.ndarray
    ) -> pd.DataFrame:
        return pd.DataFrame(
            {"prediction_set": joined_names(task.sets(beliefs, coverage, counts), self.names)}
        )

    def _overall_auprc(self, by_class: np.ndarray) -> float:
        return _mean_of_defined(by_class)

    def _confidence(self, truth: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each likeliest answer, and whether it is right."""
        raise NotImplementedError

    def _name_choice(self, chosen: np.ndarray) -> Any:
        raise NotImplementedError

    def _name_labels(self, y: Labels) -> Any:
        raise NotImplementedError


class MulticlassScorer(_FlagScorer):
    """One class per sample. Of two classes, AUPRC is that of the ``rarer`` one, given by its position."""

    title = "classification"
    metric_names = ("accuracy", "macro_f1", "auroc", "auprc", "calibration_error")
    head = ClassHead

    def __init__(self, names: Any, rarer: int = 1) -> None:
        super().__init__(names)
        self.rarer = rarer

    @classmethod
    def of(cls, y: Labels, classes: Any = ()) -> Self:
        counts = Counter(_plain_classes(y))
        names = sorted({*counts, *classes}, key=lambda name: (isinstance(name, str), name))
        return cls(names, rarer=int(counts[names[-1]] <= counts[names[0]]))

    def describe(self, y: Labels) -> str:
        return f"{self.title} into {y.nunique():,} classes"

    def strata(self, y: Labels) -> np.ndarray:
        return self.names.astype(object).get_indexer(pd.Index(_plain_classes(y), dtype=object))

    def essentials(self, y: Labels) -> np.ndarray:
        return self.strata(y)

    def truth(self, y: Labels) -> np.ndarray:
        return self.strata(y)[:, None] == np.arange(len(self.names))

    def labels(self, truth: np.ndarray) -> Labels:
        return pd.Series(self.names[truth.argmax(1)], dtype=object)

    def doubt(self, forecast: np.ndarray) -> np.ndarray:
        probabilities, chosen = _halves(forecast)
        return (probabilities * ~chosen).sum(1)

    def charts(self, truth: np.ndarray, forecast: np.ndarray) -> list[Chart]:
        label, prediction = truth.argmax(1), _halves(forecast)[1].argmax(1)
        if len(self.names) > MATRIX_CLASSES:
            pairs = pd.DataFrame({"label": self.names[label], "predicted": self.names[prediction]})
            counts = pairs[label != prediction].value_counts().head(MATRIX_CLASSES).to_frame("samples")
            return [Chart("The commonest confusions", "There are too many classes for a matrix.", counts)]
        matrix = np.zeros((len(self.names), len(self.names)), dtype=int)
        np.add.at(matrix, (label, prediction), 1)
        caption = "A row is a label and a column a prediction, so the diagonal holds the right ones."
        return [Counts("Confusion matrix", caption, pd.DataFrame(matrix, self.names, self.names))]

    def forecast(self, beliefs: pd.DataFrame, task: Any = None) -> np.ndarray:
        values = beliefs.to_numpy(dtype=float)
        decisions = beliefs.columns[values.argmax(1)] if task is None else task.decisions(values)
        probabilities = beliefs.reindex(columns=self.names, fill_value=0)
        return np.hstack([probabilities.to_numpy(dtype=float), self.truth(pd.Series(decisions))])

    def judged(self, truth: np.ndarray, forecast: np.ndarray) -> tuple[str, ...]:
        probabilities, chosen = _halves(forecast)
        if (chosen & (probabilities < probabilities.max(1, keepdims=True))).any():
            return ("auroc",)  # A threshold has traded accuracy for another goal.
        sizes = truth.sum(0)
        return ("accuracy", "auroc") if sizes.max() >= IMBALANCE * sizes[sizes > 0].min() else ("accuracy",)

    def _overall_auprc(self, by_class: np.ndarray) -> float:
        return float(by_class[self.rarer]) if len(by_class) == 2 else _mean_of_defined(by_class)

    def _confidence(self, truth: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        likeliest = np.arange(len(truth)), probabilities.argmax(1)
        return probabilities[likeliest], truth[likeliest]

    def _name_choice(self, chosen: np.ndarray) -> Any:
        return self.names[chosen.argmax(1)]

    def _name_labels(self, y: Labels) -> Any:
        return _plain_classes(y)


class MultilabelScorer(_FlagScorer):
    """Any number of labels per sample."""

    title = "multi-label classification"
    metric_names = ("macro_f1", "accuracy", "auroc", "auprc", "calibration_error")
    head = LabelHead

    def strata(self, y: Labels) -> np.ndarray:
        """Each sample's rarest label."""
        flags = self.truth(y)
        return np.where(flags.any(1), np.where(flags, flags.sum(0), np.inf).argmin(1), -1)

    def truth(self, y: Labels) -> np.ndarray:
        return super().truth(y) == 1

    def labels(self, truth: np.ndarray) -> Labels:
        return pd.DataFrame(truth.astype(float), columns=self.names)

    def doubt(self, forecast: np.ndarray) -> np.ndarray:
        """That of the label which is most in doubt."""
        probabilities, chosen = _halves(forecast)
        return np.abs(probabilities - chosen).max(1)

    def charts(self, truth: np.ndarray, forecast: np.ndarray) -> list[Chart]:
        chosen = _halves(forecast)[1]
        outcomes = {
            "found": truth & chosen,
            "missed": truth & ~chosen,
            "false alarms": ~truth & chosen,
            "rightly left out": ~truth & ~chosen,
        }
        table = pd.DataFrame({name: flags.sum(0) for name, flags in outcomes.items()}, self.names)
        worst = np.argsort(-(truth != chosen).sum(0), kind="stable")[:MATRIX_CLASSES]
        caption = f"Samples by outcome, for {len(worst)} of {len(table):,} labels, most errors first."
        return [Counts("Confusion matrix", caption, table.iloc[worst])]

    def forecast(self, beliefs: pd.DataFrame, task: Any = None) -> np.ndarray:
        values = beliefs.to_numpy(dtype=float)
        return np.hstack([values, values > 0.5 if task is None else task.decisions(values)])

    def _confidence(self, truth: np.ndarray, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        right = (probabilities > 0.5) == truth
        return np.maximum(probabilities, 1 - probabilities).ravel(), right.ravel()

    def _name_choice(self, chosen: np.ndarray) -> Any:
        return joined_names(chosen, self.names)

    def _name_labels(self, y: Labels) -> Any:
        return joined_names(y.isin([1]).to_numpy(), self.names)


def _plain_classes(y: Labels) -> np.ndarray:
    """The labels as objects, with whole numbers as integers though NaN stands among them."""
    return y.infer_objects().convert_dtypes().to_numpy(dtype=object, na_value=None)


def _halves(forecast: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    probabilities, chosen = np.hsplit(forecast, 2)
    return probabilities, chosen == 1


def _areas(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Each class's AUROC (the Mann-Whitney form) and average precision, from one sort."""
    size, counts = len(truth), truth.sum(0)
    areas = np.full((2, truth.shape[1]), np.nan)
    for column in np.flatnonzero((counts > 0) & (counts < size)):
        count, scores = counts[column], probabilities[:, column]
        ordered, positives = np.sort(scores), np.sort(scores[truth[:, column]])
        below, through = ordered.searchsorted(positives), ordered.searchsorted(positives, "right")
        wins = (below + through).sum() / 2 - count**2 / 2
        precision = (count - positives.searchsorted(positives)) / (size - below)
        areas[:, column] = wins / (count * (size - count)), precision.mean()
    return areas


def _mean_of_defined(values: np.ndarray) -> float:
    return mean_ratio(values, ~np.isnan(values))


def _calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Equal confidences share their mean gap, so that the order of the samples does not matter."""
    _, level, counts = np.unique(confidence, return_inverse=True, return_counts=True)
    gaps = np.repeat(np.bincount(level, confidence - right) / counts, counts)
    return float(sum(abs(part.sum()) for part in np.array_split(gaps, CALIBRATION_BINS)) / len(gaps))
