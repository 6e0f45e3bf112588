"""Stage 3's networks. Both take a condition at 250 ppi and draw the print at 500 ppi."""

from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.nets import residual as biggan

RIDGES, DEPTH, CONTACT, BACKGROUND, PORES, CONDITION = slice(0, 4), 4, 5, 6, 7, 8
NOISE = 5  # channels
DEPTH_UNIT = 32.0


def condition(
    ridges: np.ndarray,
    depth: np.ndarray,
    contact: np.ndarray,
    background: np.ndarray,
    pores: np.ndarray,
) -> np.ndarray:
    """A renderer's input, channels last. `ridges` is at 500 ppi, and the rest at 250 ppi."""
    inside = np.clip(depth / 4 + 0.5, 0, 1)
    corners = [np.clip(2 * ridges[y::2, x::2], -1, 1) * inside for y in (0, 1) for x in (0, 1)]
    rest = [np.tanh(depth / DEPTH_UNIT), 3 * contact * inside, background, 4 * pores * inside]
    return np.stack(corners + rest, -1, dtype=np.float32)


def _conv(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2)
    nn.init.kaiming_normal_(layer.weight, 0.2)
    return layer


def _mapping(inputs: int, outputs: int, layers: int) -> nn.Sequential:
    modules: list[nn.Module] = []
    for size in [inputs] + [outputs] * (layers - 1):
        linear = nn.Linear(size, outputs)
        nn.init.kaiming_normal_(linear.weight, 0.2)
        modules += [linear, nn.LeakyReLU(0.2)]
    return nn.Sequential(*modules)


class StyledConv(nn.Module):
    """Convolution, then normalisation with γ and β from the texture vector.

    It uses batch statistics, not one image's own as the paper does. So patches and whole prints
    render alike, and for one image the whole layer folds into the convolution.
    """

    def __init__(self, inputs: int, outputs: int, vector: int) -> None:
        super().__init__()
        self.weight = _conv(inputs, outputs).weight
        self.norm = nn.BatchNorm2d(outputs, eps=1e-3, momentum=0.02, affine=False)
        self.affine = nn.Linear(vector, 2 * outputs)
        nn.init.normal_(self.affine.weight, std=0.1 / vector**0.5)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        gamma, beta = self.affine(style).float().tanh().chunk(2, 1)
        mean, variance = self.norm.running_mean, self.norm.running_var
        if len(x) == 1 and not self.training and mean is not None and variance is not None:
            scale = (1 + gamma[0]) * (variance + self.norm.eps).rsqrt()
            y = F.conv2d(
                x, self.weight * scale.view(-1, 1, 1, 1), beta[0] - scale * mean, padding=1
            )
            return F.leaky_relu_(y, 0.2)
        y = self.norm(F.conv2d(x, self.weight, padding=1))
        gamma, beta = (part.to(y.dtype)[..., None, None] for part in (1 + gamma, beta))
        return F.leaky_relu(torch.addcmul(beta, y, gamma), 0.2)


