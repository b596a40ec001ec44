"""Whether a sample's modalities belong together."""

import torch
from torch import Tensor

from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.reliability.canonical import Canonical, log_ratio, ratio_terms

FOLDS = 4
MAX_FIT_ROWS = 3000
MIN_PAIRED_ROWS = 40
PARTNERS = 4
MIN_SIGNAL = 6.0
MIN_SHARE, MAX_SHARE = 0.002, 0.1
SHRINKAGE = 0.85  # of each estimate of the share, which so falls to its least where the data say nothing
ROUNDS = 3
REFIT_SHARE = 0.01
EM_STEPS = 15
CHUNK_CELLS = 1 << 22


class Agreement(FittedBuffers):
    r"""The probability that each cell belongs to its sample, and not to another.

    Each modality is paired with the few that correlate with it most. Canonical correlations give a pair's
    log likelihood ratio :math:`\ell_{mk}` of one sample against two, which is calibrated on held-out rows
    against the same rows permuted. With a share :math:`\pi` of foreign cells, which is estimated, the odds
    that cell :math:`m` is the foreign one among its :math:`n_m` partners are

    .. math:: \frac{\pi}{1 - \pi} \exp(-\sum_k \ell_{mk} / n_m^\gamma)

    Of two cells that disagree, and have no third to judge between them, each is as likely as the other.

    Args:
        dependence: :math:`\gamma`, from 0 if partners are independent witnesses to 1 if they are copies.
        max_foreign: The most foreign cells that are sought in one sample.

    Attributes:
        pairs: The two modalities of each pair, ``[2, pairs]``.
        share: :math:`\pi`.
    """

    pairs: Tensor
    mean: Tensor
    axes: Tensor
    terms: Tensor
    calibration: Tensor
    share: Tensor

    def __init__(self, dependence: float = 0.5, max_foreign: int = 3) -> None:
        super().__init__("pairs", "mean", "axes", "terms", "calibration", "share")
        self.dependence = dependence
        self.max_foreign = max_foreign

    def fit(self, codes: Tensor, present: Tensor, groups: Tensor, fold: Tensor) -> Tensor:
        """Fits, and returns each training cell's probability from axes that never saw its group.

        Args:
            codes: ``[rows, modalities, rank]``, whitened, and zero where absent.
            present: ``[rows, modalities]``.
            groups: Each row's group.
            fold: Its group's fold, below ``FOLDS``.
        """
        rows = (present.sum(1) > 1).nonzero()[:, 0]
        rows = rows[torch.randperm(len(rows))[:MAX_FIT_ROWS]]
        rows = rows[fold[rows].argsort(stable=True)]
        self.pairs = _partners(codes[rows], present[rows])
        belongs = torch.ones_like(present, dtype=codes.dtype)
        if not self.pairs.numel():
            return belongs
        models = self._fit_pairs(
            codes[rows], present[rows], fold[rows], groups[rows].unique(return_inverse=True)[1]
        )
        for k, model in enumerate(models):
            belongs[fold == k] = self._belongs(model, codes[fold == k], present[fold == k])
        return belongs

    def forward(self, codes: Tensor, present: Tensor) -> Tensor:
        """The probabilities of new cells, ``[rows, modalities]``; 1 where there is nothing to compare."""
        if not self.pairs.numel():
            return torch.ones_like(present, dtype=codes.dtype)
        return self._belongs(Canonical(self.mean, self.axes), codes, present)

    def _fit_pairs(self, codes: Tensor, present: Tensor, fold: Tensor, groups: Tensor) -> list[Canonical]:
        """Fits on rows sorted by fold, and returns the axes that leave each fold out.

        Foreign cells weaken the correlations, so where there are many the fit is repeated without them.
        """
        sides, paired = self._sides(codes), self._paired(present).to(codes)
        stranger = _next_paired(paired)[..., None]
        weight = paired
        for _ in range(ROUNDS):
            models = [Canonical.fit(sides[:, :, fold != k], weight[:, fold != k]) for k in range(FOLDS)]
            variates = torch.cat(
                [model.variates(sides[:, :, fold == k]) for k, model in enumerate(models)], 2
            )
            self.terms = ratio_terms(variates, weight, groups)
            true = log_ratio(variates[0], variates[1], self.terms)
            permuted = log_ratio(variates[0], variates[1].take_along_dim(stranger, 1), self.terms)
            weight = self._calibrate(true, permuted, present, weight)
            if self.share < REFIT_SHARE:
                break
        self.mean, self.axes = Canonical.fit(sides, weight)
        return models

    def _calibrate(self, true: Tensor, permuted: Tensor, present: Tensor, weight: Tensor) -> Tensor:
        """Fits the calibration and the share of foreign cells, by expectation maximisation.

        Returns:
            The probability that neither cell of a pair is foreign, ``[pairs, rows]``; 0 where one is absent.
        """
        paired = self._paired(present).to(true)
        judged = (self._incidence(present) @ paired).T > 0
        self.share = true.new_tensor(MAX_SHARE)
        self.calibration = true.new_zeros(2, len(true))
        for _ in range(EM_STEPS):
            self.calibration = _newton_step(self.calibration, true, permuted, weight, paired)
            foreign = self._foreign(self._calibrated(true), present)
            self.share = (SHRINKAGE * foreign[judged].mean()).clamp(MIN_SHARE, MAX_SHARE)
            weight = paired * (1 - foreign.T[self.pairs].sum(0)).clamp(min=0)
        return weight

    def _belongs(self, model: Canonical, codes: Tensor, present: Tensor) -> Tensor:
        step = max(1, CHUNK_CELLS // self.terms.numel())
        parts = []
        for chunk, has in zip(codes.split(step), present.split(step)):
            first, second = model.variates(self._sides(chunk))
            parts.append(self._peel(self._calibrated(log_ratio(first, second, self.terms)), has))
        return torch.cat(parts)

    def _peel(self, ratios: Tensor, present: Tensor) -> Tensor:
        """Sets aside each row's foreign cell, if it has one, and judges the others again without it."""
        foreign = self._foreign(ratios, present)
        for _ in range(self.max_foreign - 1):
            aside = foreign > 0.5
            foreign = torch.where(aside, foreign, self._foreign(ratios, present & ~aside))
        return 1 - foreign

    def _foreign(self, ratios: Tensor, present: Tensor) -> Tensor:
        """The probability of being its row's one foreign cell, ``[rows, modalities]``."""
        paired, incidence = self._paired(present), self._incidence(present)
        partners = incidence @ paired.float()
        evidence = incidence @ (ratios * paired) / partners.clamp(min=1) ** self.dependence
        log_odds = (self.share.logit() - evidence).masked_fill(partners == 0, -torch.inf)
        none_foreign = torch.zeros_like(log_odds[:1])
        return torch.cat([none_foreign, log_odds]).softmax(0)[1:].T

    def _calibrated(self, ratios: Tensor) -> Tensor:
        slope, intercept = self.calibration[..., None]
        return slope * ratios + intercept

    def _sides(self, codes: Tensor) -> Tensor:
        return codes.transpose(0, 1)[self.pairs]

    def _paired(self, present: Tensor) -> Tensor:
        return present.T[self.pairs].all(0)

    def _incidence(self, present: Tensor) -> Tensor:
        """Whether each modality is in each pair, ``[modalities, pairs]``."""
        return torch.nn.functional.one_hot(self.pairs, present.shape[1]).sum(0).T.float()


def _partners(codes: Tensor, present: Tensor) -> Tensor:
    """Pairs each modality with the few whose codes covary with its own most, and beyond chance."""
    _, size, rank = codes.shape
    count = present.T.float() @ present.float()
    products = (codes.flatten(1).T @ codes.flatten(1)).view(size, rank, size, rank)
    energy = codes.square().sum(2)
    chance = energy.T @ energy
    excess = products.square().sum((1, 3)) - chance
    axes = (codes != 0).any(0).sum(1)
    error = chance * (2 / (axes[:, None] * axes)).sqrt()
    usable = (excess > MIN_SIGNAL * error) & (count >= MIN_PAIRED_ROWS)
    usable.fill_diagonal_(False)
    best = (excess / count).masked_fill(~usable, 0).topk(min(PARTNERS, size)).indices
    chosen = torch.zeros_like(usable).scatter(1, best, True) & usable
    return (chosen | chosen.T).triu().nonzero().T.contiguous()


def _next_paired(paired: Tensor) -> Tensor:
    """For each row that has a pair, the next row that has it, in a circle."""
    order = paired.argsort(dim=1, descending=True, stable=True)
    place = paired.cumsum(1) % paired.sum(1, keepdim=True)
    return order.gather(1, place.long())


def _newton_step(line: Tensor, true: Tensor, permuted: Tensor, weight: Tensor, paired: Tensor) -> Tensor:
    """Improves each pair's slope and intercept, ``[2, pairs]``, that tell true rows from permuted ones."""
    scores = torch.cat([true, permuted], 1)
    features = torch.stack([scores, torch.ones_like(scores)], 1)
    label = torch.cat([torch.ones_like(true), torch.zeros_like(permuted)], 1)
    weight = torch.cat([weight, paired * weight.sum(1, keepdim=True) / paired.sum(1, keepdim=True)], 1)
    probability = (line[0, :, None] * scores + line[1, :, None]).sigmoid()
    gradient = (features * (weight * (label - probability))[:, None]).sum(2) - line.T
    curvature = (features * (weight * probability * (1 - probability))[:, None]) @ features.mT
    return line + torch.linalg.solve(curvature + torch.eye(2).to(scores), gradient).T
