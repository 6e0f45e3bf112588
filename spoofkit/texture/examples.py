"""Real prints as a renderer's training pairs: the condition, and the image it should give."""

import hashlib
from pathlib import Path

import cv2
import numpy as np

from spoofkit.data.images import resize, to_bytes, window
from spoofkit.impression import contact, pores
from spoofkit.master.fields import CANVAS
from spoofkit.ridges import analysis, maps
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.files import write_array
from spoofkit.texture.renderers import condition
from spoofkit.texture.sensor import Sensor

DEPTH, CONTACT, BACKGROUND, PORES = 3, 4, 5, 6  # channels after the maps' grey, ridges and mask
_EMPTY = (255, 128, 0, 0, 0, 255, 0)


class Examples:
    """Each print's layers stay in the cache, and only the windows in use are read."""

    def __init__(self, found: maps.Maps, sensor: Sensor) -> None:
        self.prints, self.sensor = found.prints, sensor
        scene = hashlib.sha256(sensor.background.tobytes()).hexdigest()

        def prepare(number: int) -> tuple[Path, np.ndarray]:
            path = cached(__name__, "examples", found.paths[number].name, scene)
            if not path.exists():
                write_array(path, _layers(found[number], sensor.background))
            layers = np.load(path)
            mask = layers[..., maps.MASK] > 0
            touch, depth = (
                layers[::2, ::2, CONTACT] / np.float32(255),
                analysis.halve(analysis.depth(mask)),
            )
            return path, np.r_[
                contact.describe(touch, depth), pores.density(layers[..., PORES] / 255, mask)
            ]

        paths, descriptions = zip(*in_threads(prepare, range(len(found)), "contact"), strict=True)
        self.paths, self.descriptions = list(paths), np.array(descriptions)

    def numbers(self, material: str) -> list[int]:
        return [number for number, item in enumerate(self.prints) if item.material == material]

    def layers(self, number: int) -> np.ndarray:
        return np.asarray(np.load(self.paths[number], mmap_mode="r"))


def _layers(found: np.ndarray, background: np.ndarray) -> np.ndarray:
    mask, background = found[..., maps.MASK] > 0, resize(background, found.shape[1::-1])
    darkness = contact.measure(1 - found[..., maps.GREY] / (255 * background), mask)
    spots = pores.find(
        found[..., maps.GREY] / np.float32(255), mask * (found[..., maps.RIDGES] / 127.5 - 1)
    )
    added = [
        analysis.depth(mask) / 255 + 0.5,
        cv2.resize(darkness, None, None, 2, 2),
        background,
        spots,
    ]
    return np.dstack([found[..., :3], *map(to_bytes, added)])


def patch(layers: np.ndarray, side: int, rng: np.random.Generator, anywhere: bool) -> np.ndarray:
    """A window that lies within the image, on the finger unless `anywhere`."""
    height, width = layers.shape[:2]
    if min(height, width) < side:
        extra = [(0, max(side - length, 0)) for length in (height, width)]
        return patch(np.pad(layers, [*extra, (0, 0)], "reflect"), side, rng, anywhere)
    x, y = rng.integers((width, height)) if anywhere else maps.point_on_finger(layers, rng)
    left, top = min(max(x - side // 2, 0), width - side), min(max(y - side // 2, 0), height - side)
    return layers[top : top + side, left : left + side]


def canvas(layers: np.ndarray) -> np.ndarray:
    """The paper's 512x512 view: around the finger, or around a frame smaller than that."""
    size = np.array(layers.shape[1::-1])
    finger = 8 * np.argwhere(layers[::8, ::8, maps.MASK]).mean(0)[::-1]
    x, y = np.where(size > CANVAS, np.clip(finger, CANVAS / 2, size - CANVAS / 2), size / 2)
    views = [window(layers[..., n].copy(), x, y, CANVAS, fill) for n, fill in enumerate(_EMPTY)]
    return np.dstack(views)


def pair(view: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The condition and the grey image of a window of layers."""
    depth, *rest = (
        analysis.halve(view[..., n] / np.float32(255)) for n in (DEPTH, CONTACT, BACKGROUND, PORES)
    )
    ridges = view[..., maps.RIDGES] / np.float32(127.5) - 1
    return condition(ridges, 255 * (depth - 0.5), *rest), view[..., maps.GREY]
