"""A quick guess at which prints match, from matrix products of local descriptors.

Nothing in it is trained. A descriptor shows what surrounds a minutia or a landmark, as seen from it, so
it does not change when the print turns or moves, and half a print still has whole ones.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from spoofkit.ridges.nbis import Template
from spoofkit.runtime import devices

CELLS, SPACING, BLUR = 9, 21.0, 8.5  # a square grid, in pixels at 500 ppi, of which a disc is used
PROBE_MINUTIAE, COHORT = 48, 256
PROBES_AT_ONCE, GALLERY_AT_ONCE, ROWS_IN_PRODUCT = 2048, 64, 576
_AXIS = SPACING * (torch.arange(CELLS) - (CELLS - 1) / 2)
_DISC = torch.hypot(_AXIS[:, None], _AXIS).flatten().argsort(stable=True)[:64]
Describe = Callable[[Sequence, bool], Tensor]  # shaped as by `landmarks.descriptors`


def _nearness(offset: Tensor) -> Tensor:
    """A Gaussian around each line of the grid. It is cut off, since tiny numbers multiply slowly."""
    squares = (offset[..., None] - _AXIS.to(offset.device)).square_()
    return squares.mul_(-0.5 / BLUR**2).clamp_(min=-20).exp_()


def descriptors(templates: Sequence[Template], probes: bool) -> Tensor:
    """Unit vectors of 128 for the minutiae, then zeros. A probe has one view, of its best minutiae.

    Each neighbour adds the cosine and sine of its relative direction to the cells around it.
    """
    most = PROBE_MINUTIAE if probes else None
    rows = np.zeros(
        (len(templates), max(PROBE_MINUTIAE, *(len(t.minutiae) for t in templates)), 4), "f"
    )
    for row, template in zip(rows, templates, strict=True):
        order = np.argsort(-template.minutiae[:, 3], kind="stable")
        row[: len(order)] = template.minutiae[order, :4] + [0, 0, 0, 1e-3]
    x, y, direction, reliability = torch.from_numpy(rows).to(devices.device()).unbind(2)
    place, heading = torch.complex(x, y), torch.polar(torch.ones_like(x), direction)
    weight = (reliability / 0.3).clamp(max=1).sqrt()
    back = heading[:, :most, None].conj()
    offset, turn = (place[:, None] - place[:, :most, None]) * back, heading[:, None] * back
    turn = turn * weight[:, None] * (offset != 0)
    across, along = _nearness(offset.real), _nearness(offset.imag)
    maps = [(across * part[..., None]).mT @ along for part in (turn.real, turn.imag)]
    vectors = torch.cat([cells.flatten(2)[..., _DISC] for cells in maps], 2)
    # The added 1 keeps a minutia with hardly any neighbours from resembling every other such one.
    lengths = (vectors.square().sum(2, True) + 1).sqrt()
    vectors = vectors / lengths * (reliability[:, :most, None] > 0)
    return vectors[None, :, None] if probes else vectors


def _matches(probes: Tensor, gallery: Tensor) -> Tensor:
    """Gallery prints x probes x views x descriptors: each descriptor's best match in each print."""
    products, *imaginary = (gallery.flatten(0, 1) @ part.flatten(0, 2).T for part in probes)
    for part in imaginary:
        products.square_().addcmul_(part, part)
    return products.unflatten(0, gallery.shape[:2]).amax(1).unflatten(1, probes.shape[1:4]).float()


def _best(describe: Describe, probes: Sequence, gallery: Sequence, length: int) -> Tensor:
    def described(items: Sequence, as_probes: bool) -> Tensor:
        return describe(items, as_probes).to(devices.device(), getattr(torch, devices.precision()))

    step = ROWS_IN_PRODUCT // describe(probes[:1], True)[..., 0].numel()
    parts = [described(probes[n : n + step], True) for n in range(0, len(probes), step)]
    order = torch.tensor(list(map(_size, gallery))).argsort(stable=True)  # to pad less
    blocks = order.split(GALLERY_AT_ONCE)

    def matches(block: Tensor) -> Iterator[Tensor]:
        some = described([gallery[number] for number in block.tolist()], False)
        return (_matches(part, some) for part in parts)

    # Some descriptors resemble one in almost any print, so a match counts by how unusual it is.
    cohort = order[:: -(-len(order) // COHORT)].split(GALLERY_AT_ONCE)
    samples = zip(*map(matches, cohort), strict=True)
    usual = [torch.std_mean(torch.cat(sample), 0, correction=0) for sample in samples]

    def compare(block: Tensor) -> Tensor:
        pairs = zip(matches(block), usual, strict=True)
        unusual = torch.cat(
            [(found - mean) / (spread + 1e-3) for found, (spread, mean) in pairs], 1
        )
        return unusual.relu_().pow_(3).sum(3).amax(2).T.cpu()

    best, numbers = torch.zeros(len(probes), 0), torch.zeros(len(probes), 0, dtype=torch.long)
    for found, block in zip(devices.in_threads(compare, blocks, "shortlist"), blocks, strict=True):
        numbers = torch.cat([numbers, block.expand(len(probes), -1)], 1)
        best, kept = torch.cat([best, found], 1).topk(min(length, numbers.shape[1]))
        numbers = numbers.gather(1, kept)
    return numbers


def _size(item: Template | np.ndarray) -> int:
    return len(item.minutiae if isinstance(item, Template) else item)


def shortlist(describe: Describe, probes: Sequence, gallery: Sequence, length: int) -> np.ndarray:
    """For each probe, the numbers of the `length` most alike prints of the gallery."""
    groups = (probes[n : n + PROBES_AT_ONCE] for n in range(0, len(probes), PROBES_AT_ONCE))
    with devices.one_core_each():
        return torch.cat([_best(describe, group, gallery, length) for group in groups]).numpy()
