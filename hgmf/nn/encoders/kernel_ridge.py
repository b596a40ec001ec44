"""Kernel ridge regression on landmarks, with exact held-out predictions."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from hgmf.nn.episodes import Episodes
from hgmf.nn.fitted_buffers import FittedBuffers

CHUNK_ROWS = 2048
CACHE_ROWS = 256
INVERSE_LENGTH = 0.7
JITTER = 1e-3
LINEAR_SHARES = (0.0, 0.8, 0.99)
LINEAR_COST = 2.0
MAX_TRIAL_ROWS = 512
PENALTIES = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
USUAL_PENALTY = 0.1
MAX_SELECTION_ROWS = 4096
SELF_TRAINING_PENALTY = 0.3
MAX_SELF_TRAINING_ROWS = 20_000


class KernelRidge(FittedBuffers):
    """Two functions on a Matérn-3/2 kernel: one fitted to the labels, one to the model's beliefs.

    Inputs should have a mean squared norm near 1. :class:`RidgeSolver` fits the buffers.

    Args:
        may_be_linear: Whether the solver may mix in a linear kernel, which suits trends.

    Attributes:
        linear: The share of the linear kernel.
        landmarks: ``[landmarks, in_channels]``.
        coefficients: ``[landmarks, 2, out_channels]``.
        offset: What is subtracted from each function, ``[2, out_channels]``.
    """

    linear: Tensor
    landmarks: Tensor
    coefficients: Tensor
    offset: Tensor

    def __init__(self, may_be_linear: bool = False) -> None:
        super().__init__("landmarks", "coefficients", "offset")
        self.may_be_linear = may_be_linear
        self.register_buffer("linear", torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        """Maps ``[rows, in_channels]`` to ``[rows, 2, out_channels]``."""
        return (self.kernel(x) @ self.coefficients.flatten(1)).unflatten(1, (2, -1)) - self.offset

    def kernel(self, x: Tensor, count: int | None = None) -> Tensor:
        """The similarity of each row to the first ``count`` landmarks."""
        landmarks = self.landmarks[:count]
        squares = torch.addmm(landmarks.square().sum(1), x, landmarks.T, alpha=-2)
        r = squares.add_(x.square().sum(1, keepdim=True)).clamp_(min=1e-12).sqrt_()
        r = r.mul_(-math.sqrt(3) * INVERSE_LENGTH)
        kernel = r.exp() * (1 - r)
        return kernel.lerp(x @ landmarks.T, self.linear) if self.may_be_linear and self.linear else kernel


class RidgeSolver:
    """Fits a :class:`KernelRidge` in every episode at once, and leaves it with the last episode's fit.

    Labelled rows come first among the landmarks, so the fit to the labels is exact until they outnumber
    the landmarks, and a Nyström approximation after that.

    Args:
        ridge: The module to fit.
        inputs: From positions among its ``n`` inputs to those inputs, which need not all fit in memory.
        rows: The place of each input among the rows of ``episodes``.
        episodes: The labels.
        num_landmarks: The most landmarks to use.
        informative: The share of the mean prediction to keep: how much having these inputs at all may tell.
    """

    def __init__(
        self,
        ridge: KernelRidge,
        inputs: Callable[[Tensor], Tensor],
        rows: Tensor,
        episodes: Episodes,
        num_landmarks: int,
        informative: float = 0.0,
    ) -> None:
        self.ridge, self.inputs, self.rows, self.episodes = ridge, inputs, rows, episodes
        self.informative = informative
        shuffled = torch.randperm(len(rows)).to(rows.device)
        has_label = episodes.labelled[rows[shuffled]]
        self.labelled = shuffled[has_label]
        ridge.landmarks = inputs(torch.cat([self.labelled, shuffled[~has_label]])[:num_landmarks])
        ridge.coefficients = ridge.landmarks.new_zeros(len(ridge.landmarks), 2, episodes.target.shape[1])
        ridge.offset = torch.zeros_like(ridge.coefficients[0])
        if ridge.may_be_linear:
            ridge.linear.fill_(self._choose_linear_share())
        self.root = _cholesky(ridge.kernel(ridge.landmarks), JITTER)

        self.students = shuffled[:MAX_SELF_TRAINING_ROWS]
        features = self._features(self.students, len(self.root))
        self.student_root = _cholesky(features.T @ features, SELF_TRAINING_PENALTY)
        self.basis = torch.linalg.solve_triangular(self.student_root.T, features, upper=True, left=False)
        self.leverage = self.basis.square().sum(1, keepdim=True)

    def from_labels(self) -> Tensor:
        """Regresses on each episode's visible labels. Returns ``[n, episodes, channels]``."""
        episodes, size = self.episodes, min(len(self.labelled), len(self.root))
        grams = self.root.new_zeros(episodes.count + 1, size, size)  # by fold; the last is of no fold
        moments = self.root.new_zeros(episodes.count + 1, size, episodes.target.shape[1])
        sums = self.root.new_zeros(episodes.count + 1, size, 1)
        sample: list[tuple[Tensor, Tensor]] = []
        for chunk in self.labelled.split(CHUNK_ROWS):
            features, rows = self._features(chunk, size), self.rows[chunk]
            target, fold = episodes.target[rows] - episodes.mean, episodes.fold[rows]
            for e in fold.unique().tolist():
                part = features[fold == e]
                grams[e] += part.T @ part
                moments[e] += part.T @ target[fold == e]
                sums[e] += part.sum(0)[:, None]
            if len(sample) * CHUNK_ROWS < MAX_SELECTION_ROWS:
                sample.append((features, target))
        gram, moment, total = grams.sum(0), moments.sum(0), sums.sum(0)
        grams[-1], moments[-1], sums[-1] = 0, 0, 0
        moments = moment - moments - (total - sums) * (episodes.means - episodes.mean)[:, None]
        penalty = USUAL_PENALTY
        if len(episodes.scored):
            penalty, _ = _choose_penalty(gram, moment, *map(torch.cat, zip(*sample)))
        weights = [torch.cholesky_solve(m, _cholesky(gram - g, penalty)) for g, m in zip(grams, moments)]
        return self._centre(0, self._predict(self._keep(0, torch.cat(weights, 1))))

    def from_beliefs(self, beliefs: Tensor) -> Tensor:
        """Regresses on centred beliefs ``[episodes, N, channels]``, leaving each row's own belief out."""
        target = beliefs[:, self.rows[self.students]].transpose(0, 1).flatten(1)
        weights = self.basis.T @ target
        coefficients = self._keep(1, torch.linalg.solve_triangular(self.student_root.T, weights, upper=True))
        if len(self.students) < len(self.rows):
            result = self._predict(coefficients)
        else:
            result = beliefs.new_empty(len(self.rows), len(beliefs), beliefs.shape[2])
        left_out = (self.basis @ weights - self.leverage * target) / (1 - self.leverage)
        result[self.students] = left_out.unflatten(1, (len(beliefs), -1))
        return self._centre(1, result)

    def _centre(self, function: int, predictions: Tensor) -> Tensor:
        """Removes the mean prediction, and stores that of the last episode.

        Where a modality is missing at random, that mean only reflects which classes happen to be labelled in
        it, and in wide data it drowns the signal.
        """
        offset = (1 - self.informative) * predictions.mean(0)
        self.ridge.offset[function] = offset[-1]
        return predictions - offset

    def _choose_linear_share(self) -> float:
        """The share with the least leave-one-out cost, on the labelled rows among the first landmarks."""
        count = min(len(self.labelled), len(self.ridge.landmarks), MAX_TRIAL_ROWS)
        target, costs = self.episodes.target[self.rows[self.labelled[:count]]] - self.episodes.mean, []
        for share in LINEAR_SHARES:
            self.ridge.linear.fill_(share)
            features = _cholesky(self.ridge.kernel(self.ridge.landmarks[:count], count), JITTER)
            _, cost = _choose_penalty(features.T @ features, features.T @ target, features, target)
            costs.append(cost + LINEAR_COST * share)
        return LINEAR_SHARES[costs.index(min(costs))]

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


