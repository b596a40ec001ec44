"""What the recovery and weighting benchmarks share: the rows to train and score on, and the runs."""

from collections.abc import Callable, Sequence
from pathlib import Path

import common
import numpy as np
from sklearn.model_selection import GroupShuffleSplit

from hgmf.data import MultimodalData


def main(
    description: str | None,
    hidden_share: dict[str, float],
    load: Callable[[Path, str], MultimodalData],
    run: Callable[[MultimodalData, float, int, bool], tuple[dict, ...]],
    digits: dict[str, int],
) -> None:
    """Runs each set and seed, and prints a table for each of ``run``'s results, titled as in ``digits``."""
    parser = common.parser(description)
    parser.add_argument("--sets", nargs="+", choices=list(hidden_share), default=list(hidden_share))
    parser.add_argument(
        "--develop", action="store_true", help="score training rows held out, not the test rows"
    )
    args = parser.parse_args()
    for name in args.sets:
        data = load(args.data, name)
        runs = [run(data, hidden_share[name], seed, args.develop) for seed in args.seeds]
        print(f"### {name}, {hidden_share[name]:.0%} of cells hidden\n")
        for figures, corner in zip(zip(*runs), digits):
            print(table(figures, corner, digits[corner]), end="\n\n", flush=True)


def split(data: MultimodalData, develop: bool) -> tuple[MultimodalData, MultimodalData]:
    """Training and scored rows: the set's own test split, or else one that keeps subjects apart."""
    test = (data.meta["split"] == "test").to_numpy() if "split" in data.meta else share(data, 0)
    train = data[~test]
    if not develop:
        return train, data[test]
    held_out = share(train, 0)
    return train[~held_out], train[held_out]


def share(data: MultimodalData, seed: int) -> np.ndarray:
    """A mask of a fifth of the rows, or of the subjects or recordings where those are known."""
    groups = next((data.meta[key] for key in ("domain", "group") if key in data.meta), np.arange(len(data)))
    _, rows = next(GroupShuffleSplit(1, test_size=0.2, random_state=seed).split(groups, groups=groups))
    return np.isin(np.arange(len(data)), rows)


def table(runs: Sequence[dict[tuple[str, str], float]], corner: str, digits: int) -> str:
    """A Markdown table of one result per seed, each keyed by row and column."""
    results: dict[str, dict[str, list[float]]] = {}
    for row, column in runs[0]:
        results.setdefault(row, {})[column] = [run[row, column] for run in runs]
    return common.table(results, corner, digits)
