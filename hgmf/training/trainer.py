"""The training loop."""

import copy
import math
import sys
import threading
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, cast

import torch
from torch import nn
from tqdm.auto import tqdm

from hgmf.training.checkpoint import Checkpoint
from hgmf.training.objective import Objective, Schedule
from hgmf.training.ranks import from_first_rank, rank, world_size

MAX_GRADIENT_NORM = 5.0


@dataclass
class Trainer:
    """Runs each phase of a fit: AdamW, early stopping, checkpoints and a progress bar.

    Random numbers are seeded anew for each epoch, so a resumed run needs no generator's state.

    Attributes:
        seed: The run's seed.
        device: Where the networks are.
        verbose: Whether to show a progress bar; ``None`` shows one in a terminal or a notebook.
        stop: Once set, phases end with the best weights so far.
        checkpoint: Where progress is kept, if anywhere.
        history: A record of each epoch: its phase, its number and its losses.
    """

    seed: int
    device: torch.device
    verbose: bool | None = False
    stop: threading.Event = field(default_factory=threading.Event)
    checkpoint: Checkpoint | None = None
    history: list[dict[str, Any]] = field(default_factory=list)

    def reseed(self, *where: Any) -> None:
        """Seeds torch from the run's seed and a place in the run."""
        seed = zlib.crc32(repr((self.seed, *where)).encode())
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed_all(seed)

    @torch.enable_grad()
    def run(self, phase: str, objective: Objective, schedule: Schedule) -> None:
        """Trains, and leaves the objective's modules in evaluation mode with their best weights."""
        optimiser = _optimiser(objective, schedule)
        records: list[dict[str, Any]] = []
        best: dict[str, Any] = {"loss": math.inf, "epoch": -1, "weights": None}
        saved = self.checkpoint and self.checkpoint.tree["phases"].get(phase)
        if saved:
            records, best = list(saved["records"]), saved["best"]
            objective.load_state_dict(saved["weights"])
            moments = {int(index): copy.deepcopy(state) for index, state in saved["moments"].items()}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
        network: nn.Module = objective
        if objective.sharded and world_size() > 1:
            network = nn.parallel.DistributedDataParallel(objective, find_unused_parameters=True)

        with progress_bar(phase, len(records), schedule.max_epochs, self.verbose) as bar:
            for epoch in range(len(records), schedule.max_epochs):
                if from_first_rank(self.stop.is_set()) or epoch - best["epoch"] > schedule.patience:
                    break
                for group in optimiser.param_groups:
                    group["lr"] = group["top_lr"] * (1 - epoch / schedule.max_epochs) ** schedule.anneal
                self.reseed(phase, epoch)
                record = {"phase": phase, "epoch": epoch} | _train_epoch(objective, network, optimiser, epoch)
                if world_size() > 1:  # Hooks may have changed state outside the gradients.
                    weights = {name: value.cpu() for name, value in objective.state_dict().items()}
                    objective.load_state_dict(from_first_rank(weights))
                with torch.no_grad():
                    loss = from_first_rank(objective.eval().validation_loss())
                if loss is None:
                    best = best | {"epoch": epoch}
                else:
                    record["validation_loss"] = loss
                    if loss < best["loss"]:
                        best = {"loss": loss, "epoch": epoch, "weights": _snapshot(objective.state_dict())}
                records.append(record)
                if self.checkpoint:
                    kept = {str(index): state for index, state in optimiser.state_dict()["state"].items()}
                    state = _snapshot({"weights": dict(objective.state_dict()), "moments": kept})
                    self.checkpoint.update(phase, state | {"records": list(records), "best": best})
                bar.set_postfix(loss=f"{record.get('validation_loss', record['loss']):.4f}", refresh=False)
                bar.update()
        if best["weights"] is not None:
            objective.load_state_dict(best["weights"])
        objective.eval()
        self.history += records
        self.reseed(phase, "end")


@contextmanager
def isolated_torch(device: torch.device) -> Iterator[None]:
    """Builds networks in float32, and leaves the caller's random numbers and default dtype as they were."""
    dtype = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.random.fork_rng([device] * (device.type == "cuda")):
            yield
    finally:
        torch.set_default_dtype(dtype)


def progress_bar(title: str, done: int, total: int, verbose: bool | None) -> tqdm:
    """A bar on the first rank. With ``verbose=None``, it shows only in a terminal or a notebook."""
    shown = (sys.stderr.isatty() or "ipykernel" in sys.modules) if verbose is None else verbose
    return tqdm(desc=title, initial=done, total=total, leave=False, disable=not shown or rank() > 0)


def _train_epoch(
    objective: Objective, network: nn.Module, optimiser: torch.optim.Optimizer, epoch: int
) -> dict[str, float]:
    """Returns the mean of each loss, and of their sum."""
    objective.train()
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    totals: dict[str, float] = Counter()  # type: ignore[assignment]
    steps = 0
    for steps, batch in enumerate(objective.batches(), 1):
        losses = network(batch)
        for name, loss in losses.items():
            value = loss.item()
            if not math.isfinite(value):
                raise ValueError(
                    f"the {name} loss became {value} in epoch {epoch}, step {steps}: try a lower lr"
                )
            totals[name] += value
        optimiser.zero_grad()
        cast(torch.Tensor, sum(losses.values())).backward()
        nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM, foreach=True)
        optimiser.step()
        objective.after_step(epoch)
    return {name: total / steps for name, total in ({"loss": sum(totals.values())} | totals).items()}


def _optimiser(objective: Objective, schedule: Schedule) -> torch.optim.Optimizer:
    """A parameter's ``lr_scale`` attribute multiplies its learning rate; at 0 it is left out."""
    by_scale: dict[float, list[nn.Parameter]] = {}
    for parameter in objective.parameters():
        scale = getattr(parameter, "lr_scale", 1.0)
        if parameter.requires_grad and scale:
            by_scale.setdefault(scale, []).append(parameter)
    groups = [{"params": group, "top_lr": scale * schedule.lr} for scale, group in by_scale.items()]
    return torch.optim.AdamW(
        groups, schedule.lr, schedule.betas, weight_decay=schedule.weight_decay, fused=True
    )


def _snapshot(tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _snapshot(value) for key, value in tree.items()}
    return tree.detach().clone()