def _choose_penalty(gram: Tensor, moment: Tensor, features: Tensor, target: Tensor) -> tuple[float, float]:
    """The penalty of least leave-one-out cost, and that cost. On little evidence, the usual one wins."""
    if len(target) < 2:
        return USUAL_PENALTY, 0.0
    spectrum, axes = torch.linalg.eigh(gram)
    features, moment, penalties = features @ axes, axes.T @ moment, gram.new_tensor(PENALTIES)
    inverse = 1 / (spectrum.clamp(min=0)[:, None] + penalties)
    fitted = (features @ (inverse[..., None] * moment[:, None]).flatten(1)).unflatten(1, (len(PENALTIES), -1))
    leverage = (features.square() @ inverse).clamp(max=1 - 1e-4)
    error = ((target[:, None] - fitted).square().mean(2) / (1 - leverage).square()).mean(0) + 1e-12
    cost = len(target) * error.log() + 0.3 * (penalties / USUAL_PENALTY).log().square()
    best = int(cost.argmin())
    return PENALTIES[best], float(cost[best])


def _cholesky(matrix: Tensor, ridge: float) -> Tensor:
    """Factorises ``matrix + ridge * I``, with at least the ridge that covers rounding in ``matrix``."""
    shifted = matrix.clone()
    shifted.diagonal().add_(max(ridge, 1e-6 * float(matrix.trace())))
    return torch.linalg.cholesky(shifted)
