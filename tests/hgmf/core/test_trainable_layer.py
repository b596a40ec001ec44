import numpy as np
import torch

from hgmf.core.neighbourhood import Edges
from hgmf.core.trainable_layer import TrainableLayer
from hgmf.settings import Settings
from hgmf.sources import Context
from hgmf.tasks import Multiclass
from hgmf.training.episodes import Episodes
from hypergraph import build_graph

GRAPH = build_graph({"a": np.random.default_rng(0).normal(size=(20, 3))}, 4)
TARGET, ROW = torch.eye(2).repeat(10, 1), torch.tensor([0])
NEIGHBOURS = Edges.into(GRAPH, ROW).index[0]


def layer_on(target, fold):
    torch.manual_seed(0)
    context = Context(Settings(backend="scatter"), None, Multiclass(2))
    return TrainableLayer(context, GRAPH, Episodes.of(target, fold), 5)


def reached(layer):
    features = torch.randn(20, 5, requires_grad=True)
    layer(ROW, features.__getitem__)[0, 0].backward()
    return set((features.grad.abs().sum(1) > 1e-8).nonzero()[:, 0].tolist())


def test_passed_features_carry_gradients_to_the_neighbours_alone():
    assert reached(layer_on(TARGET, torch.full((20,), -1))) == set(NEIGHBOURS.tolist())


def test_attention_carries_gradients_to_both_ends_of_an_edge():
    target = TARGET.clone()
    target[NEIGHBOURS[:2]] = torch.eye(2)
    layer = layer_on(target, torch.full((20,), -1))
    torch.nn.init.zeros_(layer.projection.weight)
    torch.nn.init.ones_(layer.attention.conv.lin_edge.weight)
    assert reached(layer) == {0, *NEIGHBOURS.tolist()}


def test_hidden_labels_are_not_read():
    fold, flipped, features = torch.full((20,), -1), TARGET.clone(), torch.randn(20, 5)
    fold[NEIGHBOURS], flipped[NEIGHBOURS] = 0, 1 - TARGET[NEIGHBOURS]
    first, second = (layer_on(target, fold)(ROW, features.__getitem__) for target in (TARGET, flipped))
    assert torch.equal(first, second)
