"""What the supervised estimators share."""

import dataclasses
import warnings
from collections.abc import Mapping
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
from hgmf.estimators.labelling import Labelling
from hgmf.estimators.methods import MethodResults
from hgmf.estimators.persistence import Persistent
from hgmf.estimators.results import Transductive, by_id, write_results
from hgmf.estimators.side_text import class_descriptions, text_by_row
from hgmf.explanation.explainable import Explainable
from hgmf.model.assembly import model_for, warn_of_unread
from hgmf.model.model import Fit
from hgmf.model.results import Results
from hgmf.preprocessing import Preprocessing
from hgmf.settings import check_device, plain_settings, shared_settings
from hgmf.sources import Context
from hgmf.tasks import Labels, Task
from hgmf.training.checkpoint import Checkpoint
from hgmf.training.folds import Supervised
from hgmf.training.interrupt import deferred_interrupt
from hgmf.training.ranks import from_every_rank, from_first_rank, rank, sharing
from hgmf.training.trainer import Trainer, isolated_torch
from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.samples.alignment import is_one_matrix


class HGMFEstimator(Transductive, Labelling, MethodResults, Explainable, Persistent, Copyable):
    """The base of the supervised estimators. See :class:`hgmf.settings.Settings` for parameters.

    Where the input has ids, results are pandas objects indexed by them. Otherwise they are arrays.

    Attributes:
        model_: The fitted parts and the stored graph.
        task_: What is predicted.
        schema_: Each modality's kind, columns and width.
        ids_: The ids of the samples given to ``fit``, in the order of the results; ``None`` without ids.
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
        data = MultimodalData(X, y, edges=edges, hyperedges=hyperedges)
        labels = data.y
        if labels is None:
            raise ValueError("fit requires y to be passed, but the target y is None and X holds no labels")
        if isinstance(y, str | None) and "split" in data.meta:
            labels = labels.mask(pd.Series(in_split(data, "test"), labels.index), axis=0)
            given = in_split(data, "validation")
            validation = given if validation is None and given.any() else validation
        labels = self._labels(labels)
        taught, text_notes = self._with_described_classes(text, labels, data)
        task, outcome = self._code(taught)
        check_limit(
            outcome.numel() * (data.shape[1] + 1), MAX_EVIDENCE, "samples x classes x (modalities + 1)"
        )
        lines = text_by_row(text, taught, data.ids, wanted=self.grounding is not None)
        if lines and y is None and "split" in data.meta and not isinstance(text, Mapping):
            lines = [None if tested else line for line, tested in zip(lines, in_split(data, "test"))]
        group, notes = find_groups(data, groups)
        supervised = Supervised(
            outcome,
            _weights(sample_weight, data),
            None if group is None else torch.as_tensor(group, dtype=torch.long),
            _validation_mask(validation, data),
            torch.from_numpy(is_labelled(taught) & ~is_labelled(labels)),
        )

        device = check_device(self.device)
        with sharing(self.distributed), isolated_torch(device), deferred_interrupt() as stop:
            seed = from_first_rank(int(check_random_state(self.random_state).randint(2**31)))
            trainer = Trainer(seed, device, self.verbose, stop)
            if self.checkpoint is not None or self.distributed:
                digest = self._fingerprint(data, *supervised, lines)
                if len(set(from_every_rank(digest))) > 1:
                    raise ValueError("with distributed=True, every rank must have the same data and settings")
            if self.checkpoint is not None:
                trainer.checkpoint = Checkpoint(self.checkpoint, digest, seed, writes=rank() == 0)
                trainer.seed = trainer.checkpoint.tree["seed"]
            trainer.reseed("set-up")
            preprocessing = Preprocessing.fit(data, self.modalities, tokens=self.encoder == "transformer")
            model = kind(Context(shared_settings(self), preprocessing, task, class_descriptions(text, task)))
            fit = model.fit(data, supervised, lines, trainer)
            if trainer.checkpoint:
                trainer.checkpoint.write()
            if model.graph is not None and labels.ndim == 1:
                model.graph.set_labels(labels.to_numpy(), continuous=task.continuous)

            counts = data.present.sum(1)
            _calibrate(task, fit, counts)
            self.model_, self.task_, self.schema_, self.ids_ = model, task, data.schema, data.ids
            self.history_, self.seed_, self.settings_ = trainer.history, trainer.seed, plain_settings(self)
            self.notes_, labelled = notes + text_notes, fit.episodes.labelled.numpy()
            self.results_ = Results(
                task.decode(fit.scores),
                task.decode(fit.held_out),
                labelled,
                ~fit.episodes.pool.numpy(),
                fit.embedding.numpy(),
                data.fingerprints().view(np.int64),
                counts,
            )
        warn_of_unread(self, model)
        return self

    @property
    def graph_(self) -> HypernodeGraph | None:
        """The graph of the samples given to ``fit``; ``None`` if ``num_layers`` is 0."""
        return self.model_.graph

    def predict(self, X: Any, **links: Any) -> Any:
        """Predicts new samples, each attached to the stored graph on its own, without retraining.

        Args:
            X: The samples. Tables are joined by id.
            **links: Their ``edges`` and ``hyperedges``, if the model has relations.
        """
        data = self.match(X, **links)
        return by_id(self.task_.decisions(self._beliefs(data)), data.ids, self.task_.names)

    def predict_beliefs(self, X: Any, **links: Any) -> Any:
        """The probabilities or the outputs of new samples, always ``[samples, classes or outputs]``."""
        data = self.match(X, **links)
        return by_id(self._beliefs(data), data.ids, self.task_.names)

    def transform(self, X: Any, **links: Any) -> Any:
        """The fused embedding of each sample. A labelled training sample's has not seen its label."""
        data = self.match(X, **links)
        return by_id(self.results_.unseen(self.model_(data)[1].numpy(), data.fingerprints()), data.ids)

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> Any:
        """Fits, and returns ``embedding_``."""
        return self.fit(X, y, **params).embedding_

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
        if self.ids_ is not None and results.fingerprints is not None and results.embedding is not None:
            rows = self.ids_.astype(str).get_indexer(data.ids)
            same = (rows >= 0) & (results.fingerprints[rows] == data.fingerprints().view(np.int64))
            beliefs[same], embedding[same] = results.honest[rows[same]], results.embedding[rows[same]]
        write_results(container, key, data.ids, self.task_, beliefs, embedding)

    def match(self, X: Any, *, edges: Any = None, hyperedges: Any = None) -> MultimodalData:
        """Returns ``X`` with its modalities and columns in the order of training, matched by name."""
        check_is_fitted(self)
        if len(self.schema_) > 1 and is_one_matrix(X):
            raise ValueError(
                f"X is one matrix, but the model has {len(self.schema_)} modalities: give a dict"
            )
        stored = None if self.graph_ is None else self.graph_.links
        links = {"edges": edges, "hyperedges": hyperedges, "stored_links": stored or None}
        return MultimodalData(X, schema=self.schema_, **links).match(self.schema_)

    def _unseen(self, X: Any, links: dict[str, Any]) -> tuple[np.ndarray, Any, pd.Index | None]:
        """The beliefs, numbers of modalities and ids of ``X``, or else of the samples given to ``fit``."""
        check_is_fitted(self)
        if X is None:
            return self.results_.honest, self.results_.counts, self.ids_
        data = self.match(X, **links)
        return self._beliefs(data), data.present.sum(1), data.ids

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
        data = MultimodalData(X, y)
        if data.y is None:
            raise ValueError("score needs labels: pass y")
        labels = self._labels(data.y)
        known = is_labelled(labels)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known[: len(sample_weight)]]
        return data[known], labels[known].infer_objects(), weights

    def _code(self, y: Labels) -> tuple[Task, Tensor]:
        raise NotImplementedError

    def _fingerprint(self, data: MultimodalData, *labels: Any) -> str:
        """A digest of all that decides the result of a fit."""
        ignored = ("checkpoint", "verbose", "device")
        settings = {name: repr(value) for name, value in plain_settings(self).items() if name not in ignored}
        settings["modules"] = repr((self.encoder, self.modalities, self.core))
        links = {name: relation.state() for name, relation in data.links.items()}
        arrays = [part.numpy() if isinstance(part, Tensor) else part for part in labels]
        return joblib.hash((settings, data.fingerprints(), links, arrays))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = dataclasses.replace(tags.input_tags, allow_nan=True, sparse=True, dict=True)
        return tags


def _calibrate(task: Task, fit: Fit, counts: np.ndarray) -> None:
    episodes, rows = fit.episodes, ~fit.held_out.isnan().any(1)
    labels = episodes.outcome, episodes.weight, episodes.group, torch.tensor(counts)
    task.calibrate(fit.held_out[rows], *(part[rows].numpy() for part in labels))


def _weights(sample_weight: Any, data: MultimodalData) -> Tensor | None:
    if sample_weight is None:
        return None
    weights = data.per_row(sample_weight, "sample_weight").to_numpy(dtype=float, na_value=0)
    if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError("sample_weight must be one finite number of at least 0 for each sample")
    return torch.tensor(weights / (weights.max() or 1), dtype=torch.float32)


def _validation_mask(validation: Any, data: MultimodalData) -> Tensor | None:
    if validation is None:
        return None
    if np.asarray(validation).dtype != bool or np.shape(validation) != (len(data),):
        raise ValueError(f"validation must be a boolean mask with an entry for each of {len(data)} samples")
    return torch.tensor(data.per_row(validation, "validation").to_numpy(dtype=bool))
