"""Examples of what a detector's data lack, made from its own patches.

*Damaged* patches are live ones with the faults of a cast, and stand for spoofs of unseen kinds.
*Foreign* ones are what it should refuse to judge.
"""

import cv2
import numpy as np

from spoofkit.data.images import to_bytes
from spoofkit.detector.patches.handling import Change, Rng, blurred, jpeg, sharpened
from spoofkit.ridges.analysis import disc
from spoofkit.ridges.filters import noise, remap


def _median(patch: np.ndarray, rng: Rng) -> np.ndarray:
    return cv2.medianBlur(patch, 3 + 2 * int(rng.integers(2)))


def _opened_or_closed(patch: np.ndarray, rng: Rng) -> np.ndarray:
    kind = (cv2.MORPH_OPEN, cv2.MORPH_CLOSE)[rng.integers(2)]
    return cv2.morphologyEx(patch, kind, disc(int(rng.integers(1, 3))))


def _mottled(patch: np.ndarray, rng: Rng) -> np.ndarray:
    glass = float(patch.max())
    spots = (
        (glass - patch.mean())
        * rng.uniform(0.2, 0.6)
        * noise(rng, patch.shape, rng.uniform(1.5, 5))
    )
    return to_bytes(np.minimum(patch + spots, glass) / 255)


def _jittered(patch: np.ndarray, rng: Rng) -> np.ndarray:
    scale, reach = rng.uniform(2, 5), np.float32(rng.uniform(0.6, 1.3))
    y, x = (at + reach * noise(rng, patch.shape, scale) for at in np.indices(patch.shape, "f"))
    return remap(patch, cv2.merge([x, y]), extend=True)


def _flooded(patch: np.ndarray, rng: Rng) -> np.ndarray:
    smooth = blurred(patch.astype(np.float32), rng.uniform(1, 1.6))
    steep = (smooth - smooth.mean()) / (smooth.std() + 1) * rng.uniform(0.5, 1.5)
    return to_bytes(
        (patch.min() + np.ptp(patch) * np.clip(steep + rng.uniform(-0.1, 1.4), 0, 1)) / 255
    )


def _drawn(patch: np.ndarray, rng: Rng) -> np.ndarray:
    """In black and white, at 500 ppi or enlarged from 250."""
    step = int(rng.integers(1, 3))
    smooth = blurred(patch, rng.uniform(0.5, 2))[::step, ::step]
    return cv2.resize(to_bytes(smooth > smooth.mean()), patch.shape)


def _striped(patch: np.ndarray, rng: Rng) -> np.ndarray:
    (y, x), angle = np.indices(patch.shape), rng.choice([0, np.pi / 2, *rng.uniform(0, np.pi, 2)])
    across = x * np.cos(angle) + y * np.sin(angle) + rng.choice([0, 0.006]) * (x - y) ** 2
    wave = np.clip(np.sin(2 * np.pi * across / rng.uniform(4, 24)) * rng.choice([1, 9]), -1, 1)
    grain = rng.normal(0, rng.choice([0, 5, 20]), patch.shape)
    return to_bytes((patch.mean() + wave * rng.uniform(30, 160) + grain) / 255)


def _ridgeless(patch: np.ndarray, rng: Rng) -> np.ndarray:
    grain = rng.normal(0, np.exp(rng.uniform(1, 4)), patch.shape)
    return to_bytes((blurred(patch, 8) + grain) / 255)


DAMAGE: list[Change] = [_median, _opened_or_closed, _mottled, _jittered, _flooded]
FOREIGN: list[Change] = [
    *[lambda patch, rng: 255 - patch] * 2,
    *[lambda patch, rng: blurred(patch, rng.uniform(1.6, 3))] * 2,
    lambda patch, rng: jpeg(patch, rng.uniform(5, 20)),
    lambda patch, rng: sharpened(patch, rng.uniform(4, 8), rng.uniform(0.7, 2)),
    *(_drawn, _striped, _ridgeless),
]


def damaged(patch: np.ndarray, rng: Rng) -> np.ndarray:
    for number in rng.permutation(len(DAMAGE))[: rng.integers(1, 3)]:
        patch = DAMAGE[number](patch, rng)
    return patch


def foreign(patch: np.ndarray, rng: Rng) -> np.ndarray:
    return FOREIGN[rng.integers(len(FOREIGN))](patch, rng)
