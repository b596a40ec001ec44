"""Read Weka's ARFF files."""

import io
import re

import pandas as pd

from hgmf.data.errors import decoding
from hgmf.data.limits import MAX_CELLS, check_limit
from hypergraph.extras import require

_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S+)""", re.I)


def parse_arff(text: str) -> pd.DataFrame:
    """Dense rows are plain CSV, whose dates and strings the ARFF libraries refuse."""
    head, _, body = re.sub(r"(?m)^\s*%.*", "", re.sub(r"(?im)^@data", "@data", text)).partition("@data")
    kinds = {name.strip("'\""): kind.lower() for name, kind in _ATTRIBUTE.findall(head)}
    if not kinds or "relational" in kinds.values():
        raise ValueError("expected an ARFF file with @attribute lines and flat @data")
    words = {
        name: "category" if kind[0] == "{" else object for name, kind in kinds.items() if kind[0] in "{sd"
    }
    if body.lstrip().startswith("{"):
        check_limit(body.count("{") * len(kinds), MAX_CELLS, "cells in a sparse table, once unfolded")
        arff = require("arff", extra="files")
        with decoding("sparse ARFF"):
            rows = arff.loads(text)["data"]
        return pd.DataFrame(rows, columns=list(kinds)).astype(dict.fromkeys(kinds, float) | words)
    return pd.read_csv(
        io.StringIO(body),
        names=list(kinds),
        index_col=False,
        quotechar='"' if re.search(r'(?m)(^|,)\s*"', body) else "'",
        escapechar="\\",
        skipinitialspace=True,
        na_values=["?"],
        keep_default_na=False,
        dtype=words,
    )
