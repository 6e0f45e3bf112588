"""What a matcher of minutiae would miss: memorised ridge flow, and copied patches of texture.

Each measure has one row for each probe and one column for each real print. Higher is more alike.
"""

from collections.abc import Mapping, Sequence
from itertools import product

import cv2
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F

from spoofkit.data.images import window
from spoofkit.data.sets import Print, PrintSet
from spoofkit.leakage.chance import against_chance
from spoofkit.master import fields
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges import analysis
from spoofkit.ridges.filters import blur
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.seeds import stream

PATCH = 20  # pixels at 500 ppi: about two ridges
SHIFTS = range(-2, 3)  # cells of a field


def measured_fields(prints: PrintSet) -> tuple[PrintSet, np.ndarray]:
    """The prints that are clear enough to have a field, and those fields."""
    found = list(in_threads(lambda item: fields.measure(item.read()), prints.prints, "ridge flow"))
    kept = tuple(item for item, field in zip(prints, found, strict=True) if field is not None)
    stack = np.array([field for field in found if field is not None], np.float32)
    return PrintSet(prints.name, kept), stack.reshape(-1, fields.FIELD, fields.FIELD, 4)


def flow_likeness(probes: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The mean cosine of the doubled angle between fields where both are on the finger.

    It is the best over small shifts and the mirror image, since the GAN trains on those too.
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


def patches(prints: PrintSet, count: int) -> list[np.ndarray]:
    """`count` patches of texture from random places well inside the prints' fingers."""
    some, found = prints.sample(count), []
    for number, item in enumerate(some):
        image = item.read()
        depth = analysis.depth(analysis.flow(image).mask)
        places = np.argwhere(depth >= min(2 * PATCH, depth.max()))
        chosen = stream("patches", number).choice(places, len(range(number, count, len(some))))
        found += [window(_texture(image), x, y, PATCH) for y, x in chosen]
    return found


@torch.no_grad()
def patch_likeness(probes: Sequence[np.ndarray], real: PrintSet) -> np.ndarray:
    """Each patch's highest correlation with any place on each finger, mirrored or not."""
    filters = F.normalize(to_tensor(list(probes)).flatten(1)).view(-1, 1, PATCH, PATCH)
    filters = torch.cat([filters, filters.flip(3)])

    def best(item: Print) -> np.ndarray:
        image = item.read()
        x, y, width, height = cv2.boundingRect(analysis.flow(image).mask.astype(np.uint8))
        if min(width, height) < PATCH:
            return np.zeros(len(probes))
        texture = _texture(image)[y : y + height, x : x + width]
        energy = cv2.sqrBoxFilter(texture, -1, (PATCH, PATCH), None, (0, 0), False)
        scale = torch.from_numpy(energy[: 1 - PATCH, : 1 - PATCH] + 1).rsqrt()
        bands = (  # so that memory does not grow with the image
            F.conv2d(to_tensor([texture[top : top + 63 + PATCH]]), filters) * scale[top : top + 64]
            for top in range(0, len(scale), 64)
        )
        found = torch.cat([band.amax((2, 3)) for band in bands])
        return found.view(-1, len(probes)).amax(0).numpy()

    with one_core_each():
        return np.stack(list(in_threads(best, real.prints, "patches")), 1)


def report(likeness: Mapping[str, np.ndarray], seen: PrintSet, unseen: PrintSet) -> pd.DataFrame:
    """For each kind of probe, how near it comes to the prints of `seen + unseen`.

    `seen` counts the probes whose nearest print is one that the generator saw.
    """
    real, out = seen + unseen, np.arange(len(seen + unseen)) >= len(seen)
    subjects, sensors = [item.subject for item in real], [item.sensor for item in real]
    order = stream("ties").permutation(len(real))  # or ties would all go to the seen prints
    rows = {
        name: {
            "median best likeness": np.median(values.max(1)),
            "highest, seen": values[:, ~out].max(),
            "highest, unseen": values[:, out].max(),
        }
        | against_chance(order[values[:, order].argmax(1)], out, subjects, sensors)
        for name, values in likeness.items()
        if len(values) and seen and unseen
    }
    return pd.DataFrame(rows).T
