"""Wiring of ``weighting="qmf"``."""

from typing import Any

from hgmf.methods.context import Context
from hgmf.nn.qmf.qmf import QMF


def build(context: Context, **options: Any) -> QMF:
    """Builds the weighting stage; ``options`` are the keyword-only arguments of :class:`~hgmf.nn.QMF`."""
    return QMF(len(context.preprocessing.names), context.channels, context.task, context.num_rows, **options)
