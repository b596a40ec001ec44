"""The ``hgmf`` command. Each subcommand imports the library only when it runs, so that help is quick."""

import argparse
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from hgmf.cli import cluster, evaluate, inspect, label, predict, train

_COMMANDS = {
    "inspect": inspect,
    "train": train,
    "predict": predict,
    "evaluate": evaluate,
    "cluster": cluster,
    "label": label,
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. A failure is one line on standard error."""
    args = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name must not fail a finished run.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _COMMANDS[args.command].run(args)
        sys.stdout.flush()
    except KeyboardInterrupt as interrupt:
        _say(f"interrupted. {interrupt}")
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again as it exits.
        return _PIPE_CLOSED
    except Exception as error:
        if args.debug:
            raise
        expected = isinstance(error, ValueError | OSError | ImportError)
        _say(f"error: {error}" if expected else f"error: {error!r} (--debug shows where)")
        return 1
    return 0


def console() -> int:
    """Runs :func:`main` as the whole process.

    Importing PyTorch Geometric makes many long-lived objects. Scanning them for garbage, as they load and
    again at exit, would take a third of a short run.
    """
    gc.set_threshold(100_000)
    status = main()
    gc.freeze()
    return status


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="hgmf",
        description="Learn from multimodal data in which samples lack whole modalities.",
        epilog="To try it: hgmf train handwritten --out demo",
    )
    parser.add_argument("--version", action="version", version=f"hgmf {version('hgmf')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument("--debug", action="store_true", help="show the traceback of an error")
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    _say(f"warning: {message}")


def _say(message: str) -> None:
    print("hgmf:", *message.split(), file=sys.stderr)
