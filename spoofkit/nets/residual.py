"""BigGAN's blocks (Brock et al., 2019), and the discriminator of both the paper's stages."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.parametrizations import spectral_norm

DOWN = {256: (1, 2, 4, 8, 8, 16, 16), 512: (1, 1, 2, 4, 8, 8, 16, 16)}
ATTENTION_SIDE = 64


def conv(inputs: int, outputs: int, size: int = 3) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, padding=size // 2)
    nn.init.xavier_uniform_(layer.weight)
    return spectral_norm(layer)


class Attention(nn.Module):
    """Self-attention over positions, with pooled keys and values, faded in from zero."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        key, value = max(channels // 8, 1), max(channels // 2, 1)
        self.query, self.key = conv(channels, key, 1), conv(channels, key, 1)
        self.value, self.out = conv(channels, value, 1), conv(value, channels, 1)
        self.gain = nn.Parameter(torch.zeros(()))

    def forward(self, x: Tensor) -> Tensor:
        maps = self.query(x), F.max_pool2d(self.key(x), 2), F.max_pool2d(self.value(x), 2)
        query, key, value = (m.flatten(2).transpose(1, 2) for m in maps)
        # Equal head sizes select PyTorch's fused kernel; the zeros change no product.
        query, key = (F.pad(m, (0, value.shape[2] - m.shape[2])) for m in (query, key))
        query, key, value = (m[:, None].contiguous() for m in (query, key, value))
        mixed = F.scaled_dot_product_attention(query, key, value, scale=1.0)[:, 0]
        return x + self.gain * self.out(mixed.transpose(1, 2).unflatten(2, x.shape[2:]))


class Modulated(nn.Module):
    """A normalisation whose γ and β are linear functions of a vector."""

    def __init__(self, norm: nn.Module, channels: int, vector: int) -> None:
        super().__init__()
        self.norm, self.affine = norm, nn.Linear(vector, 2 * channels)
        nn.init.normal_(self.affine.weight, std=0.2 / vector**0.5)
        nn.init.zeros_(self.affine.bias)

    def forward(self, x: Tensor, vector: Tensor) -> Tensor:
        gamma, beta = self.affine(vector)[..., None, None].to(x.dtype).chunk(2, 1)
        return self.norm(x) * (1 + gamma) + beta


class UpBlock(nn.Module):
    """A residual block that doubles the size. `norm` makes its two normalisations."""

    def __init__(self, inputs: int, outputs: int, vector: int, norm: type[nn.Module]) -> None:
        super().__init__()
        self.norms = nn.ModuleList(
            Modulated(norm(size, affine=False), size, vector) for size in (inputs, outputs)
        )
        self.first, self.second = conv(inputs, outputs), conv(outputs, outputs)
        self.skip = conv(inputs, outputs, 1)

    def forward(self, x: Tensor, vector: Tensor) -> Tensor:
        y = self.first(F.interpolate(F.relu(self.norms[0](x, vector)), scale_factor=2))
        y = self.second(F.relu(self.norms[1](y, vector)))
        return y + F.interpolate(self.skip(x), scale_factor=2)


class DownBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, first: bool = False, pool: bool = True) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Identity() if first else nn.ReLU(),
            conv(inputs, outputs),
            nn.ReLU(),
            conv(outputs, outputs),
        )
        self.pool = nn.AvgPool2d(2, ceil_mode=True) if pool else nn.Identity()
        self.skip = conv(inputs, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        return self.pool(self.body(x)) + self.skip(self.pool(x))


class BigCritic(nn.Module):
    """BigGAN's discriminator, with no classes."""

    def __init__(self, width: int, side: int) -> None:
        super().__init__()
        channels = [1, *(factor * width for factor in DOWN[side])]
        layers: list[nn.Module] = []
        for number, (inputs, outputs) in enumerate(pairwise(channels), 1):
            layers.append(DownBlock(inputs, outputs, number == 1, number < len(channels) - 1))
            if side >> number == ATTENTION_SIDE:
                layers.append(Attention(outputs))
        self.body = nn.Sequential(*layers, nn.ReLU())
        self.head = spectral_norm(nn.Linear(channels[-1], 1))

    def forward(self, image: Tensor) -> Tensor:
        return self.head(self.body(image).sum((2, 3)))
