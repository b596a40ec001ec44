import numpy as np
import pandas as pd
import pytest

from hgmf import MultimodalData
from hgmf.evaluation.splits import choose_splits, deal_folds, make_splits
from hgmf.tasks.scoring.classes import MulticlassScorer
from hgmf.tasks.scoring.numbers import RegressionScorer


def splits(data, kind, repeats=2, labelled=0.8):
    return make_splits(data, MulticlassScorer.of(data.y.dropna()), kind, repeats, labelled, seed=0)


def test_stratified_splits_keep_the_share_of_each_class_and_differ(data):
    first, second = splits(data, "stratified")
    assert data.y[first.test].value_counts().tolist() == [6, 6, 6]
    assert (first.test != second.test).any()


def test_a_rare_class_is_always_trained_on_and_unlabelled_samples_are_never_tested():
    data = MultimodalData({"a": np.ones((50, 1))}, ["rare"] + ["usual"] * 39 + [None] * 10)
    for split in splits(data, "stratified", repeats=5, labelled=0.1):
        assert not split.test[0] and not split.test[40:].any()


def test_no_group_is_on_both_sides(data):
    for split in splits(data, "grouped"):
        groups = data.meta["group"]
        assert groups[split.test].nunique() == 3 and not groups[~split.test].isin(groups[split.test]).any()


def test_each_domain_is_left_out_in_turn(data):
    left_out = [set(data.meta["domain"][split.test]) for split in splits(data, "domain", repeats=1)]
    assert left_out == [{"north"}, {"south"}, {"west"}]


def test_a_given_split_changes_only_its_seed(data):
    first, second = splits(data, "given")
    assert first.test.tolist() == second.test.tolist() == [False] * 60 + [True] * 30
    assert first.seed != second.seed


@pytest.mark.parametrize(
    ("columns", "kind"), [(["split", "group"], "given"), (["group"], "grouped"), (["domain"], "stratified")]
)
def test_auto_prefers_the_given_split_then_groups(data, columns, kind):
    assert choose_splits(MultimodalData(data, meta=data.meta[columns]), "auto") == kind


@pytest.mark.parametrize("kind", ["grouped", "domain", "given"])
def test_a_split_that_lacks_its_column_is_refused(data, kind):
    with pytest.raises(ValueError, match="needs each sample's|no labelled test"):
        splits(MultimodalData(data, meta=pd.DataFrame(index=data.ids)), kind)


@pytest.mark.parametrize("seed", range(20))
def test_folds_test_every_labelled_sample_once_in_whole_groups_of_even_number(seed):
    rng = np.random.default_rng(seed)
    size, count = rng.integers(20, 200), rng.integers(2, 11)
    groups = rng.integers(size // 2, size=size)
    data = MultimodalData(
        {"a": np.ones((size, 1))}, np.where(rng.random(size) < 0.8, rng.random(size), np.nan)
    )
    known = data.y.notna().to_numpy()
    tests = deal_folds(data, RegressionScorer.of(data.y[known]), groups, 1 - 1 / count, seed)
    assert len(tests) == min(count, len(set(groups[known])))
    assert (np.sum(tests, axis=0)[known] == 1).all()
    assert not any(np.isin(groups[test], groups[~test]).any() for test in tests)
    assert np.ptp([len(set(groups[test])) for test in tests]) <= 1


def test_each_round_of_splits_is_another_cross_validation(data):
    tests = np.array([split.test for split in splits(data, "stratified", repeats=10)])
    assert (tests[:5].sum(0) == 1).all() and (tests[5:].sum(0) == 1).all()
    assert len(np.unique(tests, axis=0)) == 10
