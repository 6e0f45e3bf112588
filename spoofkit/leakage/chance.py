"""What chance alone would give: the scores of strangers, and hits on the training prints."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spoofkit.ridges.nbis import MATCH

CHANCE = 0.025  # false matches that one matcher may expect in a whole search
FEWEST_PAIRS, TAIL, RESAMPLES = 500, 0.2, 200


@dataclass(frozen=True)
class Strangers:
    """Scores between different real fingers, and a geometric tail fitted to their top fifth."""

    scores: np.ndarray
    fingers: np.ndarray  # for each score, the numbers of its two fingers

    def _tail(self, weights: np.ndarray | None = None) -> tuple[int, float, float]:
        """Where the tail starts, its share, and the likeliest ratio from one score to the next."""
        start = int(np.quantile(self.scores, 1 - TAIL, method="higher"))
        top = (self.scores >= start) * (1 if weights is None else weights / weights.mean())
        excess = (top @ (self.scores - start) + 1) / top.sum()
        return start, top.mean(), excess / (1 + excess)

    def _rate(self, level: int, weights: np.ndarray | None = None) -> tuple[float, bool]:
        if (reached := self.scores >= level).sum() >= 10:
            return float(np.average(reached, weights=weights)), False
        start, share, ratio = self._tail(weights)
        return float(share * ratio ** (level - start)), True

    def threshold(self, comparisons: int) -> int:
        """The score that strangers would reach `CHANCE` times in so many comparisons; 40 at least."""
        if len(self.scores) < FEWEST_PAIRS:
            return MATCH
        start, share, ratio = self._tail()
        steps = np.log(CHANCE / (share * max(comparisons, 1))) / np.log(ratio)
        return max(MATCH, start + int(np.ceil(steps)))

    def false_accepts(self, level: int) -> tuple[float | None, bool]:
        """The false accept rate, if there are pairs enough to tell, and whether it is extrapolated."""
        return self._rate(level) if len(self.scores) >= FEWEST_PAIRS else (None, True)

    def false_accept_range(self, level: int) -> tuple[float, float] | None:
        """Its 95% interval, from reweighting the fingers at random. It trusts the tail's shape."""
        if len(self.scores) < FEWEST_PAIRS:
            return None
        drawn = np.random.default_rng(0).exponential(size=(RESAMPLES, self.fingers.max() + 1))
        rates = [self._rate(level, weights[self.fingers].prod(1))[0] for weights in drawn]
        low, high = np.percentile(rates, [2.5, 97.5])
        return float(low), float(high)


def against_chance(
    hits: np.ndarray, unseen: np.ndarray, subjects: ArrayLike, sensors: ArrayLike = ""
) -> dict[str, float]:
    """How many `hits` (numbers of real prints) fall on seen prints, and how many chance would give.

    Chance shares out each sensor's hits by its number of prints. The 95% interval comes from calling
    other subjects unseen at random, so it allows for subjects that attract more hits than others.
    """
    counts, rng = np.bincount(hits, minlength=len(unseen)), np.random.default_rng(0)
    names, kinds = np.char.add(unseen.astype(str), subjects), np.broadcast_to(sensors, len(unseen))  # type: ignore[arg-type]
    chance, shuffled = 0.0, np.zeros(1000)
    for own in (kinds == kind for kind in np.unique(kinds)):
        groups = np.unique(names[own], return_inverse=True)[1]
        excess = np.bincount(groups, counts[own] - counts[own].mean())
        held = len(set(groups[unseen[own]]))
        chance += counts[own].sum() * np.mean(~unseen[own])
        shuffled -= [rng.choice(excess, held, replace=False).sum() for _ in shuffled]
    low, high = np.round(chance + np.percentile(shuffled, [2.5, 97.5]), 6)
    return {
        "seen": int(counts[~unseen].sum()),
        "unseen": int(counts[unseen].sum()),
        "chance": float(chance),
        "chance low": float(max(0, np.floor(low))),
        "chance high": float(min(np.ceil(high), len(hits))),
    }
