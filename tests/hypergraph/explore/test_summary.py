import pytest
from torch_geometric.data import Batch


def test_the_summary_states_the_graphs_size(clinic):
    assert "6 samples, 3 modalities, 56% of cells missing. 8 hyperedges" in clinic._repr_html_()


def test_users_text_is_escaped(hostile):
    html = hostile._repr_html_()
    assert "&lt;script&gt;" in html and "&lt;img" in html
    assert "<script" not in html and "<img" not in html


def test_a_batch_falls_back_to_plain_text(clinic):
    batch = Batch.from_data_list([clinic, clinic])
    assert batch._repr_html_() is None and batch[0].neighbours("t").index.tolist() == ["s"]
    with pytest.raises(ValueError, match="batch"):
        batch.pattern_table()
