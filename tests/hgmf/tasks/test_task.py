import math

import pytest
import torch

from hgmf.tasks import Multiclass, Multilabel, Regression


def test_unanimous_neighbours_leave_other_classes_possible():
    mean = torch.tensor([0.25, 0.75])
    vote = Multiclass(2).vote(torch.tensor([1.0, 0.0]) - mean, mean)
    assert vote.tolist() == pytest.approx([math.log(3), -math.log(3)])


@pytest.mark.parametrize("task", [Multiclass(3), Multilabel(3), Regression(3)])
def test_average_neighbours_abstain(task):
    assert not task.vote(torch.zeros(3), torch.tensor([0.2, 0.3, 0.5])).any()


def test_a_label_that_never_varies_gives_finite_votes_and_gradients():
    departure = torch.tensor([[0.0, 0.0], [1e-3, -1e-3]], requires_grad=True)
    vote = Multilabel(2).vote(departure, torch.tensor([0.0, 1.0]))
    vote.sum().backward()
    assert vote.isfinite().all() and departure.grad.isfinite().all()
