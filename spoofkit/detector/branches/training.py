"""Training SpoofBuster, the paper's detector: two Inception v3 networks, one after the other."""

from dataclasses import asdict

import cv2
import numpy as np
import torch
import torch.nn.functional as F

from spoofkit.data.images import window
from spoofkit.data.sets import PrintSet
from spoofkit.detector.branches.centres import at_minutiae
from spoofkit.detector.branches.networks import SIDES, BranchJudge, InceptionBranch
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges import nbis
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Batch, Losses, Phase, Task, train


class BranchTask(Task):
    """Half of each batch is live and half spoof, whether real or generated."""

    def __init__(self, name: str, prints: PrintSet, schedule: Schedule) -> None:
        super().__init__()
        self.name, self.prints, self.size = name, prints, schedule.batch
        self.network = InceptionBranch(schedule.width)
        self.sides = [np.flatnonzero(prints.spoof == spoof) for spoof in (False, True)]
        self.points = list(in_threads(self._minutiae, range(len(prints)), "minutiae"))

    def _minutiae(self, number: int) -> np.ndarray:
        return at_minutiae(image := self.prints[number].read(), nbis.template(image))

    def _view(self, number: int, rng: np.random.Generator) -> np.ndarray:
        points, whole = self.points[number], self.name == "whole"
        x, y = (points.mean(0) if whole else rng.choice(points)) + rng.uniform(-16, 16, 2)
        seen = window(self.prints[number].read(), x, y, SIDES[self.name])
        curve = 255 * (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.15)) + 0.5
        seen = cv2.LUT(seen, curve.astype(np.uint8))[:, :: rng.choice([-1, 1])]
        return seen if whole else np.rot90(seen, int(rng.integers(4)))

    def batch(self, rng: np.random.Generator) -> Batch:
        labels = np.arange(self.size) % 2
        views = [self._view(int(rng.choice(self.sides[label])), rng) for label in labels]
        return {"image": to_tensor(views), "spoof": torch.from_numpy(labels).float()}

    def losses(self, batch: Batch) -> Losses:
        logits = self.network.head(self.network(batch["image"]))[:, 0].float()
        return {"cross-entropy": F.binary_cross_entropy_with_logits(logits, batch["spoof"])}

    def phases(self) -> list[Phase]:
        return [Phase("cross-entropy", self.network, self.losses, 0.01)]

    def rate_factor(self, done: float) -> float:
        """The paper does not give its step decay. This one halves the rate nine times."""
        return 0.5 ** int(10 * done)


def train_branches(
    prints: PrintSet, schedule: Schedule, seed: int
) -> tuple[BranchJudge, dict[str, History]]:
    prints.require("spoof", purpose="The paper's detector")
    judge, history = BranchJudge(schedule.width), {}
    for name in SIDES:
        with torch_stream(seed, "detector", name):
            task = BranchTask(name, prints, schedule)
        folder = cached(__name__, "runs", prints.digest, asdict(schedule), seed, name)
        history[name] = train(task, schedule.steps, folder, seed, f"detector ({name})")
        setattr(judge, name, task.network)
    return judge, history
