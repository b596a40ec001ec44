"""What torchrun starts in test_processes.py: several commands in one process group, as starting is slow."""

import json
import os
import signal
import sys

import torch
import torch.distributed as dist

from hgmf.cli import main
from hgmf.estimators.estimator import HGMFEstimator
from hgmf.sources.neural.objective import EncoderObjective
from hgmf.training import checkpoint, trainer


def run(command: list[str], killed: bool) -> None:
    """Runs a command, and saves this rank's weights and batches beside the results."""
    fit, forward, train_epoch = HGMFEstimator.fit, EncoderObjective.forward, trainer._train_epoch
    batches = []

    def saving(self, *arguments, **options):
        fit(self, *arguments, **options)
        saved = {"weights": self.model_.state_dict(), "batches": batches}
        torch.save(saved, f"{command[-1]}.rank{dist.get_rank()}")

    def noting(self, rows):
        batches.append((rows, self.batch(rows)[1].any(0)))
        return forward(self, rows)

    def dying(*arguments):
        if killed and arguments[-1] == 2:
            dist.barrier()
            if dist.get_rank() == 1:
                os.kill(os.getpid(), signal.SIGKILL)
        return train_epoch(*arguments)

    HGMFEstimator.fit, EncoderObjective.forward, trainer._train_epoch = saving, noting, dying
    if status := main(command):
        sys.exit(status)
    HGMFEstimator.fit, EncoderObjective.forward, trainer._train_epoch = fit, forward, train_epoch


if __name__ == "__main__":
    checkpoint.SECONDS_BETWEEN_WRITES = 0
    dist.init_process_group("gloo")
    *commands, last = json.loads(sys.argv[1])
    for command in commands:
        run(command, killed=False)
    run(last, killed=True)
