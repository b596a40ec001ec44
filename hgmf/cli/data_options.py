"""The arguments that say which data to read, and how."""

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hgmf.data import MultimodalData

_NAMES: dict[str, Any] = {"action": "append", "metavar": "COLUMN"}
_SWITCH: dict[str, Any] = {"action": argparse.BooleanOptionalAction}
_FLAGS: dict[str, dict[str, Any]] = {
    "label": {**_NAMES, "help": "what to predict (-1 is the last column); repeat for several outputs"},
    "time": {"metavar": "COLUMN", "help": "for survival: how long each sample was followed"},
    "event": {"metavar": "COLUMN", "help": "for survival: 1 if that ended in the event, 0 if censored"},
    "id": {"metavar": "COLUMN", "help": "sample ids; '' if there are none"},
    "split": {"metavar": "COLUMN", "help": "train, validation or test"},
    "group": {"metavar": "COLUMN", "help": "what related samples share, such as their subject"},
    "domain": {"metavar": "COLUMN", "help": "where each sample comes from"},
    "step": {"metavar": "COLUMN", "help": "in a table with several rows per sample, what orders them"},
    "edges": {**_NAMES, "metavar": "FILE", "help": "a table of linked pairs of ids"},
    "hyperedges": {**_NAMES, "metavar": "FILE", "help": "a table of ids and the hyperedge that each is in"},
    "text": {**_NAMES, "help": "free text"},
    "image": {**_NAMES, "help": "image paths, relative to the table"},
    "categorical": {**_NAMES, "help": "categories that look like numbers"},
    "ignore": {**_NAMES, "metavar": "NAME", "help": "a column, file or modality to leave out"},
    "na_values": {**_NAMES, "metavar": "WORD", "help": "another spelling of 'missing'"},
    "dates": {**_NAMES, "help": "a column that must hold dates"},
    "day_first": {**_SWITCH, "help": "01/02/2024 is the first of February"},
    "samples_in_columns": {**_SWITCH, "help": "each column is a sample"},
    "header": {**_SWITCH, "help": "the first row names the columns"},
    "skip_rows": {"type": int, "metavar": "N", "help": "rows above the header"},
    "delimiter": {"metavar": "CHAR", "help": "the mark between cells"},
    "decimal": {"metavar": "CHAR", "help": "the decimal mark"},
    "encoding": {"metavar": "NAME", "help": "the text encoding, if not UTF-8"},
    "sheet": {"metavar": "NAME", "help": "the sheet of a workbook"},
}


def add_data_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the DATA argument and the options of :func:`hgmf.data.read`."""
    parser.add_argument(
        "data",
        metavar="DATA",
        help="'handwritten', a folder with one table per modality and labels.csv, one wide table, "
        "or an .npz, .mat, .h5ad, .h5mu or .toml file",
    )
    group = parser.add_argument_group(
        "reading DATA", "Needed only where the files do not say; see hgmf inspect."
    )
    group.add_argument(
        "--modality",
        action="append",
        type=_column_group,
        metavar="NAME=COLUMNS",
        help="a group of columns, with commas or wildcards, as in rna='gene_*'",
    )
    for name, settings in _FLAGS.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)


def read_data(
    args: argparse.Namespace, schema: dict[str, Any] | None = None, stored_links: Any = None
) -> "MultimodalData":
    """Read what the arguments describe. For prediction, ``schema`` and ``stored_links`` are the model's."""
    from hgmf.data import read

    return read(args.data, schema=schema, stored_links=stored_links, **_options(args))


def read_data_batches(
    args: argparse.Namespace, schema: dict[str, Any], stored_links: Any = None
) -> Iterator["MultimodalData"]:
    """Read new samples a batch at a time, where the files allow it."""
    from hgmf.data.reading import read_batches

    return read_batches(args.data, schema=schema, stored_links=stored_links, **_options(args))


def _options(args: argparse.Namespace) -> dict[str, Any]:
    modalities: dict[str, list[str]] = {}
    for name, columns in args.modality or ():
        modalities.setdefault(name, []).extend(columns)
    return {name: getattr(args, name) for name in _FLAGS} | {"modalities": modalities or None}


def _column_group(text: str) -> tuple[str, list[str]]:
    name, _, columns = text.partition("=")
    if not (name and columns):
        raise argparse.ArgumentTypeError(f"expected NAME=COLUMNS, got {text!r}")
    return name, [column.strip() for column in columns.split(",")]
