"""Growing trees, by scikit-learn."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from sklearn.tree import DecisionTreeRegressor

from hgmf.priors import Priors

MIN_TRIED_COLUMNS = 6
MAX_ROWS = 9000
MAX_CHANNELS = 8
SEARCH_SHARE = 0.6


def grow_trees(
    x: np.ndarray, target: np.ndarray, weight: np.ndarray, count: int, search: bool, priors: Priors
) -> list[Any]:
    """Returns the ``tree_`` of about ``count`` randomised regression trees.

    Thresholds are drawn at random, which is smoother where rows are few. With ``search``, the best are
    sought, on a share of the rows. That finds sharp thresholds, and half as many trees will do.
    """
    x, (size, width), channels = np.asfortranarray(x), x.shape, target.shape[1]
    drawn = min(MAX_ROWS, round(SEARCH_SHARE * size) if search else size)
    options = {
        "splitter": "best" if search else "random",
        "min_samples_leaf": max(2, round(priors.leaf_size * (1 + search) * drawn**0.5)),
        "max_features": max(
            min(width, MIN_TRIED_COLUMNS), round(priors.tried_columns / (1 + 2 * search) * width)
        ),
    }

    def grow(seed: int) -> Any:
        rng = np.random.default_rng(seed)
        y = target if channels <= MAX_CHANNELS else target @ rng.normal(size=(channels, MAX_CHANNELS))
        tree = DecisionTreeRegressor(random_state=seed, **options)
        return tree.fit(
            x, np.ascontiguousarray(y), weight * (rng.permutation(size) < drawn), check_input=False
        ).tree_

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(grow, torch.randint(2**31, (max(1, count // (1 + search)),)).tolist()))
