"""Our design of stage 1: a small GAN draws a field, and ridges grow along it."""

from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from spoofkit.data.sets import Print, PrintSet
from spoofkit.master import fields, patterns
from spoofkit.master.growth import MasterPrint, grow
from spoofkit.master.model import LATENT, MasterModel, MasterTask
from spoofkit.nets.adversarial import Game
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.presets import Schedule

CHANNELS, MOST_DRAWS, MOST_FIELDS = 4, 2000, 3000


def _conv(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, 3, stride, 1)
    nn.init.kaiming_normal_(conv.weight, 0.2)
    return [conv, nn.LeakyReLU(0.2)]


class FlowGenerator(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.start = nn.Sequential(
            nn.Linear(LATENT, 4 * width), nn.LeakyReLU(0.2), nn.Linear(4 * width, 3 * width * 16)
        )
        layers: list[nn.Module] = []
        for inputs, outputs in ((3, 3), (3, 2), (2, 1)):
            layers.append(nn.Upsample(scale_factor=2, mode="bilinear"))
            layers += _conv(inputs * width, outputs * width)
            layers += _conv(outputs * width, outputs * width)
        self.body = nn.Sequential(*layers, nn.Conv2d(width, CHANNELS, 1))

    def forward(self, z: Tensor) -> Tensor:
        x = self.start(z).unflatten(1, (-1, 4, 4)).contiguous(memory_format=torch.channels_last)
        return self.body(x).float()


class FlowCritic(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *_conv(CHANNELS, width),
            *_conv(width, 2 * width, 2),
            *_conv(2 * width, 2 * width),
            *_conv(2 * width, 3 * width, 2),
            *_conv(3 * width, 3 * width, 2),
        )
        self.head = nn.Sequential(
            nn.Linear(3 * width * 16 + 1, 4 * width), nn.LeakyReLU(0.2), nn.Linear(4 * width, 1)
        )

    def forward(self, field: Tensor) -> Tensor:
        x = self.body(field).flatten(1)
        # The batch's spread, which gives away a generator that repeats itself.
        spread = (x.float().var(0, correction=0) + 1e-6).sqrt().mean().to(x.dtype)
        return self.head(torch.cat([x, spread.expand(len(x), 1)], 1))


class FlowMaster(MasterModel):
    game = Game((5e-4, 5e-4), (0.0, 0.99), penalty=0.3, clip=10.0, scheduled=True)

    def sample(
        self, rng: np.random.Generator, pattern: str | None = None
    ) -> tuple[MasterPrint, str | None]:
        """Vectors are redrawn until the class is `pattern`, which a weak GAN may never draw."""
        batches = (self.output(rng.standard_normal((4, LATENT))) for _ in range(MOST_DRAWS // 4))
        for drawn in chain.from_iterable(batches):
            found = patterns.classify(drawn[..., :2], drawn[..., 3] > 0.05)
            if pattern is None or (found == pattern and _plausible(drawn)):
                break
        return grow(drawn, rng), found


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


class FlowTask(MasterTask):
    def __init__(self, live: PrintSet, schedule: Schedule) -> None:
        model = FlowMaster(FlowGenerator(schedule.width), schedule)
        super().__init__(model, FlowCritic(schedule.width))
        self.fields = training_fields(live.each_finger(4).sample(MOST_FIELDS))

    def real(self, rng: np.random.Generator) -> np.ndarray:
        finger = self.fields[rng.integers(len(self.fields))]
        return fields.jitter(finger[rng.integers(len(finger))], rng)
