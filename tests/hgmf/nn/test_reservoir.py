import torch

from hgmf.nn.reservoir import MAX_ROWS, Reservoir


def test_a_reservoir_samples_a_sorted_stream_evenly_and_keeps_columns_aligned():
    reservoir = Reservoir()
    for rows in torch.arange(20_000).split(500):
        reservoir.add(rows, -rows[:, None])
    rows, negated = reservoir.columns
    assert len(rows.unique()) == MAX_ROWS
    assert abs(rows.float().mean() - 10_000) < 500
    assert torch.equal(negated[:, 0], -rows)
