"""What the supervised estimators share."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
import torch
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from hgmf.data.groups import find_groups
from hgmf.data.limits import MAX_EVIDENCE, check_limit
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split, is_labelled
from hgmf.estimators.copyable import Copyable
from hgmf.estimators.inputs import MultimodalEstimator, check_bare_array
from hgmf.estimators.labelling import Labelling
from hgmf.estimators.methods import MethodResults
from hgmf.estimators.persistence import Persistent
from hgmf.estimators.results import Transductive, by_id, embedding_by_id, write_results
from hgmf.estimators.side_text import class_descriptions, text_by_row
from hgmf.estimators.supervision import label_weights, obeys_split, visible_labels
from hgmf.explanation.explainable import Explainable
from hgmf.explanation.presence import presence_notes
from hgmf.model.assembly import model_for, warn_of_unread
from hgmf.model.fit import Fit
from hgmf.model.results import Results
from hgmf.preprocessing import Preprocessing
from hgmf.settings import check_device, plain_settings, shared_settings
from hgmf.sources import Context
from hgmf.sources.batches import spread
from hgmf.tasks import Labels, Task
from hgmf.training.checkpoint import Checkpoint
from hgmf.training.folds import Supervised
from hgmf.training.interrupt import deferred_interrupt
from hgmf.training.ranks import from_every_rank, from_first_rank, rank, sharing
from hgmf.training.trainer import Trainer, isolated_torch
from hypergraph.hypernode_graph import HypernodeGraph


class HGMFEstimator(
    Transductive, Labelling, MethodResults, Explainable, Persistent, MultimodalEstimator, Copyable
):
    """The base of the supervised estimators. See :class:`hgmf.settings.Settings` for parameters.

    Where the input has ids, results are pandas objects indexed by them. Otherwise they are arrays.

    Attributes:
        model_: The fitted parts and the stored graph.
        task_: What is predicted.
        ids_: The ids of the samples given to ``fit``, in the order of the results; ``None`` without ids.
        index_: The same ids as they were given, which may be integers or dates; ``ids_`` holds them as text.
        notes_: What the fit found out about the data and acted on, in sentences.
        history_: The losses of each epoch of each phase.
        settings_: The parameters at the time of ``fit``, as plain data.
    """

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        groups: Any = None,
        sample_weight: Any = None,
        edges: Any = None,
        hyperedges: Any = None,
        text: Any = None,
        validation: Any = None,
    ) -> Self:
        """Trains on labelled and unlabelled samples together.

        After one Ctrl-C it finishes with the best model so far, and then raises ``KeyboardInterrupt``.

        Args:
            X: A dict or list of modalities, or a :class:`~hgmf.MultimodalData`. An all-NaN row, ``None`` or
                an id not listed marks an absent modality.
            y: Labels, NaN or ``None`` where unknown. By default those that ``X`` holds; if it also has a
                split, test rows count as unlabelled and validation rows as ``validation``.
            groups: Which samples belong together, such as a patient's. They are held out together, as are
                exact copies and the groups that ``X`` holds.
            sample_weight: The weight of each sample's label.
            edges: Your own relations between pairs of samples, by name.
            hyperedges: Those between any number of samples.
            text: For grounding: a text or ``None`` per sample, or a dict from class to text. Where a
                modality is text, a class that is described needs no label.
            validation: A boolean mask of the labelled samples to tune and stop on, in place of all of them.
        """
        kind = model_for(self)
        check_bare_array(X)
        data = MultimodalData(X, y, edges=edges, hyperedges=hyperedges)
        labels, validation = visible_labels(data, y, validation)
        labels = self._labels(labels)
        taught, text_notes = self._with_described_classes(text, labels, data)
        task, outcome = self._code(taught)
        check_limit(
            outcome.numel() * (data.shape[1] + 1), MAX_EVIDENCE, "samples x classes x (modalities + 1)"
        )
        lines = text_by_row(text, taught, data.ids, wanted=self.grounding is not None)
        if lines and obeys_split(data, y) and not isinstance(text, Mapping):
            lines = [None if tested else line for line, tested in zip(lines, in_split(data, "test"))]
        group, group_notes = find_groups(data, groups)
        supervised = Supervised(
            outcome,
            label_weights(sample_weight, data),
            None if group is None else torch.as_tensor(group, dtype=torch.long),
            validation,
            torch.from_numpy(is_labelled(taught) & ~is_labelled(labels)),
        )
        reading_notes = [] if isinstance(X, MultimodalData) else data.notes
        for note in reading_notes:
            warnings.warn(note, stacklevel=2)

        with self._trainer(data, *supervised, lines) as trainer:
            preprocessing = Preprocessing.fit(data, self.modalities, tokens=self.encoder == "transformer")
            outcome, task_notes = task.adapt(labels, outcome, partial(_features, preprocessing, data))
            model = kind(Context(shared_settings(self), preprocessing, task, class_descriptions(text, task)))
            fit = model.fit(data, supervised._replace(outcome=outcome), lines, trainer)
            if trainer.checkpoint:
                trainer.checkpoint.write()
            if model.graph is not None and labels.ndim == 1:
                model.graph.set_labels(labels.to_numpy(), continuous=task.continuous)
            self.results_ = _results(task, fit, data, labels, supervised.weight)
            self.model_, self.task_, self.schema_ = model, task, data.schema
            self.ids_, self.index_ = data.ids, data.index
            self.history_, self.seed_, self.settings_ = trainer.history, trainer.seed, plain_settings(self)
            self.notes_ = reading_notes + group_notes + text_notes + task_notes + fit.pool.notes
            self.notes_ += presence_notes(data.present, fit.episodes, data.names)
        warn_of_unread(self, model)
        return self

    @property
    def graph_(self) -> HypernodeGraph | None:
        """The graph of the samples given to ``fit``; ``None`` if ``num_layers`` is 0."""
        return self.model_.graph

    def match(self, X: Any, **links: Any) -> MultimodalData:
        """Returns ``X`` as the model reads it. The very samples given to ``fit`` keep their links."""
        data = super().match(X, **links)
        stored = {} if self.graph_ is None else self.graph_.links
        lacking, fitted = data.ids is None and stored.keys() - data.links.keys(), self.results_.fingerprints
        if lacking and fitted is not None and np.array_equal(data.fingerprints().view(np.int64), fitted):
            data.links = stored | data.links
        return data

    def predict(self, X: Any, **links: Any) -> Any:
        """Predicts new samples, each attached to the stored graph on its own, without retraining.

        Args:
            X: The samples. Tables are joined by id.
            **links: Their ``edges`` and ``hyperedges``, if the model has relations.
        """
        data = self.match(X, **links)
        return by_id(self.task_.decisions(self._beliefs(data)), data.index, self.task_.names)

    def predict_beliefs(self, X: Any, **links: Any) -> Any:
        """The probabilities or the outputs of new samples, always ``[samples, classes or outputs]``."""
        data = self.match(X, **links)
        return by_id(self._beliefs(data), data.index, self.task_.names)

    def transform(self, X: Any, **links: Any) -> Any:
        """The fused embedding of each sample. A labelled training sample's has not seen its label."""
        data = self.match(X, **links)
        embedding, rows = self.model_(data)[1].numpy(), self._fitted_rows(data)
        taught = (rows >= 0) & self.results_.labelled[rows]
        if self.results_.embedding is not None:
            embedding[taught] = self.results_.embedding[rows[taught]]
        return embedding_by_id(embedding, data.index)

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fits, and returns ``embedding_``."""
        return self.fit(X, y, **params).embedding_.copy()

    def annotate(self, container: Any, key: str = "hgmf") -> None:
        """Writes predictions and embeddings into a MuData or AnnData object, in place.

        They go in ``obs[f"{key}_prediction"]``, ``obsm[f"{key}_beliefs"]`` and ``obsm[f"X_{key}"]``. A sample
        that was given to ``fit`` gets that fit's results, and if it had a label, those that never saw it.
        """
        if not hasattr(container, "obsm"):
            raise ValueError(f"annotate takes a MuData or AnnData object, not a {type(container).__name__}")
        data, results = self.match(container), self.results_
        scores, embedding = self.model_(data)
        beliefs, embedding = self.task_.decode(scores), embedding.numpy()
        rows = self._fitted_rows(data)
        if results.embedding is not None:
            same = rows >= 0
            beliefs[same], embedding[same] = results.honest[rows[same]], results.embedding[rows[same]]
        write_results(container, key, data.ids, self.task_, beliefs, embedding)

    def _fitted_rows(self, data: MultimodalData) -> np.ndarray:
        """Each sample's row in ``results_``, or -1. It warns of labelled samples whose values changed."""
        namesakes = np.full(len(data), -1)
        if self.ids_ is not None and data.ids is not None:
            namesakes = self.ids_.get_indexer(data.ids)
        linked = self.graph_ is not None and bool(self.graph_.links)
        rows = self.results_.find(data.fingerprints(), namesakes, linked)
        changed = (namesakes >= 0) & self.results_.labelled[namesakes] & (rows < 0)
        if changed.any() and self.results_.embedding is not None:
            warnings.warn(
                f"{changed.sum():,} samples have the id of a labelled training sample, but other values or"
                " modalities. If they are the same samples, their results have seen their labels, and will"
                " separate by class even where there is no signal: use embedding_",
                stacklevel=3,
            )
        return rows

    def _unseen(self, X: Any, links: dict[str, Any]) -> tuple[np.ndarray, Any, pd.Index | None]:
        """The beliefs, numbers of modalities and ids of ``X``, or else of the samples given to ``fit``."""
        check_is_fitted(self)
        if X is None:
            return self.results_.honest, self.results_.counts, self.index_
        data = self.match(X, **links)
        return self._beliefs(data), data.present.sum(1), data.index

    def _beliefs(self, data: MultimodalData) -> np.ndarray:
        for note in self.model_.preprocessing.notes(data):
            warnings.warn(note, stacklevel=3)
        return self.task_.decode(self.model_(data)[0])

    def _labels(self, y: Labels) -> Labels:
        return y

    def _with_described_classes(self, text: Any, y: Labels, data: MultimodalData) -> tuple[Labels, list[str]]:
        return y, []

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[MultimodalData, Labels, Any]:
        """The arguments of ``score``, joined by id and without the unlabelled samples."""
        self._check_matrix(X)
        data = MultimodalData(X, y)
        if data.y is None:
            raise ValueError("score needs labels: pass y")
        labels = self._labels(data.y)
        known = is_labelled(labels)
        weights = (
            None if sample_weight is None else data.per_row(sample_weight, "sample_weight").fillna(0)[known]
        )
        return data[known], labels[known].infer_objects(), weights

    def _code(self, y: Labels) -> tuple[Task, Tensor]:
        raise NotImplementedError

    @contextmanager
    def _trainer(self, data: MultimodalData, *labels: Any) -> Iterator[Trainer]:
        """A seeded trainer, with its checkpoint. Until it is left, torch's state and Ctrl-C are set aside."""
        device = check_device(self.device)
        with sharing(self.distributed), isolated_torch(device), deferred_interrupt() as stop:
            seed = from_first_rank(int(check_random_state(self.random_state).randint(2**31)))
            trainer = Trainer(seed, device, self.verbose, stop)
            if self.checkpoint is not None or self.distributed:
                digest = self._fingerprint(data, *labels)
                if len(set(from_every_rank(digest))) > 1:
                    raise ValueError("with distributed=True, every rank must have the same data and settings")
            if self.checkpoint is not None:
                trainer.checkpoint = Checkpoint(self.checkpoint, digest, seed, writes=rank() == 0)
                trainer.seed = trainer.checkpoint.tree["seed"]
            trainer.reseed("set-up")
            yield trainer

    def _fingerprint(self, data: MultimodalData, *labels: Any) -> str:
        """A digest of all that decides the result of a fit."""
        ignored = ("checkpoint", "verbose", "device")
        settings = {name: repr(value) for name, value in plain_settings(self).items() if name not in ignored}
        settings["modules"] = repr((self.encoder, self.modalities, self.core))
        links = {name: relation.state() for name, relation in data.links.items()}
        arrays = [part.numpy() if isinstance(part, Tensor) else part for part in labels]
        return joblib.hash((settings, data.fingerprints(), links, arrays))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _features(preprocessing: Preprocessing, data: MultimodalData, rows: np.ndarray) -> np.ndarray:
    """Some samples' embedded modalities side by side, and which of them they have."""
    chosen, positions = data[rows], torch.arange(len(rows))
    embedded = [spread(modality, positions) for modality in preprocessing.embed(chosen).values()]
    return np.hstack([*embedded, chosen.present])


def _results(task: Task, fit: Fit, data: MultimodalData, y: Labels, weights: Tensor | None) -> Results:
    """Calibrates the task on the held-out scores, and then decodes all scores."""
    episodes, rows, counts = fit.episodes, ~fit.held_out.isnan().any(1), data.present.sum(1)
    labels = episodes.outcome, episodes.weight, episodes.group, torch.tensor(counts)
    task.calibrate(fit.held_out[rows], *(part[rows].numpy() for part in labels))
    return Results(
        task.decode(fit.scores),
        task.decode(fit.held_out),
        episodes.labelled.numpy(),
        fit.pool.unfamiliar.numpy(),
        fit.embedding.numpy(),
        data.fingerprints().view(np.int64),
        counts,
        groups=episodes.group.numpy(),
        present=data.present,
        truth=task.scorer(task.names).truth(y[episodes.labelled.numpy()]),
        weights=None if weights is None else weights.numpy(),
    )
