"""The compiled loops of :class:`RandomKernels`."""

from functools import partial

import numpy as np

from hgmf.nn.conv.jit import compiled

_compile = partial(compiled, allocates=True)


@_compile
def lay_out(steps: np.ndarray, margin: int) -> np.ndarray:
    """A sequence and its changes, between margins of zeros: ``[2, channels, margin + steps + margin]``."""
    length, width = steps.shape
    planes = np.zeros((2, width, length + 2 * margin), dtype=np.float32)
    for t in range(length):
        for channel in range(width):
            planes[0, channel, margin + t] = steps[t, channel]
            planes[1, channel, margin + t] = steps[t, channel] - steps[max(t - 1, 0), channel]
    return planes


@_compile
def convolve(
    plane: np.ndarray, first: int, dilation: int, channels: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Fills ``out`` with one kernel's response, centred on the steps from ``first`` on."""
    taps = weights.shape[1]
    for t in range(len(out)):
        out[t] = 0
    for term in range(len(channels)):
        if channels[term] < 0:
            break
        row = plane[channels[term]]
        for tap in range(0, taps, 3):  # Three taps at a time spare two passes over `out`.
            start = first + (tap - taps // 2) * dilation
            a, b, c = row[start:], row[start + dilation :], row[start + 2 * dilation :]
            u, v, w = weights[term, tap], weights[term, tap + 1], weights[term, tap + 2]
            for t in range(len(out)):
                out[t] += u * a[t] + v * b[t] + w * c[t]


@_compile
def pool(
    steps: np.ndarray,
    starts: np.ndarray,
    lengths: np.ndarray,
    margin: int,
    dilations: np.ndarray,
    trims: np.ndarray,
    channels: np.ndarray,
    differenced: np.ndarray,
    weights: np.ndarray,
    thresholds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fills ``out[sequence, kernel, threshold]`` with the share of the response above the threshold."""
    for row in range(len(starts)):
        length = lengths[row]
        planes = lay_out(steps[starts[row] : starts[row] + length], margin)
        buffer = np.empty(length, dtype=np.float32)
        for k in range(len(dilations)):
            trim = min(trims[k], length // 3)
            response, plane = buffer[: length - 2 * trim], planes[1 if differenced[k] else 0]
            convolve(plane, margin + trim, dilations[k], channels[k], weights[k], response)
            for level in range(thresholds.shape[1]):
                threshold, count = thresholds[k, level], np.int32(0)
                for t in range(len(response)):
                    count = np.int32(count + (response[t] > threshold))
                out[row, k, level] = count / len(response)
