"""The network, and the whole path from an image to a verdict, in operations that ONNX has."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.detector.judge import NO_FINGER, OK, Finding, Judge
from spoofkit.detector.patches.locating import SIDE, cut, locate
from spoofkit.detector.patches.signature import Signature
from spoofkit.nets.layers import block

SPOOF, DAMAGED, FOREIGN = range(3)  # the network's logits
# Spoofs vary far more than skin does, and calling an odd image a spoof lets nobody in. So one that
# scores this high may lie further from the sensor's signature, and have a higher foreign logit.
CLEAR_SPOOF, SPOOF_SLACK, SPOOF_FOREIGN = 0.8, 1.15, 1.5
STATUSES = (
    OK,
    "unlike the training prints: another sensor, or heavy processing",
    "unlike the training prints: not a sensor's image, or too degraded",
    NO_FINGER,
)


def grain(image: Tensor) -> Tensor:
    """Each pixel against its 3x3 block, squashed so that faint texture weighs as much as an edge."""
    x = F.pad(image, (1, 1, 1, 1), "replicate")
    x = x[..., :-2] + x[..., 1:-1] + x[..., 2:]
    return torch.tanh(60 * (image - (x[..., :-2, :] + x[..., 1:-1, :] + x[..., 2:, :]) / 9))


class PatchNetwork(nn.Module):
    """Six convolutions on a patch's grain and its greys. Only "foreign" sees how bright it is."""

    def __init__(self, width: int) -> None:
        super().__init__()
        a, b, c = width, 2 * width, 4 * width
        self.body = nn.Sequential(
            *(block(2, a, 2, 4), block(a, b), block(b, b, 2)),
            *(block(b, c, 2), block(c, c), block(c, c, 2)),
        )
        self.head = nn.Linear(c, 2)
        self.foreign = nn.Sequential(nn.Linear(c + 3, 32), nn.ReLU(), nn.Linear(32, 1))

    def forward(self, patches: Tensor) -> tuple[Tensor, Tensor]:
        """From patches of 0 to 1: the three logits, and the features."""
        mean = patches.mean((2, 3), True)
        x = torch.stack([grain(patches)[:, 0], 4 * (patches - mean)[:, 0]], -1).permute(0, 3, 1, 2)
        features = self.body(x).mean((2, 3))
        levels = 4 * torch.cat([mean[..., 0, 0], patches.amax((2, 3)), patches.amin((2, 3))], 1) - 2
        logits = self.head(features), self.foreign(torch.cat([features, levels], 1))
        return torch.cat(logits, 1).float(), features


def evidence(logits: Tensor) -> Tensor:
    """A patch is no live skin if it is like a known spoof, or like damaged skin."""
    return (logits[:, SPOOF].exp() + logits[:, DAMAGED].exp() + 1e-20).log()


class PatchJudge(Judge):
    kind, inputs, outputs = "patches", ("image",), ("score", "judged")

    def __init__(self, width: int) -> None:
        super().__init__(width=width)
        self.network, self.signature = PatchNetwork(width), Signature()

    def assess(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The score, the number of the status, and the mean features."""
        corners, found = locate(image)
        logits, features = self.network((patches := cut(image, corners)) / 255)
        score = evidence(logits).mean().sigmoid()
        clear = (score > max(CLEAR_SPOOF, self.threshold)).float()
        distance = self.signature(self.signature.describe(patches), 1 + clear * (SPOOF_SLACK - 1))
        foreign = logits[:, FOREIGN].mean() > clear * SPOOF_FOREIGN
        status = torch.where(found, torch.where(foreign, 2, (distance > 1).long()), 3)
        return score, status, features.mean(0)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        score, status, _ = self.assess(image.float())
        return torch.where(status == 0, score, 1.0), status == 0

    def look(self, image: np.ndarray) -> Finding:
        score, status, features = self.assess(self.tensor(image))
        if (said := STATUSES[int(status)]) == NO_FINGER:
            return Finding(said)
        return Finding(said, float(score), patch=float(score), features=features.cpu().numpy())

    def points(self, image: np.ndarray) -> np.ndarray:
        return (locate(self.tensor(image))[0].flip(1) + SIDE // 2).float().cpu().numpy()

    def patch_scores(self, image: np.ndarray, points: np.ndarray) -> np.ndarray:
        corners = np.clip(points[:, ::-1] - SIDE // 2, 0, np.array(image.shape) - SIDE)
        patches = cut(self.tensor(image), self.tensor(corners).long())
        return evidence(self.network(patches / 255)[0]).sigmoid().cpu().numpy()
