"""What every design of stage 3 offers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import nn

from spoofkit.impression import contact
from spoofkit.impression.placing import Impression
from spoofkit.texture.sensor import Sensor

Drawn = tuple[np.ndarray, np.ndarray]  # 0 to 1 at 500 ppi, and depth inside its outline at 250 ppi


@dataclass(frozen=True)
class Shot:
    """One impression, in one look of a material."""

    impression: Impression
    material: str
    look: np.ndarray
    firmness: float  # how much darker than the material's usual the look is

    def touch(self) -> tuple[np.ndarray, np.ndarray]:
        """Depth inside this print's outline, and its contact map, both at 250 ppi."""
        rng = self.impression.stream("contact", self.material)
        depth = contact.outline(self.impression.skin, self.look, rng)
        return depth, contact.sample(depth, self.look, rng)


class Renderer(nn.Module):
    kind: ClassVar[str]  # its name in a stored model
    controlled: ClassVar[bool] = True  # whether a look sets its pressure and size

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width

    def draw(self, shots: Sequence[Shot], sensor: Sensor) -> list[Drawn]:
        raise NotImplementedError
