import pytest
import torch

from hgmf.tasks import Multiclass
from hgmf.training.folds import Supervised, make_episodes


def labels_of(seed):
    torch.manual_seed(seed)
    classes = torch.arange(6).repeat_interleave(torch.randint(1, 2 + seed**2, (6,)))
    return torch.cat([torch.eye(6)[classes], torch.full((9, 6), torch.nan)])


@pytest.mark.parametrize("folds", [3, 5])
@pytest.mark.parametrize("seed", range(8))
def test_every_label_is_hidden_once_and_tunes_only_if_its_class_is_still_seen(seed, folds):
    episodes = make_episodes(Supervised(labels_of(seed)), Multiclass(6), folds)
    assert torch.equal(episodes.fold >= 0, episodes.labelled)
    assert not episodes.held_out(episodes.visible).any()
    assert torch.equal(episodes.visible[-1], episodes.labelled)
    seen = (episodes.visible.float() @ episodes.target)[episodes.fold]
    assert torch.equal((seen * episodes.target).sum(1) > 0, episodes.tuning)


@pytest.mark.parametrize("validated", [False, True])
@pytest.mark.parametrize("seed", range(3, 8))
def test_a_group_is_hidden_as_a_whole(seed, validated):
    outcome = labels_of(seed)
    group, validation = torch.randint(12, (len(outcome),)), torch.arange(len(outcome)) < 2 * validated
    episodes = make_episodes(Supervised(outcome, group=group, validation=validation), Multiclass(6), 5)
    for number in group[episodes.labelled].unique():
        assert len(episodes.fold[(group == number) & episodes.labelled].unique()) == 1


def test_given_validation_rows_must_leave_some_to_train_on():
    with pytest.raises(ValueError, match="none is left"):
        make_episodes(Supervised(torch.eye(2), validation=torch.tensor([True, True])), Multiclass(2), 5)
