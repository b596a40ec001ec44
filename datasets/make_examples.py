"""Write the synthetic examples: python datasets/make_examples.py datasets"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw


def write_omics(folder: Path, rng: np.random.Generator) -> None:
    """Three tables that cover different patients, in different orders and layouts."""
    folder.mkdir(parents=True, exist_ok=True)
    ids = pd.Index([f"{i:03d}" for i in range(1, 121)], name="id")
    subtype = rng.integers(3, size=len(ids))

    def measured(prefix: str, width: int) -> pd.DataFrame:
        values = 0.6 * rng.normal(size=(3, width))[subtype] + rng.normal(size=(len(ids), width))
        return pd.DataFrame(values.round(2), ids, [f"{prefix}{i + 1}" for i in range(width)])

    order = rng.permutation(len(ids))
    measured("gene", 20).iloc[order[:90]].to_csv(folder / "rna.csv")
    measured("cpg", 12).iloc[order[50:]].T.rename_axis("probe").to_csv(folder / "methylation.tsv", sep="\t")
    clinical = pd.DataFrame(
        {
            "age": rng.normal(55 + 5 * subtype, 9).round().astype(int),
            "smoker": np.where(rng.random(len(ids)) < 0.2 + 0.25 * subtype, "yes", "no"),
            "bmi": np.where(rng.random(len(ids)) < 0.1, np.nan, rng.normal(26, 4, len(ids)).round(1)),
        },
        ids,
    )
    clinical[rng.random(len(ids)) < 0.8].to_csv(folder / "clinical.csv")
    labels = pd.Series(np.array(["alpha", "beta", "gamma"])[subtype], ids, name="label")
    labels.iloc[:80].to_csv(folder / "labels.csv")


def write_parts(folder: Path, rng: np.random.Generator) -> None:
    """One wide table with measurements, an image path and a caption."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    phrases = {
        "washer": ["flat ring", "round spacer", "thin disc"],
        "nut": ["threaded hex", "six sided fastener", "hex piece"],
        "plate": ["square blank", "flat bracket", "four cornered piece"],
    }
    rows = []
    for number in range(1, 46):
        kind = number % 3
        label = list(phrases)[kind]
        row = {
            "id": f"P{number:02d}",
            "size_width": round(rng.normal(12 + 2 * kind, 2), 1),
            "size_height": round(rng.normal([2, 6, 3][kind], 0.7), 1),
        }
        if rng.random() < 0.6:
            picture = Image.new("L", (32, 32))
            circle = (*rng.integers(14, 19, size=2).tolist(), int(rng.integers(9, 14)))
            ImageDraw.Draw(picture).regular_polygon(circle, [24, 6, 4][kind], int(rng.integers(90)), fill=200)
            row["photo"] = f"images/{row['id']}.png"
            picture.save(folder / row["photo"])
        if rng.random() < 0.7:
            finish = rng.choice(["steel", "brass", "zinc plated", "worn"])
            row["caption"] = f"{finish} {rng.choice(phrases[label])}, from bin {rng.integers(1, 20)}"
        rows.append(row | {"label": label if number <= 33 else None})
    columns = ["id", "size_width", "size_height", "photo", "caption", "label"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "samples.csv", index=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    write_omics(out / "omics", np.random.default_rng(0))
    write_parts(out / "parts", np.random.default_rng(0))
