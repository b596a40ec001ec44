"""Predictions and embeddings as tables with a row per sample."""

from typing import Any

import numpy as np
import pandas as pd

from hgmf.data.multimodal_data import MultimodalData
from hgmf.estimators.clusterer import HGMFClusterer
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.evaluation.assessment import Assessment
from hgmf.evaluation.metrics import patterns


def prediction_table(
    model: HGMFEstimator | HGMFClusterer, X: Any, coverage: float = 0.9, start: int = 0
) -> pd.DataFrame:
    """Each new sample's ``id``, its prediction as the task writes it, and the ``modalities`` that it has.

    Samples without ids are numbered from ``start``.
    """
    data = model.match(X)
    beliefs = np.asarray(model.predict_beliefs(data))
    if isinstance(model, HGMFClusterer):
        return cluster_table(beliefs, data, start)
    table = _with_context(_decided(model.task_, beliefs), model.task_, beliefs, data, coverage)
    return _with_ids(table, data, start)


def training_table(
    model: HGMFEstimator, data: MultimodalData, assessment: Assessment | None, coverage: float
) -> pd.DataFrame:
    """The same for the samples given to ``fit``, with their labels. No prediction has seen its own label.

    A scored sample has the prediction that was scored. Any other that taught the model has the one made
    while its label was hidden.
    """
    task, results, y = model.task_, model.results_, model._labels(data.y)
    beliefs = results.honest.copy()
    table = _decided(task, beliefs, y)
    if assessment is not None and len(assessment.rows):
        beliefs[assessment.rows] = assessment.beliefs
        scored = assessment.predictions.set_axis(assessment.rows)[table.columns]
        table = pd.concat([table.drop(index=assessment.rows), scored]).sort_index()
    table = _with_context(table, task, beliefs, data, coverage)
    return _with_ids(table.assign(unfamiliar=results.unfamiliar), data)


def cluster_table(beliefs: np.ndarray, data: MultimodalData, start: int = 0) -> pd.DataFrame:
    """Each sample's ``id``, its ``cluster``, the ``confidence`` in that, and its ``modalities``."""
    table = pd.DataFrame({"cluster": beliefs.argmax(axis=1), "confidence": beliefs.max(axis=1)})
    return _with_ids(table.assign(modalities=patterns(data)), data, start)


def embedding_table(embedding: Any, data: MultimodalData, start: int = 0) -> pd.DataFrame:
    """Each sample's ``id`` and fused embedding."""
    return _with_ids(pd.DataFrame(np.asarray(embedding)).add_prefix("embedding_"), data, start)


def _decided(task: Any, beliefs: np.ndarray, y: Any = None) -> pd.DataFrame:
    scorer = task.scorer(task.names)
    return scorer.table(scorer.forecast(pd.DataFrame(beliefs, columns=task.names), task), y)


def _with_context(
    table: pd.DataFrame, task: Any, beliefs: np.ndarray, data: MultimodalData, coverage: float
) -> pd.DataFrame:
    """Adds what else may be true, if the model held labels out to tell, and what each sample has."""
    if task.calibration is not None:
        table = table.join(task.scorer(task.names).uncertainty(task, beliefs, coverage, data.present.sum(1)))
    return table.assign(modalities=patterns(data))


def _with_ids(table: pd.DataFrame, data: MultimodalData, start: int = 0) -> pd.DataFrame:
    return table.set_axis(table.index + start if data.ids is None else data.ids).reset_index(names="id")
