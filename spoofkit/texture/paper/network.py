"""The paper's renderer."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.master.fields import MASTER
from spoofkit.nets.layers import mapping, to_tensor
from spoofkit.nets.residual import DownBlock, Modulated, UpBlock, conv
from spoofkit.ridges import analysis
from spoofkit.runtime import devices
from spoofkit.texture.renderer import Drawn, Renderer, Shot
from spoofkit.texture.sensor import Sensor


def binary_print(ridges: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The renderer's input at 250 ppi, from ridges at 500 ppi and depth at 250 ppi."""
    return ((analysis.halve(np.clip(2 * ridges, -1, 1)) > 0) & (depth > -2)).astype(np.float32)


class PaperRenderer(Renderer):
    """The paper's encoder-decoder, from the 256x256 binary print alone to 512x512."""

    kind, controlled = "paper", False
    STYLE, DOWN, UP = 128, (1, 2, 4, 8, 8), (8, 8, 4, 2, 1, 1)

    def __init__(self, width: int) -> None:
        super().__init__(width)
        self.mapping = mapping(self.STYLE, self.STYLE, 4)
        self.stem = conv(1, width)
        self.down = nn.ModuleList(DownBlock(a * width, b * width) for a, b in pairwise(self.DOWN))
        self.up = nn.ModuleList(
            UpBlock(a * width, b * width, self.STYLE, nn.InstanceNorm2d)
            for a, b in pairwise(self.UP)
        )
        self.norm = Modulated(nn.InstanceNorm2d(width), width, self.STYLE)
        self.out = conv(width, 1)

    def forward(self, binary: Tensor, style: Tensor) -> Tensor:
        w = self.mapping(style)
        skips = [self.stem(2 * binary - 1).contiguous(memory_format=devices.layout())]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = torch.zeros_like(skips[-1])
        for up in self.up:
            x = up(x + skips.pop(), w)
        return 0.5 + 0.55 * torch.tanh(self.out(F.relu(self.norm(x, w))).float())

    @torch.no_grad()
    def draw(self, shots: Sequence[Shot], sensor: Sensor) -> list[Drawn]:
        """It draws the middle 512x512 of the frame."""
        found, shape = [], analysis.halve(sensor.background).shape
        starts = [(side - MASTER) // 2 for side in shape]
        inner = [slice(max(a, 0), a + MASTER) for a in starts]
        past = [
            (max(-a, 0), max(a + MASTER - side, 0)) for a, side in zip(starts, shape, strict=True)
        ]
        for shot in shots:
            depth, image = np.maximum(shot.impression.skin, -200), sensor.background.copy()
            binary = np.pad(binary_print(shot.impression.ridges, depth)[*inner], past)
            inputs = to_tensor([binary]), torch.tensor(shot.look[None, -self.STYLE :]).float()
            with devices.autocast():
                drawn = self(*(x.to(devices.device()) for x in inputs))[0, 0].clamp(0, 1).cpu()
            glass = image[*(slice(2 * part.start, 2 * part.stop) for part in inner)]
            glass[:] = drawn[2 * past[0][0] :, 2 * past[1][0] :][: len(glass), : glass.shape[1]]
            found.append((image, depth))
        return found
