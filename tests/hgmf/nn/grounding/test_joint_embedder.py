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
