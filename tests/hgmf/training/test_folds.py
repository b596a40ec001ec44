import pytest
import torch

from hgmf.nn.task import Multiclass
from hgmf.training.folds import make_episodes


@pytest.mark.parametrize("share", [None, 0.15, 0.9])
@pytest.mark.parametrize("seed", range(8))
def test_every_episode_sees_every_class_and_scores_only_labels_that_it_hides(seed, share):
    torch.manual_seed(seed)
    classes = torch.arange(6).repeat_interleave(torch.randint(1, 2 + seed**2, (6,)))
    target = torch.cat([torch.eye(6)[classes], torch.full((9, 6), torch.nan)])
    episodes = make_episodes(target, Multiclass(6), share, None)
    assert (episodes.visible.float() @ episodes.target > 0).all()
    assert episodes.labelled[episodes.scored].all()
    assert not episodes.held_out(episodes.visible).any()
    assert torch.equal(episodes.visible[-1], episodes.labelled)


def test_given_validation_rows_must_leave_some_to_train_on():
    with pytest.raises(ValueError, match="none is left"):
        make_episodes(torch.eye(2), Multiclass(2), None, torch.tensor([True, True]))
