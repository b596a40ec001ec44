"""Clustering into a known number of classes, scored by matched accuracy. The peers need `imml`."""

import cases
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans, SpectralClustering
from sklearn.decomposition import PCA
from sklearn.metrics import confusion_matrix
from sklearn.preprocessing import normalize

MARGIN = 4.0


def load(name, seed, root):
    case = cases.load(name, 0.5, seed, root)
    case.count = int(case.y.max()) + 1
    return case


def matched(case, clusters):
    table = confusion_matrix(case.y, np.asarray(clusters))
    return 100 * table[linear_sum_assignment(-table)].sum() / len(case.y)


def ours(case, seed):
    from hgmf import HGMFClusterer

    return matched(case, HGMFClusterer(n_clusters=case.count, random_state=seed).fit_predict(case.X))


def reduced(case):
    from peers import scaled

    return [PCA(min(100, *x.shape), random_state=0).fit_transform(x).astype(float) for x in scaled(case)]


def kmeans(case):
    return matched(
        case, KMeans(case.count, n_init=5, random_state=0).fit_predict(normalize(np.hstack(reduced(case))))
    )


def spectral(case):
    model = SpectralClustering(case.count, affinity="nearest_neighbors", n_neighbors=15, random_state=0)
    return matched(case, model.fit_predict(normalize(np.hstack(reduced(case)))))


def from_imml(name):
    def peer(case):
        import imml.cluster

        views = [
            pd.DataFrame(np.where(has[:, None], x, np.nan)) for x, has in zip(reduced(case), case.present.T)
        ]
        if name == "PIMVC" and min(view.shape[1] for view in views) < case.count:
            return 0.0  # it refuses a view narrower than the number of clusters
        return matched(
            case, getattr(imml.cluster, name)(n_clusters=case.count, random_state=0).fit_predict(views)
        )

    peer.__name__ = name
    return peer


PEERS = (kmeans, spectral, *map(from_imml, ("NEMO", "EEIMVC", "LFIMVC", "PIMVC")))
