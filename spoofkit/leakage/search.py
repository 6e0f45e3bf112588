"""Match many templates against many, and choose the score from which a match is not chance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spoofkit.leakage.shortlist import shortlist
from spoofkit.ridges import nbis
from spoofkit.ridges.nbis import Template
from spoofkit.runtime.errors import SpoofkitError

SHORTLIST = 50  # templates that Bozorth3 sees for each probe
EXHAUSTIVE_UP_TO, MOST_EXHAUSTIVE, MOST_COMPARISONS = 20_000, 2_000_000, 2_000_000_000
CHANCE = 0.05  # false matches expected in a whole search
CALIBRATION_PAIRS, FEWEST_PAIRS = 5000, 500


@dataclass(frozen=True)
class Search:
    """One row for each probe: the gallery numbers that Bozorth3 saw, and their scores."""

    columns: np.ndarray
    scores: np.ndarray

    def hits(self, level: int) -> list[tuple[int, int, int]]:
        """The probe, gallery number and score of each pair that reaches `level`, highest first."""
        rows, places = np.nonzero(self.scores >= level)
        found = np.c_[rows, self.columns[rows, places], self.scores[rows, places]]
        return [
            (a, b, c) for a, b, c in found[np.lexsort((found[:, 1], rows, -found[:, 2]))].tolist()
        ]

    def closest(self, count: int) -> list[tuple[int, int, int]]:
        """The highest score of each of the `count` probes that have the highest."""
        rows, best = np.argsort(-self.scores.max(1), kind="stable")[:count], self.scores.argmax(1)
        return [(int(n), int(self.columns[n, best[n]]), int(self.scores[n].max())) for n in rows]


def check_size(comparisons: int, exhaustive: bool = False) -> None:
    if comparisons > (limit := MOST_EXHAUSTIVE if exhaustive else MOST_COMPARISONS):
        raise SpoofkitError(
            f"That takes {comparisons:,} comparisons, and the limit{' without a shortlist' * exhaustive} "
            f"is {limit:,}. Take a part of the synthetic set at a time."
        )


def candidates(
    probes: Sequence[Template], gallery: Sequence[Template], exhaustive: bool
) -> np.ndarray:
    """One row for each probe: the gallery numbers that Bozorth3 is to see."""
    if exhaustive or not probes or len(gallery) <= SHORTLIST:
        return np.tile(np.arange(len(gallery)), (len(probes), 1))
    return shortlist(probes, gallery, SHORTLIST)


def search(
    probes: Sequence[Template], gallery: Sequence[Template], exhaustive: bool | None = None
) -> Search:
    """Bozorth3 on each probe's shortlist. By default a small search compares every pair."""
    if exhaustive is None:
        exhaustive = len(probes) * len(gallery) <= EXHAUSTIVE_UP_TO
    columns = candidates(probes, gallery, exhaustive)
    pairs = ((a, gallery[n]) for a, row in zip(probes, columns, strict=True) for n in row)
    return Search(columns, nbis.scores(pairs, columns.size).reshape(columns.shape))


@dataclass(frozen=True)
class Strangers:
    """Scores between different real fingers, and an exponential tail fitted to their top 2%."""

    scores: np.ndarray

    @classmethod
    def among(cls, templates: Sequence[Template], fingers: Sequence[str]) -> "Strangers":
        pairs = [
            (templates[a], templates[b]) for a, b in nbis.stranger_pairs(fingers, CALIBRATION_PAIRS)
        ]
        scores = nbis.scores(pairs, len(pairs))
        # Among so few pairs, one that matches is one finger under two names.
        return cls(scores[scores < nbis.MATCH])

    def _tail(self) -> tuple[float, float] | None:
        if len(self.scores) < FEWEST_PAIRS:
            return None
        start, further = np.quantile(self.scores, [0.98, 0.995])
        return start, max(further - start, 1) / np.log(4)

    def threshold(self, comparisons: int) -> int:
        """The score that strangers would reach `CHANCE` times in so many comparisons; 40 at least."""
        start, scale = self._tail() or (0, 0)
        return max(nbis.MATCH, int(np.ceil(start + scale * np.log(0.02 * comparisons / CHANCE))))

    def false_accepts(self, threshold: int) -> tuple[float | None, bool]:
        """The false accept rate, if there are pairs enough to tell, and whether it is extrapolated."""
        if (reached := self.scores >= threshold).sum() >= 10:
            return float(reached.mean()), False
        tail = self._tail()
        return (float(0.02 * np.exp((tail[0] - threshold) / tail[1])) if tail else None), True
