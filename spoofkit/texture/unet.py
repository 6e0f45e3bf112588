"""The U-Net renderer of models of format 1. It is here to draw them, and nothing trains it.

It takes its input at 250 ppi, and draws how much darker than the background each pixel is.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.impression import pores, skin
from spoofkit.nets.layers import mapping, to_tensor
from spoofkit.ridges import analysis
from spoofkit.ridges.filters import enlarge, remap
from spoofkit.runtime import devices
from spoofkit.texture.looks import PORE_DENSITY
from spoofkit.texture.renderer import Drawn, Renderer, Shot
from spoofkit.texture.sensor import Sensor

RIDGES, DEPTH, CONTACT, BACKGROUND, INPUTS, NOISE = slice(0, 4), 4, 5, 6, 8, 5  # channels
STYLE = 16  # the last entries of a look


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2)


class StyledConv(nn.Module):
    """A convolution, with a normalisation and the style's γ and β folded into it."""

    def __init__(self, inputs: int, outputs: int, vector: int) -> None:
        super().__init__()
        self.weight = _conv(inputs, outputs).weight
        self.norm = nn.BatchNorm2d(outputs, eps=1e-3, affine=False)
        self.affine = nn.Linear(vector, 2 * outputs)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        gamma, beta = self.affine(style).float().tanh()[0].chunk(2)
        mean, variance = (self.norm.get_buffer(f"running_{name}") for name in ("mean", "var"))
        scale = (1 + gamma) * (variance + self.norm.eps).rsqrt()
        y = F.conv2d(x, self.weight * scale.view(-1, 1, 1, 1), beta - scale * mean, padding=1)
        return F.leaky_relu_(y, 0.2)


class UNetRenderer(Renderer):
    kind = "u-net"

    def __init__(self, width: int) -> None:
        super().__init__(width)
        a, b, c = width, 3 * width // 2, 2 * width
        self.mapping = mapping(STYLE, 64, 2)
        self.stem = _conv(INPUTS + NOISE, a)
        self.down = nn.ModuleList([_conv(a, b, 3, 2), _conv(b, c, 3, 2)])
        self.noise = nn.ModuleList([_conv(NOISE, b, 2, 2), _conv(NOISE, c, 4, 4)])
        self.encode = nn.ModuleList(StyledConv(size, size, 64) for size in (b, c))
        self.up = nn.ModuleList([_conv(c, b, 1), _conv(b, a, 1)])
        self.decode = nn.ModuleList(StyledConv(size, size, 64) for size in (b, a, a, a))
        self.out = _conv(a, 4)

    def forward(self, given: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        w = self.mapping(style)
        x = torch.cat([given, noise / 2], 1).contiguous(memory_format=devices.layout())
        skips = [F.leaky_relu(self.stem(x), 0.2)]
        for down, spread, encode in zip(self.down, self.noise, self.encode, strict=True):
            skips.append(encode(F.leaky_relu(down(skips[-1]) + spread(noise), 0.2), w))
        x = skips.pop()
        for up, decode in zip(self.up, self.decode, strict=False):
            x = decode(skips.pop() + F.interpolate(up(x), scale_factor=2), w)
        x = x + self.decode[3](self.decode[2](x, w), w)
        ink = self.out(x).float() + given[:, [CONTACT]] / 3 * (1 + 0.6 * given[:, RIDGES])
        return F.pixel_shuffle(given[:, [BACKGROUND]] * (1 - ink), 2)

    def draw(self, shots: Sequence[Shot], sensor: Sensor) -> list[Drawn]:
        return [self._one(shot, sensor) for shot in shots]

    @torch.no_grad()
    def _one(self, shot: Shot, sensor: Sensor) -> Drawn:
        (depth, touch), image, finger = (
            shot.touch(),
            sensor.background.copy(),
            shot.impression.finger,
        )
        (worn, crumbs, _), master = finger.wear, finger.master
        master = replace(master, ridges=master.ridges + worn * (crumbs - master.ridges))
        placed = replace(shot.impression, finger=replace(finger, master=master))
        inside, spots = (
            np.clip(depth / 4 + 0.5, 0, 1),
            pores.showing(
                remap(placed.finger.pores, placed.sources, nearest=True),
                0.75 * shot.look[PORE_DENSITY],
            ),
        )
        layers = [
            np.clip(2 * placed.ridges[y::2, x::2], -1, 1) * inside for y, x in np.ndindex(2, 2)
        ]
        layers += [
            np.tanh(depth / 32),
            3 * touch * inside,
            analysis.halve(image),
            4 * spots * inside,
        ]
        given = np.stack(layers, -1, dtype=np.float32)
        noise = placed.stream("noise").standard_normal((*depth.shape, NOISE), np.float32)
        near = np.clip(1 + 4 * given[..., DEPTH], 0, 1) if sensor.plain else np.ones_like(depth)
        left, top, width, height = cv2.boundingRect((near > 0).view(np.uint8))
        box = [
            (a - 4, a - 4 + (n + 23) // 16 * 16, side)
            for a, n, side in zip((top, left), (height, width), depth.shape, strict=True)
        ]
        inner = tuple(slice(max(a, 0), min(b, side)) for a, b, side in box)
        past = [(max(-a, 0), max(b - side, 0)) for a, b, side in box]
        padded = (to_tensor([np.pad(x[inner], [*past, (0, 0)], "reflect")]) for x in (given, noise))
        x, z, style = (
            t.to(devices.device())
            for t in (*padded, torch.tensor(shot.look[None, -STYLE:]).float())
        )
        with devices.autocast():
            drawn = self(x, style, z)[0, 0, 2 * past[0][0] :, 2 * past[1][0] :].clamp(0, 1).cpu()
        glass = image[tuple(slice(2 * part.start, 2 * part.stop) for part in inner)]
        glass += enlarge(near[inner]) * (drawn.numpy()[: len(glass), : glass.shape[1]] - glass)
        marked, firmness = enlarge(depth) > -12, shot.firmness
        image = -skin.pressed(-image, placed.junctions * marked, firmness)
        lift = (
            placed.creases
            * marked
            * sensor.background
            * np.float32(np.clip(0.9 - 0.3 * firmness, 0.4, 1.2))
        )
        return np.minimum(image + lift, np.maximum(image, sensor.background)), depth
