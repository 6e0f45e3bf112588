"""Marks that belong to a finger and stay put between its impressions: creases, scars and wear."""

import cv2
import numpy as np

from spoofkit.master.fields import CANVAS, MASTER
from spoofkit.ridges.analysis import disc
from spoofkit.ridges.filters import blur, noise

FORKS = -0.2, 1.7  # how far forks reach the glass at the usual darkness, and for each unit more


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


def _lines(rng: np.random.Generator) -> np.ndarray:
    image = np.zeros((CANVAS, CANVAS), np.uint8)
    for _ in range(rng.poisson(rng.gamma(0.45, 10.0))):  # mostly across the finger, and low on it
        centre = CANVAS / 2 + rng.normal([0, 50], [70, 100])
        angle = rng.normal(0, 0.3) if rng.random() < 0.75 else rng.uniform(0, np.pi)
        path = stroke(rng, centre, angle, rng.uniform(50, 220), 0.04)
        draw(image, path, rng.uniform(0.5, 1), int(rng.integers(1, 4)))
    for _ in range(rng.poisson(0.3)):  # scars are short, wide and crooked
        centre = CANVAS / 2 + rng.normal(0, 70, 2)
        path = stroke(rng, centre, rng.uniform(0, np.pi), rng.uniform(20, 80), 0.15)
        draw(image, path, 1, int(rng.integers(3, 7)))
    return image


def creases(rng: np.random.Generator) -> np.ndarray:
    """How deep the skin is creased, from 0 to 1 on the master's 500 ppi canvas."""
    lines = _lines(rng) / np.float32(255)
    return np.clip(blur(lines, 1.1) * (1 + 0.25 * noise(rng, lines.shape, 12)), 0, 1)


def wear(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At 250 ppi: how worn a few patches are, the crumbs left of their ridges, and their hollows."""
    y, x = np.indices((MASTER, MASTER), np.float32)
    worn = np.zeros_like(x)
    for _ in range(rng.poisson(rng.gamma(0.16, 4.5))):
        (left, top), reach = MASTER / 2 + rng.normal(0, [35, 50]), rng.uniform(6, 22)
        worn += np.exp(-(np.square(x - left) + np.square(y - top)) / np.float32(reach**2))
    if not worn.any():
        return worn, worn, worn
    worn = np.clip(1.2 * worn * (1 + 0.4 * noise(rng, worn.shape, 8)), 0, 0.8)
    crumbs = np.clip(noise(rng, worn.shape, 2), -1, 1)
    return worn, crumbs, worn * np.float32(rng.uniform(0, 0.5))


def pressed(ridges: np.ndarray, junctions: np.ndarray, firmness: float) -> np.ndarray:
    """A light touch shows a fork as an ending, and a firm one the opposite. The usual has 0."""
    reach = np.float32(np.clip(FORKS[0] + FORKS[1] * firmness, -0.7, 1))
    moved = (cv2.dilate if reach > 0 else cv2.erode)(ridges, disc(2))
    return ridges + abs(reach) * junctions * (moved - ridges)


def find_creases(ink: np.ndarray, ridges: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """From 0 to 1: where a real print's ridges are missing all along a straight line."""
    on_ridge = np.clip(ridges, 0, 1) + np.float32(0.02)
    near, around = (blur(ink * on_ridge, sigma) / blur(on_ridge, sigma) for sigma in (1.3, 8))
    missing = np.clip((around - near) / np.maximum(around, 0.3), -0.3, 1) * (depth > 8)
    best = np.zeros_like(missing)
    for angle in np.arange(12) * np.pi / 12:
        line, end = (
            np.zeros((29, 29), np.float32),
            np.rint(14 * np.array([np.cos(angle), np.sin(angle)])),
        )
        cv2.line(line, tuple((14 - end).astype(int)), tuple((14 + end).astype(int)), [1])
        best = np.maximum(best, cv2.filter2D(missing, -1, line / line.sum()))
    return np.clip(blur(best, 0.8) * 3 - 1.1, 0, 1)
