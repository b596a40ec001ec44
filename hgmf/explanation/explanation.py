"""The account of one prediction."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from hgmf.explanation.html import cell, probability, render

SHOWN_NEIGHBOURS = 8


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """Why one sample got its prediction. A notebook shows it as tables with bars, and ``print`` as text.

    Scores and contributions are in ``units``, such as the log-odds of ``target``.

    Attributes:
        sample: The sample's id or row.
        kind: ``"multiclass"``, ``"multilabel"``, ``"regression"`` or ``"survival"``.
        prediction: The predicted class, the list of predicted labels, or the value of the explained output.
        target: The class, label or output that is explained.
        beliefs: Each class's probability or each output, ``with_graph`` and ``without_graph``. For a sample
            whose label was hidden at some point in training, ``held_out`` is what the model said then.
        baseline: The score of a sample of which nothing is known.
        score: This sample's score.
        graph_shift: How much of ``score`` is due to the neighbours.
        modalities: Each modality's ``contribution``, which add up to ``score - baseline``, and its parts:
            through the sample's ``own`` values, through the ``neighbours`` found in it, and by its mere
            ``presence`` or absence. The user's relations share a row, ``"(links)"``.
        features: The leading columns by ``contribution`` to the sample's own part, with their ``value`` in
            the user's units where it was given, and as ``standardised`` for the model.
        neighbours: One row per edge, by id: its ``block`` and ``distance``, the neighbour's ``pattern``,
            ``label`` and ``prediction``, its weight ``within_pattern``, the weight ``of_pattern``, and their
            product, ``attention``.
        notes: What is left out, and what to bear in mind.
        units: Those of the scores.
        continuous: Whether ``beliefs`` are outputs, and not probabilities.
    """

    sample: Any
    kind: str
    prediction: Any
    target: Any
    beliefs: pd.DataFrame
    baseline: float
    score: float
    graph_shift: float
    modalities: pd.DataFrame
    features: pd.DataFrame
    neighbours: pd.DataFrame
    notes: list[str]
    units: str
    continuous: bool

    @property
    def summary(self) -> str:
        """The prediction and the graph's part in it, in a sentence or two."""
        show = cell if self.continuous else probability
        joined, alone = map(show, self.beliefs.loc[self.target, ["with_graph", "without_graph"]])
        if self.continuous:
            named = len(self.beliefs) > 1 or isinstance(self.target, str)
            text = f"Predicted {self.target}: {joined}" if named else f"Predicted {joined}"
        else:
            labels = self.prediction if isinstance(self.prediction, list) else [self.prediction]
            text = f"Predicted {', '.join(map(str, labels)) or 'no label'}. "
            text += f"The probability of {self.target} is {joined}"
        return text + (f", and {alone} without the neighbours." if len(self.neighbours) else ".")

    def __repr__(self) -> str:
        tables = self.modalities, self.features, self.neighbours.head(SHOWN_NEIGHBOURS)
        shown = [
            t.dropna(axis=1, how="all").to_string(float_format=cell, na_rep="") for t in tables if len(t)
        ]
        return "\n\n".join([f"Sample {self.sample}. {self.summary}", *shown, *self.notes])

    def _repr_html_(self) -> str:
        return render("hgmf.explanation", "explanation.html", explanation=self, shown=SHOWN_NEIGHBOURS)
