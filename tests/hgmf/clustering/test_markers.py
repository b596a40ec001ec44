import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from hgmf import MultimodalData
from hgmf.clustering.markers import markers

CLUSTERS = np.arange(120) % 2


def test_planted_markers_of_every_kind_are_found_and_noise_is_not():
    rng = np.random.default_rng(0)
    genes = pd.DataFrame(rng.normal(size=(120, 1500))).add_prefix("g")
    genes["g1200"] += 1e6 + 3 * CLUSTERS
    genes.iloc[:10] = genes.loc[20:25, "g1200"] = np.nan
    X = {
        "genes": genes,
        "counts": sp.csr_array(np.column_stack([np.ones(120), CLUSTERS])),
        "chart": pd.DataFrame({"site": np.where(CLUSTERS, "north", "south"), "age": rng.normal(size=120)}),
        "note": ["some fever" if cluster else "some" for cluster in CLUSTERS],
        "pulse": rng.normal(size=(120, 5, 2)) + CLUSTERS[:, None, None] * [0, 2],
    }
    table = markers(MultimodalData(X).modalities, CLUSTERS).query("cluster == 1").set_index("feature")
    assert set(table.index) == {"g1200", "1", "site=north", "site=south", "fever", "mean of 1"}
    means = genes["g1200"].groupby(CLUSTERS).mean()
    assert table.loc["g1200", "effect"] == pytest.approx((means[1] - means[0]) / genes["g1200"].std(ddof=0))
    assert table.loc["g1200", ["mean_elsewhere", "mean"]].tolist() == pytest.approx(means.tolist(), abs=1e-6)
