"""Stage 1: from a 256-d normal vector to a 256x256 binary master print."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from spoofkit.data.sets import Print, PrintSet
from spoofkit.ridges import analysis, maps
from spoofkit.runtime import storage
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import cached
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import stream, torch_stream
from spoofkit.runtime.training import Batch, Losses, train
from spoofkit.stages import fields
from spoofkit.stages.adversarial import PAPER_BETAS, PAPER_RATES, Adversarial, generator_loss
from spoofkit.stages.biggan import BigCritic, BigGenerator
from spoofkit.stages.fields import CANVAS, MasterPrint
from spoofkit.stages.flow_gan import LATENT, FlowCritic, FlowGenerator

FILE = "master.safetensors"


def _generator(schedule: Schedule) -> nn.Module:
    return (BigGenerator if schedule.design == "paper" else FlowGenerator)(schedule.width)


@dataclass
class MasterModel:
    network: nn.Module
    schedule: Schedule
    history: History = field(default_factory=list, repr=False)

    @torch.no_grad()
    def output(self, z: np.ndarray) -> np.ndarray:
        """The network's output for one vector, channels last: a field, or a print for BigGAN."""
        device = next(self.network.parameters()).device
        x = self.network(torch.as_tensor(z, dtype=torch.float32, device=device)[None])
        return np.ascontiguousarray(x[0].permute(1, 2, 0).cpu().numpy())

    def sample(self, rng: np.random.Generator) -> MasterPrint:
        x = self.output(rng.standard_normal(LATENT))
        if self.schedule.design == "cpu":
            return fields.grow(x, rng)
        inked = cv2.morphologyEx((x[..., 0] > 0).astype(np.uint8), cv2.MORPH_CLOSE, analysis.disc(4))
        return MasterPrint(x[..., 0], 2 * analysis.depth(inked))

    def save(self, folder: Path) -> None:
        about = {"schedule": asdict(self.schedule), "history": self.history}
        storage.save(folder / FILE, "master print GAN", self.network.state_dict(), **about)

    @classmethod
    def load(cls, folder: Path) -> "MasterModel":
        """It stays on the CPU in float32, so that a seed gives the same finger on every device."""
        tensors, about = storage.load(folder / FILE, "master print GAN")
        schedule = Schedule(**about["schedule"])
        network = _generator(schedule)
        network.load_state_dict(tensors)
        return cls(network.eval(), schedule, about["history"])


def training_fields(prints: PrintSet) -> list[list[np.ndarray]]:
    """For each finger, the fields of its clear, whole prints."""

    def measured(item: Print) -> np.ndarray | None:
        return fields.measure(item.read())

    results = zip(prints, in_threads(measured, prints.prints, "ridge flow"), strict=True)
    clear = [(item.finger, f, (f[..., 3] > 0).sum()) for item, f in results if f is not None]
    if not clear:
        raise SpoofkitError(f"No print in {prints.name} is clear enough to learn ridge flow from.")
    usual = np.median([area for *_, area in clear])
    by_finger: dict[str, list[np.ndarray]] = {}
    for finger, found, area in clear:
        if area > 0.6 * usual:
            by_finger.setdefault(finger, []).append(found)
    return list(by_finger.values())


def binarised(layers: np.ndarray) -> np.ndarray:
    """A real print as BigGAN's target: upright, 256x256, ridges 1 and all else -1."""
    matrix = fields.upright(layers[..., maps.MASK] > 0)
    placed = analysis.halve(cv2.warpAffine(np.array(layers), matrix, (CANVAS, CANVAS)))
    ridges = (placed[..., maps.RIDGES] > 127) & (placed[..., maps.MASK] > 127)
    return np.where(ridges, 1, -1).astype(np.float32)[..., None]


class MasterTask(Adversarial):
    """Equation 1, on fields (`cpu`) or on binarised prints (`paper`). Mirror images count too."""

    def __init__(self, live: PrintSet, schedule: Schedule) -> None:
        generator, self.schedule = _generator(schedule), schedule
        if schedule.design == "paper":
            super().__init__(generator, BigCritic(schedule.width, 256), PAPER_RATES, PAPER_BETAS)
            self.maps = maps.Maps(live)
        else:
            super().__init__(generator, FlowCritic(schedule.width), (5e-4, 5e-4), (0, 0.99), 0.3)
            self.fields = training_fields(live.each_finger(4))

    def real(self, rng: np.random.Generator) -> np.ndarray:
        if self.schedule.design == "paper":
            return binarised(self.maps[int(rng.integers(len(self.maps)))])[:, :: rng.choice([-1, 1])]
        finger = self.fields[rng.integers(len(self.fields))]
        return fields.jitter(finger[rng.integers(len(finger))], rng)

    def batch(self, rng: np.random.Generator) -> Batch:
        real = np.stack([self.real(rng) for _ in range(self.schedule.batch)])
        return {"real": torch.from_numpy(real).permute(0, 3, 1, 2), "z": torch.randn(len(real), LATENT)}

    def generator_losses(self, batch: Batch) -> Losses:
        fake = self.generator(batch["z"])
        self.fake = fake.detach()
        return {"generator": generator_loss(self.critic(fake))}

    def preview(self) -> np.ndarray:
        model = MasterModel(self.average.eval(), self.schedule)
        return np.hstack([model.sample(stream("preview", n)).picture for n in range(6)])


def train_master(prints: PrintSet, schedule: Schedule, seed: int = 0) -> MasterModel:
    """Train on the live prints, or take up the same run where the cache has it."""
    prints.require("live", purpose="The master print GAN")
    live = prints.where(label="live")
    with torch_stream(seed, "master"):
        task = MasterTask(live, schedule)
    folder = cached("stages", "runs", "master", live.digest, asdict(schedule), seed)
    history = train(task, schedule.steps, folder, seed, "master print GAN")
    network = task.average.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    return MasterModel(network, schedule, history)
