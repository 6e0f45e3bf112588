"""The whole path from an image to a verdict, in operations that ONNX has."""

import numpy as np
import torch
from torch import Tensor

from spoofkit.detector.judge import NO_FINGER, OK, Finding, Judge
from spoofkit.detector.patches.locating import SIDE, cut, locate
from spoofkit.detector.patches.network import FOREIGN, PatchNetwork, evidence
from spoofkit.detector.patches.signature import Signature

# Spoofs vary far more than skin does, and calling an odd image a spoof lets nobody in. So one that
# scores this high may lie further from the sensor's signature, and have a higher foreign logit.
CLEAR_SPOOF, SPOOF_SLACK, SPOOF_FOREIGN = 0.8, 1.15, 1.5
STATUSES = (
    OK,
    "unlike the training prints: another sensor, or heavy processing",
    "unlike the training prints: not a sensor's image, or too degraded",
    NO_FINGER,
)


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
