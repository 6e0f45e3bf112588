"""An invented finger, and one placing of it on the sensor."""

from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from spoofkit.data.images import PPI, encode
from spoofkit.impression import pores, skin
from spoofkit.impression.distortion import Pose
from spoofkit.master.fields import CANVAS
from spoofkit.master.growth import MasterPrint
from spoofkit.ridges import analysis
from spoofkit.ridges.filters import enlarge, remap
from spoofkit.runtime.seeds import stream

OFF_CANVAS = -2000.0


@dataclass(frozen=True)
class Finger:
    seed: int
    number: int
    master: MasterPrint = field(repr=False)
    pattern: str | None
    size: float  # in standard deviations from the usual

    def stream(self, *names: object) -> np.random.Generator:
        return stream(self.seed, "finger", self.number, *names)

    def _repr_png_(self) -> bytes:
        return encode(self.master.picture, PPI // 2)

    @cached_property
    def wear(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return skin.wear(self.stream("wear"))

    @cached_property
    def surface(self) -> np.ndarray:
        """Ridges, creases and junctions at 500 ppi, channels last."""
        creases = np.maximum(skin.creases(self.stream("creases")), enlarge(self.wear[2]))
        junctions = enlarge(self.master.junctions)
        return cv2.merge([analysis.double(self.master.ridges), creases, junctions])

    @cached_property
    def pores(self) -> np.ndarray:
        return pores.place(self.surface[..., 0], self.stream("pores"))


@dataclass(frozen=True)
class Impression:
    """The finger in the sensor's frame. `sources` is as in `DistortionModel.sources`."""

    finger: Finger
    number: int
    pose: Pose
    sources: np.ndarray = field(repr=False)

    def stream(self, *names: object) -> np.random.Generator:
        return self.finger.stream("impression", self.number, *names)

    @cached_property
    def _surface(self) -> np.ndarray:
        return remap(self.finger.surface, enlarge(self.sources))

    @property
    def ridges(self) -> np.ndarray:
        """The warped master print at 500 ppi, from -1 to 1."""
        return self._surface[..., 0]

    @property
    def junctions(self) -> np.ndarray:
        return self._surface[..., 2]

    @property
    def creases(self) -> np.ndarray:
        return self._surface[..., 1]

    @cached_property
    def skin(self) -> np.ndarray:
        """Depth inside the finger's outline, at 250 ppi. It falls away at the master's edge."""
        depth = remap(self.finger.master.depth, (self.sources - 0.5) / 2, extend=True)
        squares = np.square(self.sources - CANVAS / 2)
        margin = CANVAS / 2 - np.sqrt(np.hypot(squares[..., 0], squares[..., 1]))  # round corners
        falling = depth - np.maximum(40 - margin, 0) ** 2 / 24
        return np.where(margin > 0, falling, np.float32(OFF_CANVAS))

    def pores(self, density: float) -> np.ndarray:
        """The spots at 500 ppi of as many of the finger's pores as give this `density`."""
        step = np.median(np.linalg.norm(self.sources[::8, 8] - self.sources[::8, 7], axis=1)) / 2
        return remap(pores.showing(self.finger.pores, density / step**2), enlarge(self.sources))

    @property
    def picture(self) -> np.ndarray:
        """The warped binary print."""
        inside = cv2.resize(self.skin, self.ridges.shape[::-1]) > 0
        return np.where(inside & (self.ridges > 0), 0, 255).astype(np.uint8)

    def _repr_png_(self) -> bytes:
        return encode(self.picture)
