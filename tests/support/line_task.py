"""A tiny training task. As a script, it trains and saves what each process saw and learned."""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn

from spoofkit.runtime import training
from spoofkit.runtime.devices import rank
from spoofkit.runtime.seeds import torch_stream


class LineTask(training.Task):
    def __init__(self, fail_at=None):
        super().__init__()
        with torch_stream(rank()):  # processes start apart, so only sharing can make them equal
            self.network = nn.Sequential(nn.Linear(3, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))
        self.fail_at, self.seen = fail_at, []

    def batch(self, rng):
        x = torch.tensor(rng.normal(size=(16, 3)), dtype=torch.float32)
        self.seen.append(x[0, 0].item())
        return {"x": x, "y": x.sum(1, True) + 0.1 * torch.randn(16, 1)}

    def losses(self, batch):
        error = (self.network(batch["x"]) - batch["y"]).square().mean()
        return {"error": error * (np.nan if self.step == self.fail_at else 1)}

    def phases(self):
        return [training.Phase("error", self.network, self.losses, 0.03)]

    def preview(self):
        return np.eye(8, dtype=np.uint8)

    def weights(self):
        return torch.cat([value.flatten().float() for value in self.state_dict().values()]).numpy()


if __name__ == "__main__":
    training.CHECKPOINT_SECONDS = 0
    task, folder = LineTask(), Path(sys.argv[1])
    training.train(task, int(sys.argv[2]), folder)
    np.savez(folder / f"{rank()}.npz", seen=task.seen, weights=task.weights())
