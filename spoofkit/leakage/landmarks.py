"""A matcher that correlates ridge patterns. It needs no minutiae, and sees mirror images and crops.

A landmark is a place where the ridges are least regular, with the ridges around it as complex
numbers: their phase. The size of a complex correlation ignores a small slip across the ridges.
Nothing in it is trained.
"""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from spoofkit.data.sets import Print, PrintSet
from spoofkit.ridges import analysis
from spoofkit.ridges.filters import RidgeFilter, blur, remap
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.files import write_array

COUNT, VOTERS, PAIRS_AT_ONCE = 96, 48, 32  # landmarks kept, and those that may count in a score
RADIUS, PERIOD = 18, 4.6  # of a patch and of the ridges, in pixels at 250 ppi
IRREGULAR = 0.7  # the most that the ridge filter fits a landmark, against its surroundings
RIDGED = 0.08  # the least share of a print's contrast that ridges at 500 ppi account for
USUAL, STRONGEST = 0.08, 2.5  # the squared correlation that is no evidence; the most that one gives
SLACK, STRAIN, TWIST = 3.0, 0.06, 0.3  # how far two landmarks may disagree: pixels, share, radians
SCALE, POWER = 16, 0.75  # give scores an exponential tail and Bozorth3's range, where 40 is a match
_AXIS = (np.arange(8) - 3.5) * RADIUS / 3.8
_GRID = np.array([z for z in (_AXIS + 1j * _AXIS[:, None]).flat if abs(z) < 1.05 * RADIUS])
_MIRROR = np.abs(_GRID[:, None] - _GRID.conj()).argmin(1)


