"""The error rates of ISO/IEC 30107-3, the paper and LivDet, and their intervals.

An interval reweights whole subjects at random (a Bayesian bootstrap), with one phantom subject in
each class who is always right for one end and always wrong for the other. With one print for each
subject that is the exact Clopper-Pearson interval, so it never shrinks to nothing at zero errors.
"""

from copy import copy

import numpy as np
import pandas as pd
from scipy.special import expit

from spoofkit.data.sets import PrintSet

APCERS, FDRS, DRAWS, FEWEST_SUBJECTS, SLACK = (1, 5, 10), (0.2, 1), 1000, 10, 1e-11


def unit(prints: PrintSet) -> str:
    """What intervals resample: subjects, or fingers where subjects are unknown or few."""
    sides = (prints.where(label=label) for label in ("live", "spoof"))
    many = all(len({item.subject for item in side}) >= FEWEST_SUBJECTS for side in sides)
    return "subject" if many and any(p.subject != p.finger for p in prints) else "finger"


class Errors:
    """A score above `threshold` means spoof. NaN is a non-response, and counts in no other rate."""

    def __init__(self, prints: PrintSet, scores: np.ndarray, threshold: float) -> None:
        names, by = np.array([item.material for item in prints]), unit(prints)
        self.groups = np.unique([getattr(item, by) for item in prints], return_inverse=True)[1]
        self.materials, judged = sorted(set(names[prints.spoof])), ~np.isnan(scores)
        levels = np.unique(np.r_[-np.inf, threshold, scores[judged]])
        self.at, sides = levels.searchsorted(threshold), [~prints.spoof, prints.spoof]
        kinds = [*sides, *(prints.spoof & (names == name) for name in self.materials)]
        self.kinds = [self._tally(scores, kind & judged, levels) for kind in kinds]
        self.silent = [self._tally(judged.astype(float), side, np.zeros(1)) for side in sides]

    def _tally(self, values: np.ndarray, chosen: np.ndarray, levels: np.ndarray) -> tuple:
        """The groups in order of value, how many values reach no higher than each level, and a group's size."""
        order = np.argsort(values[chosen])
        groups, counts = (
            self.groups[chosen][order],
            values[chosen][order].searchsorted(levels, "right"),
        )
        return groups, counts, len(groups) / max(1, len(set(groups)))

    def parts(self, weights: np.ndarray, phantom: float = 0, wrong: bool = False) -> dict:
        """Each rate as a share of errors; for each material, where the worst one counts."""

        def share(tally: tuple, live: bool = False) -> np.ndarray:
            groups, counts, size = tally
            sums = np.concatenate([[0], weights[groups].cumsum()])
            errors = sums[-1] - sums[counts] if live else sums[counts]
            return (errors + wrong * phantom * size) / (sums[-1] + phantom * size or np.nan)

        def least(errors: np.ndarray, others: np.ndarray, percent: float) -> float:
            best = errors[others <= percent / 100 + SLACK].min(initial=1)
            return np.nan if np.isnan(errors[0] + others[0]) else best

        bpcer, (pooled, *each) = share(self.kinds[0], live=True), map(share, self.kinds[1:])
        return {
            "APCER": [apcer[self.at] for apcer in each],
            **{
                f"APCER: {name}": [a[self.at]] for name, a in zip(self.materials, each, strict=True)
            },
            "BPCER": [bpcer[self.at]],
            **{f"BPCER at {p}% APCER": [least(bpcer, apcer, p) for apcer in each] for p in APCERS},
            "D-EER": [np.interp(0, pooled - bpcer, pooled) + 0 * bpcer[0]],
            **{f"TDR at {p}% FDR": [least(pooled, bpcer, p)] for p in FDRS},
            "ACE": [(bpcer[self.at] + pooled[self.at]) / 2],
            "BPNRR": share(self.silent[0]),
            "APNRR": share(self.silent[1]),
        }

    def values(self) -> pd.Series:
        """In percent."""
        return _percent(self.parts(np.ones(self.groups.max() + 1)))

    def _thinned(self) -> Errors:
        """With fewer thresholds, for speed. From one to the next, a rate's odds move by about 1%."""
        shares, coarse = expit(np.arange(-13, 13, 0.01)), copy(self)
        steps = [c.searchsorted(np.r_[shares, 1] * c[-1]) for _, c, _ in self.kinds]
        kept = np.unique(np.r_[0, self.at, *steps, *(step - 1 for step in steps)].clip(0))
        coarse.kinds = [(groups, counts[kept], size) for groups, counts, size in self.kinds]
        coarse.at = kept.searchsorted(self.at)
        return coarse

    def table(self) -> pd.DataFrame:
        """In percent: each rate's `value`, and the `low` and `high` ends of its 95% interval."""
        rng, count, ends = np.random.default_rng(0), self.groups.max() + 1, [self.values()]
        coarse = self._thinned()
        for wrong in (False, True):
            draws = (rng.exponential(size=count + 1) for _ in range(DRAWS))
            found = [coarse.parts(weights, weights[-1], wrong) for weights in draws]
            # The worst of several materials is high by chance alone, so they share the lower tail.
            levels = {k: 97.5 if wrong else 2.5 / len(part) for k, part in found[0].items()}
            cut = {k: np.percentile([f[k] for f in found], level, 0) for k, level in levels.items()}
            ends.append(_percent(cut))
        return pd.DataFrame({"value": ends[0], "low": np.min(ends, 0), "high": np.max(ends, 0)})


def _percent(parts: dict) -> pd.Series:
    worst = {name: 100 * np.fmax.reduce(part) for name, part in parts.items()}
    return pd.Series({k: 100 - v if k.startswith("TDR") else v for k, v in worst.items()})


def in_words(rate: pd.Series) -> str:
    """A row of `Errors.table`."""
    known = not np.isnan(rate["value"])
    return "{value:.1f}% ({low:.1f} to {high:.1f})".format(**rate) if known else "unknown"
