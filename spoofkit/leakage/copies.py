"""What a matcher would miss: memorised ridge flow, and copied patches of texture.

Each measure has one row for each probe and one column for each real print. Higher is more alike.
"""

from collections.abc import Sequence
from itertools import product

import cv2
import numpy as np
import scipy
import torch
import torch.nn.functional as F

from spoofkit.data.images import window
from spoofkit.data.sets import Print, PrintSet
from spoofkit.leakage.chance import against_chance
from spoofkit.leakage.verdict import CANNOT_TELL, CLEAR, COLUMNS, FLOW, LEAK, LEAN, PATCHES, Row
from spoofkit.master import fields
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges import analysis
from spoofkit.ridges.filters import blur
from spoofkit.runtime.devices import in_threads, one_core_each, precision
from spoofkit.runtime.seeds import stream

PATCH = 20  # pixels at 500 ppi: about two ridges
SHIFTS = range(-2, 3)  # cells of a field
MARGIN = np.log(2)  # a copy is at least twice as near to one finger as to any other
SURE, FEWEST_FINGERS, FEWEST_PLANTED, NOISE = 0.999, 3, 60, 0.3


def measured_fields(prints: PrintSet) -> tuple[PrintSet, np.ndarray]:
    """The prints that are clear enough to have a field, and those fields."""
    found = list(in_threads(lambda item: fields.measure(item.read()), prints.prints, "ridge flow"))
    kept = tuple(item for item, field in zip(prints, found, strict=True) if field is not None)
    stack = np.array([field for field in found if field is not None], np.float32)
    return PrintSet(prints.name, kept), stack.reshape(-1, fields.FIELD, fields.FIELD, 4)


