from types import SimpleNamespace

import pytest
import torch

from hgmf.core.attention import Messages, NeighbourAttention
from hgmf.core.layer import LayerWeights, weighed
from hgmf.core.neighbourhood import Edges, Neighbourhood, StoredNodes
from hgmf.tasks import Multiclass


@pytest.mark.parametrize("backend", ["fused", "scatter"])
def test_an_untrained_layer_adds_the_log_ratio_of_each_vote_behind_its_gate(backend):
    torch.manual_seed(0)
    mean, gates = torch.tensor([0.2, 0.3, 0.5]), torch.tensor([0.5, 0.1, 0.2, -1.0])

    # Two stored nodes are equally near the first target. The second target has no neighbour.
    one, present = torch.ones(1, 1, dtype=torch.bool), torch.ones(2, 1, dtype=torch.bool)
    graph = SimpleNamespace(node_type=torch.zeros(2, dtype=torch.long), patterns=one, blocks=one, k=3)
    edges = Edges(torch.tensor([[0, 1], [0, 0]]), torch.tensor([0, 0]), torch.ones(2))
    around = Neighbourhood.gather(StoredNodes(graph, torch.zeros(2), None, torch.ones(4)), edges, 2, None)
    beliefs = torch.randn(4, 2, 3).softmax(2)
    near, *rest = beliefs - mean
    sent, features = torch.cat([near, torch.zeros(2, 1), *rest], 1), torch.randn(2, 5)

    heard, _ = NeighbourAttention(3, 1, backend)(
        Messages.along(around, graph, sent, (features, features), present)
    )
    weights = LayerWeights(torch.zeros(1, 2, 1), torch.zeros(1), gates[None], torch.ones(1))
    expected = sum(gate * ((2 * voters.mean(0) / mean + 1) / 3).log() for gate, voters in zip(gates, beliefs))
    found = weights.graph(Multiclass(3).vote(heard, mean), around.support[:, None])[0]
    torch.testing.assert_close(found, torch.stack([expected, torch.zeros(3)]))


def test_own_evidence_is_weighed_by_term_and_reliability_and_discounted_by_the_number_of_modalities():
    weights = LayerWeights(
        torch.tensor([[[1.0, 2, 4], [8, 0, 0]]]), torch.ones(1), torch.zeros(1, 4), torch.ones(1)
    )
    evidence = weighed(torch.ones(1, 2, 3, 1), torch.tensor([0, 1, -1]), torch.tensor([[0.5, 0.25]]))
    assert weights.own(evidence, torch.ones(1, 2, dtype=torch.bool)).item() == (0.5 + 0.5 + 4 + 4) / 2
