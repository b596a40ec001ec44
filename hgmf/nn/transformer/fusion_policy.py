"""The learnt choice of the layer at which fusion starts."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class FusionPolicy(nn.Module):
    r"""One parameter per layer. Once begun, fusion continues, so there are as many policies as layers.

    With :math:`R` the lower triangle of ones and :math:`o` the one-hot start layer, the switches are

    .. math:: \pi = \mathrm{softmax}(\alpha), \quad s = R\,(o + \pi - \mathrm{stopgrad}(\pi)).

    ``alpha`` has ``lr_scale = 0``, which keeps it out of the optimiser that sees training rows. It learns
    by :meth:`step`, whose state is kept in buffers, so that a checkpoint holds it.
    """

    moments: Tensor
    steps: Tensor

    def __init__(self, num_layers: int) -> None:
        super().__init__()
        self.alpha = nn.Parameter(torch.zeros(num_layers))
        vars(self.alpha)["lr_scale"] = 0.0
        self.register_buffer("moments", torch.zeros(2, num_layers))
        self.register_buffer("steps", torch.zeros(()))

    def best(self) -> int:
        """The most probable start layer, counted from 0."""
        return int(self.alpha.argmax())

    def sample(self) -> int:
        """A start layer drawn from the policy."""
        return int(torch.multinomial(self.alpha.detach().softmax(0), 1))

    def step(self, loss: Tensor, lr: float = 0.05) -> None:
        """Takes one Adam step on ``alpha`` alone."""
        optimiser = torch.optim.Adam([self.alpha], lr, foreach=False)
        mean, square = self.moments
        optimiser.state[self.alpha] = {"step": self.steps, "exp_avg": mean, "exp_avg_sq": square}
        (self.alpha.grad,) = torch.autograd.grad(loss, self.alpha)
        optimiser.step()
        optimiser.zero_grad()

    def forward(self, start: int) -> Tensor:
        """The switches ``[layers]``: exactly 0 before ``start`` and 1 from it on, with a gradient."""
        pi = self.alpha.softmax(0)
        chosen = F.one_hot(torch.tensor(start, device=pi.device), len(pi))
        return (chosen + (pi - pi.detach())).cumsum(0)
