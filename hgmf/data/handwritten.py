"""The bundled data set."""

from importlib import resources

import numpy as np

from hgmf.data.multimodal_data import MultimodalData


def load_handwritten() -> MultimodalData:
    """Load UCI Multiple Features: 2,000 handwritten digits in six views, complete and sorted by class.

    The data is by Robert Duin (https://doi.org/10.24432/C5HC70), under CC BY 4.0.

    Example:
        >>> load_handwritten().names
        ['fourier', 'profile', 'karhunen', 'pixel', 'zernike', 'morphology']
    """
    with resources.files("hgmf.data").joinpath("handwritten.npz").open("rb") as file, np.load(file) as arrays:
        views = {key[2:]: np.ascontiguousarray(arrays[key], np.float32) for key in arrays if key != "y"}
        return MultimodalData(views, arrays["y"].astype(np.int64))
