"""Marks that belong to a finger and stay put between its impressions: creases and scars."""

import cv2
import numpy as np

from spoofkit.ridges.gabor import blur, noise
from spoofkit.stages.fields import CANVAS


def stroke(
    rng: np.random.Generator, centre: np.ndarray, angle: float, length: float, wander: float
) -> np.ndarray:
    """The points of a gently wandering line."""
    heading = angle + np.cumsum(rng.normal(0, wander, 16))
    path = np.cumsum(np.c_[np.cos(heading), np.sin(heading)], 0) * length / 16
    return path - path.mean(0) + centre


def draw(image: np.ndarray, path: np.ndarray, strength: float, width: int) -> None:
    """Add a line to an 8-bit image, fading towards both ends."""
    fade = np.sin(np.linspace(0.25, np.pi - 0.25, len(path) - 1)) ** 0.5
    for start, end, share in zip(16 * path, 16 * path[1:], fade, strict=False):
        ends = [(int(x), int(y)) for x, y in (start, end)]
        cv2.line(image, ends[0], ends[1], [255 * strength * share], width, cv2.LINE_AA, 4)


def creases(rng: np.random.Generator) -> np.ndarray:
    """How deep the skin is creased, from 0 to 1 on the master's 500 ppi canvas."""
    image = np.zeros((CANVAS, CANVAS), np.uint8)
    for _ in range(rng.poisson(rng.gamma(1.0, 3.0))):  # mostly across the finger, and low on it
        centre = CANVAS / 2 + rng.normal([0, 50], [70, 100])
        angle = rng.normal(0, 0.3) if rng.random() < 0.75 else rng.uniform(0, np.pi)
        path = stroke(rng, centre, angle, rng.uniform(50, 220), 0.04)
        draw(image, path, rng.uniform(0.5, 1), int(rng.integers(1, 4)))
    for _ in range(rng.poisson(0.3)):  # scars are short, wide and crooked
        centre = CANVAS / 2 + rng.normal(0, 70, 2)
        path = stroke(rng, centre, rng.uniform(0, np.pi), rng.uniform(20, 80), 0.15)
        draw(image, path, 1, int(rng.integers(3, 7)))
    uneven = 1 + 0.25 * noise(rng, image.shape, 12)
    return np.clip(blur(image / np.float32(255), 1.1) * uneven, 0, 1)
