"""Sweat pores: found in real prints to train the renderer, and placed on invented fingers.

The renderer is told where they are, so a finger's pores recur in each of its impressions.
"""

import cv2
import numpy as np

from spoofkit.ridges.analysis import disc
from spoofkit.ridges.filters import blur

SPOT = 1.1  # the deviation of a spot, in pixels at 500 ppi
PEAK = np.float32(2 * np.pi * SPOT**2)


def _peaks(values: np.ndarray, apart: int) -> np.ndarray:
    return values == cv2.dilate(values, disc(apart))


def find(grey: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """Spots from 0 to 1 where a print has a light dot on a ridge. `ridges` runs from -1 to 1."""
    middle = blur(grey, 1.8)
    dots, contrast = blur(grey, 0.7) - middle, blur(np.abs(grey - blur(grey, 4)), 6)
    found = _peaks(dots, 2) & (ridges > 0.5) & (dots > 0.01 + 0.05 * contrast)
    return np.minimum(blur(found * PEAK, SPOT), 1)


def density(spots: np.ndarray, mask: np.ndarray) -> float:
    """Pores in each pixel."""
    return float(spots[mask].mean() / PEAK)


def _in_random_order(found: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    order = np.zeros(found.shape, np.float32)
    order[found] = (rng.permutation(found.sum()) + 1) / found.size
    return order


def place(ridges: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A finger's pores, channels last: their spots, and the density from which each one shows."""
    draws = rng.random(ridges.shape, np.float32) * (ridges > 0.75)
    found = _peaks(draws, 4) & (draws > 0)
    spots = blur(found * PEAK, np.hypot(SPOT, 0.5))  # as wide as real ones are once halved
    return cv2.merge([spots, cv2.dilate(_in_random_order(found, rng), disc(2))])


def showing(placed: np.ndarray, wanted: float) -> np.ndarray:
    """The spots of as many of the `placed` pores as give the `wanted` density."""
    return placed[..., 0] * ((placed[..., 1] > 0) & (placed[..., 1] <= wanted))
