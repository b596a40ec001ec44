"""Compare the model with baselines on your data, as it is and as modalities fail."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgmf.cli.data_options import add_data_arguments, read_data
from hgmf.cli.folder import prepare_folder
from hgmf.cli.model_options import add_baseline_argument, add_model_arguments, make_model, read_side_text
from hgmf.evaluation import choices

if TYPE_CHECKING:
    from hgmf.evaluation import Evaluation

RESULTS = RECORD, SUMMARY, RUNS, PLOT = "evaluation.json", "summary.csv", "runs.csv", "missing_rate.png"
CHECKPOINT = "evaluation.checkpoint"
_RATES: dict[str, Any] = {"nargs": "*", "type": float, "metavar": "RATE"}
_SWEEP: dict[str, dict[str, Any]] = {
    "splits": {
        "choices": choices.SPLITS,
        "help": "auto: the data's own split, else by group, else stratified",
    },
    "repeats": {"type": int, "metavar": "N", "help": "how often to split and fit"},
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
    group = parser.add_argument_group("the sweep", "What is not given keeps the default of hgmf.evaluate.")
    for name, settings in _SWEEP.items():
        group.add_argument(f"--{name.replace('_', '-')}", **settings)
    add_baseline_argument(group)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Runs the sweep, or what is left of it, then writes and prints the results."""
    from hgmf.cli import outputs

    checkpoint = args.out and args.out / CHECKPOINT
    if checkpoint:
        prepare_folder(checkpoint, RESULTS, args.overwrite)
    try:
        result, notes = _sweep(args, checkpoint)
    except KeyboardInterrupt:
        kept = "The finished runs are kept. The same command, without --overwrite, resumes."
        raise KeyboardInterrupt(kept if checkpoint else "With --out, finished runs would be kept.") from None
    summary = result.summary(None)
    record = {
        "data": args.data,
        "task": result.task,
        "notes": notes,
        "settings": result.settings,
        "versions": outputs.versions(),
        "summary": summary,
        "comparison": result.comparison(args.metric),
    }
    if args.out:
        outputs.write_json(record, args.out / RECORD)
        outputs.write_csv(summary, args.out / SUMMARY)
        outputs.write_csv(result.runs, args.out / RUNS)
        (args.out / PLOT).unlink(missing_ok=True)
        if summary["failure"].isin(["cells", "samples"]).any():
            outputs.write_figure(result.plot(args.metric), args.out / PLOT)
        checkpoint.unlink()
    if args.format != "table":
        print(outputs.to_json(record) if args.format == "json" else outputs.to_csv(summary).rstrip())
        return
    print(*(f"Note: {note}" for note in notes), result.to_text(args.metric), sep="\n")
    if args.out:
        print(f"\nWrote {', '.join(name for name in RESULTS if (args.out / name).exists())} in {args.out}")


def _sweep(args: argparse.Namespace, checkpoint: Path | None) -> tuple["Evaluation", list[str]]:
    from hgmf import evaluate
    from hgmf.evaluation.metrics import check_metric
    from hgmf.evaluation.problem import labels_for

    data = read_data(args)
    model, text = make_model(args, data), read_side_text(args, data)
    check_metric(args.metric, labels_for(model, data)[0], args.sentiment)
    given = {name: getattr(args, name) for name in (*_SWEEP, "baselines") if getattr(args, name) is not None}
    result = evaluate(data, model=model, text=text, random_state=args.seed, checkpoint=checkpoint, **given)
    return result, data.notes
