"""Mask, ridge direction, period and ridge map of a print at 500 ppi."""

from dataclasses import dataclass

import cv2
import numpy as np

from spoofkit.ridges.filters import RidgeFilter, blur, blur_within, enlarge

PERIODS = (6.0, 14.0)  # pixels at 500 ppi
SMALLEST_AREA = 4000  # pixels at 500 ppi, about 10 mm²


@dataclass(frozen=True)
class Flow:
    mask: np.ndarray
    doubled: np.ndarray  # (cos 2θ, sin 2θ) in the last axis, shorter where the direction turns
    clarity: np.ndarray  # 0 to 1: how clearly the ridges have one direction
    wave: np.ndarray  # the ridge pattern at even contrast; ridges are positive

    @property
    def angle(self) -> np.ndarray:
        return angle_of(self.doubled)


def angle_of(doubled: np.ndarray) -> np.ndarray:
    return np.arctan2(doubled[..., 1], doubled[..., 0]) / 2


def disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))


def halve(image: np.ndarray) -> np.ndarray:
    """From 500 to 250 ppi. An odd last row or column is dropped."""
    height, width = (side // 2 for side in image.shape[:2])
    even = image[: 2 * height, : 2 * width]
    return cv2.resize(even, (width, height), interpolation=cv2.INTER_AREA)


def double(image: np.ndarray) -> np.ndarray:
    """From 250 to 500 ppi, keeping ridges as narrow as the coarse grid can hold."""
    return enlarge(image, 2, cv2.INTER_LANCZOS4)


def depth(mask: np.ndarray) -> np.ndarray:
    """Pixels to the mask's outline: positive inside, negative outside. The frame is no outline."""
    inside = mask.astype(np.uint8)
    inward, outward = (cv2.distanceTransform(m, cv2.DIST_L2, 5) for m in (inside, 1 - inside))
    return np.minimum(inward, 1000) - np.minimum(outward, 1000)


def flow(image: np.ndarray) -> Flow:
    grey = image.astype(np.float32)
    band = blur(grey, 4) - blur(grey, 0.9)
    strength = np.sqrt(blur(band * band, 6))
    wave = band / (strength + 0.5)
    gx, gy = (cv2.Sobel(wave, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    tensor = blur(cv2.merge([gy * gy - gx * gx, -2 * gx * gy, gx * gx + gy * gy]), 7)
    doubled = tensor[..., :2] / (tensor[..., 2:] + 1e-3)
    clarity = np.hypot(doubled[..., 0], doubled[..., 1])
    floor = max(1.0, 0.25 * float(np.percentile(strength[::4, ::4], 90)))
    mask = _largest_blob(strength > floor)
    ridged = (clarity > 0.4) & (tensor[..., 2] > 11)  # one direction, and a period under about 15
    if (mask & ridged).sum() < max(SMALLEST_AREA / 2, 0.06 * mask.sum()):
        mask[:] = False  # contrast without ridges: noise, dirt or a smooth shape
    return Flow(mask, doubled, clarity, wave)


def _largest_blob(ridged: np.ndarray) -> np.ndarray:
    """The biggest ridged region, without holes, or anything as thin as a line or a letter."""
    small = cv2.resize(ridged.astype(np.uint8), None, None, 0.25, 0.25, cv2.INTER_NEAREST)
    small = cv2.morphologyEx(small, cv2.MORPH_CLOSE, disc(1))
    small = cv2.morphologyEx(
        small, cv2.MORPH_OPEN, disc(5), None, (-1, -1), 1, cv2.BORDER_CONSTANT, [0]
    )
    small = cv2.morphologyEx(small, cv2.MORPH_CLOSE, disc(3))
    outlines, _ = cv2.findContours(small, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    blob = np.zeros(small.shape, np.float32)
    if outlines:
        cv2.drawContours(blob, [max(outlines, key=cv2.contourArea)], -1, [1], cv2.FILLED)
    return cv2.resize(blur(blob, 1.5), ridged.shape[::-1]) > 0.5


def has_finger(mask: np.ndarray) -> bool:
    return int(mask.sum()) >= SMALLEST_AREA


def period(found: Flow) -> np.ndarray:
    """The local ridge period in pixels, from the ratio of a wave's slope to its height.

    On ideal stripes it is within 10%, and reads lowest for narrow diagonal ones.
    """
    weight = (found.mask * found.clarity**2).astype(np.float32)
    estimate, angle = np.full(weight.shape, 9, np.float32), found.angle
    for first in (True, False):
        ridges = RidgeFilter(angle, estimate)
        wave = blur(ridges.along(found.wave) if first else ridges(found.wave), 0.6)
        gy, gx = np.gradient(wave)
        slope = blur_within((gy * np.cos(angle) - gx * np.sin(angle)) ** 2, weight, 12)
        height = blur_within(wave * wave, weight, 12)
        frequency = np.arcsin(np.sqrt(np.clip(slope / (height + 1e-9), 1e-3, 1)))
        estimate = np.clip(2 * np.pi / frequency, *PERIODS).astype(np.float32)
    return estimate


def ridge_map(found: Flow, periods: np.ndarray) -> np.ndarray:
    """The print as a master print would have it: at 250 ppi, from -1 to 1, ridges positive.

    The last rounds are those that grow master prints. They erase pores, gaps and ridge width,
    which a renderer could otherwise read from its input and would not learn to draw.
    """
    wave = halve(RidgeFilter(found.angle, periods)(found.wave))
    return RidgeFilter(angle_of(halve(found.doubled)), halve(periods) / 2).settle(wave, 3)
