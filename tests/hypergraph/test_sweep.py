import pytest

from hypergraph import compare_k


def test_each_k_gets_the_figures_worked_by_hand(clinic):
    table = compare_k(clinic, [1, 2, 9])
    assert table["edges"].tolist() == [0, 7, 18]
    assert table["components"].tolist() == [6, 2, 2]
    assert table.loc[[2, 9], "agreement"].tolist() == pytest.approx([5 / 6, 6 / 14])
    assert table.loc[9, "chance"] == pytest.approx(6 / 14)
