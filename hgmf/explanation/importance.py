"""What a model relies on over many samples."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hgmf.data.schema import name_some
from hgmf.explanation.cases import Cases
from hgmf.explanation.features import attribute, column_names, needs_data
from hgmf.explanation.fitted import Fitted
from hgmf.explanation.focus import Focus
from hgmf.explanation.presence import Presence
from hgmf.explanation.shapley import LINKS, modality_shares

STEPS = 3


def of_modalities(estimator: Fitted, batches: Iterable[Cases], target: Any) -> pd.DataFrame:
    """See :meth:`Explainable.modality_importances`."""
    presence, parts = Presence(estimator), []
    for cases in batches:
        focus, scores = _focus(estimator, cases, target)
        start, end = focus(presence.levels[0]).numpy(), focus(scores).numpy()
        shares = modality_shares(cases, focus, presence, end, exact_up_to=0, pairs=1)
        towards = (np.sign(end[0] - start) / _unit(focus, target))[:, None]
        has = np.pad(cases.present.cpu().numpy(), [(0, 0), (0, 1)], constant_values=True)
        parts.append(((shares.own + shares.neighbours) * towards, shares.presence * towards, has))
    names = pd.Index([*estimator.schema_, LINKS], name="modality")
    values, measured, present = (pd.DataFrame(np.concatenate(part), columns=names) for part in zip(*parts))
    columns = {
        "importance": values.mean(),
        "error": values.std(ddof=0) / np.sqrt(len(values)),
        "when_present": values.where(present).mean(),
        "present": present.mean(),
        "presence": measured.mean(),
    }
    table = pd.DataFrame(columns).iloc[: None if values.iloc[:, -1].any() else -1]
    return table.sort_values("importance", ascending=False)


def of_features(estimator: Fitted, batches: Iterable[Cases], target: Any) -> pd.DataFrame:
    """See :meth:`Explainable.feature_importances`."""
    schema = estimator.schema_
    totals = {name: np.zeros(entry["width"] or 0) for name, entry in schema.items()}
    counts, explained = pd.Series(0, index=list(schema)), set()
    for cases in batches:
        if lost := needs_data(cases):
            raise ValueError(f"the model does not keep the columns of {name_some(lost)}: pass the data as X")
        focus = _focus(estimator, cases, target)[0]
        counts += cases.present.sum(0).cpu().numpy()
        for name, found in attribute(cases, focus, schema, STEPS).items():
            totals[name] += (1 / _unit(focus, target)) @ np.abs(found.contribution)
            explained.add(name)
    rows = [
        (name, feature, importance)
        for name, total in totals.items()
        if name in explained
        for feature, importance in zip(
            column_names(schema[name], np.arange(len(total))), total / counts[name]
        )
    ]
    table = pd.DataFrame(rows, columns=["modality", "feature", "importance"])
    return table.set_index(["modality", "feature"]).sort_values("importance", ascending=False, kind="stable")


def _focus(estimator: Fitted, cases: Cases, target: Any) -> tuple[Focus, Tensor]:
    """Returns what to account for, and the cases' scores. Labels and outputs take turns by default."""
    task = estimator.task_
    scores = cases.variants(torch.arange(len(cases), device=cases.present.device), cases.present).cpu()
    if target is None and not task.exclusive:
        count = len(task.names)
        return Focus(task, np.arange(len(cases)) * max(count // len(cases), 1) % count), scores
    return Focus.on(task, task.decode(scores[0]), target), scores


def _unit(focus: Focus, target: Any) -> np.ndarray:
    """Several outputs are pooled in standard deviations. One stays in its own units."""
    pooled = target is None and len(focus.task.names) > 1
    return focus.task.scale[focus.channels] if pooled else np.ones(len(focus.channels))
