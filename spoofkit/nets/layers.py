"""Small pieces that the binariser, the embedding and the detectors share."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn


def to_tensor(images: list[np.ndarray] | np.ndarray) -> Tensor:
    """Images of one size, channels last or none, as a batch. Bytes become 0 to 1."""
    batch = torch.from_numpy(np.stack(list(images)))
    batch = batch / 255 if batch.dtype == torch.uint8 else batch.float()
    return batch[:, None] if batch.ndim == 3 else batch.permute(0, 3, 1, 2)


def local_mean(x: Tensor, cell: int) -> Tensor:
    """A smooth mean over about three cells."""
    coarse = F.avg_pool2d(x, cell, ceil_mode=True)
    coarse = F.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)
    return F.interpolate(coarse, x.shape[2:], mode="bilinear")


def even_contrast(image: Tensor, cell: int) -> Tensor:
    """The ridge pattern, whatever the brightness and contrast. Ridges are positive."""
    band = local_mean(image, cell) - image
    return band / (local_mean(band.square(), cell) + 4e-4).sqrt()


def block(inputs: int, outputs: int, stride: int = 1, size: int = 3) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, (size - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def mapping(inputs: int, outputs: int, layers: int) -> nn.Sequential:
    """An MLP that turns a texture vector into what modulates a renderer."""
    modules: list[nn.Module] = []
    for size in [inputs] + [outputs] * (layers - 1):
        linear = nn.Linear(size, outputs)
        nn.init.kaiming_normal_(linear.weight, 0.2)
        modules += [linear, nn.LeakyReLU(0.2)]
    return nn.Sequential(*modules)
