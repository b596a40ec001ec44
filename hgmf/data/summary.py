"""What was understood of a data set."""

from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hgmf.data.multimodal_data import MultimodalData
from hgmf.data.schema import name_some
from hypergraph.samples.conversion import as_text
from hypergraph.samples.modality import Modality

_SHOWN = 10
_MOST_WHOLE_CLASSES = 100


@dataclass(frozen=True)
class Summary:
    """The facts about a data set, as plain values. ``print`` lays them out.

    Attributes:
        samples: How many there are.
        first_ids: The first few ids, or None if there are none.
        modalities: Each modality's ``kind``, ``width``, number of ``samples`` and a ``detail``.
        patterns: The number of samples with each combination of modalities, commonest first.
        labelled: How many samples have a label.
        labels: For each label column, its class counts, or its ``min``, ``mean`` and ``max``.
        meta: The counts of each split, group and domain.
        links: The number of edges, or of hyperedges, in each relation.
        never_together: The pairs of modalities that no sample has both of.
        notes: What the reader decided or left out, with the ids matched and unmatched.
    """

    samples: int
    first_ids: list[str] | None
    modalities: dict[str, dict[str, Any]]
    patterns: dict[str, int]
    labelled: int
    labels: dict[str, dict[str, float]]
    meta: dict[str, dict[str, float]]
    never_together: list[tuple[str, str]]
    notes: list[str]
    links: dict[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        absent = 1 - sum(m["samples"] for m in self.modalities.values()) / self.samples / len(self.modalities)
        ids = "no ids" if self.first_ids is None else f"ids {name_some(self.first_ids)}, ..."
        rows = [["modality", "kind", "width", "samples", ""]]
        for name, m in self.modalities.items():
            rows.append([name, m["kind"], f"{m['width'] or '-'}", f"{m['samples']:,}", m["detail"]])
        widths = [max(map(len, column)) for column in zip(*rows)]
        lines = [f"{self.samples:,} samples ({ids}); {absent:.1%} of modality cells absent", ""]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += ["", f"Patterns: {len(self.patterns):,}"]
        lines += [f"{count:>9,}  {pattern}" for pattern, count in list(self.patterns.items())[:_SHOWN]]
        if rare := list(self.patterns.values())[_SHOWN:]:
            lines.append(f"{sum(rare):>9,}  in {len(rare):,} rarer patterns")
        lines += ["", f"Labelled: {self.labelled:,} of {self.samples:,}"]
        lines += [f"  {name}: {_listing(values)}" for name, values in self.labels.items()]
        lines += [f"{role.capitalize()}: {_listing(counts)}" for role, counts in self.meta.items()]
        if self.links:
            lines.append(f"Links: {_listing(self.links)}")
        if self.never_together:
            lines.append(f"Never together: {'; '.join(' and '.join(pair) for pair in self.never_together)}")
        return "\n".join(
            [*lines, *(["", "Notes"] if self.notes else []), *(f"  {note}" for note in self.notes)]
        )


def summarize(data: MultimodalData) -> Summary:
    """Describe a data set, as ``hgmf inspect`` does.

    Example:
        >>> summarize(MultimodalData({"a": [1.0, None], "b": [None, "dry cough"]})).never_together
        [('a', 'b')]
    """
    present, names = data.present, np.array(data.names)
    patterns, counts = np.unique(present, axis=0, return_counts=True)
    dates = data.reading.get("dates", [])
    together = patterns.T @ patterns
    y = pd.DataFrame() if data.y is None else pd.DataFrame(data.y)
    return Summary(
        samples=len(data),
        first_ids=None if data.ids is None else data.ids[:3].tolist(),
        modalities={
            name: {
                "kind": m.kind,
                "width": m.width,
                "samples": int(m.present.sum()),
                "detail": _detail(m, dates),
            }
            for name, m in data.modalities.items()
        },
        patterns={" + ".join(names[patterns[i]]): int(counts[i]) for i in np.argsort(-counts, kind="stable")},
        labelled=int(y.notna().any(axis=1).sum()),
        labels={
            "y" if y.shape[1] == 1 and name in (0, None) else str(name): _describe(c) for name, c in y.items()
        },
        meta={str(role): _count(column) for role, column in data.meta.items()},
        never_together=[
            (data.names[i], data.names[j])
            for i, j in combinations(range(len(names)), 2)
            if not together[i, j]
        ],
        notes=list(data.notes),
        links={
            name: links.step.receive.nnz // 2 if links.kind == "edges" else len(links.ends)
            for name, links in data.links.items()
        },
    )


def _detail(modality: Modality, dates: list[str]) -> str:
    if modality.kind == "table":
        words = modality.values.select_dtypes("category").columns
        kinds = {"categorical": words[~words.isin(dates)], "dates": words[words.isin(dates)]}
        return "; ".join(f"{kind}: {name_some(names, 3)}" for kind, names in kinds.items() if len(names))
    if modality.kind == "sequence":
        lengths = [len(steps) for steps in modality.take()]
        steps = f"up to {max(lengths, default=0)} steps"
        return f"{steps} of {name_some(modality.columns, 3)}" if modality.columns else steps
    parts = ["sparse"] * sparse.issparse(modality.values) + [name_some(modality.columns or (), 3)]
    return "; ".join(filter(None, parts))


def _count(column: pd.Series) -> dict[str, float]:
    return {str(value): int(count) for value, count in pd.Series(as_text(column)).value_counts().items()}


def _describe(column: pd.Series) -> dict[str, float]:
    known = column.dropna()
    if known.dtype.kind in "iuf" and ((known % 1 != 0).any() or known.nunique() > _MOST_WHOLE_CLASSES):
        return {name: float(known.agg(name)) for name in ("min", "mean", "max")}
    return _count(known)


def _listing(values: dict[str, float]) -> str:
    shown = ", ".join(f"{name} ({value:,.7g})" for name, value in list(values.items())[:_SHOWN])
    return shown + (f" and {len(values) - _SHOWN:,} more" if len(values) > _SHOWN else "")
