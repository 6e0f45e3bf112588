"""A finger's coarse field of ridge flow, period and outline, and how to measure a real one's."""

import cv2
import numpy as np

from spoofkit.ridges import analysis
from spoofkit.ridges.filters import blur, blur_within

FIELD, MASTER, CANVAS = 32, 256, 512  # sides of the field, the master print and its 500 ppi copy
MEAN_PERIOD, PERIOD_SPREAD, DEPTH_UNIT = 9.3, 0.25, 120.0


def card_marks(image: np.ndarray, found: analysis.Flow) -> np.ndarray:
    """Where the ruled lines and printed text of an inked card lie."""
    grey = image.astype(np.float32)
    band = blur(grey, 4) - blur(grey, 0.9)
    strength = np.sqrt(blur(band * band, 4))
    marks = (strength > 2.1 * np.median(strength[found.mask])).astype(np.uint8)
    dark = (found.wave > 0.9).astype(np.uint8)
    lines = cv2.HoughLinesP(dark, 1, np.pi / 360, 150, None, 0.6 * min(image.shape), 2)
    for x0, y0, x1, y1 in [] if lines is None else lines.reshape(-1, 4):
        cv2.line(marks, (x0, y0), (x1, y1), [1], 9)
    return cv2.dilate(marks, analysis.disc(8)) > 0


def upright(mask: np.ndarray) -> np.ndarray:
    """The affine map that centres a print on the canvas and stands its long axis up."""
    m = cv2.moments(mask.astype(np.uint8), True)
    centre = m["m10"] / m["m00"], m["m01"] / m["m00"]
    lean = np.degrees(np.arctan2(2 * m["mu11"], m["mu02"] - m["mu20"]) / 2)
    elongated = np.hypot(2 * m["mu11"], m["mu02"] - m["mu20"]) > 0.15 * (m["mu02"] + m["mu20"])
    matrix = cv2.getRotationMatrix2D(centre, -lean if elongated and abs(lean) < 45 else 0, 1)
    return np.c_[matrix[:, :2], matrix[:, 2] + CANVAS / 2 - np.array(centre)]


def measure(image: np.ndarray) -> np.ndarray | None:
    """A real print's field, upright and centred, or None if too little of it is clear."""
    found = analysis.flow(image)
    if not analysis.has_finger(found.mask):
        return None
    marks, outline = card_marks(image, found), _outline(found.mask)
    inside = outline & found.mask
    clear = inside & ~marks & (found.clarity > 0.4)
    if not analysis.has_finger(clear) or clear.sum() < 0.62 * outline.sum():
        return None
    if (marks & outline).sum() > 0.12 * outline.sum():
        return None
    weight = (cv2.erode(inside.astype(np.uint8), analysis.disc(5)) * ~marks).astype(np.float32)
    unit = found.doubled / (found.clarity[..., None] + 0.1)
    layers = [unit[..., 0], unit[..., 1], np.log(analysis.period(found) / MEAN_PERIOD)]
    matrix = upright(outline)

    def placed(layer: np.ndarray, side: int = 4 * FIELD) -> np.ndarray:
        canvas = cv2.warpAffine(layer.astype(np.float32), matrix, (CANVAS, CANVAS))
        return cv2.resize(canvas, (side, side), interpolation=cv2.INTER_AREA)

    sure = placed(weight * found.clarity)
    cos, sin, period = (
        blur_within(placed(layer), sure, sigma)
        for layer, sigma in zip(layers, (1.2, 1.2, 5), strict=True)
    )
    depth = np.tanh(analysis.depth(placed(outline, CANVAS) > 0.5) / DEPTH_UNIT)
    turned = turn(np.stack([cos, sin], -1), matrix)
    field = np.dstack([turned, period / PERIOD_SPREAD, analysis.halve(analysis.halve(depth))])
    return cv2.resize(field.astype(np.float32), (FIELD, FIELD), interpolation=cv2.INTER_AREA)


def _outline(mask: np.ndarray) -> np.ndarray:
    """The mask's smooth convex body, without what lines and text have joined to it."""
    small = np.pad(mask[::4, ::4].astype(np.uint8), 1)
    body = cv2.morphologyEx(small, cv2.MORPH_OPEN, analysis.disc(16))[1:-1, 1:-1]
    return cv2.resize(rounded(body, 3), mask.shape[::-1]) > 0.5


def rounded(mask: np.ndarray, sigma: float) -> np.ndarray:
    """The mask's convex hull, blurred."""
    hull = np.zeros(mask.shape, np.float32)
    if mask.any():
        cv2.fillConvexPoly(hull, cv2.convexHull(cv2.findNonZero(mask.astype(np.uint8))), [1])
    return blur(hull, sigma)


def turn(doubled: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Ridge directions as they are after the affine map `matrix`."""
    angle = analysis.angle_of(doubled)
    x, y = (matrix[i, 0] * np.cos(angle) + matrix[i, 1] * np.sin(angle) for i in (0, 1))
    length = np.hypot(doubled[..., 0], doubled[..., 1]) / (x * x + y * y)
    return np.stack([(x * x - y * y) * length, 2 * x * y * length], -1)


def jitter(field: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A mirrored or not, slightly turned and stretched copy, with its directions turned too."""
    centre = np.full(2, (FIELD - 1) / 2)
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 4), 1)[:, :2]
    linear = linear @ np.diag(np.exp(rng.normal(0, 0.05, 2)) * [rng.choice([-1, 1]), 1])
    matrix = np.c_[linear, centre - linear @ centre + rng.normal(0, 0.4, 2)]
    moved = cv2.warpAffine(
        field, matrix, (FIELD, FIELD), None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    )
    moved[..., :2] = turn(moved[..., :2], matrix)
    return moved
