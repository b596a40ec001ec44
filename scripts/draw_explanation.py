"""Draws docs/images/explanation.png: the account of one unlabelled digit."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import SubFigure
from PIL import Image

from hgmf import HGMFClassifier
from hgmf.data import hide_cells, load_handwritten
from hgmf.explanation import Explanation
from hypergraph.palette import COLOURS

PATH = Path(__file__).parents[1] / "docs" / "images" / "explanation.png"
SHOWN = 7
CANDIDATES = 40


def draw_neighbours(figure: SubFigure, why: Explanation, pictures: np.ndarray) -> None:
    """The sample, and a row per block with the neighbours that get the most attention."""
    blocks = sorted(why.neighbours.groupby("block"), key=lambda pair: len(pair[0]))
    grid = figure.add_gridspec(len(blocks), SHOWN + 1, width_ratios=[2.1] + [1] * SHOWN)
    ax = figure.add_subplot(grid[:, 0], xticks=[], yticks=[])
    ax.imshow(pictures[why.sample], cmap="Greys")
    ax.set_xlabel("the model is not\ngiven its pixels", fontsize=9)
    for row, (block, table) in enumerate(blocks):
        for column, (sample, edge) in enumerate(table.head(SHOWN).iterrows(), 1):
            ax = figure.add_subplot(grid[row, column], xticks=[], yticks=[])
            agrees = edge["prediction"] == why.prediction
            ax.imshow(pictures[sample], cmap="Blues" if agrees else "Oranges", vmax=1.15 * pictures.max())
            ax.spines[:].set_visible(False)
            ax.set_xlabel(f"{edge['attention']:.1%}", fontsize=9, labelpad=1)
            if column == 1:
                title = f"near in {block.replace('+', ' + ')}"
                ax.annotate(title, (0, 1.08), xycoords="axes fraction", fontsize=10, in_layout=False)
    figure.supxlabel(
        f"Neighbours and their attention. Blue ones are taken for a {why.prediction}.", fontsize=10
    )


def main() -> None:
    """Of some unlabelled digits with two modalities but no pixels, takes the one the graph moves most."""
    whole = load_handwritten()
    data, rng = hide_cells(whole, 0.5, random_state=0), np.random.default_rng(0)
    labels = data.y.where(rng.random(len(data)) < 0.1)
    model = HGMFClassifier(random_state=0).fit(data, labels)
    sparse = (data.present.sum(1) == 2) & ~data.modalities["pixel"].present & labels.isna()
    accounts = [model.explain(row) for row in rng.permutation(np.flatnonzero(sparse))[:CANDIDATES]]
    why = max(accounts, key=lambda a: a.beliefs.loc[a.target] @ [1, -1])

    figure = plt.figure(figsize=(10, 4.4), layout="constrained")
    figure.suptitle(f"model.explain({why.sample})\n{why.summary}\n", fontsize=12)
    left, right = figure.subfigures(1, 2, width_ratios=[2, 1], wspace=0.05)
    left.get_layout_engine().set(hspace=0.16)  # type: ignore[union-attr, call-arg]
    draw_neighbours(left, why, whole.modalities["pixel"].take().reshape(-1, 16, 15))
    top, bottom = right.subplots(2, height_ratios=[3, 4])
    parts = why.modalities[["own", "neighbours"]].iloc[::-1]
    parts.plot.barh(ax=top, stacked=True, color=[COLOURS[0], COLOURS[4]], width=0.7, ylabel="")
    top.legend(ncols=2, frameon=False, loc="upper left", fontsize=9, borderpad=0)
    top.set(ylim=(-0.5, 2.2), xlabel=f"log-odds of a {why.prediction}")
    top.set_title("What each modality adds", loc="left", fontsize=10)
    gains = model.modality_gains().loc[why.sample].dropna().sort_values()
    gains.plot.barh(ax=bottom, color=COLOURS[2], width=0.7, xlabel="expected fall in log-loss")
    bottom.set_title("What to measure next", loc="left", fontsize=10)
    for ax in top, bottom:
        ax.spines[["top", "right"]].set_visible(False)

    figure.savefig(PATH, dpi=100)
    Image.open(PATH).convert("RGB").quantize(256, dither=Image.Dither.NONE).save(PATH, optimize=True)


if __name__ == "__main__":
    main()
