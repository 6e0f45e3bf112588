"""Invented materials for pretraining: the shipped renderer, pushed far past the looks that it learned.

A **family** is two fingers on one invented sensor, each in the same materials. So between one
finger's images only the material differs, and between one material's only the skin.
"""

import copy
from dataclasses import replace
from functools import cache

import numpy as np
import torch

from spoofkit.data.images import PPI, Frame, to_bytes
from spoofkit.detector.patches import handling, outliers
from spoofkit.detector.patches.handling import Change, Rng, blurred
from spoofkit.detector.patches.locating import SIDE, SPARE, locate
from spoofkit.impression import contact
from spoofkit.impression.placing import Impression
from spoofkit.runtime.seeds import derive, stream
from spoofkit.synthesis.generator import Generator
from spoofkit.texture import looks, simulated
from spoofkit.texture.likelihood.network import PARTS, STYLE, PixelNetwork
from spoofkit.texture.likelihood.sampling import Canvas, PixelRenderer, draw_one
from spoofkit.texture.renderer import Shot
from spoofkit.texture.sensor import Sensor

FRAME, MATERIALS, PATCHES = 176, 16, 14  # a side in pixels; of a family; of each of its images
GLASS = np.ones((FRAME, FRAME), np.float32)


@cache
def _shipped() -> tuple[Generator, PixelNetwork]:
    generator = Generator.load()
    texture, renderer = generator.texture, generator.texture.renderers["all"]
    assert isinstance(renderer, PixelRenderer)
    sensor = Sensor(Frame(FRAME, FRAME, PPI), GLASS, texture.sensor.period)
    return replace(generator, texture=replace(texture, sensor=sensor)), renderer.network.cpu()


@torch.no_grad()
def _rendered(placed: Impression, rng: Rng) -> Canvas:
    """`rng` sets the material: a shift of the skin's own look, and perhaps noise in the weights."""
    generator, shipped = _shipped()
    live, network = generator.texture.materials["live"], copy.deepcopy(shipped)
    look = live.look(1.2 * placed.stream("skin").standard_normal(live.length))
    look[contact.LEVEL] += placed.stream("moisture").normal(0.3, 0.4) + rng.normal(0, 0.3)
    look[looks.PORE_DENSITY] *= rng.choice([0, 0.5, 1, 2, 3])
    look[looks.STYLE] *= rng.uniform(-0.6, 1.1)  # towards the other open sensor's, and past it
    look[looks.STYLE] += rng.normal(0, 0.6 * rng.random(), STYLE)
    spread = max(rng.uniform(-0.02, 0.02), 0)
    for weight in network.layers.parameters():
        weight.add_(torch.from_numpy(rng.normal(0, spread, weight.shape)).float())
    network.out.bias[2 * PARTS :] += rng.normal(-0.1, 0.3)  # the log of its temperature
    canvas = Canvas(Shot(placed, "live", look, rng.normal(0, 0.5)), generator.texture.sensor)
    draw_one(network, canvas)
    return canvas


def _spoiled(canvas: Canvas, rng: Rng) -> np.ndarray:
    image = canvas.image.copy()
    if rng.random() < 0.15:
        name = str(rng.choice(list(simulated.MATERIALS)))
        return to_bytes(simulated.cast(name, image / np.float32(255), GLASS, canvas.depth, rng))
    return outliers.some_of([*outliers.DAMAGE, *outliers.WEAR], image, rng)


def _sensor(rng: Rng) -> Change:
    """With its own focus, tone curve, brightness and noise."""
    focus, glass, noise, grain = rng.uniform([0.1, 0.55, 0, 0.2], [0.9, 1.2, 0.012, 0.7])
    gamma = rng.lognormal(0, 0.25)

    def capture(image: np.ndarray, rng: Rng) -> np.ndarray:
        ink = blurred(1 - image / np.float32(255), focus) ** gamma
        ink *= rng.uniform(0.6, 1.1) / max(np.percentile(ink, 98), 0.5)
        speckle = blurred(rng.standard_normal(ink.shape, np.float32), grain)
        return to_bytes(glass * (1 - ink) + noise * speckle)

    return capture


def family(number: int) -> list[np.ndarray]:
    """For each of two fingers, each material as it was rendered and then spoiled."""
    generator, capture, images = _shipped()[0], _sensor(stream("sensor", number)), []
    for finger in (2 * number, 2 * number + 1):
        placed = generator.impression(generator.finger(finger, derive("families")), 0)
        for kind in range(MATERIALS // 2):
            canvas = _rendered(placed, rng := stream("material", number, kind))
            own = placed.stream("capture", kind)
            images += [capture(x, own) for x in (canvas.image, _spoiled(canvas, rng))]
    return images


def patches(number: int) -> np.ndarray:
    """A family, as fingers x materials x patches. Every other patch is roughly handled."""
    rng, side, found = stream("patches", number), SIDE + SPARE, []
    for image in family(number):
        corners = locate(torch.from_numpy(image).float(), PATCHES)[0].numpy() - SPARE // 2
        for n, (top, left) in enumerate(corners.clip(0, FRAME - side)):
            patch = image[top : top + side, left : left + side]
            found.append(handling.roughly(handling.toned(patch, rng), rng) if n % 2 else patch)
    return np.reshape(found, (2, MATERIALS, PATCHES, side, side))
