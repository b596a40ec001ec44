"""What the classifier and the regressor share."""

import dataclasses
import os
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd
import torch
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from hgmf.assembly import check_combination
from hgmf.data.limits import MAX_EVIDENCE, check_limit
from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.rows import in_split, is_labelled
from hgmf.explanation.explainable import Explainable
from hgmf.methods import dicmor, grounding
from hgmf.model import isolated_torch
from hgmf.settings import Settings, check_device, check_settings, plain_settings
from hgmf.side_text import text_by_row
from hgmf.targets import Labels, Targets
from hgmf.training.checkpoint import Checkpoint
from hgmf.training.fitting import fit_model
from hgmf.training.interrupt import deferred_interrupt
from hgmf.training.ranks import from_first_rank, rank
from hgmf.training.trainer import Trainer
from hypergraph.hypernode_graph import HypernodeGraph
from hypergraph.samples.alignment import is_one_matrix


class HGMFEstimator(Explainable, Settings, BaseEstimator):
    """The base of :class:`HGMFClassifier` and :class:`HGMFRegressor`. See :class:`Settings` for parameters.

    Attributes:
        model_: The networks and the stored graph.
        schema_: Each modality's kind, columns and width.
        ids_: The ids of the samples given to ``fit``, in the order of the results; ``None`` without ids.
        labelled_: Whether each of them had a label.
        history_: The losses of each epoch of each phase.
        beliefs_: The probabilities or outputs of those samples, ``[samples, classes or outputs]``.
        held_out_: The same while a labelled sample's own label was hidden; NaN where it never was.
        settings_: The parameters at the time of ``fit``, as plain data.
    """

    def fit(self, X: Any, y: Any = None, *, text: Any = None, validation: Any = None) -> Self:
        """Trains on labelled and unlabelled samples together.

        After one Ctrl-C it finishes with the best model so far, and then raises ``KeyboardInterrupt``.

        Args:
            X: A dict or list of modalities, or a :class:`~hgmf.MultimodalData`. An all-NaN row, ``None`` or
                an id not listed marks an absent modality.
            y: Labels, NaN or ``None`` where unknown. By default those that ``X`` holds; if it also has a
                split, test rows count as unlabelled and validation rows as ``validation``.
            text: For grounding: a text or ``None`` per sample, or a dict from class to text.
            validation: A boolean mask of the labelled samples to validate on, in place of random ones.
        """
        check_settings(self)
        data = MultimodalData(X, y)
        check_combination(self, data.shape[1], len(data))
        labels = data.y
        if labels is None:
            raise ValueError("fit requires y to be passed, but the target y is None and X holds no labels")
        if y is None and "split" in data.meta:
            labels = labels.mask(pd.Series(in_split(data, "test"), labels.index), axis=0)
            given = in_split(data, "validation")
            validation = given if validation is None and given.any() else validation
        labels = self._labels(labels)
        targets, target = self._code(labels)
        check_limit(
            target.numel() * (data.shape[1] + 1), MAX_EVIDENCE, "samples x classes x (modalities + 1)"
        )
        lines = text_by_row(text, labels, data.ids, wanted=self.grounding is not None)
        mask = _validation_mask(validation, len(data))

        device = check_device(self.device)
        seed = from_first_rank(int(check_random_state(self.random_state).randint(2**31)))
        with isolated_torch(device), deferred_interrupt() as stop:
            trainer = Trainer(seed, device, self.verbose, stop)
            if self.checkpoint is not None:
                digest = self._fingerprint(data, target, lines, mask)
                trainer.checkpoint = Checkpoint(self.checkpoint, digest, seed, writes=rank() == 0)
                trainer.seed = trainer.checkpoint.tree["seed"]
            with torch.enable_grad():
                fit = fit_model(self, data, targets.task(), target, lines, mask, trainer)
            if trainer.checkpoint:
                trainer.checkpoint.write()
            if fit.model.graph is not None and labels.ndim == 1:
                fit.model.graph.set_labels(labels.to_numpy(), continuous=targets.kind == "regression")
            self.model_, self.targets_, self.schema_, self.ids_ = fit.model, targets, data.schema, data.ids
            self.history_, self.seed_, self.settings_ = trainer.history, trainer.seed, plain_settings(self)
            self.labelled_ = is_labelled(labels)
            self.beliefs_, self.held_out_ = targets.beliefs(fit.scores), targets.beliefs(fit.held_out)
        return self

    @property
    def graph_(self) -> HypernodeGraph | None:
        """The graph of the samples given to ``fit``; ``None`` if ``num_layers`` is 0."""
        return self.model_.graph

    @property
    def transduction_(self) -> np.ndarray:
        """The prediction for each sample given to ``fit``."""
        return self.targets_.decisions(self.beliefs_)

    @property
    def fusion_layer_(self) -> int:
        """The layer, counted from 0, at which the transformer starts to fuse the modalities."""
        if self.settings_["encoder"] != "transformer":
            raise AttributeError("fusion_layer_ exists only after a fit with encoder='transformer'")
        return self._stage("fusion", "encoder='transformer'").fusion_layer

    def predict(self, X: Any) -> np.ndarray:
        """Predicts new samples, each attached to the stored graph on its own, without retraining.

        Tables are joined by id, and ``match(X).ids`` gives the order of the results.
        """
        beliefs = self.predict_beliefs(X)
        return self.targets_.decisions(beliefs)

    def predict_beliefs(self, X: Any) -> np.ndarray:
        """The probabilities or the outputs of new samples, always ``[samples, classes or outputs]``."""
        data = self.match(X)
        return self.targets_.beliefs(self.model_(data)[0])

    def transform(self, X: Any) -> np.ndarray:
        """The fused embedding of each sample."""
        data = self.match(X)
        return self.model_(data)[1].numpy()

    def fit_transform(self, X: Any, y: Any = None, **params: Any) -> np.ndarray:
        """Fits, and returns the fused embedding of each sample, in the order of the other results."""
        data = MultimodalData(X, y)
        return self.fit(data, None if y is None else data.y, **params).transform(data)

    def match(self, X: Any) -> MultimodalData:
        """Returns ``X`` with its modalities and columns in the order of training, matched by name."""
        check_is_fitted(self)
        if len(self.schema_) > 1 and is_one_matrix(X):
            raise ValueError(
                f"X is one matrix, but the model has {len(self.schema_)} modalities: give a dict"
            )
        return MultimodalData(X).match(self.schema_)

    def recover(self, X: Any, sample: bool = False, random_state: int | None = None) -> dict[str, Any]:
        """Fills the absent vector and sequence modalities, in their own units. Needs ``recovery="dicmor"``.

        Args:
            X: The samples.
            sample: Whether to draw values, rather than give their expectation.
            random_state: The seed of the draws; by default the model's own.

        Returns:
            Each such modality with a row per sample: a frame if it has ids or column names.
        """
        data, stage = self.match(X), self._stage("recovery", "recovery='dicmor'")
        seed = self.seed_ if random_state is None else random_state
        filled = dicmor.recover(
            stage, self.model_.preprocessing, data, self.model_.encodings(data), sample, seed
        )
        for name, values in filled.items():
            columns = data.modalities[name].columns
            if isinstance(values, np.ndarray) and (columns is not None or data.ids is not None):
                filled[name] = pd.DataFrame(values, index=data.ids, columns=columns)
        return filled

    def modality_weights(self, X: Any) -> np.ndarray:
        """How far each sample's modalities are trusted, ``[samples, modalities]``, and 0 where absent.

        Without ``weighting="qmf"``, every modality that is present has weight 1.
        """
        data = self.match(X)
        weights = data.present.astype(np.float32)
        for rows, encoding in self.model_.encodings(data):
            if encoding.reliability is not None:
                weights[rows.numpy()] *= encoding.reliability.cpu().numpy()
        return weights

    def describe(self, X: Any) -> list[str]:
        """A sentence for each prediction. Needs ``grounding``. It is plausible text, not evidence."""
        data, stage, model = self.match(X), self._stage("grounding", "grounding"), self.model_
        sentences = []
        for encoding, present, edges in model.attached(data):
            with torch.no_grad():
                belief = model.task.belief(model.core(encoding, present, model.graph, edges)[0])
                sentences += grounding.describe(stage, model.memory, encoding.features, belief)
        return sentences

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole model to one file, atomically. :func:`hgmf.load` reads it."""
        from hgmf.saving.model_file import save

        check_is_fitted(self)
        save(self, path)

    def _labels(self, y: Labels) -> Labels:
        return y

    def _scored(self, X: Any, y: Any, sample_weight: Any) -> tuple[MultimodalData, Labels, Any]:
        """The arguments of ``score``, joined by id and without the unlabelled samples."""
        data = MultimodalData(X, y)
        if data.y is None:
            raise ValueError("score needs labels: pass y")
        labels = self._labels(data.y)
        known = is_labelled(labels)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known[: len(sample_weight)]]
        return data[known], labels[known].infer_objects(), weights

    def _code(self, y: Labels) -> tuple[Targets, Tensor]:
        raise NotImplementedError

    def _stage(self, name: str, setting: str) -> Any:
        stages = getattr(self.model_.encoder, "stages", {})
        if name not in stages:
            raise ValueError(f"this model has no {name}: fit it with {setting}")
        return stages[name]

    def _fingerprint(self, data: MultimodalData, *labels: Any) -> str:
        """A digest of all that decides the result of a fit."""
        ignored = ("checkpoint", "verbose", "device")
        settings = {name: repr(value) for name, value in plain_settings(self).items() if name not in ignored}
        settings["modules"] = repr((self.encoder, self.modalities))
        modalities = {name: (m.values, m.index) for name, m in data.modalities.items()}
        arrays = [part.numpy() if isinstance(part, Tensor) else part for part in labels]
        return joblib.hash((settings, modalities, arrays))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = dataclasses.replace(tags.input_tags, allow_nan=True, sparse=True, dict=True)
        return tags


def _validation_mask(validation: Any, size: int) -> Tensor | None:
    if validation is None:
        return None
    mask = np.asarray(validation)
    if mask.dtype != bool or mask.shape != (size,):
        raise ValueError(f"validation must be a boolean mask with an entry for each of {size} samples")
    return torch.tensor(mask)
