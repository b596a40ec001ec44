"""Train a model, score it, and predict every sample."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hgmf.cli.data_options import add_data_arguments, read_data
from hgmf.cli.layout import EMBEDDINGS, MODEL, PREDICTIONS, REPORT, TRAINING
from hgmf.cli.model_options import (
    add_comparison_arguments,
    add_coverage_argument,
    add_model_arguments,
    make_model,
    read_side_text,
)
from hgmf.cli.optional import optional
from hgmf.cli.processes import is_first_process, process_group, under_torchrun

if TYPE_CHECKING:
    from hgmf.cli.folder import RunFolder
    from hgmf.data import MultimodalData
    from hgmf.estimators.estimator import HGMFEstimator
    from hgmf.evaluation import Assessment

DEMO_MISSING, DEMO_LABELLED = 0.5, 0.1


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
    parser.add_argument(
        "--folds",
        type=int,
        metavar="K",
        help="without test labels, score by K refits; 0 for none (default: five, or fewer on large data)",
    )
    add_comparison_arguments(parser)
    add_coverage_argument(parser)
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> None:
    """Trains, and writes the results. After Ctrl-C, those are of the best model so far."""
    from hgmf.cli.folder import run_folder

    if not is_first_process():
        data = _read(args)[0]
        _fit(make_model(args, data), data, read_side_text(args, data), args.out / TRAINING.checkpoint)
        return
    wanted = [MODEL, PREDICTIONS] + [EMBEDDINGS] * args.embeddings + [REPORT] * args.report
    with run_folder(args.out, TRAINING, wanted, args.overwrite, args.data) as folder:
        _train(args, folder)


def _train(args: argparse.Namespace, folder: "RunFolder") -> None:
    from hgmf.evaluation.assessing import check_folds
    from hgmf.evaluation.workers import check_jobs

    check_folds(args.folds)
    check_jobs(args.jobs)
    data, hidden = _read(args)
    model, text, resumes = make_model(args, data), read_side_text(args, data), folder.checkpoint.exists()
    notes = [f"Note: {note}" for note in data.notes] + hidden
    print(*notes, _describe(model, data), sep="\n")
    print("Resuming the unfinished run." if resumes else "Training.", flush=True)
    try:
        finished = _fit(model, data, text, folder.checkpoint)
    except (ValueError, ImportError):
        if not resumes:  # Or it would stand in the way of the corrected command.
            folder.checkpoint.unlink(missing_ok=True)
        raise
    for note in model.notes_:
        notes.append(f"Note: {note}")
        print(notes[-1])
    if not _write(args, folder, model, data, text, notes, finished):
        raise KeyboardInterrupt(
            "The best model so far is saved. The same command, without --overwrite, resumes."
        )
    folder.checkpoint.unlink()


def _fit(model: "HGMFEstimator", data: "MultimodalData", text: Any, checkpoint: Path) -> bool:
    """Returns whether training ran to its end. If not, the model is the best so far."""
    with process_group(str(model.device)) as device:
        model.set_params(device=device, checkpoint=checkpoint, distributed=under_torchrun())
        try:
            model.fit(data, text=text)
        except KeyboardInterrupt:
            if not hasattr(model, "model_"):
                raise
            return False
    return True


def _read(args: argparse.Namespace) -> tuple["MultimodalData", list[str]]:
    """The data, and a note of what was hidden in it, which only a bundled set has."""
    from hgmf.data import hide_cells
    from hgmf.data.reading import BUNDLED
    from hgmf.evaluation import with_test_split

    data, notes = read_data(args), []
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
    return (
        f"Data: {len(data):,} samples, {data.shape[1]} modalities, {1 - data.present.mean():.0%} of cells"
        f" absent, {taught.sum():,} labels to learn from.\nTask: {task.scorer(names=()).describe(y[taught])}."
    )


def _write(
    args: argparse.Namespace,
    folder: "RunFolder",
    model: "HGMFEstimator",
    data: "MultimodalData",
    text: Any,
    notes: list[str],
    finished: bool,
) -> bool:
    """Saves the model before anything is refitted, then the rest. Returns whether Ctrl-C spared the run."""
    from hgmf.cli import outputs, tables
    from hgmf.evaluation import assess

    record: dict[str, Any] = {
        "data": args.data,
        "task": model.task_.kind,
        "protocol": "transductive",
        "notes": [" ".join(note.split()) for note in notes],
        "seed": args.seed,
        "settings": model.settings_ | {"checkpoint": None},
        "versions": outputs.versions(),
    }
    model.save(folder.stage(MODEL))
    folder.publish(record | {"interrupted": True})
    assessment = None
    try:
        with optional("the model was not scored", args.debug):
            baselines, folds = (args.baselines, args.folds) if finished else ((), 0)
            assessment = assess(model, data, baselines, folds=folds, text=text, n_jobs=args.jobs)
            print(f"\n{assessment}\n", flush=True)
        if args.report and finished:
            with optional(f"{REPORT} was not written", args.debug):
                _write_report(model, data, folder.stage(REPORT), assessment, notes)
    except KeyboardInterrupt:
        finished = False
    outputs.write_csv(
        tables.training_table(model, data, assessment, args.coverage), folder.stage(PREDICTIONS)
    )
    if args.embeddings:
        outputs.write_csv(tables.embedding_table(model.embedding_, data), folder.stage(EMBEDDINGS))
    folder.publish(record | {"interrupted": not finished} | _scores(assessment, record["notes"]))
    print(folder.summary())
    return finished


def _scores(assessment: "Assessment | None", notes: list[str]) -> dict[str, Any]:
    if assessment is None:
        return {"metrics": []}
    return {
        "scored_on": assessment.scored_on,
        "notes": notes + assessment.notes,
        "verdicts": assessment.verdicts,
        "metrics": assessment.scores,
        "gains": assessment.gains,
        "by_class": assessment.by_class,
    }


def _write_report(
    model: "HGMFEstimator",
    data: "MultimodalData",
    path: Path,
    assessment: "Assessment | None",
    notes: list[str],
) -> None:
    from hgmf.report.page import write_report

    own = [note for note in notes if not note.startswith("Note: ")]  # The page has the others already.
    write_report(model, data, path, notes=own, assessment=assessment or False)
