"""A master print, and how its ridges grow from a field."""

from dataclasses import dataclass

import cv2
import numpy as np

from spoofkit.master.fields import CANVAS, MASTER, MEAN_PERIOD, PERIOD_SPREAD, rounded
from spoofkit.ridges import analysis
from spoofkit.ridges.filters import RidgeFilter, blur, noise

GROWTH_ROUNDS, SEEDS = 24, 470
DROP = 6, 42  # pixels by which the flow slides towards the joint, so that more of the tip prints
UNEVEN = 0.08  # the period's own variation over a finger, finer than the field shows
PAD_RADIUS, PAD_ELONGATION = 130, 1.6
SPREADING = 1.05  # ridges settle a little wider than the filter's period


@dataclass(frozen=True)
class MasterPrint:
    """An invented finger, 256x256 at 250 ppi. Its ridges run on past the outline."""

    ridges: np.ndarray  # -1 to 1; ridges are positive
    depth: np.ndarray  # pixels at 500 ppi to the outline; positive inside
    junctions: np.ndarray  # 0 to 1: where ridges end or fork

    @property
    def binary(self) -> np.ndarray:
        return (self.ridges > 0) & (self.depth > 0)

    @property
    def picture(self) -> np.ndarray:
        return np.where(self.binary, 0, 255).astype(np.uint8)


def _layout(field: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The field at the master print's size, and depth inside the finger's outline."""
    fine = cv2.resize(field, (MASTER, MASTER), interpolation=cv2.INTER_CUBIC)
    inside = rounded(blur(fine[..., 3], 10) > 0, 10) > 0.5
    y, x = np.indices(inside.shape, np.float32) * 2 - CANVAS / 2
    dome = PAD_RADIUS - np.hypot(x, (y + 6) / PAD_ELONGATION)  # rounds it like a finger pad
    rows = np.maximum(np.arange(MASTER) - int(rng.uniform(*DROP)), 0)
    return fine[rows], 0.4 * 2 * analysis.depth(inside) + 0.6 * dome


def _seeds(rng: np.random.Generator) -> np.ndarray:
    start = np.zeros((MASTER, MASTER), np.float32)
    start.flat[rng.integers(0, start.size, SEEDS)] = rng.choice([-4, 4], SEEDS)
    return start


def grow(field: np.ndarray, rng: np.random.Generator, rounds: int = GROWTH_ROUNDS) -> MasterPrint:
    """Grow ridges from random seeds. Minutiae form where patches meet out of step."""
    fine, depth = _layout(field, rng)
    uneven = UNEVEN * noise(rng, (MASTER, MASTER), 36)
    period = MEAN_PERIOD * np.exp(PERIOD_SPREAD * blur(fine[..., 2], 6) + uneven)
    ridges = RidgeFilter(
        analysis.angle_of(fine), np.clip(period, *analysis.PERIODS) / 2 / SPREADING
    )
    grown = ridges.settle(_seeds(rng), rounds)
    strength = blur(np.square(ridges(grown)), 1.6)  # the filter fits badly at a minutia
    junctions = np.clip(2 - 2.5 * strength / (blur(strength, 8) + 1e-9), 0, 1)
    return MasterPrint(grown, depth, junctions)
