"""The sentences that a report opens with."""

import numpy as np
import pandas as pd

from hgmf.evaluation import Assessment
from hgmf.evaluation.choices import MODEL
from hgmf.evaluation.intervals import LEVEL
from hgmf.explanation.html import cell
from hgmf.explanation.review import Review

FEW_SCORED = 100
MISCALIBRATED = 0.1


def how_good(assessment: Assessment | None, meanings: dict[str, str]) -> list[str]:
    """The main score, how sure it is, and how it stands against the baselines."""
    if assessment is None or assessment.scores.empty:
        return [] if assessment is None else assessment.notes
    metric, overall = assessment.headline, _overall(assessment)
    value, low, high = overall.loc[MODEL, [metric, f"{metric}_low", f"{metric}_high"]]
    samples = (
        "test samples" if assessment.scored_on == "test" else "samples, each predicted without its label"
    )
    meaning = f", that is, {meanings[metric]}" if metric in meanings else ""
    sure = (
        "There are too few independent samples to say how sure that is."
        if pd.isna(low)
        else f"On more samples like these it would probably be {_figure(low)} to {_figure(high)}"
        f" (a {LEVEL:.0%} interval)."
    )
    others = [f"{name} scores {_figure(score)}" for name, score in overall[metric].drop(MODEL).items()]
    return [
        f"On {len(assessment.rows):,} {samples}, the model's {metric} is {_figure(value)}{meaning}. {sure}",
        f"On the same samples, {' and '.join(others)}.",
        *assessment.verdicts,
    ]


def worries(review: Review, assessment: Assessment | None, suspects: pd.DataFrame) -> list[str]:
    """What the scores, the samples and the cells give reason to check."""
    found = []
    if assessment is not None and not assessment.scores.empty:
        if not _beats_guess(review, assessment):
            found.append(
                "The model is not shown to beat a guess that reads no measurement"
                f" ({review.scorer.head.guess}), so its predictions, reasons and importances may be noise."
            )
        if len(assessment.rows) < FEW_SCORED:
            found.append(f"Only {len(assessment.rows)} samples could be scored, so every score is rough.")
        if (gap := _overall(assessment).loc[MODEL].get("calibration_error", 0)) > MISCALIBRATED:
            found.append(f"Probabilities are off by {gap:.0%} on average, so do not take them at face value.")
    if count := np.count_nonzero(review.estimator.results_.unfamiliar):
        found.append(
            f"Samples unlike any labelled one: {count:,}. They may be of a kind that nobody labelled."
        )
    if count := np.count_nonzero(review.in_view):
        found.append(
            f"For {count:,} samples the model holds no prediction made with the label hidden. They are left"
            " out of the errors, and their rows and places on the map look better than they are."
        )
    if len(suspects):
        counts = ", ".join(
            f"{n:,} in {name}" for name, n in suspects["modality"].value_counts().head(5).items()
        )
        found.append(f"Measurements that seem faulty or mixed up: {len(suspects):,} ({counts}). See Data.")
    return found


def sentence(note: str) -> str:
    """A note with a full stop, and a capital unless it starts with a name such as a file's."""
    first, space, rest = note.partition(" ")
    first = first.capitalize() if len(first) > 1 and first.isalpha() and first.islower() else first
    return first + space + rest.removesuffix(".") + "."


def _beats_guess(review: Review, assessment: Assessment) -> bool:
    """Whether it has a real lead over the guess in a metric that the verdicts judge."""
    gains, scorer = assessment.gains, review.scorer
    judged = scorer.judged(review.truth, review.forecast[review.known])
    over_guess = gains[(gains["over"] == scorer.head.guess) & gains["metric"].isin(judged)]
    return bool((over_guess["low"] > 0).any())


def _figure(value: float) -> str:
    """Three decimals, as in the tables, unless a target's units make those too few or too many."""
    return f"{value:.3f}" if 0.1 <= abs(value) < 10 else cell(value)


def _overall(assessment: Assessment) -> pd.DataFrame:
    return assessment.scores[assessment.scores["by"] == "overall"].set_index("method")
