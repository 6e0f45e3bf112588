"""Redraw any invented finger that matches a real one."""

import json
from collections.abc import Callable, Iterable
from itertools import chain, compress

import numpy as np

from spoofkit.data.images import Frame
from spoofkit.data.sets import PrintSet
from spoofkit.leakage import planting
from spoofkit.leakage.search import MINUTIAE, RIDGES, Gallery, comparable, too_few
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_text
from spoofkit.runtime.seeds import derive

IMAGES_AT_ONCE, MOST_DRAWS, PLANTED = 1000, 10, 6
Draw = Callable[[int, int], Iterable[np.ndarray]]  # a finger's number and seed, to its images


class Screen:
    """The real prints that no image of a finger may match.

    The threshold allows for one finger's comparisons, not the whole set's. So it does not depend on
    the size of the set, and is never above that of a later audit.
    """

    def __init__(self, real: PrintSet, draw: Draw, images_each: int, job: object) -> None:
        self.real, self.draw, self.images_each = real, draw, images_each
        self.key = [job, real.digest]
        galleries = (Gallery.of(matcher, real) for matcher in (RIDGES, MINUTIAE))
        self.searches = [(g, g.strangers.threshold(images_each * len(real))) for g in galleries]

    @property
    def card(self) -> dict[str, int]:
        (_, ridges), (_, minutiae) = self.searches
        return {"real": len(self.real), "threshold": minutiae, "ridge_threshold": ridges}

    def require_sight(self, frame: Frame) -> None:
        """Refuse if a copy of a real print, drawn in `frame`, might well get through."""
        gallery, threshold = self.searches[0]
        seen = comparable(gallery.features, threshold)
        leaks = planting.plant(PrintSet("", tuple(compress(self.real, seen))), PLANTED, [frame])
        reason = too_few(seen) or planting.blindness(planting.power(leaks, self.searches))
        if reason:
            raise SpoofkitError(
                f"Screening against {self.real.name} would be blind: {reason}. Check the prints' "
                "resolution (--ppi). Prints under about 130 pixels a side show too few ridges."
            )

    def _matching(self, seeds: dict[int, int]) -> list[int]:
        """The fingers with an image that matches, or that cannot be compared."""

        def features(number: int) -> list[list]:
            images = self.draw(number, seeds[number])
            return [[g.matcher.extract(image) for g, _ in self.searches] for image in images]

        rows = chain(*in_threads(features, list(seeds), "screening"))
        probes = list(zip(*rows, strict=True))
        failed = ~comparable(probes[0], self.searches[0][1])
        for own, (gallery, threshold) in zip(probes, self.searches, strict=True):
            failed |= gallery.search(own).scores.max(1) >= threshold
        return np.array(list(seeds))[failed.reshape(len(seeds), -1).any(1)].tolist()

    def _cleared(self, numbers: range, seed: int) -> dict[int, int]:
        redrawn: dict[int, int] = {}
        trying = dict.fromkeys(numbers, seed)
        for draw in range(1, MOST_DRAWS + 1):
            if not (trying := dict.fromkeys(self._matching(trying), derive(seed, "redraw", draw))):
                return redrawn
            redrawn |= trying
        raise SpoofkitError(
            f"A finger matched a real one, or showed too few ridges to compare, in each of "
            f"{MOST_DRAWS} draws. If its prints are clear, this model seems to have memorised its "
            "training prints, so do not publish it or what it generates."
        )

    def redrawn(self, numbers: range, seed: int) -> dict[int, int]:
        """The new seed of each finger that needs one. They are kept in the private cache alone."""
        found: dict[int, int] = {}
        step = max(1, IMAGES_AT_ONCE // self.images_each)
        for block in (numbers[n : n + step] for n in range(0, len(numbers), step)):
            path = cached(__name__, "screening", self.key, block)
            if not path.exists():
                write_text(path, json.dumps(list(self._cleared(block, seed).items())))
            found |= dict(json.loads(path.read_text()))
        return found
