"""What a clustering found, as tables and as sentences."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_mutual_info_score

from hypergraph.hypernode_graph import HypernodeGraph

STABLE, UNSTABLE = 0.75, 0.5
FOLLOWS_PATTERNS = 0.2


@dataclass
class Findings:
    """The attributes of :class:`~hgmf.HGMFClusterer` of the same names, and what it could not use.

    Attributes:
        unused: The views that it left out.
        guessed: The number of samples that have no other view.
    """

    clusters: pd.DataFrame
    markers: pd.DataFrame
    candidates: pd.DataFrame | None
    pattern_dependence: float
    unused: list[str]
    guessed: int

    def sentences(self) -> list[str]:
        """How many clusters there are, how far to trust them, and whether they follow the patterns."""
        lines = self._about_clusters()
        if self.unused:
            lines.append(
                f"Not used, as they show no clusters and no tie to the rest: {', '.join(self.unused)}."
            )
        if self.guessed and len(self.clusters) > 1:
            lines.append(
                f"{self.guessed:,} samples have nothing that was used, so their cluster is a mere guess: "
                "leave out those of the lowest confidence."
            )
        return lines

    def _about_clusters(self) -> list[str]:
        sizes, stability = self.clusters["size"], self.clusters["stability"]
        if len(sizes) == 1:
            reason = "" if self.candidates is None else ": they are no lumpier than a Gaussian cloud"
            return [f"No structure: all {sizes.sum():,} samples are in one cluster{reason}."]
        how = "as asked" if self.candidates is None else "a number chosen from the data"
        lines = [
            f"{sizes.sum():,} samples fall in {len(sizes)} clusters ({how}), of {sizes.min():,} to "
            f"{sizes.max():,} samples.",
            f"{(stability >= STABLE).sum()} are stable: when random subsets are clustered afresh, "
            f"they come back with an overlap of at least {STABLE:.0%}.",
        ]
        if unstable := stability.index[stability < UNSTABLE].tolist():
            lines.append(
                f"Do not trust these clusters, which mostly dissolve: {', '.join(map(str, unstable))}."
            )
        follow = "partly follow" if self.pattern_dependence >= FOLLOWS_PATTERNS else "hardly depend on"
        lines.append(
            f"The clusters {follow} which modalities a sample has: {max(self.pattern_dependence, 0):.2f} on "
            "a scale from 0 (not at all) to 1 (entirely)."
        )
        return lines

    def state(self) -> dict[str, Any]:
        """Returns a tree for :func:`hypergraph.files.storage.write`."""
        return {
            name: v.to_dict("tight") if isinstance(v, pd.DataFrame) else v for name, v in vars(self).items()
        }

    @classmethod
    def from_state(cls, tree: dict[str, Any]) -> Self:
        """Restores what :meth:`state` returned."""
        frames = {name: pd.DataFrame.from_dict(v, "tight") for name, v in tree.items() if isinstance(v, dict)}
        return cls(**tree | frames)


def cluster_table(graph: HypernodeGraph, beliefs: np.ndarray, stability: np.ndarray) -> pd.DataFrame:
    """One row per cluster."""
    samples = pd.DataFrame({"confidence": beliefs.max(axis=1), "pattern": graph.lookup.node_type})
    by_cluster = samples.groupby(pd.Index(beliefs.argmax(axis=1), name="cluster"))
    commonest = by_cluster["pattern"].agg(lambda patterns: np.bincount(patterns).argmax())
    columns = {
        "size": by_cluster.size(),
        "stability": stability,
        "confidence": by_cluster["confidence"].mean(),
        "pattern": graph.lookup.pattern_names[commonest],
        "pattern_share": by_cluster["pattern"].agg(
            lambda patterns: np.bincount(patterns).max() / len(patterns)
        ),
    }
    return pd.DataFrame(columns)


def pattern_dependence(patterns: np.ndarray, clusters: np.ndarray) -> float:
    """The share of the information in the coarser of the two that the other holds too, beyond chance."""
    if len(np.unique(patterns)) == 1 or len(np.unique(clusters)) == 1:
        return 0.0
    return float(adjusted_mutual_info_score(patterns, clusters, average_method="min"))
