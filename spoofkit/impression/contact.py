"""Where, and how firmly, skin touches the glass: measured on real prints, sampled for new ones.

A contact map is the local mean darkness, at 250 ppi. Its logit is modelled as a level, fades
towards the outline and from tip to base, and random fields at three scales. `describe` gives
those numbers for a real print, and `sample` draws a new map from them.
"""

import cv2
import numpy as np

from spoofkit.ridges import analysis
from spoofkit.ridges.filters import blur, blur_within, noise

LEVEL, AREA, SIZE = 0, 1, 8  # places in a description, and its length
FADES = (10.0, 45.0)  # pixels at 500 ppi
SCALES = (2.2, 3.3, 9.5)  # pixels at 125 ppi
MARGIN, RIM = 0.04, 24


def measure(ink: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The contact map of darkness at 500 ppi."""
    inside = analysis.halve(mask.astype(np.float32))
    return np.clip(blur_within(analysis.halve(ink), inside, 3), 0, 1)


def _fades(depth: np.ndarray, inside: np.ndarray) -> np.ndarray:
    down = np.indices(depth.shape, np.float32)[0] / 100
    fades = np.stack([*(np.exp(-np.maximum(depth, 0) / reach) for reach in FADES), down], -1)
    return fades - fades[inside].mean(0)


def describe(contact: np.ndarray, depth: np.ndarray) -> np.ndarray:
    contact, depth = analysis.halve(contact), analysis.halve(depth)
    inside = depth > 0
    logit = np.log((contact + MARGIN) / (1 + MARGIN - contact))
    level, fades = logit[inside].mean(), _fades(depth, inside)
    x = fades[inside]
    slopes = np.linalg.solve(x.T @ x + 1e-4 * len(x) * np.eye(3), x.T @ (logit[inside] - level))
    rest = (logit - level - fades @ slopes).astype(np.float32)
    middle, wide = (blur_within(rest, inside.astype(np.float32), s) for s in SCALES[1:])
    # Fine variation gathers at the rim and in a few blemishes, so its median stands for the rest.
    core = depth >= min(RIM, np.median(depth[inside]))
    spreads = np.array(
        [1.48 * np.median(np.abs(band[core])) for band in (rest - middle, middle - wide)]
    )
    # The bands overlap but are sampled independently, so the widest takes up the difference.
    spreads = (
        np.r_[spreads, np.sqrt(max(rest[inside].var() - spreads @ spreads, wide[inside].var()))]
        + 1e-3
    )
    return np.array([level, np.log(16 * inside.sum()), *slopes, *np.log(spreads)])


def outline(skin: np.ndarray, description: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Depth inside this impression's outline, from depth inside the finger's, both at 250 ppi.

    The finger tilts a little, and sinks in until it covers the described area.
    """
    height = analysis.halve(skin)
    y, x = np.indices(height.shape, np.float32)
    tilt = rng.normal(0, 0.25, 2).astype(np.float32)
    height = height + tilt[0] * x + tilt[1] * y
    height += 3 * noise(rng, height.shape, 24) + 1.2 * noise(rng, height.shape, 6)
    height[analysis.halve(skin) < -900] = -2000
    share = np.clip(np.exp(description[AREA]) / 16 / height.size, 0.02, 0.98)
    level = max(np.quantile(height, 1 - share), -900)
    return 2 * analysis.depth(cv2.resize(blur(height, 1.5), skin.shape[::-1]) >= level)


def sample(depth: np.ndarray, description: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    small = analysis.halve(depth)
    inside = small >= min(0, small.max())
    logit = description[LEVEL] + _fades(small, inside) @ description[2:5].astype(np.float32)
    for band, spread in enumerate(np.exp(description[5:SIZE])):
        white = rng.standard_normal(small.shape, np.float32)
        field = blur(white, SCALES[band]) - (blur(white, SCALES[band + 1]) if band < 2 else 0)
        logit += spread * (field - field[inside].mean()) / (field[inside].std() + 1e-9)
    contact = (1 + 2 * MARGIN) / (1 + np.exp(-logit)) - MARGIN
    return np.clip(
        cv2.resize(contact.astype(np.float32), depth.shape[::-1], None, 0, 0, cv2.INTER_CUBIC), 0, 1
    )
