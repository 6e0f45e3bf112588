"""A detector's test figures, in percent. Scores have one row for each run, and figures are means."""

from functools import partial

import numpy as np
import pandas as pd

from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics

DET_POINTS = (0.2, 0.5, 1, 2, 5, 10, 20, 40)  # percent of live prints rejected
HEADLINES: dict[str, metrics.Metric] = {
    "TDR": metrics.tdr_at_fdr,
    "D-EER": metrics.equal_error_rate,
}


def _mean(metric: metrics.Metric, scores: np.ndarray, prints: PrintSet) -> float:
    return 100 * metrics.over_runs(metric, scores[..., ~prints.spoof], scores[..., prints.spoof])


def headline(scores: np.ndarray, prints: PrintSet, minus: np.ndarray | None = None) -> pd.Series:
    """TDR at 0.2% FDR and D-EER, with 95% intervals over fingers; or their change from `minus`."""
    fingers, figures = [item.finger for item in prints], {}
    for name, metric in HEADLINES.items():
        low, high = metrics.interval(metric, scores, prints.spoof, fingers, minus)
        base = 0 if minus is None else _mean(metric, minus, prints)
        figures[name] = _mean(metric, scores, prints) - base
        figures |= {f"{name} low": 100 * low, f"{name} high": 100 * high}
    return pd.Series(figures)


def det(scores: np.ndarray, prints: PrintSet) -> pd.Series:
    """The DET curve: spoofs missed, against live prints rejected."""
    rates = {str(p): partial(metrics.tdr_at_fdr, fdr=p / 100) for p in DET_POINTS}
    return pd.Series({name: 100 - _mean(metric, scores, prints) for name, metric in rates.items()})


def resolution(prints: PrintSet) -> str:
    """What a test set's count of live prints allows."""
    live = int((~prints.spoof).sum())
    text = f"With {live} live test images, one false detection is an FDR of {1 / live:.2%}."
    if vague := [f"{fdr:.1%}" for fdr in (0.002, 0.01) if fdr * live < 1]:
        text += f'\nThat cannot resolve {" or ".join(vague)}: read it as "no false detection".'
    return text
