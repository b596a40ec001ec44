"""Fitting a kernel ridge regression in every episode at once."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hgmf.priors import Priors
from hgmf.sources.kernel.ridge import KernelRidge
from hgmf.training.episodes import Episodes

CHUNK_ROWS = 2048
CACHE_ROWS = 256
JITTER = 1e-3
LINEAR_COST = 2.0
PENALTY_COST = 0.3
MAX_TRIAL_ROWS = 512
MAX_SELECTION_ROWS = 4096
MAX_SELF_TRAINING_ROWS = 20_000


class Inputs(NamedTuple):
    """What one regression reads.

    Attributes:
        at: From positions among its ``n`` inputs to those inputs, which need not all fit in memory.
        rows: The place of each input among the rows of the episodes, ``[n]``.
    """

    at: Callable[[Tensor], Tensor]
    rows: Tensor


class RidgeSolver:
    """Fits a :class:`KernelRidge` in every episode, and leaves it with the last episode's fit.

    Labelled rows come first among the landmarks, so the fit to the labels is exact until they outnumber
    the landmarks, and a Nyström approximation after that.

    Args:
        inputs: What it reads.
        episodes: The labels.
        priors: The kernel's length and penalties.
        num_landmarks: The most landmarks to use.
        linear_shares: The shares of a linear kernel for leave-one-out error to choose among.
        informative: The share of the mean prediction to keep: how much having these inputs at all may tell.

    Attributes:
        ridge: The regression.
    """

    def __init__(
        self,
        inputs: Inputs,
        episodes: Episodes,
        priors: Priors,
        num_landmarks: int,
        linear_shares: Sequence[float] = (0.0,),
        informative: float = 0.0,
    ) -> None:
        self.inputs, self.rows = inputs
        self.episodes, self.priors, self.informative = episodes, priors, informative
        shuffled = torch.randperm(len(self.rows)).to(self.rows.device)
        if episodes.pool[self.rows].any():
            shuffled = shuffled[episodes.pool[self.rows[shuffled]]]
        has_label = episodes.labelled[self.rows[shuffled]]
        self.pool, self.labelled = shuffled, shuffled[has_label]

        ridge = self.ridge = KernelRidge()
        ridge.landmarks = self.inputs(torch.cat([self.labelled, shuffled[~has_label]])[:num_landmarks])
        ridge.inverse_length = ridge.landmarks.new_tensor(priors.inverse_length)
        ridge.coefficients = ridge.landmarks.new_zeros(len(ridge.landmarks), 2, episodes.target.shape[1])
        ridge.offset = torch.zeros_like(ridge.coefficients[0])
        ridge.linear = ridge.landmarks.new_tensor(linear_shares[0])
        if len(linear_shares) > 1:
            ridge.linear.fill_(min(linear_shares, key=self._cost_of_linear_share))
        self.root = _cholesky(ridge.kernel(ridge.landmarks), JITTER)
        self.self_training: tuple[Tensor, Tensor, Tensor] | None = None

    def from_labels(self) -> Tensor:
        """Regresses on each episode's visible labels. Returns ``[episodes, n, channels]``."""
        episodes, size = self.episodes, min(len(self.labelled), len(self.root))
        grams = self.root.new_zeros(episodes.count + 1, size, size)  # by fold; the last is of no fold
        moments = self.root.new_zeros(episodes.count + 1, size, episodes.target.shape[1])
        sums = self.root.new_zeros(episodes.count + 1, size, 1)
        sample: list[Tensor] = []
        for chunk in self.labelled.split(CHUNK_ROWS):
            root_weight, target = self._weighted_target(chunk)
            features, fold = self._features(chunk, size) * root_weight, episodes.fold[self.rows[chunk]]
            for e in fold.unique().tolist():
                part = features[fold == e]
                grams[e] += part.T @ part
                moments[e] += part.T @ target[fold == e]
                sums[e] += part.T @ root_weight[fold == e]
            if len(sample) * CHUNK_ROWS < MAX_SELECTION_ROWS:
                sample.append(features)
        gram, moment, total = grams.sum(0), moments.sum(0), sums.sum(0)
        grams[-1], moments[-1], sums[-1] = 0, 0, 0
        moments = moment - moments - (total - sums) * (episodes.means - episodes.mean)[:, None]
        penalties = self._penalties(torch.cat(sample), gram, moment)[0]
        weights = [
            torch.cholesky_solve(moments[e], _cholesky(gram - grams[e], penalty))
            for e, penalty in enumerate(penalties.tolist())
        ]
        return self._centre(0, self._predict(self._keep(0, torch.cat(weights, 1))))

    def from_beliefs(self, beliefs: Tensor) -> Tensor:
        """Regresses on centred beliefs ``[episodes, N, channels]``, leaving each row's own belief out."""
        taught = self.pool[:MAX_SELF_TRAINING_ROWS]
        if self.self_training is None:
            features = self._features(taught, len(self.root))
            root = _cholesky(features.T @ features, self.priors.self_training_penalty)
            basis = torch.linalg.solve_triangular(root.T, features, upper=True, left=False)
            self.self_training = root, basis, basis.square().sum(1, keepdim=True)
        root, basis, leverage = self.self_training
        target = beliefs[:, self.rows[taught]].transpose(0, 1).flatten(1)
        weights = basis.T @ target
        coefficients = self._keep(1, torch.linalg.solve_triangular(root.T, weights, upper=True))
        if len(taught) < len(self.rows):
            result = self._predict(coefficients)
        else:
            result = beliefs.new_empty(len(self.rows), len(beliefs), beliefs.shape[2])
        left_out = (basis @ weights - leverage * target) / (1 - leverage)
        result[taught] = left_out.unflatten(1, (len(beliefs), -1))
        return self._centre(1, result)

    def _centre(self, function: int, predictions: Tensor) -> Tensor:
        """Removes the pool's mean from ``[n, episodes, channels]``, and puts the episodes first.

        Where a modality is missing at random, that mean only reflects which classes happen to be labelled in
        it, and in wide data it drowns the signal.
        """
        pool = predictions if len(self.pool) == len(predictions) else predictions[self.pool]
        offset = (1 - self.informative) * pool.mean(0)
        self.ridge.offset[function] = offset[-1]
        return (predictions - offset).transpose(0, 1)

    def _weighted_target(self, positions: Tensor) -> tuple[Tensor, Tensor]:
        """The square root of each label's weight, and the centred target times that."""
        rows = self.rows[positions]
        root_weight = self.episodes.weight[rows, None].sqrt()
        return root_weight, (self.episodes.target[rows] - self.episodes.mean) * root_weight

    def _cost_of_linear_share(self, share: float) -> float:
        """The leave-one-out cost on the labelled rows among the first landmarks."""
        count = min(len(self.labelled), len(self.ridge.landmarks), MAX_TRIAL_ROWS)
        root_weight, target = self._weighted_target(self.labelled[:count])
        self.ridge.linear.fill_(share)
        features = _cholesky(self.ridge.kernel(self.ridge.landmarks[:count], count), JITTER) * root_weight
        cost = self._penalties(features, features.T @ features, features.T @ target)[1]
        return cost + LINEAR_COST * share

    def _penalties(self, features: Tensor, gram: Tensor, moment: Tensor) -> tuple[Tensor, float]:
        """Each episode's penalty of least leave-one-out cost on the labels it sees, and the last one's cost.

        Args:
            features: Those of the first labelled rows.
            gram: The products of the features of all labelled rows.
            moment: Their products with the target.
        """
        episodes, prior, positions = self.episodes, self.priors.penalty, self.labelled[: len(features)]
        rows, target = self.rows[positions], self._weighted_target(positions)[1]
        first = _first_of_each(episodes.group[rows])
        group_size = len(rows) / max(len(first), 1)
        if len(first) < 2 or not episodes.tuning.any():
            return gram.new_full((episodes.count + 1,), prior), 0.0
        if len(first) < len(rows):  # A row left out would be predicted from the rest of its group.
            rows, features, target = rows[first], features[first], target[first]
            gram, moment = features.T @ features, features.T @ target
        penalties = gram.new_tensor(self.priors.penalties)
        errors = _leave_one_out_errors(features, target, gram, moment, penalties)
        seen = episodes.visible[:, rows].to(errors)
        counts = seen.sum(1, keepdim=True)
        cost = counts * (seen @ errors / counts.clamp(min=1) + 1e-12).log()
        cost += PENALTY_COST * (penalties / prior).log().square()
        return group_size * penalties[cost.argmin(1)], float(cost[-1].min())

    def _features(self, positions: Tensor, size: int) -> Tensor:
        """Features whose inner products are the kernel, as far as the first ``size`` landmarks span it."""
        kernel = torch.cat(list(self._kernel(positions, size)))
        return torch.linalg.solve_triangular(self.root[:size, :size].T, kernel, upper=True, left=False)

    def _kernel(self, positions: Tensor, size: int) -> Iterator[Tensor]:
        """Yields the kernel in pieces that fit in the processor's cache."""
        for chunk in positions.split(CHUNK_ROWS):
            yield from (self.ridge.kernel(x, size) for x in self.inputs(chunk).split(CACHE_ROWS))

    def _keep(self, function: int, weights: Tensor) -> Tensor:
        """Turns feature weights into kernel coefficients, and stores those of the last episode."""
        size, channels = len(weights), self.ridge.coefficients.shape[2]
        coefficients = torch.linalg.solve_triangular(self.root[:size, :size].T, weights, upper=True)
        self.ridge.coefficients[:size, function] = coefficients[:, -channels:]
        return coefficients

    def _predict(self, coefficients: Tensor) -> Tensor:
        positions = torch.arange(len(self.rows), device=self.rows.device)
        parts = [kernel @ coefficients for kernel in self._kernel(positions, len(coefficients))]
        return torch.cat(parts).unflatten(1, (self.episodes.count + 1, -1))


