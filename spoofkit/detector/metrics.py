"""Error rates of a detector. A higher score means spoof, and a score above the threshold is one."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike

Metric = Callable[[np.ndarray, np.ndarray], float]


def threshold_at_fdr(live: np.ndarray, fdr: float) -> float:
    """The lowest threshold that at most the share `fdr` of live scores exceeds."""
    allowed = int(fdr * len(live) + 1e-9)
    return np.sort(live)[-allowed - 1] if allowed < len(live) else -np.inf


def tdr_at_fdr(live: np.ndarray, spoof: np.ndarray, fdr: float = 0.002) -> float:
    """The share of spoofs caught when at most the share `fdr` of live images is rejected."""
    return float(np.mean(spoof > threshold_at_fdr(live, fdr))) if len(spoof) else np.nan


def bpcer_at_apcer(live: np.ndarray, spoof: np.ndarray, apcer: float) -> float:
    """The share of live images rejected when at most the share `apcer` of spoofs is missed."""
    return 1 - tdr_at_fdr(-spoof, -live, apcer)


def error_curve(live: np.ndarray, spoof: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every distinct threshold, with BPCER (live rejected) and APCER (spoofs missed) at each."""
    thresholds = np.r_[-np.inf, np.unique(np.r_[live, spoof])]
    passed = np.array(
        [np.sort(s).searchsorted(thresholds, "right") / len(s) for s in (live, spoof)]
    )
    return thresholds, 1 - passed[0], passed[1]


def equal_error_rate(live: np.ndarray, spoof: np.ndarray) -> float:
    """Where the two errors cross, between neighbouring thresholds if need be."""
    _, bpcer, apcer = error_curve(live, spoof)
    return float(np.interp(0, apcer - bpcer, apcer))


def auc(live: np.ndarray, spoof: np.ndarray) -> float:
    """How often a spoof outscores a live image. Ties count half."""
    _, bpcer, apcer = error_curve(live, spoof)
    return float(np.trapezoid(1 - bpcer, apcer))


def ace(live: np.ndarray, spoof: np.ndarray, threshold: float) -> float:
    """LivDet's average classification error, at a threshold fixed beforehand."""
    return float(np.mean(live > threshold) + np.mean(spoof <= threshold)) / 2


def best_threshold(live: np.ndarray, spoof: np.ndarray) -> float:
    """The middle of the gap between scores that gives the lowest ACE."""
    thresholds, bpcer, apcer = (values[1:] for values in error_curve(live, spoof))
    best = int(np.argmin(bpcer + apcer))
    return float(thresholds[best : best + 2].mean())


def upper_bound(hits: int, trials: int) -> float:
    """The highest rate that `hits` in `trials` independent trials leaves open, at 95%."""
    return 1.0 if hits >= trials else float(scipy.stats.beta.ppf(0.95, hits + 1, trials - hits))


def percentage(outcomes: np.ndarray) -> tuple[float, ...]:
    """The percentage of independent `outcomes` that are true, and its exact 95% interval."""
    if not len(outcomes):
        return (np.nan,) * 3
    test = scipy.stats.binomtest(int(outcomes.sum()), len(outcomes))
    return tuple(100 * value for value in (test.statistic, *test.proportion_ci()))


def mean_over_fingers(values: ArrayLike, fingers: Sequence[str]) -> tuple[float, ...]:
    """The mean of the known `values`, and a 95% interval from resampling their fingers."""
    values = np.asarray(values, float)
    if not (known := np.isfinite(values)).any():
        return (np.nan,) * 3
    groups = np.unique(np.array(fingers)[known], return_inverse=True)[1]
    sums, counts = np.bincount(groups, values[known]), np.bincount(groups)
    drawn = np.random.default_rng(0).integers(len(sums), size=(1000, len(sums)))
    means = sums[drawn].sum(1) / counts[drawn].sum(1)
    return values[known].mean(), *np.percentile(means, [2.5, 97.5])


def over_runs(metric: Metric, live: np.ndarray, spoof: np.ndarray) -> float:
    """The mean of a metric over rows of scores, one for each training run."""
    pairs = zip(np.atleast_2d(live), np.atleast_2d(spoof), strict=True)
    return float(np.mean([metric(*pair) for pair in pairs]))


def interval(
    metric: Metric,
    scores: np.ndarray,
    spoof: np.ndarray,
    fingers: Sequence[str],
    minus: np.ndarray | None = None,
    draws: int = 500,
) -> tuple[float, float]:
    """A 95% bootstrap interval over each class's fingers; paired, for `scores` less `minus`.

    Scores may have a row for each run. The interval is then that of the runs' mean.
    """
    rng, names, values = np.random.default_rng(0), np.array(fingers), []
    groups = [
        [np.flatnonzero((names == name) & side) for name in np.unique(names[side])]
        for side in (~spoof, spoof)
    ]
    for _ in range(draws):
        a, b = (np.concatenate([g[n] for n in rng.integers(len(g), size=len(g))]) for g in groups)
        base = 0 if minus is None else over_runs(metric, minus[..., a], minus[..., b])
        values.append(over_runs(metric, scores[..., a], scores[..., b]) - base)
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
