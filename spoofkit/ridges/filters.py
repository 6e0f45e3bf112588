"""Blurs, resampling, smooth noise, and the filter that follows the ridges."""

import cv2
import numpy as np


def enlarge(image: np.ndarray, scale: float = 2, method: int = cv2.INTER_LINEAR) -> np.ndarray:
    return cv2.resize(image, None, None, scale, scale, method)


def remap(
    image: np.ndarray, at: np.ndarray, nearest: bool = False, extend: bool = False
) -> np.ndarray:
    """The image's values at each (x, y) of `at`. Past its edge they are 0, unless `extend`."""
    method = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
    return cv2.remap(image, at, None, method, None, border)  # type: ignore[call-overload]


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur. Wide ones run on a smaller copy, so their cost does not grow."""
    step = int(sigma // 3)
    if step < 2:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    height, width = image.shape[:2]
    size = (max(width // step, 2), max(height // step, 2))
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), (width, height))


def blur_within(image: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """A weighted blur. Where the weight is absent, ever wider blurs fill in."""
    total, mass = np.zeros_like(image), np.full_like(image, 1e-12)
    for level in range(4):
        total += blur(image * weight, sigma * 2.5**level) * 0.01**level
        mass += blur(weight, sigma * 2.5**level) * 0.01**level
    return total / mass


def noise(rng: np.random.Generator, shape: tuple[int, ...], scale: float) -> np.ndarray:
    """A smooth random field of about unit variance, with features `scale` pixels across."""
    height, width = shape
    coarse = rng.standard_normal((int(height / scale) + 3, int(width / scale) + 3), np.float32)
    field = enlarge(coarse, scale, cv2.INTER_CUBIC)
    top, left = rng.integers(0, max(1, int(scale)), 2)
    return field[top : top + height, left : left + width] * np.float32(1.15)


class RidgeFilter:
    """A Gabor filter, factored into a few samples along the ridge and a few across it.

    Each pixel has its own direction and period, so there is no bank of filters to apply.
    `angle` is the ridge direction in radians from the x axis, with y pointing down.
    """

    def __init__(self, angle: np.ndarray, period: np.ndarray) -> None:
        y, x = np.indices(angle.shape, np.float32)
        dx, dy = np.cos(angle) * period, np.sin(angle) * period

        def either_side(u: np.ndarray, v: np.ndarray) -> list[np.ndarray]:
            return [cv2.merge([x + u, y + v]), cv2.merge([x - u, y - v])]

        self._along = [either_side(dx * k, dy * k) for k in (0.3, 0.6)]
        self._across = [either_side(-dy * k, dx * k) for k in (0.5, 1.0)]

    @staticmethod
    def _sum(image: np.ndarray, sides: list[np.ndarray]) -> np.ndarray:
        first, second = (remap(image, at) for at in sides)
        return first + second

    def along(self, image: np.ndarray) -> np.ndarray:
        near, far = (self._sum(image, sides) for sides in self._along)
        return 0.28 * image + 0.23 * near + 0.13 * far

    def __call__(self, image: np.ndarray) -> np.ndarray:
        image = self.along(image)
        valleys, ridges = (self._sum(image, sides) for sides in self._across)
        return 0.39 * image - 0.25 * valleys + 0.055 * ridges

    def settle(self, image: np.ndarray, rounds: int) -> np.ndarray:
        """Filter and restore the contrast in turn: ridges spread into empty space and even out."""
        for _ in range(rounds):
            wave = self(image)
            image = wave / np.sqrt(2 * cv2.GaussianBlur(wave * wave, (7, 7), 1.6) + 1e-12)
        return np.clip(image, -1, 1)
