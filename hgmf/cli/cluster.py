"""Find groups of samples, with no labels."""

import argparse
from pathlib import Path

from hgmf.cli.data_options import add_data_arguments, read_data
from hgmf.cli.layout import CLUSTERING, EMBEDDINGS, MARKERS, MODEL, PREDICTIONS, REPORT
from hgmf.cli.model_options import add_option_argument, add_seed_argument, nest_options
from hgmf.cli.optional import optional


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of ``hgmf cluster``."""
    add_data_arguments(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace the results in DIR")
    parser.add_argument("--clusters", type=int, metavar="N", help="how many (default: chosen from the data)")
    parser.add_argument("--embeddings", action="store_true", help=f"also write {EMBEDDINGS}")
    parser.add_argument(
        "--report", action=argparse.BooleanOptionalAction, default=True, help=f"write {REPORT} (the default)"
    )
    add_seed_argument(parser)
    add_option_argument(parser, "modality")


def run(args: argparse.Namespace) -> None:
    """Clusters, says what was found, and writes the results."""
    from hgmf import HGMFClusterer
    from hgmf.cli import outputs, tables
    from hgmf.cli.folder import run_folder

    wanted = [MODEL, PREDICTIONS, MARKERS] + [EMBEDDINGS] * args.embeddings + [REPORT] * args.report
    with run_folder(args.out, CLUSTERING, wanted, args.overwrite, args.data) as folder:
        data = read_data(args)
        for note in data.notes:
            print(f"Note: {note}")
        options = nest_options(args.modality_option)
        model = HGMFClusterer(args.clusters, modalities=options, random_state=args.seed).fit(data)
        print(*model.summary(), "", model.clusters_.to_string(float_format="{:.2f}".format), "", sep="\n")

        model.save(folder.stage(MODEL))
        outputs.write_csv(tables.cluster_table(model.beliefs_, data), folder.stage(PREDICTIONS))
        outputs.write_csv(model.markers_, folder.stage(MARKERS))
        if args.embeddings:
            outputs.write_csv(tables.embedding_table(model.embedding_, data), folder.stage(EMBEDDINGS))
        if args.report:
            with optional(f"{REPORT} was not written", args.debug):
                from hgmf.report import write_report

                write_report(model, data, folder.stage(REPORT))
        record = {
            "data": args.data,
            "notes": data.notes,
            "summary": model.summary(),
            "clusters": model.clusters_.reset_index(),
            "candidates": None if model.candidates_ is None else model.candidates_.reset_index(),
            "pattern_dependence": model.pattern_dependence_,
            "seed": args.seed,
            "versions": outputs.versions(),
        }
        folder.publish(record)
        print(folder.summary())
