import torch

from hgmf.nn.calibration import MAX_ROWS, Fitted, Reservoir


def test_a_reservoir_samples_a_sorted_stream_evenly_and_keeps_columns_aligned():
    reservoir = Reservoir()
    for rows in torch.arange(20_000).split(500):
        reservoir.add(rows, -rows[:, None])
    rows, negated = reservoir.columns
    assert len(rows.unique()) == MAX_ROWS
    assert abs(rows.float().mean() - 10_000) < 500
    assert torch.equal(negated[:, 0], -rows)


def test_fitted_buffers_take_their_shape_from_a_checkpoint():
    fitted, fresh = torch.nn.Sequential(Fitted("table")), torch.nn.Sequential(Fitted("table"))
    fitted[0].store(table=torch.eye(3))
    fresh.load_state_dict(fitted.state_dict())
    assert torch.equal(fresh[0].table, torch.eye(3))
