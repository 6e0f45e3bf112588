"""Simulated spoof materials: hand-written effects on a live rendering, learned from no spoof.

Each takes darkness (`ink`, 0 to 1) and depth inside the outline, both at 500 ppi, and returns
the darkness that a cast in that material might leave. Severity varies from print to print.
"""

from collections.abc import Callable

import cv2
import numpy as np

from spoofkit.data.layouts import SIMULATED
from spoofkit.impression import skin
from spoofkit.ridges.analysis import disc
from spoofkit.ridges.filters import blur, noise

Rng = np.random.Generator
REACH = -42  # the depth out to which a cast may change a print, in pixels at 500 ppi


def _step(x: np.ndarray, width: float) -> np.ndarray:
    return np.clip(x / width + 0.5, 0, 1)


def _relief(ink: np.ndarray, smooth: float) -> tuple[np.ndarray, np.ndarray]:
    """Ridge height as a mould keeps it, without pores, and the darkness of the ridges nearby."""
    mean = blur(ink, 6)
    band = blur(ink, smooth) - mean
    return band / (1.5 * blur(np.abs(band), 6) + 0.02), np.minimum(2 * mean, 0.95)


def _discs(shape: tuple[int, ...], rng: Rng, per_print: float, radius: float) -> np.ndarray:
    image = np.zeros(shape, np.uint8)
    for _ in range(rng.poisson(per_print * image.size / 150_000)):
        x, y = (int(rng.integers(side)) for side in shape[::-1])
        cv2.circle(image, (x, y), round(radius * rng.lognormal(0, 0.45)), [255], -1, cv2.LINE_AA)
    return image / np.float32(255)


def _lines(
    reach: np.ndarray, rng: Rng, angles: np.ndarray, length: float, wander: float
) -> np.ndarray:
    """Lines centred anywhere in the box that holds the mask `reach`."""
    image, box = np.zeros(reach.shape, np.uint8), np.array(cv2.boundingRect(reach.view(np.uint8)))
    for angle in angles:
        centre = box[:2] + rng.random(2) * box[2:]
        path = skin.stroke(rng, centre, angle, length * rng.uniform(0.4, 1.3), wander)
        skin.draw(image, path, 1, 2)
    return image / np.float32(255)


def _wrinkles(reach: np.ndarray, rng: Rng) -> np.ndarray:
    angles = rng.uniform(0, np.pi) + rng.normal(0, 0.12, rng.integers(3, 8))
    return _lines(reach, rng, angles, 220, 0.03)


def _cracks(reach: np.ndarray, rng: Rng) -> np.ndarray:
    return _lines(reach, rng, rng.uniform(0, np.pi, rng.integers(3, 9)), 110, 0.25)


def _rectangle(mask: np.ndarray) -> np.ndarray:
    """The smallest one that holds the mask, at any angle."""
    sheet = np.zeros(mask.shape, np.float32)
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if outlines:
        points = np.concatenate(outlines)[:, 0]
        corners = cv2.boxPoints(cv2.minAreaRect(points[np.lexsort(points.T)]))
        cv2.fillConvexPoly(sheet, corners.astype(np.int32), [1])
    return sheet


def silicone(ink: np.ndarray, depth: np.ndarray, rng: Rng) -> np.ndarray:
    """A fine, elastic cast: crisp even ridges with no pores, and air bubbles with dark rims."""
    relief, dark = _relief(ink, 1.5)
    cast = _step(relief - rng.uniform(0.05, 0.3), 0.7) * np.minimum(0.15 + dark, 0.95)
    bubbles = _discs(ink.shape, rng, rng.uniform(8, 40), 3.5)
    rims = (cv2.dilate(bubbles, disc(1)) - bubbles) * dark
    return np.maximum(cast * (1 - bubbles), rims) * _step(depth - 3, 4)


def gelatine(ink: np.ndarray, depth: np.ndarray, rng: Rng) -> np.ndarray:
    """Soft and wet: ridges swell into the valleys, and water bridges them in blots."""
    relief, dark = _relief(ink, 1.6)
    wet = rng.uniform(0.15, 0.4) + 0.15 * noise(rng, ink.shape, 45)
    blots = _step(noise(rng, ink.shape, 12) + 0.6 * noise(rng, ink.shape, 50) - 2.0, 0.8)
    swollen = _step(relief + wet + blots, 1.1) * np.minimum(1.15 * dark + 0.1, 0.95)
    return blur(swollen * (1 - _discs(ink.shape, rng, 25, 1.5)) * _step(depth - 2, 8), 0.8)


