import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from hgmf.tasks import Survival

TIME, EVENT = np.array([2.0, 2, 3, 5, 1, 5]), np.array([1.0, 1, 0, 1, 0, 0])


def coded(time=TIME, event=EVENT):
    return Survival.code(pd.DataFrame({"time": time, "event": event}))


def calibrated(time, event, risk):
    task, outcome = coded(time, event)
    ones = np.ones(len(time))
    task.calibrate(task.scores_of(risk[:, None]), outcome.numpy(), ones, np.arange(len(time)), ones)
    return task


def test_the_response_is_the_normal_score_of_the_time_or_its_expectation():
    rng = np.random.default_rng(0)
    score, follow_up = rng.normal(size=(2, 4000))
    event = score < follow_up
    expected = -np.where(event, score, stats.norm.pdf(follow_up) / stats.norm.sf(follow_up))
    task, outcome = coded(np.exp(np.minimum(score, follow_up)), event * 1.0)
    assert abs(task.response(outcome)[:, 0].numpy() - expected / expected.std()).mean() < 0.03


def test_calibration_makes_timid_risks_log_hazard_ratios():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=2000)
    task = calibrated(rng.exponential(np.exp(-risk)), np.ones(2000), 0.6 * risk)
    assert task.calibration.beliefs.std() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("seed", range(4))
def test_the_surprise_is_the_weighted_partial_likelihood_with_ties(seed):
    rng = np.random.default_rng(seed)
    time, event = rng.integers(0, 8, 30).astype(float), (rng.random(30) < 0.6).astype(float)
    task, outcome = coded(time, event)
    scores, weight = rng.normal(size=(2, 30)) * 3, rng.random((2, 30)) * (rng.random((2, 30)) < 0.8)
    risk = scores * task.scale
    at_risk = (weight * np.exp(risk)) @ (time[:, None] >= time)
    expected = (weight * event * (np.log(at_risk + 1e-300) - risk)).sum(1)
    found = task.surprise(torch.tensor(scores)[..., None], outcome, torch.tensor(weight))
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_a_set_without_weight_has_no_surprise_and_a_finite_gradient():
    task, outcome = coded()
    scores = torch.linspace(-60, 60, 6)[None, :, None].requires_grad_()
    surprise = task.surprise(scores, outcome, torch.zeros(1, 6))
    surprise.backward()
    assert surprise == 0 and scores.grad.isfinite().all()


def test_with_equal_risks_the_curve_is_kaplan_and_meiers():
    rng = np.random.default_rng(0)
    life, follow_up = rng.exponential(size=(2, 2000))
    time, event = np.minimum(life, follow_up), life < follow_up
    reference = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
    curve = calibrated(time, event * 1.0, np.zeros(2000)).survival(np.zeros((1, 1)), [0, 0.5, 1, 2])
    np.testing.assert_allclose(curve[0], reference.evaluate([0, 0.5, 1, 2]), atol=2e-3)


def test_a_curve_steps_at_the_time_of_the_event_and_risk_is_a_log_hazard_ratio():
    curves = calibrated(TIME, EVENT, np.zeros(6)).survival(np.array([[0.0], [np.log(2)]]), [1.99, 2, 99])
    np.testing.assert_allclose(-np.log(curves), [[0, 0.4, 0.9], [0, 0.8, 1.8]], atol=1e-9)
