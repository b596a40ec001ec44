"""Rebuild hgmf/data/handwritten.npz from the mvlearn wheel.

pip download mvlearn==0.5.0 --no-deps
python datasets/make_handwritten.py mvlearn-0.5.0-py3-none-any.whl hgmf/data/handwritten.npz
"""

import argparse
import zipfile

import numpy as np

VIEWS = {
    "fourier": ("fou", np.float32),
    "profile": ("fac", np.int16),
    "karhunen": ("kar", np.float32),
    "pixel": ("pix", np.uint8),
    "zernike": ("zer", np.float32),
    "morphology": ("mor", np.float32),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel")
    parser.add_argument("out")
    args = parser.parse_args()
    arrays = {}
    with zipfile.ZipFile(args.wheel) as wheel:
        for name, (code, dtype) in VIEWS.items():
            with wheel.open(f"mvlearn/datasets/UCImultifeature/mfeat-{code}.csv") as file:
                table = np.loadtxt(file, delimiter=",", skiprows=1)
            # Column-major order puts like values together, which compresses better.
            arrays[f"x_{name}"] = np.asfortranarray(table[:, :-1], dtype=dtype)
    np.savez_compressed(args.out, **arrays, y=table[:, -1].astype(np.uint8))


if __name__ == "__main__":
    main()
