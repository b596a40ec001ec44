"""Train a model, score it, and predict every sample."""

import argparse
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgmf.cli.data_options import add_data_arguments, read_data
from hgmf.cli.folder import prepare_folder
from hgmf.cli.model_options import add_baseline_argument, add_model_arguments, make_model, read_side_text
from hgmf.cli.processes import is_first_process, process_group

if TYPE_CHECKING:
    from hgmf.data import MultimodalData
    from hgmf.estimators.estimator import HGMFEstimator
    from hgmf.evaluation import Assessment

RESULTS = MODEL, PREDICTIONS, METRICS, EMBEDDINGS, REPORT = (
    "model.hgmf",
    "predictions.csv",
    "metrics.json",
    "embeddings.csv",
    "report.html",
)
CHECKPOINT = "training.checkpoint"
DEMO_MISSING, DEMO_LABELLED = 0.5, 0.1
_TASKS = {
    "multiclass": "classification",
    "multilabel": "multi-label classification",
    "regression": "regression",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Adds the arguments of ``hgmf train``."""
    add_data_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="for the results; an unfinished run in it resumes",
    )
    parser.add_argument(
        "--overwrite", action="store_true", help="replace the results in DIR, starting afresh"
    )
    parser.add_argument("--embeddings", action="store_true", help=f"also write {EMBEDDINGS}")
    parser.add_argument(
        "--report", action=argparse.BooleanOptionalAction, default=True, help=f"write {REPORT} (the default)"
    )
    add_baseline_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Trains, and writes the results. After Ctrl-C, those are of the best model so far."""
    import torch

    first, checkpoint = is_first_process(), args.out / CHECKPOINT
    resumes = first and prepare_folder(checkpoint, RESULTS, args.overwrite)
    data, notes = _read(args)
    model, text = make_model(args, data), read_side_text(args, data)
    if first:
        print(*notes, _describe(model, data), sep="\n")
        print("Resuming the unfinished run." if resumes else "Training.", flush=True)

    interrupted = False
    with process_group(str(model.device)) as device:
        try:
            model.set_params(
                device=device, checkpoint=checkpoint, distributed=torch.distributed.is_initialized()
            ).fit(data, text=text)
        except KeyboardInterrupt:
            if not hasattr(model, "model_"):
                raise
            interrupted = True
        except (ValueError, ImportError):
            if first and not resumes:  # Or it would stand in the way of the corrected command.
                checkpoint.unlink(missing_ok=True)
            raise
    if first:
        _write(args, model, data, notes, interrupted)
    if interrupted:
        raise KeyboardInterrupt(
            "The best model so far is saved. The same command, without --overwrite, resumes."
        )
    if first:
        checkpoint.unlink()


def _read(args: argparse.Namespace) -> tuple["MultimodalData", list[str]]:
    """The data, and what the user should know of it. Only a bundled set has anything hidden."""
    from hgmf.data import hide_cells
    from hgmf.data.reading import BUNDLED
    from hgmf.evaluation import with_test_split

    data = read_data(args)
    notes = [f"Note: {note}" for note in data.notes]
    if args.data in BUNDLED:
        data = hide_cells(data, DEMO_MISSING if data.shape[1] > 1 else 0, args.seed)
        data = with_test_split(data, DEMO_LABELLED, args.seed)
        notes.append(
            f"{args.data} is complete, so this demonstration hides {1 - data.present.mean():.0%} of its cells"
            f" (a sample's modality)\nand {1 - DEMO_LABELLED:.0%} of its labels, at random, and tests on"
            " those. Nothing is hidden in your own data."
        )
    return data, notes


def _describe(model: "HGMFEstimator", data: "MultimodalData") -> str:
    from hgmf.data.rows import in_split, is_labelled
    from hgmf.evaluation.problem import labels_for

    task, y = labels_for(model, data)
    taught = is_labelled(y) & ~in_split(data, "test")
    goal = f" into {y[taught].nunique():,} classes" if task == "multiclass" else ""
    return (
        f"Data: {len(data):,} samples, {data.shape[1]} modalities, {1 - data.present.mean():.0%} of cells"
        f" absent, {taught.sum():,} labels to learn from.\nTask: {_TASKS[task]}{goal}."
    )


def _write(
    args: argparse.Namespace,
    model: "HGMFEstimator",
    data: "MultimodalData",
    notes: list[str],
    interrupted: bool,
) -> None:
    from hgmf.cli import outputs
    from hgmf.evaluation import assess

    model.save(args.out / MODEL)
    for name in RESULTS[1:]:  # What described an earlier model must not outlive it.
        (args.out / name).unlink(missing_ok=True)
    outputs.write_csv(outputs.prediction_table(model, data, model.beliefs_), args.out / PREDICTIONS)
    if args.embeddings:
        outputs.write_csv(outputs.embedding_table(model, data), args.out / EMBEDDINGS)
    assessment = assess(model, data, () if interrupted else args.baselines)
    record: dict[str, Any] = {
        "data": args.data,
        "task": assessment.task,
        "protocol": "transductive",
        "scored_on": assessment.scored_on,
        "interrupted": interrupted,
        "notes": [" ".join(note.split()) for note in (*notes, *assessment.notes)],
        "seed": args.seed,
        "settings": model.settings_ | {"checkpoint": None},
        "versions": outputs.versions(),
        "metrics": assessment.scores,
    }
    outputs.write_json(record, args.out / METRICS)
    print(f"\n{assessment}\n", flush=True)
    if args.report and not interrupted:
        _write_report(model, data, args.out / REPORT, assessment, args.debug)
    written = [name for name in RESULTS if (args.out / name).exists()]
    print(f"Wrote {', '.join(written)} in {args.out}")


def _write_report(
    model: "HGMFEstimator", data: "MultimodalData", path: Path, assessment: "Assessment", debug: bool
) -> None:
    """The other results are written by now, so a failure here is only a warning."""
    try:
        from hgmf.report.page import write_report

        write_report(model, data, path, assessment.tables())
    except Exception as error:
        if debug:
            raise
        warnings.warn(f"{path.name} was not written, but the other results were: {error!r}", stacklevel=1)
