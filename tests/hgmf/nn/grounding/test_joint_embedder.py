import pytest
import torch

from hgmf.nn import JointEmbedder


def test_the_distance_vanishes_when_both_sides_agree():
    embedder = JointEmbedder(4, 6, 2)
    vectors = torch.randn(5, 6)
    assert embedder.distance(embedder.text_projection(vectors), vectors) == 0


@pytest.mark.parametrize(("rows", "channels"), [(1, 2), (7, 128)])
def test_the_distance_is_a_mean_over_rows_and_channels(rows, channels):
    embedder = JointEmbedder(4, 6, 2, channels)
    vectors = torch.randn(rows, 6)
    assert embedder.distance(embedder.text_projection(vectors) + 3, vectors).item() == pytest.approx(9)


def test_an_anchored_space_keeps_relative_distances_and_cannot_collapse():
    embedder = JointEmbedder(4, 20, 2, channels=8)
    vectors = 3 + torch.randn(5, 20, generator=torch.Generator().manual_seed(0))
    embedder.anchor(vectors)
    placed = embedder.text_projection(vectors)
    ratio = torch.pdist(placed) / torch.pdist(vectors)
    torch.testing.assert_close(ratio, ratio.mean().expand_as(ratio))
    assert embedder.distance(torch.zeros(5, 8), vectors).item() == pytest.approx(1, abs=1e-5)
    assert not placed.requires_grad


def test_a_single_sentence_is_anchored_at_the_origin():
    embedder = JointEmbedder(4, 6, 2)
    embedder.anchor(torch.ones(1, 6))
    assert embedder.text_projection(torch.ones(1, 6)).abs().max() < 1e-6
