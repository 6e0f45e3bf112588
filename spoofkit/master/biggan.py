"""The paper's design of stage 1: BigGAN (Brock et al., 2019) draws every pixel."""

from itertools import pairwise

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

from spoofkit.data.sets import PrintSet
from spoofkit.master import fields
from spoofkit.master.fields import CANVAS, MASTER
from spoofkit.master.growth import MasterPrint
from spoofkit.master.model import LATENT, MasterModel, MasterTask
from spoofkit.nets.adversarial import PAPER_GAME
from spoofkit.nets.residual import ATTENTION_SIDE, Attention, BigCritic, UpBlock, conv
from spoofkit.ridges import analysis, maps
from spoofkit.runtime.presets import Schedule

UP = (16, 16, 8, 8, 4, 2, 1)  # channels, in base widths, from 4x4 to 256x256
INK = 0.9  # a target of 1 would ask for a saturated tanh, which passes no gradient


class BigGenerator(nn.Module):
    """From z to 256x256. One slice of z starts the image, and one steers each block."""

    def __init__(self, width: int) -> None:
        super().__init__()
        first, *sizes = (len(part) for part in torch.arange(LATENT).tensor_split(len(UP)))
        self.start = spectral_norm(nn.Linear(first, UP[0] * width * 16))
        self.blocks = nn.ModuleList(
            UpBlock(a * width, b * width, size, nn.BatchNorm2d)
            for (a, b), size in zip(pairwise(UP), sizes, strict=True)
        )
        self.attention = Attention(UP[4] * width)
        self.end = nn.Sequential(nn.BatchNorm2d(width), nn.ReLU(), conv(width, 1), nn.Tanh())

    def forward(self, z: Tensor) -> Tensor:
        first, *slices = z.tensor_split(len(UP), 1)
        x = self.start(first).unflatten(1, (-1, 4, 4)).contiguous(memory_format=torch.channels_last)
        for block, part in zip(self.blocks, slices, strict=True):
            x = block(x, part)
            if x.shape[-1] == ATTENTION_SIDE:
                x = self.attention(x)
        return self.end(x).float()


class BigMaster(MasterModel):
    game = PAPER_GAME

    def sample(
        self, rng: np.random.Generator, pattern: str | None = None
    ) -> tuple[MasterPrint, str | None]:
        """Its prints have no known class."""
        ridges = self.output(rng.standard_normal((1, LATENT)))[0, ..., 0]
        inked = cv2.morphologyEx((ridges > 0).astype(np.uint8), cv2.MORPH_CLOSE, analysis.disc(4))
        return MasterPrint(ridges, 2 * analysis.depth(inked), np.zeros_like(ridges)), None


def binarised(layers: np.ndarray) -> np.ndarray:
    """A real print as BigGAN's target: upright, 256x256, ridges `INK` and all else `-INK`."""
    matrix = fields.upright(layers[..., maps.MASK] > 0)
    placed = analysis.halve(cv2.warpAffine(np.array(layers), matrix, (CANVAS, CANVAS)))
    ridges = (placed[..., maps.RIDGES] > 127) & (placed[..., maps.MASK] > 127)
    return np.where(ridges, INK, -INK).astype(np.float32)[..., None]


class BigTask(MasterTask):
    """On binarised prints, and their mirror images."""

    def __init__(self, live: PrintSet, schedule: Schedule) -> None:
        model = BigMaster(BigGenerator(schedule.width), schedule)
        super().__init__(model, BigCritic(schedule.width, MASTER))
        self.maps = maps.Maps(live)

    def real(self, rng: np.random.Generator) -> np.ndarray:
        return binarised(self.maps[int(rng.integers(len(self.maps)))])[:, :: rng.choice([-1, 1])]
