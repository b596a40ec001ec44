import numpy as np
from numba import njit

from hgmf.nn.conv.simd import exp_in_place


def test_exp_is_accurate_and_keeps_special_values():
    @njit
    def apply(values):
        exp_in_place(values, len(values))
        return values

    x = np.append(np.linspace(-87, 0, 4092), [-np.inf, -1e30, -200, np.nan]).astype(np.float32)
    np.testing.assert_allclose(apply(x.copy()), np.exp(x.astype(float)).astype(np.float32), rtol=3e-7)