def flow_likeness(probes: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The mean cosine of the doubled angle between fields where both are on the finger.

    It is the best over small shifts and the mirror image, since the models train on those too.
    """

    def flat(stack: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        inside = (stack[..., 3:] > 0).astype(np.float32)
        unit = stack[..., :2] / (np.linalg.norm(stack[..., :2], axis=3, keepdims=True) + 1e-6)
        return (unit * inside).reshape(-1, 2 * fields.FIELD**2), inside.reshape(-1, fields.FIELD**2)

    (directions, area), best = flat(real), np.full((len(probes), len(real)), -1.0)
    mirrored = probes[:, :, ::-1] * np.array([1, -1, 1, 1], np.float32)
    for stack, shift in product((probes, mirrored), product(SHIFTS, repeat=2)):
        ours, inside = flat(np.roll(stack, shift, (1, 2)))
        # A small overlap agrees easily, so it counts as 70% of the probe at least.
        overlap = np.maximum(inside @ area.T, 0.7 * inside.sum(1, keepdims=True) + 1)
        best = np.maximum(best, ours @ directions.T / overlap)
    return best


def _texture(image: np.ndarray) -> np.ndarray:
    """The image less its ridges, which look alike in any two prints."""
    grey = image.astype(np.float32)
    detail = grey - blur(grey, 0.8)
    return detail - blur(detail, 0.8)


def patches(prints: PrintSet, count: int) -> tuple[list[np.ndarray], list[int]]:
    """`count` patches of texture from well inside the prints' fingers, and each one's print."""
    some, found, sources = prints.sample(count), [], []
    for number, item in enumerate(some):
        image = item.read()
        depth = analysis.depth(analysis.flow(image).mask)
        places = np.argwhere(depth >= min(2 * PATCH, depth.max()))
        chosen = stream("patches", number).choice(places, len(range(number, count, len(some))))
        found += [window(_texture(image), x, y, PATCH) for y, x in chosen]
        sources += [prints.prints.index(item)] * len(chosen)
    return found, sources


@torch.no_grad()
def patch_likeness(probes: Sequence[np.ndarray], real: PrintSet) -> np.ndarray:
    """Each patch's highest correlation with any place on each finger, mirrored or not."""
    filters = F.normalize(to_tensor(list(probes)).flatten(1)).view(-1, 1, PATCH, PATCH)
    filters = torch.cat([filters, filters.flip(3)]).flatten(1).to(getattr(torch, precision()))

    def best(item: Print) -> np.ndarray:
        image = item.read()
        x, y, width, height = cv2.boundingRect(analysis.flow(image).mask.astype(np.uint8))
        if min(width, height) < PATCH:
            return np.zeros(len(probes))
        texture = _texture(image)[y : y + height, x : x + width]
        energy = cv2.sqrBoxFilter(texture, -1, (PATCH, PATCH), None, (0, 0), False)
        scale = torch.from_numpy(energy[: 1 - PATCH, : 1 - PATCH] + 1).rsqrt()
        places = torch.from_numpy(texture).to(filters.dtype).unfold(0, PATCH, 1).unfold(1, PATCH, 1)
        bands = zip(places.split(8), scale[..., None].split(8), strict=True)  # to spare memory
        found = torch.stack([(p.flatten(2) @ filters.T * s).amax((0, 1)) for p, s in bands])
        return found.view(-1, len(probes)).amax(0).clamp(max=1).numpy()

    with one_core_each():
        return np.stack(list(in_threads(best, real.prints, "patches")), 1)


def _margins(likeness: np.ndarray, fingers: np.ndarray) -> np.ndarray:
    """How much nearer each probe is to one finger than to any other, as the log of a ratio."""
    others = np.where(fingers[likeness.argmax(1), None] == fingers, -1, likeness)
    return np.log((1.001 - others.max(1)) / (1.001 - likeness.max(1)))


def _row(found: int, high: float, probes: int, planted: int, caught: int, blind: bool) -> Row:
    outcome = LEAK if found > high else CANNOT_TELL if blind else CLEAR
    return dict(zip(COLUMNS, (probes, found, int(high), planted, caught, outcome), strict=True))


NOT_RUN = _row(0, 0, 0, 0, 0, True)


def copied(
    likeness: np.ndarray, planted: np.ndarray, sources: Sequence[int], real: PrintSet
) -> Row:
    """Count the probes that single out one finger. It needs no unseen fingers.

    `planted` are the likenesses of copies of the prints `sources`. With their own finger hidden they
    are strangers, and show how often one singles out a finger by chance. It is blind unless it would
    notice if half of the probes were copies.
    """
    fingers = np.unique([item.finger for item in real], return_inverse=True)[1]
    strangers = np.where(fingers[sources, None] == fingers, -1, planted)
    found, caught, chance = (
        int((_margins(values, fingers) >= MARGIN).sum())
        for values in (likeness, planted, strangers)
    )
    high = scipy.stats.betabinom.ppf(SURE, len(likeness), chance + 0.5, len(planted) - chance + 0.5)
    blind = caught < len(planted) / 2 or caught / len(planted) * len(likeness) / 2 <= high
    return _row(found, high, len(likeness), len(planted), caught, blind)


def leaning(likeness: np.ndarray, planted: np.ndarray, seen: PrintSet, unseen: PrintSet) -> Row:
    """Count the probes whose nearest print of `seen + unseen` is a seen one."""
    real, out = seen + unseen, np.arange(len(seen + unseen)) >= len(seen)
    subjects, sensors = [item.subject for item in real], [item.sensor for item in real]
    ours, known = (against_chance(v.argmax(1), out, subjects, sensors) for v in (likeness, planted))
    blind = known["seen"] <= known["chance high"]
    counts = int(ours["seen"]), ours["chance high"], len(likeness), len(planted), int(known["seen"])
    return _row(*counts, blind)


def flow_check(
    drawn: Sequence[np.ndarray | None], seen: PrintSet, unseen: PrintSet | None = None
) -> dict[str, Row]:
    """Whether the fields `drawn` copy those of `seen`, and whether they favour them over `unseen`."""
    probes, (seen, known) = np.array([f for f in drawn if f is not None]), measured_fields(seen)
    if not len(probes) or len(seen.fingers) < FEWEST_FINGERS:
        return {FLOW: NOT_RUN}
    unseen, other = measured_fields(unseen or PrintSet("", ()))
    rng = stream("planted fields")
    sources = rng.permutation(len(known))[: max(len(probes), FEWEST_PLANTED)].tolist()
    copies = np.array([fields.jitter(known[number], rng) for number in sources])
    ours, planted = (flow_likeness(stack, np.r_[known, other]) for stack in (probes, copies))
    rows = {FLOW: copied(ours[:, : len(seen)], planted[:, : len(seen)], sources, seen)}
    return rows | ({LEAN: leaning(ours, planted, seen, unseen)} if unseen else {})


def patch_check(made: PrintSet, seen: PrintSet, count: int) -> dict[str, Row]:
    """Whether any of `count` patches of `made` copy the texture of `seen`."""
    if not made or len(seen.fingers) < FEWEST_FINGERS:
        return {PATCHES: NOT_RUN}
    (ours, _), (theirs, sources) = patches(made, count), patches(seen, count)
    rng = stream("planted patches")  # a renderer would not copy exactly
    noisy = [p + NOISE * p.std() * rng.standard_normal(p.shape, np.float32) for p in theirs]
    likeness, planted = np.split(patch_likeness(ours + noisy, seen), 2)
    return {PATCHES: copied(likeness, planted, sources, seen)}
