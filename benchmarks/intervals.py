"""How often the intervals and verdicts of `hgmf train` mislead, on simulated data whose truth is known.

    python benchmarks/intervals.py                 # a logistic regression in hgmf's folds and intervals
    python benchmarks/intervals.py --model --draws 40

Each draw is a new study of two classes. The truth is the accuracy of the folds' own fits on new samples.
"""

import argparse

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from hgmf import HGMFClassifier, MultimodalData
from hgmf.evaluation.intervals import Jackknife, label_reuse
from hgmf.evaluation.splits import deal_folds
from hgmf.evaluation.study import Predicted, Study

COLUMNS, NEW_SAMPLES = 20, 2000
# Labelled patients, rows of each, and the distance between the classes in standard deviations.
CASES = [(30, 1, 0.0), (100, 1, 0.0), (30, 5, 0.0), (30, 1, 2.5), (100, 1, 2.5)]


def draw(rng: np.random.Generator, patients: int, rows: int, gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Features, and the patient of each row, whose parity is the class."""
    patient = np.arange(patients).repeat(rows)
    x = rng.normal(size=(patients, COLUMNS))[patient] + 0.3 * rng.normal(size=(len(patient), COLUMNS))
    x[:, 0] += gap * (patient % 2)
    return x, patient


def one_study(learner, seed: int, patients: int, rows: int, gap: float) -> dict[str, float]:
    """The out-of-fold accuracy, whether its interval holds the truth, and whether a lead is called real."""
    rng = np.random.default_rng(seed)
    (x, patient), (new, new_patient) = draw(rng, patients, rows, gap), draw(rng, NEW_SAMPLES, 1, gap)
    study = Study(HGMFClassifier(), MultimodalData({"a": x}, patient % 2), patient)
    tests = deal_folds(study.data, study.scorer, study.groups, 0.8, seed)
    beliefs, truths = np.zeros((len(x), 2)), []
    for test in tests:
        fitted = clone(learner).fit(x[~test], patient[~test] % 2)
        beliefs[test] = fitted.predict_proba(x[test])
        truths.append(np.mean(fitted.predict(new) == new_patient % 2) if gap else 0.5)
    forecasts = {"hgmf": beliefs, study.scorer.head.guess: np.full_like(beliefs, 0.5)}
    methods = {
        name: [Predicted(np.arange(len(x)), study.scorer.forecast(pd.DataFrame(values)))]
        for name, values in forecasts.items()
    }
    jackknife = Jackknife(study, methods, label_reuse(tests, study.known))
    score, gains = jackknife.scores("hgmf").loc["accuracy"], jackknife.gains().set_index("metric")
    return {
        "truth": np.mean(truths),
        "score": score["value"],
        "covered": score["low"] <= np.mean(truths) <= score["high"],
        "lead called real": gains.loc["accuracy", "low"] > 0,
        "in AUROC": gains.loc["auroc", "low"] > 0,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", action="store_true", help="fit HGMFClassifier, which is slower")
    parser.add_argument("--draws", type=int, default=100)
    args = parser.parse_args()
    learner = HGMFClassifier(random_state=0) if args.model else LogisticRegression()
    table = {
        case: pd.DataFrame([one_study(learner, seed, *case) for seed in range(args.draws)]).mean()
        for case in CASES
    }
    print(pd.DataFrame(table).T.rename_axis(["patients", "rows", "gap"]).round(3).to_string())
