"""The clusterer."""

import os
import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from hgmf.clustering.assigner import Assigner
from hgmf.clustering.count import choose_count
from hgmf.clustering.findings import Findings, cluster_table, pattern_dependence
from hgmf.clustering.markers import markers
from hgmf.clustering.partition import partition
from hgmf.clustering.relevance import relevant
from hgmf.clustering.stability import stability
from hgmf.data.limits import check_limit
from hgmf.data.multimodal_data import MultimodalData
from hgmf.estimators.inputs import MultimodalEstimator, check_bare_array
from hgmf.estimators.results import by_id, embedding_by_id
from hgmf.preprocessing import Preprocessing
from hypergraph.build import build_graph
from hypergraph.embedding.geometry import MAX_SAMPLES, Geometry
from hypergraph.embedding.link_views import link_view_name, link_views, views_of
from hypergraph.embedding.view import Views, draw, modality_views, select
from hypergraph.files import storage
from hypergraph.hypernode_graph import HypernodeGraph

MAX_CLUSTERS = 500
RANK_WITHOUT_CLUSTERS = 4


class HGMFClusterer(ClusterMixin, MultimodalEstimator):
    """Finds groups among samples that lack whole modalities, with no labels.

    Where the input has ids, ``labels_`` and the results of methods are pandas objects indexed by them.

    Args:
        n_clusters: The number of clusters, or ``None`` to choose it from 1 (no structure) to 30.
        modalities: For any modality, a dict of options.
        random_state: The seed.

    Attributes:
        n_clusters_: The number of clusters. They are numbered from the largest.
        beliefs_: How firmly each sample belongs to each cluster. Rows sum to 1, but are not calibrated.
        embedding_: What :meth:`transform` gives for the samples.
        graph_: Their graph, labelled by cluster.
        ids_: Their ids as text, or ``None``.
        index_: The same as they were given.
        schema_: Each modality's kind, columns and width.

    Example:
        >>> rng = np.random.default_rng(0)
        >>> group = np.arange(90) % 3
        >>> X = {name: 4 * np.eye(3)[group] + 0.3 * rng.normal(size=(90, 3)) for name in ("lab", "scan")}
        >>> X["lab"][:30] = X["scan"][60:] = np.nan
        >>> HGMFClusterer(random_state=0).fit(X).clusters_["size"].tolist()
        [30, 30, 30]
    """

    kind = "clusterer"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        modalities: dict[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.modalities = modalities
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, edges: Any = None, hyperedges: Any = None) -> Self:
        """Finds the clusters. Of more than 10,000 samples, so many define them and the rest are assigned.

        Args:
            X: A dict or list of modalities, a :class:`~hgmf.MultimodalData` or a PyG graph.
            y: Ignored, as are any labels that ``X`` holds.
            edges: Your own relations between pairs of samples, by name.
            hyperedges: Those between any number of samples.
        """
        check_bare_array(X)
        data = MultimodalData(X, edges=edges, hyperedges=hyperedges)
        self._check_count(len(data))
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        preprocessing = Preprocessing.fit(_featured(data), self.modalities)
        embedded = preprocessing.embed(data)
        views, messages = views_of(embedded, data.links, rng)

        rows = draw(len(data), MAX_SAMPLES, rng)
        drawn = relevant(select(views, rows), self.n_clusters, rng)
        if drawn:  # A sample with none of these views is assigned, but defines no cluster.
            rows = rows[np.unique(np.concatenate([view.rows for view in drawn.values()]))]
            drawn = select({name: views[name] for name in drawn}, rows)
        count, candidates = (
            (self.n_clusters, None) if self.n_clusters else choose_count(drawn, len(rows), rng)
        )
        assigner, beliefs, embedding = _by_size(_assigner(drawn, len(rows), count, rng), views, len(data))
        clusters = beliefs.argmax(axis=1)

        graph = build_graph(embedded, scale=False, y=clusters, edges=data.links)
        graph.set_ids(data.ids, data.index)
        offered = dict.fromkeys([*views, *map(link_view_name, data.links)])
        self.findings_ = Findings(
            cluster_table(graph, beliefs, stability(drawn, clusters[rows], beliefs.shape[1], rng)),
            markers(data[rows].modalities, clusters[rows]),
            candidates,
            pattern_dependence(graph.node_type.numpy()[rows], clusters[rows]),
            [name for name in offered if name not in drawn],
            int((~embedding.any(axis=1)).sum()),
        )
        self.preprocessing_, self.assigner_, self.messages_ = preprocessing, assigner, messages
        self.beliefs_, self.embedding_, self.graph_ = beliefs, embedding, graph
        self.ids_, self.index_, self.schema_ = data.ids, data.index, data.schema
        return self

    @property
    def labels_(self) -> Any:
        """The cluster of each sample given to ``fit``."""
        return by_id(self.beliefs_.argmax(axis=1), self.index_)

    @property
    def n_clusters_(self) -> int:
        return self.beliefs_.shape[1]

    @property
    def clusters_(self) -> pd.DataFrame:
        """By cluster: ``size``, ``stability``, mean ``confidence``, commonest ``pattern`` and its share."""
        return self.findings_.clusters

    @property
    def markers_(self) -> pd.DataFrame:
        """The features that set each cluster apart, strongest first."""
        return self.findings_.markers

    @property
    def candidates_(self) -> pd.DataFrame | None:
        """The evidence for each number of clusters; ``None`` if the number was given."""
        return self.findings_.candidates

    @property
    def pattern_dependence_(self) -> float:
        """How far the clusters follow the missing patterns: 0 by chance, and 1 if one decides the other."""
        return self.findings_.pattern_dependence

    def summary(self) -> list[str]:
        """What was found and how far to trust it, in a few sentences."""
        check_is_fitted(self)
        return self.findings_.sentences()

    def predict(self, X: Any, **links: Any) -> Any:
        """Assigns new samples, each on its own. ``links`` are their ``edges`` and ``hyperedges``."""
        data = self.match(X, **links)
        return by_id(self._apply(data)[0].argmax(axis=1), data.index)

    def predict_beliefs(self, X: Any, **links: Any) -> Any:
        """How firmly new samples belong to each cluster."""
        data = self.match(X, **links)
        return by_id(self._apply(data)[0], data.index)

    def transform(self, X: Any, **links: Any) -> Any:
        """Embeds samples in one space, whichever modalities they have, as rows of length 1."""
        data = self.match(X, **links)
        return embedding_by_id(self._apply(data)[1], data.index)

    def fit_transform(self, X: Any, y: Any = None, **links: Any) -> Any:
        """Fits, and returns the samples' embedding."""
        self.fit(X, **links)
        return embedding_by_id(self.embedding_.copy(), self.index_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole model to one file, atomically. :func:`hgmf.load` reads it."""
        check_is_fitted(self)
        seed = self.random_state if isinstance(self.random_state, Integral) else None
        parts = {
            name: getattr(self, name).state()
            for name in ("preprocessing_", "assigner_", "findings_", "graph_")
        }
        fitted = {name: getattr(self, name) for name in ("messages_", "beliefs_", "embedding_", "schema_")}
        settings = {"n_clusters": self.n_clusters, "random_state": seed}
        storage.write(path, "model", {"estimator": self.kind, "settings": settings, "fitted": fitted} | parts)

    @classmethod
    def from_state(
        cls, tree: dict[str, Any], device: Any, modalities: Mapping[str, Any] | None = None, **own: Any
    ) -> Self:
        """Restores the tree that :meth:`save` wrote. A clusterer runs on the CPU, whatever the device."""
        model = cls(**tree["settings"])
        for name, value in tree["fitted"].items():
            setattr(model, name, value)
        model.preprocessing_ = Preprocessing.from_state(tree["preprocessing_"], modalities)
        model.modalities = {part.name: part.state()["options"] for part in model.preprocessing_.parts}
        model.assigner_ = Assigner.from_state(tree["assigner_"])
        model.findings_ = Findings.from_state(tree["findings_"])
        model.graph_ = HypernodeGraph.from_state(tree["graph_"])
        model.ids_, model.index_ = model.graph_.ids, model.graph_.sample_index
        return model

    def _check_count(self, samples: int) -> None:
        if self.n_clusters is None:
            return
        if not isinstance(self.n_clusters, Integral) or self.n_clusters < 1:
            raise ValueError(f"n_clusters must be None or an integer of at least 1, not {self.n_clusters!r}")
        check_limit(self.n_clusters, MAX_CLUSTERS, "clusters")
        if self.n_clusters > samples:
            raise ValueError(f"n_clusters is {self.n_clusters}, but n_samples={samples}")

    def _apply(self, data: MultimodalData) -> tuple[np.ndarray, np.ndarray]:
        for note in self.preprocessing_.notes(data):
            warnings.warn(note, stacklevel=3)
        stored = self.graph_.links
        steps = {name: stored[name].attach(links) for name, links in data.links.items() if name in stored}
        views = modality_views(self.preprocessing_.embed(data)) | link_views(steps, self.messages_)
        return self.assigner_.apply(views, len(data))


def _featured(data: MultimodalData) -> MultimodalData:
    """With links, a modality that no sample has is passed over, if there are others."""
    present = {name: m for name, m in data.modalities.items() if m.present.any()}
    return data.with_modalities(present) if data.links and present else data


def _assigner(views: Views, samples: int, count: int, rng: np.random.Generator) -> Assigner:
    if not views:
        return Assigner({}, np.ones(1), np.zeros(1), width=1)
    if count == 1:
        return Assigner.fit(Geometry(views, samples, RANK_WITHOUT_CLUSTERS, rng), np.ones((samples, 1)))
    geometry = Geometry(views, samples, count, rng)
    return Assigner.fit(geometry, partition(geometry))


def _by_size(assigner: Assigner, views: Views, samples: int) -> tuple[Assigner, np.ndarray, np.ndarray]:
    """Drops empty clusters and numbers the rest from the largest. Also returns beliefs and embedding."""
    beliefs, embedding = assigner.apply(views, samples)
    sizes = np.bincount(beliefs.argmax(axis=1))
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return assigner.keep(order), beliefs[:, order] / beliefs[:, order].sum(axis=1, keepdims=True), embedding
