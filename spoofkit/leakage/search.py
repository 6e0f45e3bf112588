"""Match many prints against many, by their minutiae and by their ridge patterns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from spoofkit.data.sets import PrintSet
from spoofkit.leakage import landmarks, shortlist
from spoofkit.leakage.chance import Strangers
from spoofkit.ridges import nbis
from spoofkit.runtime.errors import SpoofkitError

SHORTLIST = 50  # prints that a matcher scores for each probe
EXHAUSTIVE_UP_TO, MOST_EXHAUSTIVE, MOST_COMPARISONS = 20_000, 2_000_000, 2_000_000_000
CALIBRATION_PAIRS = 5000
MOST_UNSEEN = 0.1  # the share of the real prints that a search may be unable to compare


@dataclass(frozen=True)
class Matcher:
    """How to take the features of an image or a set, describe them for a shortlist, and score pairs."""

    extract: Callable[[np.ndarray], Any]
    of_prints: Callable[[PrintSet], list]
    describe: shortlist.Describe
    scores: Callable[[Iterable, int], np.ndarray]


MINUTIAE = Matcher(nbis.template, nbis.templates, shortlist.descriptors, nbis.scores)
RIDGES = Matcher(landmarks.extract, landmarks.of_prints, landmarks.descriptors, landmarks.scores)


@dataclass(frozen=True)
class Search:
    """One row for each probe: the gallery numbers that were scored, and their scores."""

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


@dataclass(frozen=True)
class Gallery:
    """Real prints, as one matcher sees them."""

    matcher: Matcher
    prints: PrintSet
    features: Sequence

    @classmethod
    def of(cls, matcher: Matcher, prints: PrintSet) -> Gallery:
        return cls(matcher, prints, matcher.of_prints(prints))

    def candidates(self, probes: Sequence, exhaustive: bool = False) -> np.ndarray:
        """One row for each probe: the gallery numbers to score."""
        if exhaustive or not probes or len(self.features) <= SHORTLIST:
            return np.tile(np.arange(len(self.features)), (len(probes), 1))
        return shortlist.shortlist(self.matcher.describe, probes, self.features, SHORTLIST)

    def scores(self, probes: Sequence, pairs: Sequence[tuple[int, int]]) -> np.ndarray:
        """Of pairs of a probe's number and a gallery number."""
        return self.matcher.scores(((probes[a], self.features[b]) for a, b in pairs), len(pairs))

    def search(self, probes: Sequence, exhaustive: bool = False) -> Search:
        columns = self.candidates(probes, exhaustive)
        pairs = ((a, self.features[n]) for a, row in zip(probes, columns, strict=True) for n in row)
        return Search(columns, self.matcher.scores(pairs, columns.size).reshape(columns.shape))

    @cached_property
    def strangers(self) -> Strangers:
        fingers = [item.finger for item in self.prints]
        pairs = nbis.stranger_pairs(fingers, CALIBRATION_PAIRS)
        scores, numbers = (
            self.scores(self.features, pairs),
            np.unique(fingers, return_inverse=True)[1],
        )
        kept = scores < nbis.MATCH  # among so few pairs, a match is one finger under two names
        return Strangers(scores[kept], numbers[np.array(pairs, int).reshape(-1, 2)][kept])


def comparable(marks: Sequence[np.ndarray], threshold: int) -> np.ndarray:
    """For each print's landmarks, whether even an exact copy of it would reach `threshold`."""
    return landmarks.scores(zip(marks, marks, strict=True), len(marks)) >= threshold


def too_few(compared: np.ndarray) -> str:
    """Why the real prints that were `compared` cannot speak for the set, if they cannot."""
    if (missed := (~compared).sum()) <= MOST_UNSEEN * len(compared):
        return ""
    return f"{missed:,} of {len(compared):,} real prints could not be compared"
