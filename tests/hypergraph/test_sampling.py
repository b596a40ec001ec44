import pytest
import torch
from torch_geometric.utils import k_hop_subgraph

from hypergraph import build_graph, sample_neighbourhood


@pytest.mark.parametrize("hops", [0, 1, 2, 3])
def test_without_fanout_it_matches_pyg(incomplete, hops):
    graph, seeds = build_graph(incomplete(200), 3), torch.tensor([7, 150, 3])
    sample = sample_neighbourhood(graph, seeds, hops)
    nodes, _, _, edges = k_hop_subgraph(seeds, hops, graph.edge_index, directed=True)
    assert torch.equal(sample.nodes[:3], seeds) and torch.equal(sample.nodes.sort().values, nodes)
    assert torch.equal(sample.edge_ids.sort().values, edges.nonzero().flatten())
    assert torch.equal(sample.nodes[sample.edge_index], graph.edge_index[:, sample.edge_ids])
    assert (sample.edge_index[1].diff() >= 0).all()


def test_fanout_draws_edges_evenly_without_replacement(incomplete):
    graph, generator = build_graph(incomplete(widths=(2,)), 7), torch.Generator().manual_seed(0)
    draws = [sample_neighbourhood(graph, torch.tensor([1, 0]), 1, 2, generator).edge_ids for _ in range(300)]
    assert all(len(draw.unique()) == 4 for draw in draws)
    torch.testing.assert_close(torch.cat(draws).bincount(), torch.full((12,), 100), atol=30, rtol=0)


@pytest.mark.parametrize("seeds", [[0, 0], [-1], [60]])
def test_bad_seeds_are_refused(incomplete, seeds):
    with pytest.raises(ValueError, match="distinct nodes"):
        sample_neighbourhood(build_graph(incomplete()), torch.tensor(seeds), 1)
