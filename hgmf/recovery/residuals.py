"""What a draw adds to the conditional mean."""

import copy

import torch
from torch import Tensor

from hgmf.nn.dicmor.coupling_flow import CouplingFlow
from hgmf.nn.fitted_buffers import FittedBuffers
from hgmf.recovery.imputer import Expectation

FLOW_CHANNELS = 16
MAX_DONORS = 1024
MIN_FLOW_ROWS = 60
MAX_STEPS, PATIENCE = 100, 10
LEARNING_RATE = 5e-3


class Residuals(FittedBuffers):
    r"""Held-out residuals of training rows, carried to other rows by a conditional flow.

    A draw picks a donor :math:`d` among the rows whose expected value is nearest. Its residual :math:`r_d`,
    in units of the error :math:`s_d` of its pattern, goes to the latent space of a flow :math:`F` under its
    own expected value, and comes back under that of the row :math:`i`:

    .. math:: x_i = \mu_i + s_i F^{-1}(F(r_d / s_d \mid \mu_d) \mid \mu_i)

    Draws so keep the data's skew and tails, and their covariance between columns and over time. The flow
    acts on the leading components. It starts as the identity, and trains while held-out likelihood rises.

    Args:
        width: The number of columns.
        couplings: The number of couplings in the flow; 0 for none.
        neighbours: The number of donors that a row picks from.

    Attributes:
        donors: Their expected scores.
        residuals: Theirs, in units of their error.
        remainders: What their columns hold beyond the principal axes.
    """

    donors: Tensor
    residuals: Tensor
    remainders: Tensor

    def __init__(self, width: int, couplings: int, neighbours: int) -> None:
        super().__init__("donors", "residuals", "remainders")
        self.channels, self.neighbours = min(width, FLOW_CHANNELS), neighbours
        self.flow = None
        if couplings and self.channels > 1:
            self.flow = CouplingFlow(1, self.channels, couplings, condition_channels=self.channels)

    def fit(self, scores: Tensor, expected: Expectation, remainders: Tensor) -> None:
        """Fits on cells in random order. The first ones, whose ``remainders`` are given, are the donors."""
        count = len(remainders)
        self.donors, self.remainders = expected.mean[:count].clone(), remainders
        self.residuals = (scores - expected.mean)[:count] / expected.error[:count]
        if self._flows:
            self._train()

    def forward(self, expected: Expectation, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """One draw of each row's scores, and of its remainder. The generator is on the CPU."""
        count = min(self.neighbours, len(self.donors))
        nearest = torch.cdist(expected.mean, self.donors).topk(count, largest=False).indices
        pick = torch.randint(count, (len(nearest), 1), generator=generator).to(nearest.device)
        donor = nearest.gather(1, pick)[:, 0]
        residuals = self.residuals[donor]
        if self.flow is not None and self._flows:
            latents, _ = self.flow(self._leading(residuals), self._condition(self.donors[donor]))
            residuals[:, : self.channels] = self.flow.inverse(latents, self._condition(expected.mean))[
                0, :, 0
            ]
        return expected.mean + expected.error * residuals, self.remainders[donor]

    @property
    def _flows(self) -> bool:
        return self.flow is not None and len(self.donors) >= MIN_FLOW_ROWS

    def _leading(self, x: Tensor) -> Tensor:
        """The leading components, in the shape that the flow takes."""
        return x[None, :, None, : self.channels]

    def _condition(self, mean: Tensor) -> Tensor:
        return self._leading(mean.clamp(*self.donors.aminmax(dim=0)))

    @torch.enable_grad()
    def _train(self) -> None:
        assert self.flow is not None
        x, condition = self._leading(self.residuals), self._condition(self.donors)
        held_out = torch.arange(len(self.donors), device=x.device) % 4 == 0
        optimiser = torch.optim.Adam(self.flow.parameters(), LEARNING_RATE)
        best, best_step, best_state = torch.inf, 0, self.flow.state_dict()
        for step in range(MAX_STEPS):
            latents, logdet = self.flow(x, condition)
            loss = (latents.square().sum((2, 3)) / 2 - logdet)[0]
            if (score := loss[held_out].mean().item()) < best:
                best, best_step, best_state = score, step, copy.deepcopy(self.flow.state_dict())
            elif step - best_step > PATIENCE:
                break
            optimiser.zero_grad()
            loss[~held_out].mean().backward()
            optimiser.step()
        self.flow.load_state_dict(best_state)
