"""A small autoencoder that imitates the ridge map, so that gradients can pass through it."""

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.data.images import window
from spoofkit.nets.layers import even_contrast, to_tensor
from spoofkit.ridges.maps import GREY, MASK, RIDGES, Maps, point_on_finger
from spoofkit.runtime import devices
from spoofkit.runtime.training import Batch, Losses, Phase, Task


class Binariser(nn.Module):
    """From a print at 500 ppi to the logit of "ridge" at 250 ppi."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Conv2d(1, 16, 6, 2, 2)
        self.coarse = nn.Sequential(
            *(nn.Conv2d(16, 32, 3, 2, 1), nn.ReLU(), nn.Conv2d(32, 32, 3, 1, 1), nn.ReLU()),
            *(nn.Conv2d(32, 32, 3, 1, 1), nn.ReLU(), nn.Conv2d(32, 64, 1), nn.PixelShuffle(2)),
        )
        self.out = nn.Conv2d(16, 1, 3, 1, 1)

    def forward(self, image: Tensor) -> Tensor:
        x = F.relu(self.fine(even_contrast(image, 4)).contiguous(memory_format=devices.layout()))
        return self.out(F.relu(x + self.coarse(x))).float()


class BinariserTask(Task):
    def __init__(self, binariser: Binariser, maps: Maps) -> None:
        super().__init__()
        self.binariser, self.maps = binariser, maps

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = (self.maps[n] for n in rng.integers(len(self.maps), size=16))
        patches = to_tensor(
            [window(layers, *point_on_finger(layers, rng), 80) for layers in chosen]
        )
        small = F.avg_pool2d(patches, 2)
        return {"image": patches[:, [GREY]], "ridges": small[:, [RIDGES]], "mask": small[:, [MASK]]}

    def losses(self, batch: Batch) -> Losses:
        logits, target = self.binariser(batch["image"]), (batch["ridges"] > 0.5).float()
        wrong = ((logits > 0) != target) * batch["mask"]
        return {
            "cross-entropy": F.binary_cross_entropy_with_logits(logits, target, batch["mask"]),
            "pixel error": wrong.sum() / batch["mask"].sum(),
        }

    def phases(self) -> list[Phase]:
        return [Phase("cross-entropy", self.binariser, self.losses, 3e-3)]
