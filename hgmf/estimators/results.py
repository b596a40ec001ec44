"""What a fit says of its own samples, and the ids that results carry."""

from typing import Any

import numpy as np
import pandas as pd

from hgmf.estimators.inputs import embedding_names
from hgmf.model.results import Results
from hgmf.tasks import Task


class ResultFrame(pd.DataFrame):
    """A frame that also takes ``[rows, columns]`` by position, as scikit-learn's scorers ask of a result."""

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and self.columns.nlevels == 1:
            return self.to_numpy()[key]
        return super().__getitem__(key)


def by_id(values: np.ndarray, ids: pd.Index | None, columns: Any = None) -> Any:
    """A Series or a frame indexed by ``ids``. Without ids, the array as it is."""
    if ids is None:
        return values
    return pd.Series(values, ids) if values.ndim == 1 else ResultFrame(values, ids, columns)


def embedding_by_id(embedding: np.ndarray, ids: pd.Index | None) -> Any:
    """The same for an embedding."""
    return by_id(embedding, ids, embedding_names(embedding.shape[1]))


def write_results(
    container: Any, key: str, ids: pd.Index | None, task: Task, beliefs: np.ndarray, embedding: np.ndarray
) -> None:
    """Puts results into ``obs`` and ``obsm``. An observation that has no modality gets NaN."""
    names = container.obs_names
    rows = names if ids is None else ids
    decisions = pd.DataFrame(task.decisions(beliefs), rows).reindex(names)
    for column, name in zip(decisions, task.names):
        suffix = f"_{name}" if decisions.shape[1] > 1 else ""
        values = decisions[column]
        container.obs[f"{key}_prediction{suffix}"] = values.astype("category") if task.exclusive else values
    container.obsm[f"{key}_beliefs"] = pd.DataFrame(beliefs, rows, task.names.astype(str)).reindex(names)
    container.obsm[f"X_{key}"] = pd.DataFrame(embedding, rows).reindex(names).to_numpy()


class Transductive:
    """The results for the samples given to ``fit``: pandas objects indexed by id, or without ids, arrays."""

    results_: Results
    task_: Task
    index_: pd.Index | None

    @property
    def transduction_(self) -> Any:
        """The prediction for each sample."""
        return by_id(self.task_.decisions(self.results_.beliefs), self.index_, self.task_.names)

    @property
    def beliefs_(self) -> Any:
        """The probabilities or outputs of each sample, ``[samples, classes or outputs]``."""
        return by_id(self.results_.beliefs, self.index_, self.task_.names)

    @property
    def held_out_(self) -> Any:
        """The same while a labelled sample's label, and its group's, were hidden; NaN for the unlabelled."""
        return by_id(self.results_.held_out, self.index_, self.task_.names)

    @property
    def embedding_(self) -> Any:
        """The fused embedding of each sample, a labelled one's while its label was hidden."""
        if self.results_.embedding is None:
            raise AttributeError("a model of file format 1 holds no embeddings: call transform")
        return embedding_by_id(self.results_.embedding, self.index_)

    @property
    def unfamiliar_(self) -> Any:
        """Whether each sample is unlike any labelled one, as a sample of a class that nobody labelled is."""
        return by_id(self.results_.unfamiliar, self.index_)

    @property
    def labelled_(self) -> np.ndarray:
        """Whether each sample had a label."""
        return self.results_.labelled
