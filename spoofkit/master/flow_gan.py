"""A small GAN that draws a field, for ridges to grow along."""

import numpy as np
import torch
from torch import Tensor, nn

from spoofkit.data.sets import PrintSet
from spoofkit.master import fields
from spoofkit.master.drawing import FieldMaster, training_fields
from spoofkit.master.model import LATENT, MasterTask
from spoofkit.nets.adversarial import Game
from spoofkit.runtime.presets import Schedule

CHANNELS = 4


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


class FlowMaster(FieldMaster):
    game = Game((5e-4, 5e-4), (0.0, 0.99), penalty=0.3, clip=10.0, scheduled=True)

    def candidates(self, rng: np.random.Generator, pattern: str | None) -> np.ndarray:
        return self.output(rng.standard_normal((4, LATENT)))


class FlowTask(MasterTask):
    def __init__(self, live: PrintSet, schedule: Schedule) -> None:
        model = FlowMaster(FlowGenerator(schedule.width), schedule)
        super().__init__(model, FlowCritic(schedule.width))
        self.fields = training_fields(live)

    def real(self, rng: np.random.Generator) -> np.ndarray:
        finger = self.fields[rng.integers(len(self.fields))]
        return fields.jitter(finger[rng.integers(len(finger))], rng)
