import pytest
import torch

from hgmf.core.random_walk import Step, Walk


def step_of(weights):
    targets, sources = weights.nonzero().T
    return Step.along(torch.stack([sources, targets]), weights[targets, sources], len(weights))


def test_a_step_is_a_weighted_mean_and_leads_nowhere_without_neighbours():
    step = step_of(torch.tensor([[0.0, 1, 3], [0, 0, 0], [2, 0, 0]]))
    assert step.mean(torch.tensor([[10.0], [4], [8]])).tolist() == [[7], [0], [10]]


@pytest.mark.parametrize("seed", range(5))
def test_walks_agree_with_powers_of_the_transition_matrix_however_the_nodes_are_chunked(seed):
    torch.manual_seed(seed)
    weights, values = torch.rand(20, 20) * (torch.rand(20, 20) < 0.15), torch.randn(20, 2)
    transition = (weights / weights.sum(1, keepdim=True)).nan_to_num()
    walk = Walk([step_of(chunk) for chunk in weights.split(1 + 5 * seed)], torch.ones(20))
    for length in (1, 5):
        torch.testing.assert_close(walk.mean(values, length), transition.matrix_power(length) @ values)
