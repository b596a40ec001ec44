import numpy as np
import pytest
from scipy.ndimage import correlate1d

from hgmf.preprocessing.ragged import Ragged
from hgmf.preprocessing.random_kernels import RandomKernels


@pytest.fixture(scope="module")
def sequences():
    rng = np.random.default_rng(0)
    return Ragged.of([rng.standard_normal((n, 4), dtype=np.float32) for n in (1, 2, 9, 60, 60, 70, 200)])


def reference(kernels, k, steps):
    if kernels.differenced[k]:
        steps = np.diff(steps, axis=0, prepend=steps[:1])
    response = np.zeros(len(steps))
    for channel, taps in zip(kernels.channels[k], kernels.weights[k]):
        dilated = np.zeros(8 * kernels.dilations[k] + 1)
        dilated[:: kernels.dilations[k]] = taps
        response += correlate1d(steps[:, channel].astype(float), dilated, mode="constant") * (channel >= 0)
    trim = min(kernels.trims[k], len(steps) // 3)
    return (response[trim : len(steps) - trim, None] > kernels.thresholds[k]).mean(0)


def test_features_are_the_share_of_scipys_convolution_above_each_threshold(sequences):
    kernels = RandomKernels.fit(sequences, np.arange(4))
    found = kernels.transform(sequences).reshape(7, *kernels.thresholds.shape)[:, :100]
    expected = [[reference(kernels, k, sequences[row]) for k in range(100)] for row in range(7)]
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert 0.4 < found[3:].mean() < 0.6


def test_amounts_go_whole_to_the_channels_that_are_read(sequences):
    kernels = RandomKernels.fit(sequences, np.array([0, 2]))
    shares = kernels.by_channel(np.ones((1, kernels.thresholds.size)), 4)[0]
    assert shares.sum() == pytest.approx(kernels.thresholds.size) and not shares[[1, 3]].any()
