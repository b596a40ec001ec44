import copy

import pytest
from sklearn.base import clone
from torch import nn

from hgmf import HGMFClassifier


@pytest.mark.parametrize("duplicate", [clone, copy.deepcopy])
def test_a_parameter_that_is_held_still_stays_so_in_a_copy(blobs, duplicate):
    module = nn.Linear(6, 5)
    module.weight.lr_scale = 0.0
    twin = duplicate(HGMFClassifier(modalities={"m0": module}, max_epochs=3, num_layers=0, random_state=0))
    assert twin.modalities["m0"] is not module
    trained = [m.module for m in twin.fit(*blobs(60)).model_.modules() if hasattr(m, "module")]
    assert all(copied.weight.equal(module.weight) for copied in trained)
    assert not all(copied.bias.equal(module.bias) for copied in trained)
