"""Where a detector takes its patches. They are at minutiae in training, and may be elsewhere after."""

from typing import Literal

import numpy as np

from spoofkit.ridges import analysis, nbis

Placing = Literal["minutiae", "grid"]
MOST_MINUTIAE, GRID_POINTS = 32, 24
INSET = 24  # pixels between the grid and the outline


def at_minutiae(image: np.ndarray, template: nbis.Template) -> np.ndarray:
    """The (x, y) of the most reliable minutiae, or else the image's centre."""
    minutiae = template.reliable if len(template.reliable) >= 4 else template.minutiae
    best = minutiae[np.argsort(-minutiae[:, 3], kind="stable")[:MOST_MINUTIAE], :2]
    return best if len(best) else np.array([image.shape[::-1]]) / 2


def on_grid(mask: np.ndarray) -> np.ndarray:
    """The (x, y) of about 24 points spread over the finger, or else the image's centre."""
    depth = 4 * analysis.depth(np.pad(mask[::4, ::4], 1))[1:-1, 1:-1]
    if not (cells := np.argwhere(depth >= np.clip(depth.max() / 2, 1, INSET))).size:
        return np.array([mask.shape[::-1]]) / 2
    middle = cells[np.square(cells - cells.mean(0)).sum(1).argmin()]
    step = max(6, round((len(cells) / GRID_POINTS) ** 0.5))
    return 4.0 * cells[((cells - middle) % step == 0).all(1), ::-1]
