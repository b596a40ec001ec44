"""Predict new samples with a saved model."""

import argparse
from contextlib import ExitStack
from pathlib import Path

from hgmf.cli.data_options import add_data_arguments, read_data_batches
from hgmf.cli.layout import MODEL, PREDICTIONS
from hgmf.cli.model_options import add_coverage_argument, add_option_argument, nest_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of ``hgmf predict``."""
    parser.add_argument(
        "model", type=Path, metavar="MODEL", help="the model.hgmf that hgmf train wrote, or its folder"
    )
    add_data_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the CSV file of predictions")
    parser.add_argument("--embeddings", type=Path, metavar="FILE", help="also write each sample's embedding")
    parser.add_argument("--overwrite", action="store_true", help="replace those files if they exist")
    parser.add_argument("--device", default="cpu", help="a torch device, such as cuda")
    add_coverage_argument(parser)
    add_option_argument(parser, "modality")


def run(args: argparse.Namespace) -> None:
    """Loads the model, then reads, predicts and writes the samples a batch at a time."""
    from hgmf import load
    from hgmf.cli import outputs, tables
    from hgmf.data.schema import name_some

    saved = args.model / MODEL if args.model.is_dir() else args.model
    files = [path for path in (args.out, args.embeddings) if path is not None]
    _check_outputs(files, saved, args)
    model = load(saved, args.device, modalities=nest_options(args.modality_option))
    links = None if model.graph_ is None else model.graph_.links or None
    done, absent = 0, list(model.schema_)
    notes: dict[str, None] = {}
    with ExitStack() as stack:
        write, *write_embeddings = (stack.enter_context(outputs.csv_writer(path)) for path in files)
        for data in map(model.match, read_data_batches(args, model.schema_, links)):
            write(tables.prediction_table(model, data, args.coverage, start=done))
            for write_more in write_embeddings:
                write_more(tables.embedding_table(model.transform(data), data, start=done))
            done += len(data)
            notes |= dict.fromkeys(data.notes)
            absent = [name for name in absent if not data.modalities[name].present.any()]
        _check_outputs(files, saved, args)  # Another run may have written them meanwhile.
    for note in notes:
        print(f"Note: {note}")
    if absent:
        print(f"Note: the model also reads {name_some(absent, 20)}, which no sample here has")
    print(f"Predicted {done:,} samples. Wrote {' and '.join(map(str, files))}")


def _check_outputs(files: list[Path], saved: Path, args: argparse.Namespace) -> None:
    from hgmf.cli.outputs import check_writable

    taken = {saved.resolve(), source := Path(args.data).resolve()}
    for path in files:
        if path.resolve() in taken:
            raise ValueError(
                f"{path} is named twice, and would be overwritten: give each output its own file"
            )
        if path.resolve().parent == source and path.name != PREDICTIONS:
            raise ValueError(
                f"{path} is among the data, and would be read as a modality: write it elsewhere, "
                f"or call it {PREDICTIONS}"
            )
        taken.add(path.resolve())
        check_writable(path, args.overwrite)
