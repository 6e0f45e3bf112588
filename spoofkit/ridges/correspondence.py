"""Which minutiae of two impressions are the same, and the skin's displacement between them."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import RBFInterpolator

FEWEST_MATCHES = 12
TURN_TOLERANCE, LARGEST_TURN = np.radians(22), np.radians(70)
STIFFNESS = 4000.0


@dataclass(frozen=True)
class Correspondence:
    """Matching positions in two prints, the second moved rigidly onto the first."""

    first: np.ndarray
    second: np.ndarray

    @property
    def distances(self) -> np.ndarray:
        """What no rotation or shift explains, in pixels."""
        return np.linalg.norm(self.second - self.first, axis=1)

    def displacement(self, points: np.ndarray) -> np.ndarray:
        """The thin-plate spline through the displacements, at `points` of the first print."""
        return _spline(self.first, self.second - self.first)(points)


def _spline(points: np.ndarray, values: np.ndarray) -> RBFInterpolator:
    return RBFInterpolator(points, values, kernel="thin_plate_spline", smoothing=STIFFNESS)


def _complex(points: np.ndarray) -> np.ndarray:
    return points[:, 0] + 1j * points[:, 1]


def _real(points: np.ndarray) -> np.ndarray:
    return np.stack([points.real, points.imag], 1)


def _apart(a: np.ndarray, b: np.ndarray | float) -> np.ndarray:
    return np.abs((a - b + np.pi) % (2 * np.pi) - np.pi)


def align(moving: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    """The points `moving` after the rotation and shift that bring them closest to `fixed`."""
    a, b = _complex(moving - moving.mean(0)), _complex(fixed - fixed.mean(0))
    return _real(a * np.exp(1j * np.angle(np.vdot(a, b)))) + fixed.mean(0)


def pair_up(
    a: np.ndarray, b: np.ndarray, largest_turn: float = LARGEST_TURN
) -> tuple[np.ndarray, np.ndarray]:
    """Row numbers of the corresponding minutiae (x, y, direction) in `a` and `b`.

    Every pair is tried as the anchor of a rigid motion. The best one's matches give a spline,
    which finds further matches, until they settle.
    """
    if min(len(a), len(b)) < FEWEST_MATCHES:
        return np.zeros(0, int), np.zeros(0, int)
    za, zb, turns = _complex(a), _complex(b), b[None, :, 2] - a[:, None, 2]
    best, moved, turn = -1.0, za, 0.0
    for i in range(len(a)):
        js = np.nonzero(_apart(turns[i], 0) < largest_turn)[0]
        tried = (za - za[i]) * np.exp(1j * turns[i, js])[:, None] + zb[js, None]
        gaps = np.abs(tried[:, :, None] - zb) / (8 + 0.08 * np.abs(za - za[i]))[:, None]
        agree = _apart(turns, turns[i, js, None, None]) < TURN_TOLERANCE
        votes = (np.maximum(1 - gaps**2, 0) * agree).max(2).sum(1)
        if len(js) and votes.max() > best:
            best, moved, turn = votes.max(), tried[votes.argmax()], turns[i, js[votes.argmax()]]
    for tolerance in (12, 12, 12, 10, 10, 8):
        gaps = np.abs(moved[:, None] - zb) + 1e3 * (_apart(turns, turn) > 1.3 * TURN_TOLERANCE)
        nearest = gaps.argmin(1)
        rows = np.nonzero((gaps.argmin(0)[nearest] == range(len(a))) & (gaps.min(1) < tolerance))[0]
        if len(rows) < 6:
            break
        moved = _complex(_spline(a[rows, :2], b[nearest[rows], :2])(a[:, :2]))
        turn = np.angle(np.exp(1j * turns[rows, nearest[rows]]).sum())
    return rows, nearest[rows]


def correspond(a: np.ndarray, b: np.ndarray) -> Correspondence | None:
    """None unless enough of the minutiae match for the result to be trusted."""
    rows, columns = pair_up(a, b)
    if len(rows) < max(FEWEST_MATCHES, 0.35 * min(len(a), len(b))):
        return None
    centre = a[:, :2].mean(0)
    first = a[rows, :2] - centre
    return Correspondence(first, align(b[columns, :2], first))
