"""List the samples to label next, or the labels to check again."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgmf.cli.data_options import add_data_arguments, read_data
from hgmf.cli.model_options import add_model_arguments, make_model, nest_options, read_side_text

if TYPE_CHECKING:
    import pandas as pd

    from hgmf.data import MultimodalData


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of ``hgmf label``."""
    add_data_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="a new CSV file; one that exists is never replaced",
    )
    parser.add_argument("--count", type=int, default=20, metavar="N", help="how many (default: %(default)s)")
    parser.add_argument("--check", action="store_true", help="list the likeliest wrong labels instead")
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Writes the table. It may come to hold a person's work, so there is no way to overwrite it."""
    from hgmf.cli import outputs

    _check_new(args.out)
    outputs.check_writable(args.out)
    data = read_data(args)
    table = _fitted(args, data).doubtful_labels(args.count) if args.check else _to_fill_in(args, data)
    for note in data.notes:
        print(f"Note: {note}")
    _check_new(args.out)
    outputs.write_csv(table.reset_index(names="id"), args.out)
    print(f"Wrote {len(table):,} {'labels to check' if args.check else 'samples to label'} in {args.out}")


def _check_new(path: Path) -> None:
    if path.exists():
        raise ValueError(f"{path} exists, and may hold labels: choose another file")


def _fitted(args: argparse.Namespace, data: "MultimodalData") -> Any:
    return make_model(args, data).fit(data, text=read_side_text(args, data))


def _to_fill_in(args: argparse.Namespace, data: "MultimodalData") -> "pd.DataFrame":
    """Empty label columns for the chosen samples. None of them has a label or is in the test split."""
    import numpy as np
    import pandas as pd

    from hgmf.data.rows import in_split, is_labelled
    from hgmf.preprocessing import Preprocessing
    from hypergraph.embedding.coverage import cover

    samples = pd.RangeIndex(len(data)) if data.ids is None else data.ids
    labels = pd.DataFrame(pd.Series(np.nan, samples) if data.y is None else data.y)
    test = in_split(data, "test")
    taught = is_labelled(labels) & ~test
    if len(labels[taught].drop_duplicates()) > 1:
        chosen = _fitted(args, data).next_labels(args.count, skip=samples[test])
    else:
        embedded = Preprocessing.fit(data, nest_options(args.modality_option)).embed(data)
        chosen = samples[cover(embedded, data.links, len(data), args.count, taught, allowed=~test)]
    return pd.DataFrame(index=chosen, columns=[name or "label" for name in labels.columns])
