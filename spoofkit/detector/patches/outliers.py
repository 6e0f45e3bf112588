"""Examples of what a detector's data lack, made from its own patches.

*Damaged* patches are live ones with the faults of a cast, and stand for spoofs of unseen kinds.
*Cast* ones stand for all spoofs, where the data have none. *Foreign* ones are what it should refuse to judge.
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


def _poreless(patch: np.ndarray, rng: Rng) -> np.ndarray:
    filled = cv2.morphologyEx(patch, cv2.MORPH_OPEN, disc(int(rng.integers(1, 3))))
    return cv2.subtract(patch, blurred(patch - filled, 0.5))


def _crisp(patch: np.ndarray, rng: Rng) -> np.ndarray:
    """With no film of sweat to soften them, ridges stand out more. The sensor's noise stays."""
    smooth = blurred(patch.astype(np.float32), 0.7)
    ridges = rng.uniform(0.3, 1) * (smooth - blurred(smooth, rng.uniform(1.2, 3)))
    return to_bytes(np.minimum(patch + ridges, np.maximum(patch, patch.max() - 3.0)) / 255)


def _darker(patch: np.ndarray, rng: Rng) -> np.ndarray:
    glass = float(patch.max())
    return to_bytes((glass - (glass - patch) * rng.uniform(1.3, 2.2)) / 255)


def _spotted(patch: np.ndarray, rng: Rng) -> np.ndarray:
    """With chips and holes in the ridges, or specks and blots in the valleys."""
    field = noise(rng, patch.shape, rng.uniform(1.2, 3) ** 2) - rng.uniform(0.4, 1.7)
    nearby = (cv2.dilate, cv2.erode)[rng.integers(2)](patch, disc(4)).astype(np.float32)
    return to_bytes((patch + blurred(np.clip(3 * field, 0, 1), 0.6) * (nearby - patch)) / 255)


def _grainy(patch: np.ndarray, rng: Rng) -> np.ndarray:
    glass, field = float(patch.max()), blurred(noise(rng, patch.shape, rng.uniform(1.2, 3)), 0.5)
    ink = (glass - patch) * rng.uniform(0.3, 1) * np.exp(rng.uniform(0.15, 0.5) * field)
    return to_bytes((glass - ink) / 255)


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
WEAR: list[Change] = [_poreless, _crisp, _darker, _spotted, _spotted, _grainy]  # for pretraining
FOREIGN: list[Change] = [
    *[lambda patch, rng: 255 - patch] * 2,
    *[lambda patch, rng: blurred(patch, rng.uniform(1.6, 3))] * 2,
    lambda patch, rng: jpeg(patch, rng.uniform(5, 20)),
    lambda patch, rng: sharpened(patch, rng.uniform(4, 8), rng.uniform(0.7, 2)),
    *(_drawn, _striped, _ridgeless),
]


def some_of(changes: list[Change], patch: np.ndarray, rng: Rng) -> np.ndarray:
    """After one or two of the changes."""
    for number in rng.permutation(len(changes))[: rng.integers(1, 3)]:
        patch = changes[number](patch, rng)
    return patch


def cast(patch: np.ndarray, rng: Rng) -> np.ndarray:
    return _crisp(_poreless(patch, rng), rng)


def foreign(patch: np.ndarray, rng: Rng) -> np.ndarray:
    return FOREIGN[rng.integers(len(FOREIGN))](patch, rng)
