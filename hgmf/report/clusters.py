"""What the report on a clusterer holds."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hgmf import plot
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.named_features import named_features
from hgmf.estimators.clusterer import HGMFClusterer
from hgmf.explanation.review import DOUBTFUL, pattern_colours
from hgmf.report.figures import picture
from hgmf.report.listing import MAX_LISTED, choose, detail, listing
from hypergraph.lookup import Lookup
from hypergraph.plot.scatter import principal

SHOWN = 6
MARKER_ROWS = 60


def clustered(model: HGMFClusterer, data: MultimodalData) -> dict[str, Any]:
    """The context of the template ``clusters.html``."""
    look, beliefs, embedding = model.graph_.lookup, np.asarray(model.beliefs_), np.asarray(model.embedding_)
    cluster, doubt = beliefs.argmax(1), 1 - beliefs.max(1)
    order, points = np.argsort(-doubt, kind="stable"), principal(embedding, embedding, 2)

    def table(rows: np.ndarray) -> pd.DataFrame:
        columns = {
            "id": look.ids[rows],
            "cluster": cluster[rows],
            "doubt": doubt[rows].astype(float).round(3),
        }
        status = np.where(doubt[rows] >= DOUBTFUL, "doubtful", "")
        return pd.DataFrame(columns | {"modalities": data.present[rows].sum(1), "status": status})

    listed, markers = choose(order, cluster, MAX_LISTED), model.markers_.groupby("cluster").head(SHOWN)
    values, details = _marker_values(data[listed], markers), {}
    of_cluster = {number: list(own.itertuples()) for number, own in markers.groupby("cluster")}
    for case, row in enumerate(listed):
        own = [
            (m.modality, m.feature, values[m.modality, m.feature][case], m.mean, m.mean_elsewhere, m.effect)
            for m in of_cluster.get(cluster[row], [])
            if (m.modality, m.feature) in values and data.modalities[m.modality].present[row]
        ]
        firmest = np.argsort(-beliefs[row])[:3]
        details[int(row)] = detail(
            f"It has {look.pattern_names[look.node_type[row]]}.",
            ("Clusters", ["cluster", "firmness"], zip(firmest, beliefs[row, firmest].round(3))),
            (
                "Its cluster's markers",
                ["modality", "feature", "value", "cluster mean", "elsewhere", "effect"],
                own,
            ),
            ("Nearest neighbours", ["id", "near in", "cluster", "distance"], _nearest(look, row, cluster)),
        )
    colours = {"cluster": cluster, "pattern": pattern_colours(look)}
    per_cluster = max(2, MARKER_ROWS // model.n_clusters_)
    return {
        "opening": model.summary(),
        "worries": [],
        "clusters": model.clusters_.round(2).rename(columns={"pattern_share": "share with it"}),
        "markers": model.markers_.groupby("cluster")
        .head(per_cluster)
        .rename(columns={"mean_elsewhere": "mean elsewhere"})
        .set_index(["cluster", "modality", "feature"]),
        "doubtful_from": DOUBTFUL,
        "listing": listing(table, order, details),
        "maps": {
            title: picture(plot.sample_map, points, pd.Series(by, dtype=object), title)
            for title, by in colours.items()
        },
    }


def _marker_values(data: MultimodalData, markers: pd.DataFrame) -> dict[tuple[str, str], np.ndarray]:
    """Each marker's value in each sample; NaN where its modality is absent."""
    found = {}
    for name, own in markers.groupby("modality"):
        modality = data.modalities[name]
        for features, values in named_features(modality):
            features = pd.Index(features).astype(str)
            for column in np.flatnonzero(features.isin(own["feature"])):
                known = values[:, [column]]
                found[name, features[column]] = whole = np.full(len(data), np.nan)
                whole[modality.present] = (known.toarray() if sp.issparse(known) else known)[:, 0]
    return found


def _nearest(look: Lookup, row: int, cluster: np.ndarray) -> list[tuple]:
    """The nearest in each block first."""
    found = [
        (place, str(look.ids[node]), band.name, cluster[node], distance)
        for band in look.bands(row)
        for place, (node, distance) in enumerate(zip(band.members[:SHOWN], band.distance))
    ]
    return [entry[1:] for entry in sorted(found, key=lambda entry: entry[0])[:SHOWN]]