class PatchRenderer(nn.Module):
    """The `cpu` design: a small U-Net that draws how much darker than the background to be."""

    STYLE, MULTIPLE = 16, 8

    def __init__(self, width: int) -> None:
        super().__init__()
        a, b, c = width, 3 * width // 2, 2 * width
        self.mapping = _mapping(self.STYLE, 64, 2)
        self.stem = _conv(CONDITION + NOISE, a)
        self.down = nn.ModuleList([_conv(a, b, 3, 2), _conv(b, c, 3, 2)])
        self.noise = nn.ModuleList([_conv(NOISE, b, 2, 2), _conv(NOISE, c, 4, 4)])
        self.encode = nn.ModuleList(StyledConv(size, size, 64) for size in (b, c))
        self.up = nn.ModuleList([_conv(c, b, 1), _conv(b, a, 1)])
        self.decode = nn.ModuleList(StyledConv(size, size, 64) for size in (b, a, a, a))
        self.out = _conv(a, 4)
        with torch.no_grad():  # the four subpixels start alike, so there is no checkerboard
            self.out.weight.copy_(0.1 * self.out.weight[:1].clone())
            self.out.bias.zero_()  # type: ignore[union-attr]
            for layer in self.noise:
                layer.weight.mul_(0.3)  # type: ignore[operator]

    def forward(self, given: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        w = self.mapping(style)
        x = torch.cat([given, noise / 2], 1).contiguous(memory_format=torch.channels_last)
        skips = [F.leaky_relu(self.stem(x), 0.2)]
        for down, spread, encode in zip(self.down, self.noise, self.encode, strict=True):
            skips.append(encode(F.leaky_relu(down(skips[-1]) + spread(noise), 0.2), w))
        x = skips.pop()
        for up, decode in zip(self.up, self.decode, strict=False):
            x = decode(skips.pop() + F.interpolate(up(x), scale_factor=2), w)
        x = x + self.decode[3](self.decode[2](x, w), w)
        ink = self.out(x).float() + given[:, [CONTACT]] / 3 * (1 + 0.6 * given[:, RIDGES])
        return F.pixel_shuffle(given[:, [BACKGROUND]] * (1 - ink), 2)


class PaperRenderer(nn.Module):
    """The paper's encoder-decoder, from the 256x256 binary print alone to 512x512."""

    STYLE, DOWN, UP = 128, (1, 2, 4, 8, 8), (8, 8, 4, 2, 1, 1)

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mapping = _mapping(self.STYLE, self.STYLE, 4)
        self.stem = biggan.conv(1, width)
        self.down = nn.ModuleList(
            biggan.DownBlock(a * width, b * width) for a, b in pairwise(self.DOWN)
        )
        self.up = nn.ModuleList(
            biggan.UpBlock(a * width, b * width, self.STYLE, nn.InstanceNorm2d)
            for a, b in pairwise(self.UP)
        )
        self.norm = biggan.Modulated(nn.InstanceNorm2d(width), width, self.STYLE)
        self.out = biggan.conv(width, 1)

    def forward(self, given: Tensor, style: Tensor, noise: Tensor) -> Tensor:
        w = self.mapping(style)
        binary = (given[:, RIDGES].mean(1, keepdim=True) > 0).float()
        skips = [self.stem(2 * binary - 1).contiguous(memory_format=torch.channels_last)]
        for down in self.down:
            skips.append(down(skips[-1]))
        x = torch.zeros_like(skips[-1])
        for up in self.up:
            x = up(x + skips.pop(), w)
        return 0.5 + 0.55 * torch.tanh(self.out(F.relu(self.norm(x, w))).float())


class StyleEncoder(nn.Module):
    """The texture vector of a real print, from patches of it. Only training uses it."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(_conv(1, 16, 4, 2), nn.LeakyReLU(0.2), _conv(16, 32, 3, 2), nn.LeakyReLU(0.2)),
            *(_conv(32, 64, 3, 2), nn.LeakyReLU(0.2)),
        )
        self.head = nn.Sequential(_mapping(64, 64, 1), nn.Linear(64, PatchRenderer.STYLE))

    def forward(self, patches: Tensor) -> Tensor:
        """`patches` has one channel for each patch of a print."""
        single = 4 * (patches - patches.mean((2, 3), keepdim=True)).flatten(0, 1)[:, None]
        features = self.body(single).mean((2, 3)).unflatten(0, patches.shape[:2]).mean(1)
        return self.head(features).float()


class PatchCritic(nn.Module):
    """Scores each place of a patch at two scales, given the condition and the material."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        a, b, c = width, 2 * width, 3 * width
        self.layers = nn.ModuleList(
            [
                *(_conv(4 + CONDITION, a), _conv(a, a), _conv(a, b, 3, 2)),
                *(_conv(b, b), _conv(b, c, 3, 2), _conv(c, c)),
            ]
        )
        self.heads = nn.ModuleList([nn.Conv2d(b, 1, 1), nn.Conv2d(c, 1, 1)])
        self.classes = nn.Embedding(classes, b + c)
        nn.init.zeros_(self.classes.weight)

    def features(self, image: Tensor, given: Tensor) -> list[Tensor]:
        ink = 4 * (given[:, [BACKGROUND]] - F.pixel_unshuffle(image, 2))
        x, found = torch.cat([ink, given], 1).contiguous(memory_format=torch.channels_last), []
        for layer in self.layers:
            found.append(x := F.leaky_relu(layer(x), 0.2))
        return found[1::2]

    def score(self, features: list[Tensor], label: Tensor) -> Tensor:
        directions = self.classes(label).split([x.shape[1] for x in features[1:]], 1)
        scores = [
            head(x).flatten(1) + (x.flatten(2).transpose(1, 2) @ direction[..., None])[..., 0]
            for head, x, direction in zip(self.heads, features[1:], directions, strict=True)
        ]
        return torch.cat([scores[0], scores[1].repeat(1, 4)], 1)  # each scale weighs the same
