"""The figures of reports."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from spoofkit.detector.metrics import error_curve

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"]
LINES, MARKERS = ["-", "--", ":", "-."], "o^sDvP"  # so that nothing depends on colour
Samples = Mapping[str, np.ndarray]


def _panels(count: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = list(figure.subplots(1, count, squeeze=False)[0])
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _style(number: int) -> dict:
    return {"color": COLOURS[number % len(COLOURS)], "ls": LINES[number % len(LINES)], "lw": 1.6}


def _with_legend(figure: Figure) -> Figure:
    found = (zip(*axis.get_legend_handles_labels(), strict=True) for axis in figure.axes)
    named = {label: handle for pairs in found for handle, label in pairs}
    legend = figure.legend(named.values(), named, loc="outside lower center", ncols=4)
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def histograms(groups: Mapping[str, Samples], threshold: float | None = None) -> Figure:
    """One panel for each measure, with one outline for each of its samples."""
    figure, axes = _panels(len(groups), 3.2)
    for axis, (measure, samples) in zip(axes, groups.items(), strict=True):
        finite = {name: np.asarray(v, float)[np.isfinite(v)] for name, v in samples.items()}
        pooled = np.concatenate(list(finite.values()))
        bins = np.histogram_bin_edges(pooled, 40 if len(groups) == 1 else 20)
        if (pooled % 1 == 0).all():  # whole numbers need bins of a whole width
            step = max(1, round(bins[1] - bins[0]))
            bins = np.arange(np.ceil(bins[0]) - 0.5, bins[-1] + step, step)
        for number, (name, values) in enumerate(finite.items()):
            shares = 100 * np.histogram(values, bins)[0] / max(len(values), 1)
            axis.stairs(shares, bins, label=name, **_style(number))
        if threshold is not None:
            axis.axvline(threshold, color="grey", lw=1, label="threshold")
        axis.set(xlabel=measure, ylabel="share (%)")
    return _with_legend(figure)


def det(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    """Of each pair of live and spoof scores. A rate beyond an axis is drawn at its edge."""
    figure, (axis,) = _panels(1, 5)
    most = max((len(side) for pair in curves.values() for side in pair), default=1)
    ticks = np.array([0.01, 0.1, 0.5, 1, 2, 5, 10, 20, 40, 60, 80, 95])[int(most < 1000) :]
    for number, (name, pair) in enumerate(curves.items(), 1):  # the first style is for live
        rates = np.clip(error_curve(*pair)[1:], ticks[0] / 100, ticks[-1] / 100)
        axis.plot(*ndtri(rates), label=name, **_style(number))
    for side in (axis.xaxis, axis.yaxis):
        side.set_ticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
    axis.set(xlabel="BPCER: live rejected (%)", ylabel="APCER: spoofs missed (%)")
    axis.grid(color="#e6e6e6")
    return _with_legend(figure)


def scatter(points: np.ndarray, groups: Sequence[str]) -> Figure:
    figure, (axis,) = _panels(1, 4.5)
    for colour, marker, group in zip(COLOURS, MARKERS, sorted(set(groups)), strict=False):
        chosen = points[np.array(groups) == group]
        axis.plot(*chosen.T, marker, color=colour, ms=4, mfc="none", label=group)
    axis.set_axis_off()
    return _with_legend(figure)
