"""What explanations read of an estimator."""

from collections.abc import Callable

import pandas as pd

from hgmf.data.schema import Schema
from hgmf.model.model import Model
from hgmf.model.results import Results
from hgmf.tasks import Labels, Task


class Fitted:
    """The attributes that ``fit`` leaves."""

    model_: Model
    task_: Task
    schema_: Schema
    ids_: pd.Index | None
    index_: pd.Index | None
    results_: Results
    _labels: Callable[..., Labels]
