import pytest
import torch

from hgmf.nn.core.evidence_layer import EvidenceLayer
from hgmf.nn.core.neighbourhood import Edges, Neighbourhood, StoredNodes
from hgmf.nn.task import Multiclass


@pytest.mark.parametrize("backend", ["fused", "scatter"])
def test_an_untrained_layer_adds_the_log_ratio_of_each_vote_behind_its_gate(backend):
    torch.manual_seed(0)
    mean, gates = torch.tensor([0.2, 0.3, 0.5]), torch.tensor([0.5, 0.2, -1.0])
    layer = EvidenceLayer(1, [1.0], Multiclass(3), 1, graph=True, backend=backend)
    layer.mean, layer.usual_gates = mean, gates

    # Two stored nodes are equally near the first target. The second target has no neighbour.
    one, present = torch.ones(1, 1, dtype=torch.bool), torch.ones(2, 1, dtype=torch.bool)
    stored = StoredNodes(torch.zeros(2, dtype=torch.long), one, one, torch.zeros(2), None, k=3)
    edges = Edges(torch.tensor([[0, 1], [0, 0]]), torch.tensor([0, 0]), torch.ones(2))
    beliefs = torch.randn(3, 2, 3).softmax(2)
    near, short, long = beliefs - mean
    states = torch.cat([near, torch.zeros(2, 1), short, long], 1)

    verdict = layer(
        torch.zeros(2, 1, 1, 3), present, Neighbourhood.gather(stored, edges, present, None), states
    )
    expected = sum(gate * ((2 * heard.mean(0) / mean + 1) / 3).log() for gate, heard in zip(gates, beliefs))
    torch.testing.assert_close(verdict.graph, torch.stack([expected, torch.zeros(3)]))
