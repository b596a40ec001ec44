import numpy as np
import pytest
from scipy.stats import CensoredData, ecdf

from hgmf.tasks.scoring.kaplan_meier import kaplan_meier


def test_the_curve_and_its_band_are_scipys():
    rng = np.random.default_rng(0)
    time, event = rng.integers(1, 20, 80), rng.random(80) < 0.6
    event[time == time.max()] = False
    expected = ecdf(CensoredData.right_censored(time, ~event)).sf
    curve, band = kaplan_meier(time, event), expected.confidence_interval()
    for column, reference in ("survival", expected), ("low", band.low), ("high", band.high):
        assert curve[column].to_numpy() == pytest.approx(reference.evaluate(curve.index), abs=1e-6)
