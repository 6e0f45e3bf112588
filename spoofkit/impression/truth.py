"""Ground truth of a rendering: its mask, its ridge map and its master print's minutiae."""

from dataclasses import dataclass

import cv2
import numpy as np
from skimage.morphology import skeletonize

from spoofkit.data.images import PPI, Frame, resize

TRACE, EDGE = 10, 12  # pixels at 500 ppi: followed along a ridge, and ignored inside the outline


@dataclass(frozen=True)
class Truth:
    """In the sensor's frame. Rows of `minutiae` are x, y, direction and 1 for a bifurcation.

    Directions are radians clockwise from the x axis, as in `nbis.Template`. They point from an
    ending along its ridge, and from a bifurcation along the valley between its branches.
    """

    mask: np.ndarray
    ridges: np.ndarray
    minutiae: np.ndarray


def _ends(lines: np.ndarray, inside: np.ndarray) -> list[tuple[int, int, float]]:
    """Where the lines of a binary image end, and which way each runs from there."""
    thin = np.pad(skeletonize(lines), TRACE).astype(np.uint8)
    neighbours = cv2.boxFilter(thin, -1, (3, 3), normalize=False)
    tips = ((neighbours == 2) & (thin > 0))[TRACE:-TRACE, TRACE:-TRACE] & inside
    found = []
    for y, x in np.argwhere(tips):
        _, parts = cv2.connectedComponents(thin[y : y + 2 * TRACE + 1, x : x + 2 * TRACE + 1])
        dy, dx = np.argwhere(parts == parts[TRACE, TRACE]).mean(0) - TRACE
        found.append((x, y, np.arctan2(dy, dx) % (2 * np.pi)))
    return found


def truth(warped: np.ndarray, depth: np.ndarray, frame: Frame) -> Truth:
    """From `Impression.ridges` and `Rendering.depth`. A bifurcation is a valley's end."""
    ridges, depth = warped > 0, cv2.resize(depth, warped.shape[::-1])
    inside = np.pad(depth[EDGE:-EDGE, EDGE:-EDGE] > EDGE, EDGE)
    rows = [
        (*end, kind) for kind, lines in enumerate((ridges, ~ridges)) for end in _ends(lines, inside)
    ]
    minutiae = np.array(rows, float).reshape(-1, 4)
    minutiae[:, :2] = (minutiae[:, :2] + 0.5) * frame.ppi / PPI - 0.5
    mask, ridges = (
        resize(layer.astype(np.float32), (frame.width, frame.height)) > 0.5
        for layer in (depth > 0, ridges & (depth > 0))
    )
    return Truth(mask, ridges, minutiae)
