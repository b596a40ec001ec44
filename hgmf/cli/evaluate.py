"""Compare the model with baselines on your data, as it is and as modalities fail."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgmf.cli.data_options import add_data_arguments, read_data
from hgmf.cli.layout import EVALUATION, OUT_OF_FOLD, PLOT, RUNS, SUMMARY
from hgmf.cli.model_options import add_comparison_arguments, add_model_arguments, make_model, read_side_text
from hgmf.evaluation import choices

if TYPE_CHECKING:
    from hgmf.cli.folder import RunFolder
    from hgmf.evaluation import Evaluation

_RATES: dict[str, Any] = {"nargs": "*", "type": float, "metavar": "RATE"}
_SWEEP: dict[str, dict[str, Any]] = {
    "splits": {
        "choices": choices.SPLITS,
        "help": "auto: the data's own split, else by group, else stratified",
    },
    "folds": {"type": int, "metavar": "K", "help": "cross-validate in K folds; the defaults make five"},
    "repeats": {"type": int, "metavar": "N", "help": "how often to split and fit, or to cross-validate"},
    "labelled": {"type": float, "metavar": "SHARE", "help": "of the labels, or of the groups, to train on"},
    "protocol": {"choices": choices.PROTOCOL_CHOICES, "help": "auto: both, and for failures just one"},
    "missing_cells": {**_RATES, "help": "shares of cells to make absent; by default each tenth"},
    "missing_samples": {**_RATES, "help": "shares of samples to make incomplete"},
    "mechanisms": {"nargs": "+", "choices": choices.MECHANISMS, "help": "what decides which cells go"},
    "subsets": {"choices": choices.SUBSETS, "help": "of modalities; each: each alone and each left out"},
    "noise": {**_RATES, "metavar": "LEVEL", "help": "levels of noise in half the cells, such as 5 10"},
    "noise_kind": {"choices": choices.NOISES},
    "failures_in": {"choices": choices.SCOPES, "help": "the samples that fail; all refits for each failure"},
    "ablation": {"action": argparse.BooleanOptionalAction, "help": "score the model with no graph too"},
    "sentiment": {"action": "store_true", "help": "add Acc-2 and Acc-7 to a regression's metrics"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of ``hgmf evaluate``."""
    add_data_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="for JSON, CSV and the plot; an unfinished sweep in it resumes",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the results in DIR, starting afresh"
    )
    parser.add_argument("--format", choices=["table", "json", "csv"], default="table", help="what to print")
    parser.add_argument("--metric", metavar="NAME", help="for the tables and the plot, such as auroc")
    parser.add_argument(
        "--progress", action=argparse.BooleanOptionalAction, help="show a bar; by default only in a terminal"
    )
    group = parser.add_argument_group("the sweep", "What is not given keeps the default of hgmf.evaluate.")
    for name, settings in _SWEEP.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)
    add_comparison_arguments(group)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Runs the sweep, or what is left of it, then writes and prints the results."""
    from hgmf.cli.folder import run_folder

    if args.out is None:
        _evaluate(args, None)
        return
    with run_folder(args.out, EVALUATION, EVALUATION.others, args.overwrite, args.data) as folder:
        _evaluate(args, folder)


def _evaluate(args: argparse.Namespace, folder: "RunFolder | None") -> None:
    from hgmf.cli import outputs

    try:
        result, notes = _sweep(args, folder.checkpoint if folder else None)
    except KeyboardInterrupt:
        kept = "The finished runs are kept. The same command, without --overwrite, resumes."
        raise KeyboardInterrupt(kept if folder else "With --out, finished runs would be kept.") from None
    summary = result.summary(None)
    record = {
        "data": args.data,
        "task": result.task,
        "notes": notes + result.notes,
        "verdicts": result.verdicts(args.metric),
        "settings": result.settings,
        "versions": outputs.versions(),
        "summary": summary,
        "comparison": result.comparison(args.metric),
        "by_class": result.by_class(),
    }
    if folder:
        for name, table in {SUMMARY: summary, RUNS: result.runs, OUT_OF_FOLD: result.predictions()}.items():
            outputs.write_csv(table, folder.stage(name))
        if summary["failure"].isin(["cells", "samples"]).any():
            outputs.write_figure(result.plot(args.metric), folder.stage(PLOT))
        folder.publish(record)
        folder.checkpoint.unlink()
    if args.format == "json":
        print(outputs.to_json(record))
    elif args.format == "csv":
        outputs.print_csv(summary)
    else:
        print(*(f"Note: {note}" for note in notes), result.to_text(args.metric), sep="\n")
        if folder:
            print(f"\n{folder.summary()}")


def _sweep(args: argparse.Namespace, checkpoint: Path | None) -> tuple["Evaluation", list[str]]:
    from hgmf import evaluate
    from hgmf.evaluation.problem import labels_for

    data = read_data(args)
    model, text = make_model(args, data), read_side_text(args, data)
    scorer = labels_for(model, data)[0].scorer(names=())
    (scorer.with_sentiment() if args.sentiment else scorer).check_metric(args.metric)
    given = {name: getattr(args, name) for name in (*_SWEEP, "baselines") if getattr(args, name) is not None}
    given |= {"text": text, "random_state": args.seed, "checkpoint": checkpoint, "n_jobs": args.jobs}
    return evaluate(data, model=model, verbose=args.progress, **given), data.notes
