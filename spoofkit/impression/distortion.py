"""Stage 2: pose, and a statistical model of skin distortion (equation 2)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import torch

from spoofkit.data.sets import PrintSet
from spoofkit.master.fields import CANVAS
from spoofkit.ridges.filters import remap
from spoofkit.runtime import storage
from spoofkit.runtime.devices import progress
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.seeds import stream

if TYPE_CHECKING:
    from spoofkit.ridges.correspondence import Correspondence

FILE = "distortion.safetensors"
GRID, MODES, FINGER_RADIUS = 16, 8, 130.0
_AXIS = (np.arange(GRID) + 0.5) * CANVAS / GRID - CANVAS / 2
NODES = np.stack(np.meshgrid(_AXIS, _AXIS), -1)  # x and y from the print's centre


@dataclass(frozen=True)
class Variation:
    """How impressions of a finger differ. The defaults are the paper's.

    >>> spoofkit.Controls(variation=spoofkit.Variation(sigma=1.2))
    """

    rotation: float = 30.0  # degrees either way
    translation: float = 25.0  # pixels at 500 ppi either way
    sigma: float = 0.66
    components: int = 2

    def __post_init__(self) -> None:
        limits = {"rotation": 180, "translation": 100, "sigma": 3, "components": MODES}
        for name, limit in limits.items():
            if not 0 <= getattr(self, name) <= limit:
                raise SpoofkitError(f"{name} is {getattr(self, name)}. It runs from 0 to {limit}.")

    def sample(self, rng: np.random.Generator) -> Pose:
        turn, x, y = rng.uniform(-1, 1, 3) * [self.rotation, self.translation, self.translation]
        return Pose(turn, x, y, tuple(self.sigma * rng.standard_normal(self.components)))


@dataclass(frozen=True)
class Pose:
    """Degrees clockwise, pixels right and down at 500 ppi, and the cᵢ of equation 2."""

    rotation: float = 0.0
    x: float = 0.0
    y: float = 0.0
    coefficients: tuple[float, ...] = ()


@dataclass(frozen=True)
class DistortionModel:
    mean: np.ndarray  # displacements at `NODES`, in pixels
    modes: np.ndarray  # each is √λᵢ eᵢ
    shares: np.ndarray  # of the variance
    pairs: int

    def field(self, coefficients: Sequence[float]) -> np.ndarray:
        """Equation 2: d = mean + Σ cᵢ √λᵢ eᵢ."""
        modes = self.modes[: len(coefficients)]
        return (self.mean + np.tensordot(coefficients, modes, 1)).astype(np.float32)

    def displacement(self, coefficients: Sequence[float], points: np.ndarray) -> np.ndarray:
        """The displacement at an image of points, which are measured from the print's centre."""
        dense = cv2.resize(self.field(coefficients), (128, 128), interpolation=cv2.INTER_CUBIC)
        at = (points * (128 / CANVAS) + 63.5).astype(np.float32)
        return remap(dense, at, extend=True)

    def sources(self, pose: Pose, size: tuple[int, int], zoom: float = 1.0) -> np.ndarray:
        """For each 2x2 block of a frame, the (x, y) on the master's 500 ppi canvas that it shows."""
        x, y = (np.arange(side // 2, dtype=np.float32) * 2 + 1 - side / 2 for side in size)
        turn = (np.exp(-1j * np.radians(pose.rotation)) / zoom).astype(np.complex64)
        z = ((x - pose.x)[None] + 1j * (y - pose.y)[:, None]).astype(np.complex64) * turn
        points = np.stack([z.real, z.imag], -1)
        return points - self.displacement(pose.coefficients, points) + np.float32((CANVAS - 1) / 2)

    def save(self, folder: Path) -> None:
        tensors = {k: torch.from_numpy(getattr(self, k)) for k in ("mean", "modes", "shares")}
        storage.save(folder / FILE, "distortion model", tensors, pairs=self.pairs)

    @classmethod
    def load(cls, folder: Path) -> DistortionModel:
        with storage.opened(folder / FILE, "distortion model") as (tensors, about):
            return cls(**{k: v.numpy() for k, v in tensors.items()}, pairs=about["pairs"])


def correspondences(prints: PrintSet, most: int = 1500) -> list[Correspondence]:
    """Corresponding minutiae in up to `most` pairs of live impressions of one finger."""
    from spoofkit.ridges import nbis
    from spoofkit.ridges.correspondence import correspond

    live = prints.where(label="live").each_finger(8)
    by_finger: dict[str, list[int]] = {}
    for number, item in enumerate(live):
        by_finger.setdefault(item.finger, []).append(number)
    pairs = [pair for numbers in by_finger.values() for pair in combinations(numbers, 2)]
    pairs = [pairs[n] for n in sorted(stream("pairs").permutation(len(pairs))[:most])]
    used = sorted({number for pair in pairs for number in pair})
    found = nbis.templates(PrintSet(live.name, tuple(live[number] for number in used)))
    minutiae = {number: t.reliable for number, t in zip(used, found, strict=True)}
    results = (
        correspond(minutiae[a], minutiae[b]) for a, b in progress(pairs, "pairs", len(pairs))
    )
    return [result for result in results if result]


def fit_distortion(pairs: Sequence[Correspondence]) -> DistortionModel:
    """PCA of the pairs' thin-plate splines. Nodes off the finger, being guesses, weigh little."""
    if len(pairs) < 3:
        raise SpoofkitError(f"A distortion model needs 3 matching pairs, and has {len(pairs)}.")
    splines = np.stack([pair.displacement(NODES.reshape(-1, 2)) for pair in pairs])
    mean = splines.mean(0)
    weight = np.exp(-(NODES**2).sum(-1) / (2 * FINGER_RADIUS**2)).reshape(-1, 1)
    left, values, _ = np.linalg.svd(((splines - mean) * weight).reshape(len(pairs), -1), False)
    modes = np.zeros((MODES, GRID * GRID, 2))
    modes[: len(pairs)] = np.tensordot(left.T[:MODES], splines - mean, 1) / (len(pairs) - 1) ** 0.5
    signs = np.where(modes[:, 0, 0] < 0, -1, 1)  # SVD's sign is free
    modes *= signs[:, None, None]
    shares = values[:MODES] ** 2 / (values**2).sum()
    return DistortionModel(
        mean.reshape(NODES.shape), modes.reshape(-1, *NODES.shape), shares, len(pairs)
    )


def simulated_distances(
    model: DistortionModel, pairs: Sequence[Correspondence], variation: Variation, seed: int = 0
) -> np.ndarray:
    """The pairs' `distances` as they would be between two sampled impressions, at the same points."""
    from spoofkit.ridges.correspondence import align

    rng, distances = stream(seed, "distances"), []
    for pair in pairs:
        a, b = (
            pair.first + model.displacement(variation.sample(rng).coefficients, pair.first[None])[0]
            for _ in range(2)
        )
        distances.append(np.linalg.norm(align(b, a) - a, axis=1))
    return np.concatenate(distances)
