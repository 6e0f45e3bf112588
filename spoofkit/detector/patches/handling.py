"""What happens to an image between the sensor and the detector, each at a random strength.

A detector trains on all of it, so that none of it changes the verdict.
"""

import io
from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from PIL import Image

from spoofkit.data import wsq_plugin  # noqa: F401  (registers the format with Pillow)

Rng = np.random.Generator
Change = Callable[[np.ndarray, Rng], np.ndarray]
METHODS = (Image.Resampling.BILINEAR, Image.Resampling.BICUBIC, Image.Resampling.LANCZOS)
CV_METHODS = (cv2.INTER_LINEAR, cv2.INTER_CUBIC, cv2.INTER_AREA)


def jpeg(image: np.ndarray, quality: float) -> np.ndarray:
    packed = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(quality)])[1]
    return np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))


def wsq(image: np.ndarray) -> np.ndarray:
    """At about 15 to 1. The encoder needs a larger image than the smallest that we read."""
    buffer, padding = io.BytesIO(), [(0, max(256 - side, 0)) for side in image.shape]
    Image.fromarray(np.pad(image, padding, "reflect")).save(buffer, "WSQ")
    return np.array(Image.open(buffer))[: image.shape[0], : image.shape[1]]


def blurred(image: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(image, (0, 0), sigma)


def sharpened(image: np.ndarray, amount: float, sigma: float = 1.0) -> np.ndarray:
    return cv2.addWeighted(image, 1 + amount, blurred(image, sigma), -amount, 0)


def resized(image: np.ndarray, size: tuple[int, int], rng: Rng) -> np.ndarray:
    """By any of the usual methods, which keep different amounts of detail."""
    if (choice := rng.integers(6)) < 3:
        return cv2.resize(image, size, interpolation=CV_METHODS[choice])
    return np.array(Image.fromarray(image).resize(size, METHODS[choice - 3]))


def _scaled(low: float, high: float, image: np.ndarray, rng: Rng) -> np.ndarray:
    height, width = np.maximum(np.array(image.shape) * rng.uniform(low, high), 64).astype(int)
    return resized(image, (width, height), rng)


# Narrow kinds of handling, within each of which a sensor's spectrum keeps one shape.
KINDS: dict[str, Change] = {
    "none": lambda image, rng: image,
    "JPEG": lambda image, rng: jpeg(image, rng.uniform(65, 95)),
    "WSQ": lambda image, rng: wsq(image),
    "slight blur": lambda image, rng: blurred(image, rng.uniform(0.35, 0.65)),
    "blur": lambda image, rng: blurred(image, rng.uniform(0.65, 1.05)),
    "sharpening": lambda image, rng: sharpened(image, rng.uniform(0.4, 1.6), rng.uniform(0.7, 2)),
    "shrinking": partial(_scaled, 0.84, 0.98),
    "enlarging": partial(_scaled, 1.02, 1.18),
}


def roughly(patch: np.ndarray, rng: Rng) -> np.ndarray:
    """Blur, sharpening and JPEG for training, a little past what a detector will judge."""
    kind, strength, reach, packed, quality = rng.random(5)
    if kind < 0.27:
        patch = blurred(patch, 0.5 + 0.9 * strength)
    elif kind < 0.39:
        patch = sharpened(patch, 0.3 + 1.5 * strength, 0.7 + 1.3 * reach)
    return jpeg(patch, 60 + 35 * quality) if packed < 0.24 else patch


def toned(patch: np.ndarray, rng: Rng) -> np.ndarray:
    """Darker or lighter ridges on the same glass, as other skin and pressure give."""
    glass, (gamma, contrast) = max(float(patch.max()), 1), np.exp(rng.normal(0, 0.2, 2))
    curve = glass * (1 + ((np.arange(256) / glass) ** gamma - 1) * contrast)
    return cv2.LUT(patch, np.clip(curve + 0.5, 0, 255).astype(np.uint8))
