"""The files that each command writes in its folder."""

from typing import NamedTuple

MODEL, PREDICTIONS, EMBEDDINGS, REPORT = "model.hgmf", "predictions.csv", "embeddings.csv", "report.html"
SUMMARY, RUNS, OUT_OF_FOLD, PLOT = "summary.csv", "runs.csv", "out_of_fold.csv", "missing_rate.png"
MARKERS = "markers.csv"


class Layout(NamedTuple):
    """The names of a command's JSON record, of its other results, and of an unfinished run's checkpoint."""

    record: str
    others: tuple[str, ...]
    checkpoint: str

    @property
    def names(self) -> tuple[str, ...]:
        """All the results."""
        return *self.others, self.record


TRAINING = Layout("metrics.json", (MODEL, PREDICTIONS, EMBEDDINGS, REPORT), "training.checkpoint")
CLUSTERING = Layout(
    "clusters.json", (MODEL, PREDICTIONS, MARKERS, EMBEDDINGS, REPORT), "clustering.checkpoint"
)
EVALUATION = Layout("evaluation.json", (SUMMARY, RUNS, OUT_OF_FOLD, PLOT), "evaluation.checkpoint")
