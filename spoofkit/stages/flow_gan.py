"""The `cpu` design of stage 1: a small GAN over 32x32 fields of flow, period and outline."""

import torch
from torch import Tensor, nn

LATENT, CHANNELS = 256, 4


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
