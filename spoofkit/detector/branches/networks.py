"""A detector's two branches: one sees the whole print, and one sees patches around minutiae."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.detector.branches import centres
from spoofkit.detector.judge import NO_FINGER, OK, Finding, Judge
from spoofkit.nets.layers import block
from spoofkit.ridges import analysis, nbis
from spoofkit.runtime import devices

WEIGHTS = {"whole": 0.2, "patch": 0.8}
SIDES = {"whole": 448, "patch": 96}  # pixels at 500 ppi
INCEPTION_WIDTH, INCEPTION_SIDE = 32, 299


class SmallBranch(nn.Module):
    """The branch of formats 1 and 2: six convolutions on the image's grain. Nothing trains it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        a, b, c = width, 2 * width, 4 * width
        self.body = nn.Sequential(
            *(block(1, a, 2, 4), block(a, b), block(b, b, 2)),
            *(block(b, c, 2), block(c, c), block(c, c, 2)),
        )
        self.head = nn.Linear(c, 1)

    def forward(self, image: Tensor) -> Tensor:
        grain = torch.tanh(60 * (image - F.avg_pool2d(image, 3, 1, 1, count_include_pad=False)))
        return self.body(grain.contiguous(memory_format=devices.layout())).mean((2, 3))


class InceptionBranch(nn.Module):
    """torchvision's Inception v3. Below width 32, its channels and input shrink in proportion."""

    def __init__(self, width: int) -> None:
        from torchvision.models import inception

        def conv(inputs: int, outputs: int, **options: object) -> nn.Module:
            inputs, outputs = (
                n if n == 3 else n * width // INCEPTION_WIDTH for n in (inputs, outputs)
            )
            return inception.BasicConv2d(inputs, outputs, **options)

        super().__init__()
        mixed = [partial(getattr(inception, f"Inception{k}"), conv_block=conv) for k in "ABCDE"]
        blocks = [conv, *mixed, inception.InceptionAux]
        self.body = inception.Inception3(1, False, inception_blocks=blocks, init_weights=False)
        self.body.fc = nn.Identity()
        self.head = nn.Linear(2048 * width // INCEPTION_WIDTH, 1)
        self.side = max(75, INCEPTION_SIDE * width // INCEPTION_WIDTH)

    def forward(self, image: Tensor) -> Tensor:
        x = F.interpolate(2 * image - 1, self.side, mode="bilinear").expand(-1, 3, -1, -1)
        return self.body(x.contiguous(memory_format=devices.layout()))


def _windows(image: Tensor, points: Tensor, side: int) -> Tensor:
    """`images.window` around each point, in operations that ONNX has."""

    def mirrored(centres: Tensor, length: int) -> Tensor:
        at = centres.round().long()[:, None] + torch.arange(side, device=image.device) - side // 2
        at = at % torch.full_like(at, 2 * length)
        return torch.minimum(at, 2 * length - 1 - at)

    rows, columns = mirrored(points[:, 1], image.shape[0]), mirrored(points[:, 0], image.shape[1])
    return image.flatten()[rows[:, :, None] * image.shape[1] + columns[:, None]][:, None]


class BranchJudge(Judge):
    """It finds its patches outside the graph, and judges any image that shows a finger."""

    kind, inputs, outputs = "branches", ("image", "points"), ("score",)

    def __init__(
        self, width: int, small: bool = False, placing: centres.Placing = "minutiae"
    ) -> None:
        super().__init__(width=width, small=small, placing=placing)
        self.small, self.placing = small, placing
        self.whole, self.patch = (
            (SmallBranch if small else InceptionBranch)(width) for _ in WEIGHTS
        )

    def branch(self, name: str, image: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
        """A branch's score and features at each point."""
        views, network = _windows(image, points, SIDES[name]), getattr(self, name)
        if self.small and name == "whole":  # it works at 250 ppi
            views = (F.avg_pool2d(views, 2) + 0.5).floor()
        features = network(views / 255)
        return network.head(features)[:, 0].sigmoid(), features

    def assess(self, image: Tensor, points: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        whole = self.branch("whole", image, points.mean(0, keepdim=True))[0].mean()
        patch, features = (part.mean(0) for part in self.branch("patch", image, points))
        return WEIGHTS["whole"] * whole + WEIGHTS["patch"] * patch, whole, patch, features

    def forward(self, image: Tensor, points: Tensor) -> Tensor:
        return self.assess(image.float(), points)[0]

    def look(self, image: np.ndarray) -> Finding:
        if not analysis.has_finger(analysis.flow(image).mask):
            return Finding(NO_FINGER)
        score, whole, patch, features = self.assess(
            self.tensor(image), self.tensor(self.points(image))
        )
        return Finding(OK, float(score), float(whole), float(patch), features.cpu().numpy())

    def points(self, image: np.ndarray) -> np.ndarray:
        if self.placing == "grid":
            return centres.on_grid(analysis.flow(image).mask).astype(np.float32)
        return centres.at_minutiae(image, nbis.extract(image)).astype(np.float32)

    def patch_scores(self, image: np.ndarray, points: np.ndarray) -> np.ndarray:
        return self.branch("patch", self.tensor(image), self.tensor(points))[0].cpu().numpy()
