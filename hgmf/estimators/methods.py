"""What the published methods give besides a prediction."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from hgmf.data.multimodal_data import MultimodalData
from hgmf.estimators.results import by_id
from hgmf.model.model import Model
from hgmf.nn.encoders.encoding import Encoding
from hgmf.nn.option_checks import check_counts
from hgmf.sources import Batches, NeuralSource
from hgmf.sources.neural import dicmor


class MethodResults:
    """The estimators' methods for recovery, weighting, grounding and the transformer."""

    model_: Model
    seed_: int
    index_: pd.Index | None
    settings_: dict[str, Any]
    match: Callable[..., MultimodalData]

    @property
    def fusion_layer_(self) -> int:
        """The layer, counted from 0, at which the transformer starts to fuse the modalities."""
        if self.settings_["encoder"] != "transformer":
            raise AttributeError("fusion_layer_ exists only after a fit with encoder='transformer'")
        return self._neural("fusion", "encoder='transformer'").stage("fusion").fusion_layer

    @torch.no_grad()
    def recover(self, X: Any, sample: bool = False, random_state: int | None = None) -> dict[str, Any]:
        """Fills the absent vector and sequence modalities, in their own units. Needs ``recovery="dicmor"``.

        Args:
            X: The samples.
            sample: Whether to draw values, rather than give their expectation.
            random_state: The seed of the draws; by default the model's own.

        Returns:
            Each such modality with a row per sample: a frame if it has ids or column names.
        """
        data, model = self.match(X), self.model_
        seed = self.seed_ if random_state is None else random_state
        check_counts("recover", 0, random_state=seed)
        generator = torch.Generator().manual_seed(int(seed)) if sample else None
        if model.recovery is None:
            source = self._neural("recovery", "recovery='dicmor'")
            stage, encodings = source.stage("recovery"), self._encodings(source, data)
            filled = dicmor.recover(stage, model.preprocessing, data, encodings, generator)
        else:
            filled = model.recovery.cpu()(model.cells(model.batches(data), model(data)[0]), generator)
        for name, values in filled.items():
            columns = data.modalities[name].columns
            if isinstance(values, np.ndarray) and (columns is not None or data.index is not None):
                filled[name] = pd.DataFrame(values, index=data.index, columns=columns)
        return filled

    @torch.no_grad()
    def modality_weights(self, X: Any) -> Any:
        """How far each sample's modalities are trusted, ``[samples, modalities]``.

        A cell that is absent, or that the model sets aside, has weight 0. :meth:`suspect_cells` says why.
        """
        data, model = self.match(X), self.model_
        samples, weights = model.batches(data), data.present.astype(np.float32)
        for rows in torch.arange(len(data)).split(model.batch_rows):
            reliability = model.encode(model.read(samples, rows), *samples.cells(rows)).reliability
            if reliability is not None:
                weights[rows.numpy()] *= reliability.cpu().numpy()
        return by_id(weights, data.index, data.names)

    def suspect_cells(self, X: Any = None) -> pd.DataFrame:
        """The cells that seem faulty, or to belong to another sample, least trusted first.

        Args:
            X: New samples. By default those given to ``fit``, each judged as if it were new.

        Returns:
            A row per cell: its sample's ``id`` or row number, ``modality``, ``trust`` and ``reason``.
        """
        check_is_fitted(self)
        model = self.model_
        if model.reliability is None:
            raise ValueError("this model does not check its cells: fit it again with the default priors")
        if X is None:
            return model.reliability.training_trust.suspects(self.index_, model.preprocessing.names)
        data = self.match(X)
        trust = model.reliability(Batches(data, model.preprocessing, model.device))
        return trust.suspects(data.index, data.names)

    @torch.no_grad()
    def describe(self, X: Any) -> list[str]:
        """A sentence for each prediction. Needs ``grounding``. It is plausible text, not evidence."""
        data, model = self.match(X), self.model_
        writer = model.describer or self._neural("grounding", "grounding").describe
        samples, belief = model.batches(data), model.task.belief(model(data)[0]).to(model.device)
        chunks = torch.arange(len(data)).split(model.batch_rows)
        return [sentence for rows in chunks for sentence in writer(samples, rows, belief[rows])]

    def _neural(self, stage: str, setting: str) -> NeuralSource:
        for source in self.model_.sources:
            if isinstance(source, NeuralSource) and source.stage(stage) is not None:
                return source
        raise ValueError(f"this model has no {stage}: fit it with {setting}")

    @torch.no_grad()
    def _encodings(self, source: NeuralSource, data: MultimodalData) -> Iterator[tuple[Tensor, Encoding]]:
        samples = self.model_.batches(data)
        for rows in torch.arange(len(data)).split(source.batch_rows):
            yield rows, source.encoders[0](source.read(samples, rows), samples.cells(rows)[0])
