"""What having a modality says about a sample, whatever was measured."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy.stats import f as fisher
from torch import Tensor

from hgmf.data.schema import name_some
from hgmf.explanation.cases import Cases
from hgmf.explanation.fitted import Fitted
from hgmf.explanation.focus import TYPICAL_ROWS, Focus, spread, typical_scores
from hgmf.training.episodes import Episodes

MAX_TELLING = 8
MIN_ROWS = 5
FALSE_ALARMS = 1e-3
MIN_SHARE = 0.02
NOTED_SHARE = 0.1
BACKGROUND_ROWS, BATCH_ROWS, DRAWS = 256, 64, 8


class Presence:
    """The scores that a model gives on average to samples that have, and lack, some modalities.

    Attributes:
        telling: The modalities whose presence goes with the model's beliefs, beyond chance.
        levels: For each number ``j`` of those, the scores of each combination of the first ``j``. One that
            too few samples have takes those of the level before.
        reactions: For each way of hiding modalities, the scores that stored samples then get on average.
    """

    def __init__(self, estimator: Fitted) -> None:
        task, results = estimator.task_, estimator.results_
        self.telling: list[int] = []
        self.levels = [typical_scores(task, results.beliefs)]
        self.reactions: dict[int, Tensor] = {}
        if results.present is None:
            return
        rows = spread(len(results.beliefs), TYPICAL_ROWS)
        present, beliefs = results.present[rows], results.beliefs[rows]
        self.telling = telling_modalities(present, task.belief(task.scores_of(beliefs)).numpy())[0]
        for count in range(1, len(self.telling) + 1):
            by_combination = pd.DataFrame(beliefs).groupby(_combination(present, self.telling[:count]))
            means = by_combination.mean()[by_combination.size() >= MIN_ROWS]
            scores = self.levels[-1].repeat(2, 1)
            scores[means.index.tolist()] = task.scores_of(means.to_numpy())
            self.levels.append(scores)
        if self.telling and estimator.model_.graph is not None:
            self._measure_reactions(estimator)

    def scores(self, present: np.ndarray) -> Tensor:
        """Those of samples of which only their modalities are known, ``[samples, channels]``."""
        return self.levels[-1][_combination(present, self.telling)]

    def scores_hiding(self, present: np.ndarray, keep: np.ndarray) -> Tensor:
        """Those of such samples with only ``keep`` in view. Unless measured, of those that have only it."""
        scores, ways = self.scores(keep), self._way(present, keep)
        for way in self.reactions.keys() & set(ways.tolist()):
            scores[(ways == way) & keep.any(1)] = self.reactions[way]
        return scores

    def shares(self, present: np.ndarray, focus: Focus) -> np.ndarray:
        """What having, or lacking, each modality adds to the focus, ``[samples, modalities]``."""
        path = [
            focus(level[_combination(present, self.telling[:count])]).numpy()
            for count, level in enumerate(self.levels)
        ]
        shares = np.zeros(present.shape)
        shares[:, self.telling] = np.diff(path, axis=0).T
        return shares

    def _way(self, present: np.ndarray, keep: np.ndarray) -> np.ndarray:
        """A code for the telling modalities that a sample has, those kept, and whether others are."""
        others = np.delete(keep, self.telling, 1).any(1, keepdims=True)
        flags = np.hstack([present[:, self.telling], keep[:, self.telling], others])
        return _combination(flags, list(range(flags.shape[1])))

    def _measure_reactions(self, estimator: Fitted) -> None:
        """A model need not take a hidden modality for one never measured: others may speak for it."""
        task, rng, ways, beliefs = estimator.task_, np.random.default_rng(0), [], []
        chosen = spread(len(estimator.results_.beliefs), BACKGROUND_ROWS)
        for nodes in np.split(chosen, range(BATCH_ROWS, len(chosen), BATCH_ROWS)):
            cases = Cases.stored(estimator.model_, nodes)
            if cases.values is None:
                return
            rows = np.repeat(np.arange(len(cases)), DRAWS)
            present = cases.present.cpu().numpy()[rows]
            keep = present & (rng.random(present.shape) < rng.random((len(rows), 1)))
            some = keep.any(1)
            if some.any():
                variants = (torch.from_numpy(part[some]).to(cases.present.device) for part in (rows, keep))
                beliefs.append(task.decode(cases.variants(*variants)[0].cpu()))
                ways.append(self._way(present, keep)[some])
        for way, own in pd.DataFrame(np.concatenate(beliefs)).groupby(np.concatenate(ways)) if ways else ():
            if len(own) >= DRAWS * MIN_ROWS // 2:
                self.reactions[way] = task.scores_of(own.mean().to_numpy()[None])


def telling_modalities(present: np.ndarray, values: np.ndarray) -> tuple[list[int], float]:
    """Picks modalities one by one, while an F-test finds that having them goes with ``values``.

    Returns:
        The modalities, and the share of the values' variance that their presence accounts for.
    """
    chosen: list[int] = []
    candidates = np.flatnonzero(present.any(0) & ~present.all(0)).tolist()
    if not candidates:
        return chosen, 0.0
    left, cells = _residual(present, chosen, values)
    total = left.sum()
    while candidates and len(chosen) < MAX_TELLING and left.sum() > MIN_SHARE * total:
        trials = {m: _residual(present, [*chosen, m], values) for m in candidates}
        best = min(trials, key=lambda m: trials[m][0].sum())
        rest, more_cells = trials[best]
        degrees = max(more_cells - cells, 1), max(len(values) - more_cells, 1)
        ratio = ((left - rest) / degrees[0]) / (rest / degrees[1]).clip(1e-12)
        chance = fisher.sf(ratio.max(), *degrees) * len(candidates) * values.shape[1]
        if chance > FALSE_ALARMS or (left - rest).sum() < MIN_SHARE * total:
            break
        chosen.append(candidates.pop(candidates.index(best)))
        left, cells = rest, more_cells
    return chosen, float(1 - left.sum() / total) if chosen else 0.0


def presence_notes(present: np.ndarray, episodes: Episodes, names: Sequence[str]) -> list[str]:
    """A sentence if having some modalities predicts the label by itself. A group counts once."""
    labelled = episodes.labelled.nonzero()[:, 0].numpy()
    rows = labelled[np.unique(episodes.group.numpy()[labelled], return_index=True)[1]]
    rows = rows[spread(len(rows), TYPICAL_ROWS)]
    telling, share = telling_modalities(present[rows], episodes.target.double().numpy()[rows])
    if share < NOTED_SHARE:
        return []
    return [
        f"whether a sample has {name_some([names[m] for m in telling])} predicts the label by itself,"
        f" whatever was measured: it accounts for {share:.0%} of the label's variance. That holds for new"
        " samples only if they are chosen for measurement in the same way"
    ]


def _combination(present: np.ndarray, modalities: list[int]) -> Any:
    return present[:, modalities] @ (1 << np.arange(len(modalities)))


def _residual(present: np.ndarray, modalities: list[int], values: np.ndarray) -> tuple[np.ndarray, int]:
    """Each column's squares about the mean of its combination, and their number. Rare ones are pooled."""
    combination = _combination(present, modalities)
    sizes = np.bincount(combination)
    own = sizes[combination] >= MIN_ROWS
    means = pd.DataFrame(values).groupby(combination).transform("mean").to_numpy()
    fitted = np.where(own[:, None], means, values.mean(0))
    return np.square(values - fitted).sum(0), int((sizes >= MIN_ROWS).sum())
