import torch

from hgmf.recovery.imputer import Expectation
from hgmf.recovery.residuals import Residuals


def expectation(mean):
    return Expectation(mean, torch.ones_like(mean), torch.ones(len(mean), dtype=torch.bool))


@torch.no_grad()
def test_the_flow_gives_any_donors_residual_the_spread_that_belongs_to_the_row():
    def spreads(couplings):
        torch.manual_seed(0)
        mean = torch.randn(1000, 4).sign()
        scores = mean + torch.randn(1000, 4) * torch.where(mean[:, :1] > 0, 1.5, 0.5)
        residuals = Residuals(4, couplings, neighbours=1000)
        residuals.fit(scores, expectation(mean), torch.zeros(1000, 4))
        drawn = residuals(expectation(mean), torch.Generator().manual_seed(0))[0] - mean
        return drawn[mean[:, 0] > 0].std() / drawn[mean[:, 0] < 0].std()

    assert spreads(0) < 1.2 and 2.3 < spreads(2) < 3.7
