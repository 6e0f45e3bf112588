"""Stage 1: from a 256-d normal vector to a 256x256 binary master print."""

from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from spoofkit.data.images import to_bytes
from spoofkit.data.sets import Print, PrintSet
from spoofkit.ridges import analysis, maps, patterns
from spoofkit.runtime import storage
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import cached
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import stream, torch_stream
from spoofkit.runtime.stacks import each
from spoofkit.runtime.training import Batch, Losses, train
from spoofkit.stages import fields
from spoofkit.stages.adversarial import PAPER_BETAS, PAPER_RATES, Adversarial, generator_loss
from spoofkit.stages.biggan import BigCritic, BigGenerator
from spoofkit.stages.fields import CANVAS, MasterPrint
from spoofkit.stages.flow_gan import LATENT, FlowCritic, FlowGenerator

FILE = "master.safetensors"
MOST_DRAWS, MOST_FIELDS = 2000, 3000


def _generator(schedule: Schedule) -> nn.Module:
    return (BigGenerator if schedule.design == "paper" else FlowGenerator)(schedule.width)


@dataclass
class MasterModel:
    """`period` and `log_area` (mean and deviation) describe its prints; see `calibrate`."""

    network: nn.Module = field(repr=False)
    schedule: Schedule
    history: History = field(default_factory=list, repr=False)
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
        """A master print and its class. Vectors are redrawn until the class is `pattern`.

        BigGAN's prints have no known class, and a weak GAN may never draw the one asked for.
        """
        if self.schedule.design == "paper":
            return MasterPrint(*self._whole_print(rng)), None
        drawn, found = self._field(rng, pattern)
        return fields.grow(drawn, rng), found

    @each
    def _whole_print(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ridges = self.output(rng.standard_normal((1, LATENT)))[0, ..., 0]
        inked = cv2.morphologyEx((ridges > 0).astype(np.uint8), cv2.MORPH_CLOSE, analysis.disc(4))
        return ridges, 2 * analysis.depth(inked), np.zeros_like(ridges)

    @each
    def _field(
        self, rng: np.random.Generator, pattern: str | None
    ) -> tuple[np.ndarray, str | None]:
        batches = (self.output(rng.standard_normal((4, LATENT))) for _ in range(MOST_DRAWS // 4))
        for drawn in chain.from_iterable(batches):
            found = patterns.classify(drawn[..., :2], drawn[..., 3] > 0.05)
            if pattern is None or (found == pattern and _plausible(drawn)):
                break
        return drawn, found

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
        tensors = self.network.state_dict()
        storage.save(
            folder / FILE, "master print GAN", tensors, schedule=asdict(self.schedule), **about
        )

    @classmethod
    def load(cls, folder: Path) -> "MasterModel":
        """It stays on the CPU in float32, so that a seed gives the same finger on every device."""
        with storage.opened(folder / FILE, "master print GAN") as (tensors, about):
            schedule = Schedule(**about["schedule"])
            network = _generator(schedule).eval()
            network.load_state_dict(tensors)
            return cls(
                network, schedule, about["history"], about["period"], tuple(about["log_area"])
            )


def _plausible(field: np.ndarray) -> bool:
    """Whether cores lie together near the middle, deltas below them, and ridges arch over the tip."""
    cores, deltas = patterns.singularities(field[..., :2], field[..., 3] > -0.15)
    middle = (fields.FIELD - 1) / 2 * (1 + 1j)
    top = cores.imag.min() if len(cores) else middle.imag
    tip = field[: int(top) - 3, 12:20]
    return bool(
        len(deltas) <= len(cores) <= 2
        and (np.abs(cores - middle) < 8).all()
        and np.ptp(cores.real if len(cores) else [0]) < 4
        and (deltas.imag > top).all()
        and (tip[..., 0] * (tip[..., 3] > 0)).sum() > 0.3 * (tip[..., 3] > 0).sum()
    )


def _log_area(depth: np.ndarray) -> float:
    return float(np.log1p((depth > 0).sum()))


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
            super().__init__(generator, FlowCritic(schedule.width), (5e-4, 5e-4), (0.0, 0.99), 0.3)
            self.fields = training_fields(live.each_finger(4).sample(MOST_FIELDS))

    def real(self, rng: np.random.Generator) -> np.ndarray:
        if self.schedule.design == "paper":
            return binarised(self.maps[int(rng.integers(len(self.maps)))])[
                :, :: rng.choice([-1, 1])
            ]
        finger = self.fields[rng.integers(len(self.fields))]
        return fields.jitter(finger[rng.integers(len(finger))], rng)

    def batch(self, rng: np.random.Generator) -> Batch:
        real = np.stack([self.real(rng) for _ in range(self.schedule.batch)])
        return {
            "real": torch.from_numpy(real).permute(0, 3, 1, 2),
            "z": torch.randn(len(real), LATENT),
        }

    def generator_losses(self, batch: Batch) -> Losses:
        fake = self.generator(batch["z"])
        self.fake = fake.detach()
        return {"generator": generator_loss(self.critic(fake))}

    def preview(self) -> np.ndarray:
        model = MasterModel(self.average.eval(), self.schedule)
        return np.hstack([model.sample(stream("preview", n))[0].picture for n in range(6)])


def train_master(prints: PrintSet, schedule: Schedule, seed: int = 0) -> MasterModel:
    """Train on the live prints, or take up the same run where the cache has it."""
    prints.require("live", purpose="The master print GAN")
    live = prints.where(label="live")
    with torch_stream(seed, "master"):
        task = MasterTask(live, schedule)
    folder = cached("stages", "runs", "master", live.digest, asdict(schedule), seed)
    history = train(task, schedule.steps, folder, seed, "master print GAN")
    network = task.average.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    model = MasterModel(network, schedule, history)
    model.calibrate(int(np.clip(schedule.steps // 20, 4, 300)))
    return model
