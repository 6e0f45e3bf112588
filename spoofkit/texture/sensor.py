"""What a sensor adds to every image: its frame, its background and its scale."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from spoofkit.data.images import PPI, Frame, resize, to_bytes
from spoofkit.ridges import analysis
from spoofkit.ridges.filters import blur, blur_within
from spoofkit.ridges.maps import GREY, MASK, PERIOD, PERIOD_STEPS, Maps

MOST_IMAGES, FEWEST_FINGERS = 100, 5
RESTORING_ROUNDS = 4


@dataclass(frozen=True)
class Sensor:
    frame: Frame
    background: np.ndarray  # 0 to 1 at 500 ppi, with even sides
    period: float  # the mean ridge period of its prints, in pixels at 500 ppi

    @property
    def size(self) -> tuple[int, int]:
        return self.background.shape[1], self.background.shape[0]

    @cached_property
    def plain(self) -> bool:
        """Whether the background is saturated white, with no noise or shading to draw."""
        return bool(self.background.min() > 0.98)

    def finish(self, image: np.ndarray) -> np.ndarray:
        """A rendering in the sensor's frame, such that reading it at 500 ppi gives it back."""
        (width, height), size = self.frame.working_size, (self.frame.width, self.frame.height)
        if image.shape[0] < height or image.shape[1] < width:  # format 1 rounded odd sides down
            return resize(to_bytes(image), size)
        image = image[:height, :width]
        framed = resize(image, size)
        for _ in range(RESTORING_ROUNDS * (self.frame.ppi > PPI)):  # interpolation alone would blur
            framed = np.clip(framed + resize(image - resize(framed, (width, height)), size), 0, 1)
        return to_bytes(framed)


def fit_sensor(maps: Maps, frame: Frame | None = None) -> Sensor:
    """The background is the median, over one print of each finger, of what lies clear of it."""
    frame = frame or maps.prints.frame
    width, height = (side + side % 2 for side in frame.working_size)
    fingers = {item.finger: number for number, item in enumerate(maps.prints)}
    clear, periods = [], []
    for number in list(fingers.values())[:: -(-len(fingers) // MOST_IMAGES)]:
        layers = maps[number]
        periods.append(layers[..., PERIOD][layers[..., MASK] > 0].mean() / PERIOD_STEPS)
        layers = resize(np.array(layers), (width, height))
        away = analysis.depth(layers[..., MASK] > 0) < -8
        clear.append(np.where(away, layers[..., GREY] / np.float32(255), np.nan))
    stack = np.ma.masked_invalid(clear)
    median = np.ma.median(stack, 0).filled(0).astype(np.float32)
    seen = stack.count(0)
    if not seen.any():  # every print fills the frame: valleys are the nearest thing to background
        level = np.percentile(maps[0][..., GREY], 98) / 255
        return Sensor(frame, np.full_like(median, level), float(np.mean(periods)))
    # Detail stays only where several fingers agree on it, and it is no print left on the glass.
    smooth = blur_within(median, np.minimum(seen, FEWEST_FINGERS).astype(np.float32) ** 2, 8)
    sure = (seen >= FEWEST_FINGERS).astype(np.float32)
    ghost = analysis.flow(to_bytes(np.where(sure > 0, median, smooth))).mask
    sure = np.minimum(sure, blur(cv2.erode(sure * ~ghost, analysis.disc(6)), 3))
    background = sure * median + (1 - sure) * smooth
    if np.percentile(background, 2) > 0.97:
        background = np.ones_like(background)
    return Sensor(frame, np.clip(background, 0.05, 1).astype(np.float32), float(np.mean(periods)))
