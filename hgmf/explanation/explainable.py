"""The estimators' methods for explanation."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.schema import Schema
from hgmf.explanation import importance
from hgmf.explanation.account import account
from hgmf.explanation.advisor import Advisor
from hgmf.explanation.cases import Cases
from hgmf.explanation.explanation import Explanation
from hgmf.explanation.focus import spread
from hgmf.model.model import Model
from hgmf.model.results import Results
from hgmf.tasks import Task
from hypergraph.lookup import check_count

BATCH_CASES = 64


class Explainable:
    """Explains a fitted estimator. Where ``X`` is left out, the samples are those given to ``fit``."""

    model_: Model
    task_: Task
    schema_: Schema
    ids_: pd.Index | None
    results_: Results

    def explain(self, sample: Any, X: Any = None, *, target: Any = None, top: int = 10) -> Explanation:
        """Accounts for one prediction: its modalities, features and neighbours, and the graph's part.

        A sample is never its own neighbour. The model keeps no raw data, so without ``X`` the explanation
        holds what the graph can tell, and its ``notes`` say what ``X`` would add.

        Args:
            sample: An id, or an integer: a row number, unless it is also an id. Or the data of one sample.
            X: The data set that holds the sample, which may be a new one.
            target: The class, label or output to explain. By default the likeliest, or the first output.
            top: The number of features to list.

        Example:
            >>> from hgmf import HGMFClassifier
            >>> lab = pd.DataFrame({"crp": [1, 2, 50, 60], "age": [40, 70, 50, 55]}, ["al", "bo", "cy", "di"])
            >>> model = HGMFClassifier(random_state=0).fit({"lab": lab}, ["well", "well", "ill", None])
            >>> why = model.explain("di")
            >>> why.prediction, why.features.index[0], "di" in why.neighbours.index
            ('ill', ('lab', 'crp'), False)
        """
        check_is_fitted(self)
        check_count("top", top)
        if sample is None or (isinstance(sample, Real) and not isinstance(sample, Integral)):
            raise ValueError(f"a sample is named by its id or its row number, not by {sample!r}")
        if not isinstance(sample, str | Integral):
            data = MultimodalData(sample)
            if X is not None or len(data) != 1:
                raise ValueError("explain takes one sample: an id or a row number with X, or data of one row")
            return self.explain(0 if data.ids is None else data.ids[0], data, target=target, top=top)
        if X is None:
            ids, row = self.ids_, _row(sample, self.ids_, len(self.results_.beliefs))
            case = None if self.model_.graph is None else Cases.stored(self.model_, np.array([row]))
            node = row
        else:
            data = _as_data(X)
            ids, row = data.ids, _row(sample, data.ids, len(data))
            case = Cases.given(self.model_, data[row].match(self.schema_), np.array([row]))
            node = int(case.nodes[0])
        return account(self, row if ids is None else ids[row], case, node, target, top)

    def modality_importances(self, X: Any = None, *, target: Any = None, samples: int = 256) -> pd.DataFrame:
        """How far each modality moves predictions the way that they go, greatest first.

        Args:
            X: The samples to average over. The model flatters every modality on those it learnt from.
            target: A class, label or output. By default each sample's predicted class, or all outputs.
            samples: The most samples to use, drawn at random.

        Returns:
            Its mean contribution over all samples (``importance``) and ``when_present``, and the share of
            samples in which it is ``present``.
        """
        return importance.of_modalities(self, self._batches(X, samples), target)

    def feature_importances(self, X: Any = None, *, target: Any = None, samples: int = 256) -> pd.DataFrame:
        """Each column's mean absolute contribution where its modality is present, greatest first.

        The arguments are those of :meth:`modality_importances`. Images and text have no columns.
        """
        return importance.of_features(self, self._batches(X, samples), target)

    @torch.no_grad()
    def modality_gains(self, X: Any = None) -> pd.DataFrame:
        """How far measuring each absent modality is expected to lower each sample's log-loss, in nats.

        Gains compare across samples too, so they also say whom to measure first. It needs graph layers.

        Returns:
            Samples by modalities, NaN where the modality is present.
        """
        check_is_fitted(self)
        model, graph = self.model_, self.model_.graph
        if graph is None:
            raise ValueError(
                "the worth of a modality is read off the graph: fit with num_layers of 1 or more"
            )
        advisor, ids = Advisor(graph, self.task_, self.results_.beliefs), self.ids_
        if X is None:
            parts = [
                advisor.gains(self.results_.beliefs, advisor.present, graph.stars.edge_index.cpu().numpy())
            ]
        else:
            data, parts = _as_data(X).match(self.schema_), []
            size = model.batch_rows
            for rows in np.split(np.arange(len(data)), range(size, len(data), size)):
                cases = Cases.given(model, data[rows], rows)
                present, edges = cases.present, cases.edges
                beliefs = self.task_.decode(cases.scores(cases.encoding(), edges).cpu())
                parts.append(advisor.gains(beliefs, present.cpu().numpy(), edges.index.cpu().numpy()))  # type: ignore[union-attr]
            ids = data.ids
        return pd.DataFrame(np.concatenate(parts), ids, list(self.schema_))

    def next_modality(self, X: Any = None) -> pd.DataFrame:
        """The absent ``modality`` most worth measuring for each sample, and its ``gain``.

        Both are missing for a complete sample. See :meth:`modality_gains`.
        """
        gains = self.modality_gains(X)
        best = gains.max(axis=1)
        return pd.DataFrame(
            {"modality": gains.fillna(-np.inf).idxmax(axis=1).where(best.notna()), "gain": best}
        )

    def _batches(self, X: Any, samples: int) -> Iterator[Cases]:
        check_is_fitted(self)
        check_count("samples", samples)
        data = None if X is None else _as_data(X).match(self.schema_)
        chosen = spread(len(self.results_.beliefs if data is None else data), samples)
        for rows in np.array_split(chosen, -(-len(chosen) // BATCH_CASES)):
            yield (
                Cases.stored(self.model_, rows)
                if data is None
                else Cases.given(self.model_, data[rows], rows)
            )


def _as_data(X: Any) -> MultimodalData:
    return X if isinstance(X, MultimodalData) else MultimodalData(X)


def _row(sample: Any, ids: pd.Index | None, size: int) -> int:
    if ids is not None and str(sample) in ids:
        return ids.get_loc(str(sample))
    if (isinstance(sample, Integral) or (ids is None and sample.isdecimal())) and 0 <= int(sample) < size:
        return int(sample)
    known = "there are no ids" if ids is None else f"ids run from {ids[0]!r} to {ids[-1]!r}"
    raise ValueError(f"no sample {sample!r}: {known}, and rows from 0 to {size - 1}")
