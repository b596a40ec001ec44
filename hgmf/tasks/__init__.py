"""Tasks: what is predicted, how its labels are coded, and how scores become answers."""

from hgmf.tasks.classification import Classification
from hgmf.tasks.labels import Labels, class_labels
from hgmf.tasks.multiclass import Multiclass
from hgmf.tasks.multilabel import Multilabel
from hgmf.tasks.regression import Regression
from hgmf.tasks.survival import Survival
from hgmf.tasks.task import Task

TASKS: dict[str, type[Task]] = {task.kind: task for task in (Multiclass, Multilabel, Regression, Survival)}

__all__ = [
    "TASKS",
    "Classification",
    "Labels",
    "Multiclass",
    "Multilabel",
    "Regression",
    "Survival",
    "Task",
    "class_labels",
]
