"""What the detector learns before it sees a real print: to know a material on another finger."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from joblib import Parallel, delayed
from torch import nn

from spoofkit.detector.patches import varieties
from spoofkit.detector.patches.network import PatchNetwork
from spoofkit.detector.patches.training import PRETRAINED, PRETRAINED_KIND, NetworkTask, placed
from spoofkit.nets.layers import to_tensor
from spoofkit.runtime import storage
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import cores
from spoofkit.runtime.files import claim, whole
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Batch, Losses, train
from spoofkit.synthesis.writing import model_digest

SCHEDULE, STEPS_PER_FAMILY = Schedule("cpu", 16, steps=9000, batch=128), 15
TEMPERATURE = 0.1


def corpus(count: int) -> np.ndarray:
    """The patches of so many families, kept in the cache."""
    path = cached(varieties.__name__, "varieties", count, model_digest(None))
    if not path.exists():
        found = Parallel(cores())(delayed(varieties.patches)(number) for number in range(count))
        with whole(path) as scratch, scratch.open("wb") as file:
            np.save(file, np.stack(found))
    return np.load(path, "r")


class MaterialTask(NetworkTask):
    """Each patch of one finger must pick out the other finger's patch of the same material."""

    loss = "contrast"

    def __init__(self, schedule: Schedule) -> None:
        super().__init__()
        self.schedule, self.network = schedule, PatchNetwork(schedule.width)
        self.projection = nn.Linear(size := self.network.head.in_features, size)

    @cached_property
    def families(self) -> np.ndarray:
        return corpus(-(-self.schedule.steps // STEPS_PER_FAMILY))

    def batch(self, rng: np.random.Generator) -> Batch:
        count = -(-self.schedule.batch // (2 * varieties.MATERIALS))
        chosen = self.families[rng.permutation(len(self.families))[:count]].swapaxes(0, 1)
        images = chosen.reshape(-1, *chosen.shape[3:])
        some = [placed(x[rng.choice(len(x))], *rng.integers(8, size=3)) for x in images]
        return {"patches": to_tensor(some)}

    def losses(self, batch: Batch) -> Losses:
        first, second = F.normalize(self.projection(self.network(batch["patches"])[1])).chunk(2)
        logits = (first @ second.T).float() / TEMPERATURE
        own = torch.arange(len(first), device=logits.device)
        return {self.loss: (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2}

    def trained(self) -> nn.Module:
        return nn.ModuleList([self.network.body, self.projection])


def pretrain(out: Path, schedule: Schedule = SCHEDULE) -> None:
    """Write the convolutions of a patch network, trained on generated prints alone."""
    with torch_stream(0, "pretraining"):
        task = MaterialTask(schedule)
    with claim(out, job := [asdict(schedule), model_digest(None)]):
        train(task, schedule.steps, cached(__name__, "runs", job), 0, "detector's pretraining")
        weights = task.network.body.state_dict()
        storage.save(out / PRETRAINED, PRETRAINED_KIND, weights, schedule=asdict(schedule))