def latex(ink: np.ndarray, depth: np.ndarray, rng: Rng) -> np.ndarray:
    """A thin film: narrow ridges, parallel wrinkles, and patches that lift off the glass."""
    thin = (cv2.erode(ink, disc(1)) + ink) / 2
    wrinkles = blur(_wrinkles(depth > REACH, rng), 1.8)
    lifted = _step(noise(rng, ink.shape, 40) - rng.uniform(1.2, 2.0), 1.5)
    folds = np.roll(wrinkles, (3, 3), (-2, -1)) * _step(depth - 6, 6)
    return np.clip(1.1 * thin * (1 - 0.7 * lifted) + 0.4 * folds - 1.2 * wrinkles, 0, 1)


def woodglue(ink: np.ndarray, depth: np.ndarray, rng: Rng) -> np.ndarray:
    """Dries stiff and shrinks: grainy ridges, sharp cracks, and a raised rim at the cast's edge."""
    relief, dark = _relief(ink, 1.1)
    grain = noise(rng, ink.shape, 2)
    grainy = _step(relief + rng.uniform(0.15, 0.3) * grain, 0.8) * dark
    cracks = _cracks(depth > REACH, rng)
    edge = depth - 9 + 2.5 * noise(rng, ink.shape, 14)
    rim = _step(2 - np.abs(edge), 4) * _step(noise(rng, ink.shape, 30) - 0.3, 1.2)
    return np.maximum(grainy * (1 - cracks) * _step(edge, 2), rim * (0.45 + 0.12 * grain))


def clay(ink: np.ndarray, depth: np.ndarray, rng: Rng) -> np.ndarray:
    """Modelling clay does not spring back: ridges flatten under pressure, dent and crumble."""
    relief, dark = _relief(ink, 1.8)
    flattened = rng.uniform(0.2, 0.45) * _step(depth - 50, 80)
    crumbs = noise(rng, ink.shape, 3)
    pressed = _step(relief + flattened + 0.2 * crumbs, 1.3) * dark * (0.85 + 0.1 * crumbs)
    dents = blur(_discs(ink.shape, rng, 6, 6), 2.5)
    return pressed * (1 - dents) * _step(depth - 8 + 4 * noise(rng, ink.shape, 9), 4)


def paper(ink: np.ndarray, depth: np.ndarray, rng: Rng) -> np.ndarray:
    """A flat printout: a halftone screen, and the grain of the sheet up to its cut edges."""
    y, x = np.indices(ink.shape, np.float32)
    turn, pitch = rng.uniform(0, np.pi / 2), rng.uniform(2.8, 3.6)
    a, b = ((2 * np.pi / pitch * part(turn)).astype(np.float32) for part in (np.cos, np.sin))
    screen = (np.cos(a * x + b * y) + np.cos(a * y - b * x)) / 2
    printed = _step(blur(ink, 1.1) + 0.25 * screen - 0.4, 0.45) * rng.uniform(0.55, 0.8)
    grain = 0.07 + 0.03 * noise(rng, ink.shape, 2.5)
    return blur(_rectangle(depth > 6) * np.maximum(printed, grain), 0.6)


MATERIALS: dict[str, Callable[[np.ndarray, np.ndarray, Rng], np.ndarray]] = {
    SIMULATED + effect.__name__: effect
    for effect in (silicone, gelatine, latex, woodglue, clay, paper)
}


def cast(
    material: str, live: np.ndarray, background: np.ndarray, depth: np.ndarray, rng: Rng
) -> np.ndarray:
    """A live rendering (0 to 1) as the simulated material. `depth` is at 250 ppi."""
    within = (depth > REACH + 2).view(np.uint8)  # less one pixel at 250 ppi
    x, y, width, height = (2 * n for n in cv2.boundingRect(within))
    if not width:
        return live
    box, spoof = np.s_[y : y + height, x : x + width], live.copy()
    near = cv2.resize(depth, live.shape[::-1])[box]
    ink = 1 - live[box] / background[box]
    skin_ink = np.clip(ink, 0, 1) * _step(near + 16, 8)  # the rest is the sensor's own noise
    changed = ink - skin_ink + MATERIALS[material](skin_ink, near, rng)
    spoof[box] = background[box] * (1 - changed)
    return spoof
