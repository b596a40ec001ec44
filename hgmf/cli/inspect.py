"""Show what was understood of the data, before any training."""

import argparse
import json
from dataclasses import asdict

from hgmf.cli.data_options import add_data_arguments, read_data


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of ``hgmf inspect``."""
    add_data_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON for other programs")


def run(args: argparse.Namespace) -> None:
    """Read the data and print its summary."""
    from hgmf.data import summarize

    summary = summarize(read_data(args))
    print(json.dumps(asdict(summary), indent=2) if args.json else summary)
