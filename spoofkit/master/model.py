"""Stage 1: from random numbers to a 256x256 binary master print."""

import dataclasses
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import torch
from torch import nn

from spoofkit.data.images import to_bytes
from spoofkit.master import fields
from spoofkit.master.growth import MasterPrint
from spoofkit.nets.adversarial import Adversarial, Game, generator_loss
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges import analysis
from spoofkit.runtime import storage
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import stream
from spoofkit.runtime.training import Batch, Losses

FILE = "master.safetensors"
LATENT = 256


@dataclass
class MasterModel:
    """What each design of stage 1 offers.

    `period` and `log_area` (mean and deviation) describe its prints; see `calibrate`.
    """

    game: ClassVar[Game | None] = None  # how it was trained, if it is a GAN
    network: nn.Module = dataclasses.field(repr=False)
    schedule: Schedule
    history: History = dataclasses.field(default_factory=list, repr=False)
    period: float = fields.MEAN_PERIOD
    log_area: tuple[float, float] = (0.0, 1.0)

    @torch.no_grad()
    def output(self, z: np.ndarray) -> np.ndarray:
        """The network's output for each row of `z`, channels last: fields, or BigGAN's prints."""
        x = self.network(
            torch.tensor(z, dtype=torch.float32, device=next(self.network.parameters()).device)
        )
        return np.ascontiguousarray(x.permute(0, 2, 3, 1).cpu().numpy())

    def sample(
        self, rng: np.random.Generator, pattern: str | None = None
    ) -> tuple[MasterPrint, str | None]:
        """A master print and its class, if that is known. `pattern` asks for a class."""
        raise NotImplementedError

    def field(self, rng: np.random.Generator, pattern: str | None = None) -> np.ndarray | None:
        """The field of one of its prints, or None if that print has no clear one."""
        return fields.measure(analysis.double(self.sample(rng, pattern)[0].picture))

    def size(self, depth: np.ndarray) -> float:
        """A print's area, in standard deviations from this model's usual."""
        return (_log_area(depth) - self.log_area[0]) / self.log_area[1]

    def calibrate(self, count: int) -> None:
        """Measure `count` of its prints, as real ones are measured."""
        prints = [self.sample(stream("calibration", number))[0] for number in range(count)]
        areas = [_log_area(master.depth) for master in prints]
        self.log_area = float(np.mean(areas)), float(np.std(areas) + 1e-3)
        grey = (np.where(m.depth > 0, 0.5 - m.ridges / 2, 1).astype(np.float32) for m in prints)
        flows = (analysis.flow(to_bytes(analysis.double(image))) for image in grey)
        periods = [analysis.period(f)[f.mask].mean() for f in flows if f.mask.any()]
        self.period = float(np.mean(periods or [fields.MEAN_PERIOD]))

    def save(self, folder: Path) -> None:
        about = {name: getattr(self, name) for name in ("history", "period", "log_area")}
        about["game"], tensors = self.game and asdict(self.game), self.network.state_dict()
        storage.save(
            folder / FILE, "master print GAN", tensors, schedule=asdict(self.schedule), **about
        )


def _log_area(depth: np.ndarray) -> float:
    return float(np.log1p((depth > 0).sum()))


class MasterTask(Adversarial):
    """Equation 1. A design says what its `real` samples are."""

    def __init__(self, model: MasterModel, critic: nn.Module) -> None:
        assert model.game
        super().__init__(model.network, critic, model.game)
        self.model = replace(model, network=self.average)

    def real(self, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def batch(self, rng: np.random.Generator) -> Batch:
        real = to_tensor([self.real(rng) for _ in range(self.model.schedule.batch)])
        return {"real": real, "z": torch.randn(len(real), LATENT)}

    def generator_losses(self, batch: Batch) -> Losses:
        return {"generator": generator_loss(self.critic(self.play(batch["z"])))}

    def preview(self) -> np.ndarray:
        self.average.eval()
        return np.hstack([self.model.sample(stream("preview", n))[0].picture for n in range(6)])
