"""Predict new samples with a saved model."""

import argparse
from pathlib import Path

from hgmf.cli.data_options import add_data_arguments, read_data
from hgmf.cli.model_options import add_option_argument, nest_options
from hgmf.cli.train import MODEL, PREDICTIONS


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
    add_option_argument(parser, "modality")


def run(args: argparse.Namespace) -> None:
    """Loads the model, reads the samples as its training data was read, and writes their predictions."""
    from hgmf import load
    from hgmf.cli import outputs
    from hgmf.data.schema import name_some

    saved = args.model / MODEL if args.model.is_dir() else args.model
    files = [path for path in (args.out, args.embeddings) if path is not None]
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
        outputs.check_writable(path, args.overwrite)

    model = load(saved, args.device, modalities=nest_options(args.modality_option))
    data = model.match(read_data(args, model.schema_))
    outputs.write_csv(outputs.prediction_table(model, data), args.out)
    if args.embeddings:
        outputs.write_csv(outputs.embedding_table(model, data), args.embeddings)
    for note in data.notes:
        print(f"Note: {note}")
    absent = [name for name, modality in data.modalities.items() if not modality.present.any()]
    if absent:
        print(f"Note: the model also reads {name_some(absent, 20)}, which no sample here has")
    print(f"Predicted {len(data):,} samples. Wrote {' and '.join(map(str, files))}")
