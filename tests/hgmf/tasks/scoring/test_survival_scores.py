from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import CensoredData, ecdf

from hgmf.tasks.scoring.concordance import concordance
from hgmf.tasks.scoring.survival import SurvivalScorer, integrated_brier


@pytest.mark.parametrize("seed", range(10))
def test_concordance_counts_every_comparable_pair_with_ties(seed):
    rng = np.random.default_rng(seed)
    time, event, risk = rng.integers(12, size=40), rng.integers(2, size=40), rng.integers(6, size=40)
    pairs = [
        (risk[i] > risk[j]) + (risk[i] == risk[j]) / 2
        for i, j in permutations(range(40), 2)
        if event[i] and (time[i] < time[j] or (time[i] == time[j] and not event[j]))
    ]
    assert concordance(time, event, risk) == pytest.approx(np.mean(pairs))


def test_concordance_without_an_event_is_undefined():
    assert np.isnan(concordance([1, 2], [0, 0], [1, 2]))


@pytest.mark.parametrize("seed", range(5))
def test_the_brier_score_of_the_kaplan_meier_curve_is_its_bernoulli_variance(seed):
    rng, times = np.random.default_rng(seed), np.array([2.0, 5.0, 8.0])
    time, event = rng.integers(1, 12, size=60).astype(float), rng.random(60) < 0.6
    curve = ecdf(CensoredData.right_censored(time, ~event)).sf.evaluate(times)
    expected = curve * (1 - curve) @ [0.25, 0.5, 0.25]
    assert integrated_brier(time, event, np.tile(curve, (60, 1)), times) == pytest.approx(expected)


def test_censoring_leaves_the_brier_score_where_it_was():
    rng, times = np.random.default_rng(0), np.linspace(0.2, 1.5, 6)
    rate = np.exp(rng.normal(size=20_000))
    failure, censoring = rng.exponential(1 / rate), rng.exponential(2, 20_000)
    curves = np.exp(-np.outer(rate, times))
    whole = integrated_brier(failure, np.ones(20_000, dtype=bool), curves, times)
    censored = integrated_brier(np.minimum(failure, censoring), failure < censoring, curves, times)
    assert censored == pytest.approx(whole, abs=0.003)


def test_a_curve_given_in_steps_is_read_at_the_scorers_times():
    beliefs = pd.DataFrame([[0.3, 0.8, 0.5]], columns=["risk", 2.0, 4.0])
    assert SurvivalScorer(["risk"], [1, 2, 3, 9]).forecast(beliefs).tolist() == [[0.3, 1, 0.8, 0.8, 0.5]]
