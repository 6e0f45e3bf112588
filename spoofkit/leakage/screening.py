"""Redraw any invented finger that matches a real one."""

import json
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from spoofkit.data.sets import PrintSet
from spoofkit.leakage.search import Strangers, search
from spoofkit.ridges import nbis
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_text
from spoofkit.runtime.seeds import derive

IMAGES_AT_ONCE, MOST_DRAWS = 1000, 10
Draw = Callable[[int, int], Iterable[np.ndarray]]  # a finger's number and seed, to its images


class Screen:
    """The real prints that no image of a finger may match.

    The threshold allows for one finger's comparisons, not the whole set's. So it does not depend on
    the size of the set, and is never above that of a later audit.
    """

    def __init__(self, real: PrintSet, draw: Draw, images_each: int, job: object) -> None:
        self.real, self.draw, self.images_each = real, draw, images_each
        self.key = [job, real.digest]

    @property
    def card(self) -> dict[str, int]:
        return {"real": len(self.real), "threshold": self.threshold}

    @cached_property
    def templates(self) -> list[nbis.Template]:
        return nbis.templates(self.real)

    @cached_property
    def threshold(self) -> int:
        strangers = Strangers.among(self.templates, [item.finger for item in self.real])
        return strangers.threshold(self.images_each * len(self.real))

    def _matching(self, seeds: dict[int, int]) -> list[int]:
        def templates(number: int) -> list[nbis.Template]:
            return [nbis.template(image) for image in self.draw(number, seeds[number])]

        probes = [t for some in in_threads(templates, list(seeds), "screening") for t in some]
        scores = search(probes, self.templates, exhaustive=False).scores
        best = scores.reshape(len(seeds), -1).max(1)
        return [n for n, score in zip(seeds, best, strict=True) if score >= self.threshold]

    def _cleared(self, numbers: range, seed: int) -> dict[int, int]:
        redrawn: dict[int, int] = {}
        trying = dict.fromkeys(numbers, seed)
        for draw in range(1, MOST_DRAWS + 1):
            if not (trying := dict.fromkeys(self._matching(trying), derive(seed, "redraw", draw))):
                return redrawn
            redrawn |= trying
        raise SpoofkitError(
            f"A finger matched a real one in each of {MOST_DRAWS} draws. This model seems to have "
            "memorised its training prints, so do not publish it or what it generates."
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