def _at(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    return remap(image, np.dstack([places.real, places.imag]).astype(np.float32))


def extract(image: np.ndarray) -> np.ndarray:
    """Rows of x and y at 250 ppi, direction and patch: the best landmarks first, then zeros.

    An image with no finger has none. Nor has one read at far from its true resolution.
    """
    flow, rows = analysis.flow(image), np.zeros((COUNT, 3 + 2 * len(_GRID)), np.float16)
    x, y, width, height = cv2.boundingRect(flow.mask.astype(np.uint8))
    if min(width, height) < RADIUS:
        return rows
    box = np.s_[y : y + height, x : x + width]
    wave, doubled = analysis.halve(flow.wave[box]), blur(analysis.halve(flow.doubled[box]), 2)
    mask = analysis.halve(flow.mask[box].astype(np.uint8))
    follow = RidgeFilter(analysis.angle_of(doubled), np.full(mask.shape, PERIOD, np.float32))
    if np.square(follow(wave))[mask > 0].mean() < RIDGED * np.square(flow.wave[flow.mask]).mean():
        return rows
    ridges = follow.settle(wave, 2)
    fit = blur(np.square(follow(ridges)), 1.6)
    fit /= blur(fit, 5) + 1e-9
    depth = analysis.depth(np.pad(mask, 1))[1:-1, 1:-1]
    worth = (1 - fit) * blur(np.linalg.norm(doubled, axis=2), 5) ** 2 * (depth / RADIUS).clip(0, 1)
    lowest = cv2.erode(fit, np.ones((7, 7), np.uint8)).clip(max=IRREGULAR)
    ys, xs = np.nonzero((fit == lowest) & (depth > 2))
    if not len(kept := np.argsort(-worth[ys, xs], kind="stable")[:COUNT]):
        return rows
    ys, xs = ys[kept, None], xs[kept, None]
    gy, gx = np.gradient(ridges)
    place, heading = xs + 1j * ys, np.exp(1j * analysis.angle_of(blur(doubled, 4)[ys, xs]))
    crowding = blur(gx * gx + gy * gy, 3) / (blur(ridges * ridges, 3) + 1e-6)
    ahead, behind = (_at(crowding, place + step * heading) for step in (4, -4))
    heading *= np.where(ahead > behind, 1, -1)  # it points to the side with more ridges
    level, dx, dy = (_at(layer * mask, place + heading * _GRID) for layer in (ridges, gx, gy))
    patch = level + 1j * (dy * heading.real - dx * heading.imag)
    patch /= np.abs(patch) + 0.2
    patch /= np.linalg.norm(patch, axis=1, keepdims=True) + 1e-6
    rows[: len(kept)] = np.c_[xs + x // 2, ys + y // 2, np.angle(heading), patch.real, patch.imag]
    return rows


def of_prints(prints: PrintSet) -> list[np.ndarray]:
    """`extract` for each, through the cache."""

    def of(item: Print) -> np.ndarray:
        if not (path := cached(__name__, "landmarks", item.content, item.frame)).exists():
            write_array(path, extract(item.read()))
        return np.load(path)

    return list(in_threads(of, prints.prints, "landmarks"))


def descriptors(marks: Sequence[np.ndarray], probes: bool, most: int = 0) -> Tensor:
    """Prints x landmarks x values. Probes are parts x prints x views x landmarks x values.

    A probe's two views are itself and its mirror image. Its two parts, multiplied by a gallery's
    patch, give the real and the imaginary part of their correlation. By default they hold only the
    best landmarks, which is enough for a shortlist.
    """
    most = most or (VOTERS // 2 if probes else VOTERS)
    patches = torch.from_numpy(np.stack([rows[:most, 3:] for rows in marks])).float()
    if not probes:
        return patches
    real, imag = patches.chunk(2, 2)
    real, imag = (
        torch.stack([real, real[..., _MIRROR]], 1),
        torch.stack([imag, -imag[..., _MIRROR]], 1),
    )
    return torch.stack([torch.cat([real, imag], 3), torch.cat([-imag, real], 3)])


def _scores(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> Tensor:
    """Each landmark takes its best partner. A score is the most evidence that agrees with one pair."""
    first, second = zip(*pairs, strict=True)
    parts = descriptors(first, True, COUNT).flatten(2, 3) @ descriptors(second, False, COUNT).mT
    alike, partner = parts.square_().sum(0).unflatten(1, (2, -1)).max(3)
    alike, own = alike.topk(VOTERS)
    evidence = ((1 - USUAL) / (1 - alike).clamp(min=1e-3)).log().clamp(0, STRONGEST)
    a, b = (
        torch.from_numpy(np.stack([r[:, :3] for r in side])).float() for side in (first, second)
    )
    pair = torch.arange(len(pairs))[:, None, None]
    a = a[pair, own] * torch.tensor([[1, 1, 1], [1, -1, -1]])[:, None]
    b = b[pair, partner.gather(2, own)]
    cos, sin = (f + f.mT for f in (g(b[..., 2:] - a[..., 2:]) / 2 for g in (torch.cos, torch.sin)))
    ax, ay, bx, by = (v - v.mT for v in (a[..., :1], a[..., 1:2], b[..., :1], b[..., 1:2]))
    error = (cos * ax - sin * ay - bx).square_() + (sin * ax + cos * ay - by).square_()
    apart = (ax * ax + ay * ay).sqrt_()
    error /= (SLACK + STRAIN * apart).square_()
    agreement = (1 - error).relu_() * (cos * cos + sin * sin > np.cos(TWIST / 2) ** 2)
    agreement *= ((apart + 8) / 40).clamp_(max=1)  # near neighbours share ridges, so they say less
    return (SCALE * (agreement @ evidence[..., None]).amax((1, 2, 3)) ** POWER).int()


def scores(pairs: Iterable[tuple[np.ndarray, np.ndarray]], count: int) -> np.ndarray:
    """Of `count` pairs of prints' landmarks. Higher is more alike."""
    listed = list(pairs)
    batches = [listed[n : n + PAIRS_AT_ONCE] for n in range(0, count, PAIRS_AT_ONCE)]
    with one_core_each():
        return np.concatenate([np.zeros(0, int), *in_threads(_scores, batches, "correlating")])