def stacked(solvers: Sequence[RidgeSolver], beliefs: Tensor | None = None) -> Tensor:
    """Several regressions' fits to the labels, or to beliefs, as ``[episodes, N, terms, channels]``."""
    episodes = solvers[0].episodes
    size, channels = episodes.target.shape
    evidence = episodes.target.new_zeros(episodes.count + 1, size, len(solvers), channels)
    for term, solver in enumerate(solvers):
        evidence[:, solver.rows, term] = (
            solver.from_labels() if beliefs is None else solver.from_beliefs(beliefs)
        )
    return evidence


def _leave_one_out_errors(
    features: Tensor, target: Tensor, gram: Tensor, moment: Tensor, penalties: Tensor
) -> Tensor:
    """Each row's mean squared error when it is left out, ``[rows, penalties]``."""
    spectrum, axes = torch.linalg.eigh(gram)
    features, moment = features @ axes, axes.T @ moment
    inverse = 1 / (spectrum.clamp(min=0)[:, None] + penalties)  # [axes, penalties]
    weights = inverse[..., None] * moment[:, None]  # [axes, penalties, channels]
    fitted = (features @ weights.flatten(1)).unflatten(1, (len(penalties), -1))
    leverage = (features.square() @ inverse).clamp(max=1 - 1e-4)
    return (target[:, None] - fitted).square().mean(2) / (1 - leverage).square()


def _first_of_each(group: Tensor) -> Tensor:
    distinct, member = group.unique(return_inverse=True)
    positions = torch.arange(len(group), device=group.device)
    return torch.empty_like(distinct).scatter_reduce_(0, member, positions, "amin", include_self=False)


def _cholesky(matrix: Tensor, ridge: float) -> Tensor:
    """Factorises ``matrix + ridge * I``, with at least the ridge that covers rounding in ``matrix``."""
    shifted = matrix.clone()
    shifted.diagonal().add_(max(ridge, 1e-6 * float(matrix.trace())))
    return torch.linalg.cholesky(shifted)
