"""The default estimators from raw files: tweets (mvsa_single), and house photos with a table (houses).

    python benchmarks/raw_data.py --data DIR [--part mvsa_single|houses] [--split validation]

Scored rows are never given to ``fit``. With ``--split validation``, test rows are not used at all.
"""

from collections import defaultdict
from pathlib import Path

import common
import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, train_test_split

from hgmf import HGMFClassifier, HGMFRegressor
from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing


def only(data: MultimodalData, name: str) -> MultimodalData:
    return data.with_modalities({name: data.modalities[name]})


def tweets(root: Path, seeds: list[int], split: str) -> str:
    """Accuracy, beside logistic regression on the same frozen features."""
    data = common.load(root, "mvsa_single")
    known, scored = ~data.meta["split"].isin([split, "test"]), data.meta["split"] == split
    results = defaultdict(lambda: defaultdict(list))
    for column, used in {"Both": data, "Text": only(data, "text"), "Image": only(data, "image")}.items():
        train, test = used[known], used[scored]
        preprocessing = Preprocessing.fit(train)
        x, x_test = (np.hstack([m.take() for m in preprocessing.embed(d).values()]) for d in (train, test))
        linear = GridSearchCV(LogisticRegression(), {"C": [1e-3, 3e-3, 1e-2]}, scoring="neg_log_loss", cv=3)
        accuracy = np.mean(linear.fit(x, train.y).predict(x_test) == test.y)
        results["logistic regression"][column].append(100 * accuracy)
        for seed in seeds:
            model = HGMFClassifier(random_state=seed).fit(train, train.y)
            results["hgmf"][column].append(100 * model.score(test, test.y))
    return common.table(results, "Accuracy")


def houses(root: Path, seeds: list[int], split: str) -> str:
    """R² of the log price, on a random quarter of the houses for each seed."""
    data = common.load(root, "houses")
    y, table = np.log(data.y.to_numpy()), data.modalities["table"].take()
    numbers = table.astype(float)
    results = defaultdict(lambda: defaultdict(list))
    for seed in seeds:
        train, test = train_test_split(np.arange(len(y)), random_state=seed)
        if split == "validation":
            train, test = train_test_split(train, random_state=seed)
        runs = {
            "gradient boosting, table": (GradientBoostingRegressor, numbers.iloc),
            "histogram boosting, table, categorical postcode": (HistGradientBoostingRegressor, table.iloc),
            "hgmf, table": (HGMFRegressor, only(data, "table")),
            "hgmf, table and photos": (HGMFRegressor, data),
        }
        for name, (estimator, X) in runs.items():
            predicted = estimator(random_state=seed).fit(X[train], y[train]).predict(X[test])
            results[name]["R²"].append(r2_score(y[test], predicted))
            results[name]["Mean absolute error"].append(np.abs(predicted - y[test]).mean())
    return common.table(results, "Log price", digits=3)


if __name__ == "__main__":
    parts = {"mvsa_single": tweets, "houses": houses}
    parser = common.parser(__doc__)
    parser.add_argument("--part", choices=parts, help="run this part alone")
    parser.add_argument("--split", choices=["validation", "test"], default="test")
    args = parser.parse_args()
    for part in [args.part] if args.part else parts:
        print(parts[part](args.data, args.seeds, args.split), end="\n\n")
