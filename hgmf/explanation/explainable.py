"""The estimators' methods for explanation."""

from collections.abc import Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted

from hgmf.data.multimodal_data import MultimodalData
from hgmf.explanation import importance
from hgmf.explanation.account import account
from hgmf.explanation.advisor import Advisor
from hgmf.explanation.cases import Cases
from hgmf.explanation.explanation import Explanation
from hgmf.explanation.fitted import Fitted
from hgmf.explanation.focus import Focus, spread
from hgmf.explanation.markers import markers
from hypergraph.lookup import check_count

BATCH_CASES = 64
MARKER_ROWS = 5000


class Explainable(Fitted):
    """Explains a fitted estimator. Where ``X`` is left out, the samples are those given to ``fit``."""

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
            data = self._as_data(sample)
            if X is not None or len(data) != 1:
                raise ValueError("explain takes one sample: an id or a row number with X, or data of one row")
            return self.explain(0 if data.ids is None else data.ids[0], data, target=target, top=top)
        if X is None:
            ids, row = self.ids_, _row(sample, self.ids_, len(self.results_.beliefs))
            case = None if self.model_.graph is None else Cases.stored(self.model_, np.array([row]))
            node = row
        else:
            data = self._as_data(X)
            ids, row = data.ids, _row(sample, data.ids, len(data))
            case = Cases.given(self.model_, data[row].match(self.schema_), np.array([row]))
            node = int(case.nodes[0])
        return account(self, row if ids is None else ids[row], case, node, target, top)

    def explore(self, sample: Any = None, X: Any = None) -> Any:
        """A notebook widget that shows the graph with the model in it, and takes new labels.

        Args:
            sample: Where to start; by default, at the worst error.
            X: The samples given to ``fit``, for features in your own units, and test labels.

        Returns:
            A :class:`~hgmf.explanation.explorer.ModelExplorer`.
        """
        from hgmf.explanation.explorer import ModelExplorer  # It imports matplotlib.

        check_is_fitted(self)
        return ModelExplorer(self, self.explain, None if X is None else self.own_samples(X), sample)

    def modality_importances(self, X: Any = None, *, target: Any = None, samples: int = 256) -> pd.DataFrame:
        """How far each modality moves predictions the way that they go, greatest first.

        Args:
            X: The samples to average over. The model flatters every modality on those it learnt from.
            target: A class, label or output. By default each sample's predicted class, or all outputs.
            samples: The most samples to use, drawn at random.

        Returns:
            The mean contribution of its values over all samples (``importance``), the standard ``error`` of
            that, the mean ``when_present``, and the share of samples in which it is ``present``. What having
            or lacking it adds, whatever the values, is apart in ``presence``.
        """
        return importance.of_modalities(self, self._batches(X, samples), target)

    def feature_importances(self, X: Any = None, *, target: Any = None, samples: int = 256) -> pd.DataFrame:
        """Each column's mean absolute contribution where its modality is present, greatest first.

        The arguments are those of :meth:`modality_importances`. Images and text have no columns.
        """
        return importance.of_features(self, self._batches(X, samples), target)

    def markers(self, X: Any, *, target: Any = None, top: int = 20) -> pd.DataFrame:
        """The features that go most clearly with the label, their sign, and their stability over folds.

        Args:
            X: The samples given to ``fit``. At most 5,000 of the labelled ones are read.
            target: A class, label or output. By default each in turn, and of two classes the second.
            top: The number of features for each.

        Returns:
            A row per ``target``, ``modality`` and ``feature``, with its ``sign`` and rank ``correlation``.
            The ``stability`` is the share of five folds without which it is still found, with that sign and
            beyond what chance gives among so many features and targets.
        """
        data, task, held_out = self.own_samples(X), self.task_, self.task_.calibration
        check_count("top", top)
        if held_out is None:
            raise ValueError("a model of file format 1 keeps no folds: fit it again for markers")
        targets = pd.DataFrame(task.response(torch.tensor(held_out.outcome)).numpy(), columns=task.names)
        if target is not None:
            targets = targets.iloc[:, Focus.on(task, self.results_.beliefs[:1], target).channels]
        elif task.exclusive and task.channels == 2:
            targets = targets.iloc[:, 1:]
        some = spread(len(targets), MARKER_ROWS)
        return markers(data[self.results_.calibrated[some]], targets.iloc[some], held_out.group[some], top)

    def own_samples(self, X: Any) -> MultimodalData:
        """Returns ``X`` matched to the model, or raises a ValueError unless it is what ``fit`` was given."""
        check_is_fitted(self)
        return same_samples(self._as_data(X).match(self.schema_), self.ids_, len(self.results_.beliefs))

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
            data, parts = self._as_data(X).match(self.schema_), []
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
        data = None if X is None else self._as_data(X).match(self.schema_)
        chosen = spread(len(self.results_.beliefs if data is None else data), samples)
        for rows in np.array_split(chosen, -(-len(chosen) // BATCH_CASES)):
            yield (
                Cases.stored(self.model_, rows)
                if data is None
                else Cases.given(self.model_, data[rows], rows)
            )

    def _as_data(self, X: Any) -> MultimodalData:
        return X if isinstance(X, MultimodalData) else MultimodalData(X, schema=self.schema_)


def same_samples(data: MultimodalData, ids: pd.Index | None, size: int) -> MultimodalData:
    """Returns the data, or raises a ValueError unless it has that many samples, and those ids in order."""
    if len(data) != size or (data.ids is not None and ids is not None and not ids.equals(data.ids)):
        raise ValueError("this needs the samples that the model was fitted on, in the same order")
    return data


def _row(sample: Any, ids: pd.Index | None, size: int) -> int:
    if ids is not None and str(sample) in ids:
        return ids.get_loc(str(sample))
    if (isinstance(sample, Integral) or (ids is None and sample.isdecimal())) and 0 <= int(sample) < size:
        return int(sample)
    known = "there are no ids" if ids is None else f"ids look like {ids[0]!r}"
    raise ValueError(f"no sample {sample!r}: {known}, and there are rows from 0 to {size - 1}")
