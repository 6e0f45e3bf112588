"""The book's figures. Each is shown with a caption, which is also its alternative text."""

import warnings
from collections.abc import Mapping, Sequence

import cv2
import matplotlib as mpl
import numpy as np
import pandas as pd
from cycler import cycler
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from spoofkit.data.images import MM_PER_PIXEL
from spoofkit.data.sets import PrintSet
from spoofkit.impression.distortion import NODES
from spoofkit.leakage.search import Strangers
from spoofkit.ridges.analysis import angle_of
from spoofkit.runtime.monitor import History, loss_figure, picture

COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#000000"]
LINES = ["-", "--", ":", "-.", "-", "--"]  # so that nothing depends on colour
MARKERS = "o^sDvP"
mpl.rcParams.update(
    {
        "axes.prop_cycle": cycler(color=COLOURS, linestyle=LINES),
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 9,
        "font.size": 9,
        "legend.frameon": False,
        "text.parse_math": False,
    }
)


def show(figure: Figure, caption: str, dpi: int = 130) -> None:
    display(picture(figure, caption, dpi), raw=True)


def panels(count: int, height: float = 2.8) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(min(9, 5.5 * count), height), layout="constrained")
    return figure, list(figure.subplots(1, count, squeeze=False)[0])


def _trimmed(rows: Sequence[Sequence[np.ndarray]]) -> list[list[np.ndarray]]:
    """Less the white margins that all the images of one size share, so their scale stays equal."""

    def box(shape: tuple[int, ...]) -> tuple[slice, slice]:
        darkest = np.min([x for row in rows for x in row if x.shape == shape], 0)
        left, top, width, height = cv2.boundingRect((darkest < 250).astype(np.uint8))
        return np.s_[top : top + height, left : left + width] if width else np.s_[:, :]

    boxes = {shape: box(shape) for shape in {image.shape for row in rows for image in row}}
    return [[image[boxes[image.shape]] for image in row] for row in rows]


def sheet(prints: PrintSet, columns: int = 6) -> np.ndarray:
    """The first print of each of the first 24 fingers, at full size less 48 pixels at each side."""
    shown = [item.read()[:, 48:-48] for item in prints.each_finger().prints[:24]]
    shown += [np.full_like(shown[0], 255)] * (-len(shown) % columns)
    return np.vstack([np.hstack(shown[n : n + columns]) for n in range(0, len(shown), columns)])


def gallery(
    caption: str, rows: Mapping[str, Sequence[np.ndarray]], titles: Sequence[str] = ()
) -> None:
    """Rows of 8-bit images, each row under its name."""
    rows = dict(zip(rows, _trimmed(list(rows.values())), strict=True))
    columns = max(map(len, rows.values()))
    side = min(9 / columns, 3)
    heights = [side * row[0].shape[0] / row[0].shape[1] for row in rows.values()]
    figure = Figure(figsize=(side * columns, 0.97 * sum(heights) + 0.4), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False, height_ratios=heights)
    for axes, (name, images) in zip(grid, rows.items(), strict=True):
        for axis in axes:
            axis.set(xticks=[], yticks=[], frame_on=False)
        for axis, image in zip(axes, images, strict=False):
            axis.imshow(image, cmap="gray", vmin=0, vmax=255)
        axes[0].set_ylabel(name)
    for axis, title in zip(grid[0], titles, strict=False):
        axis.set_title(title)
    show(figure, caption, dpi=170)


def losses(caption: str, history: History) -> None:
    show(loss_figure(history, ""), caption)


def fields(caption: str, drawn: Sequence[np.ndarray]) -> None:
    """Ridge directions inside the outline, over shading that is darker for wider ridges."""
    figure, axes = panels(len(drawn), 3.2)
    for axis, field in zip(axes, drawn, strict=True):
        outside = field[..., 3] <= 0
        angle = np.ma.masked_where(outside, angle_of(field))
        axis.imshow(np.ma.masked_where(outside, field[..., 2]), cmap="Blues", vmin=-1, vmax=2.5)
        axis.quiver(
            np.cos(angle),
            -np.sin(angle),
            headlength=0,
            headaxislength=0,
            headwidth=1,
            pivot="mid",
            scale=26,
            width=0.006,
        )
        axis.set_xlim(4.5, 26.5)
        axis.set_axis_off()
    show(figure, caption, dpi=170)


def modes(caption: str, displacements: Mapping[str, np.ndarray], gain: float = 4) -> None:
    """Displacement fields over the area of a finger, drawn `gain` times their true length."""
    figure, axes = panels(len(displacements), 3)
    on_finger = np.hypot(NODES[..., 0] / 160, NODES[..., 1] / 210) < 1
    for axis, (title, field) in zip(axes, displacements.items(), strict=True):
        arrows = np.c_[NODES[on_finger], gain * field[on_finger]].T * MM_PER_PIXEL
        axis.quiver(*arrows, angles="xy", scale_units="xy", scale=1, color=COLOURS[0])
        axis.set(title=title, aspect=1, xlabel="mm", xlim=(-11, 11), ylim=(13, -13))
    show(figure, caption)


def histograms(caption: str, groups: Mapping[str, Mapping[str, np.ndarray]]) -> None:
    """One panel for each measure, with one outline for each of its samples."""
    figure, axes = panels(len(groups))
    for axis, (measure, samples) in zip(axes, groups.items(), strict=True):
        finite = {name: np.asarray(v, float)[np.isfinite(v)] for name, v in samples.items()}
        pooled = np.concatenate([[0.0], *finite.values()])
        bins = np.histogram_bin_edges(pooled[1:] if len(pooled) > 1 else pooled, 25)
        if (pooled % 1 == 0).all():  # whole numbers need bins of a whole width
            step = max(1, round(bins[1] - bins[0]))
            bins = np.arange(bins[0] - 0.5, bins[-1] + step, step)
        for number, (name, values) in enumerate(finite.items()):
            shares = np.histogram(values, bins)[0] / max(len(values), 1)
            axis.stairs(
                shares, bins, label=name, ls=LINES[number % 6], color=COLOURS[number % 6], lw=1.4
            )
        axis.set(xlabel=measure, ylabel="share", ymargin=0.35)
        axis.legend(fontsize=7)
    show(figure, caption)


def curves(caption: str, tables: Mapping[str, pd.DataFrame], x: str, y: str) -> None:
    """One panel for each table, with one line for each column."""
    figure, axes = panels(len(tables))
    for axis, (title, table) in zip(axes, tables.items(), strict=True):
        for marker, name in zip(MARKERS, table, strict=False):
            axis.plot(table.index.astype(float), table[name], marker=marker, label=name)
        axis.set(title=title, xlabel=x, ylabel=y)
    for axis in axes[1:]:
        axis.sharey(axes[0])
    axes[0].autoscale()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    show(figure, caption)


def det(caption: str, tables: Mapping[str, pd.DataFrame]) -> None:
    """DET curves on normal-deviate axes. A rate of zero is drawn at the lower edge."""
    figure, axes = panels(len(tables), 3.4)
    ticks = np.array([0.2, 1, 5, 20, 50, 90])
    for axis, (title, table) in zip(axes, tables.items(), strict=True):
        x = ndtri(table.index.astype(float) / 100)
        for marker, name in zip(MARKERS, table, strict=False):
            axis.plot(x, ndtri(table[name].clip(0.1, 99) / 100), marker=marker, ms=4, label=name)
        axis.set_xticks(ndtri(ticks[:-1] / 100), [f"{tick:g}" for tick in ticks[:-1]])
        axis.set_yticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
        axis.set(title=title, xlabel="BPCER: live rejected (%)", ylabel="APCER: spoofs missed (%)")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    show(figure, caption)


def differences(caption: str, tables: Mapping[str, pd.DataFrame], column: str, x: str) -> None:
    """One panel for each table: each row's `column` with its interval, beside a line at zero."""
    sizes = [len(table) for table in tables.values()]
    figure = Figure(figsize=(9, 0.8 + 0.3 * (sum(sizes) + len(sizes))), layout="constrained")
    axes = figure.subplots(len(sizes), sharex=True, squeeze=False, height_ratios=sizes)[:, 0]
    for axis, (title, table) in zip(axes, tables.items(), strict=True):
        names = table.index.str.replace("`", "")
        axis.hlines(names, table[f"{column} low"], table[f"{column} high"], lw=2)
        axis.plot(table[column], names, "o")
        axis.axvline(0, color="black", ls=":")
        axis.set(title=title, ylim=(len(table) - 0.5, -0.5))
    axes[-1].set_xlabel(x)
    show(figure, caption)


def tail(caption: str, strangers: Strangers, threshold: int) -> None:
    """The measured false accept rate at each score, and its extrapolation up to the threshold."""
    figure, (axis,) = panels(1, 3)
    levels = np.arange(strangers.scores.max(initial=0) + 1)
    shares = (strangers.scores[:, None] >= levels).sum(0) / max(1, len(strangers.scores))
    axis.plot(levels, np.maximum(shares, 1e-12), ".-", label="measured")
    rates = {n: strangers.false_accepts(n) for n in range(threshold + 3)}
    fitted = {n: rate for n, (rate, extrapolated) in rates.items() if rate and extrapolated}
    axis.plot(list(fitted), list(fitted.values()), "--", label="extrapolated")
    axis.axvline(threshold, color="black", ls=":", label="threshold")
    axis.set(yscale="log", xlabel="Bozorth3 score", ylabel="false accept rate")
    axis.yaxis.set_major_formatter("{x:.0e}")
    axis.yaxis.set_minor_formatter("")
    axis.legend(loc="lower left")
    show(figure, caption)


def project(features: np.ndarray, method: str, dimensions: int, seed: int) -> np.ndarray:
    """`features` in two or three dimensions, by "t-SNE" or "UMAP"."""
    neighbours = min(30, max(2, len(features) // 4))
    with warnings.catch_warnings(action="ignore"):
        if method == "UMAP":
            from umap import UMAP

            return UMAP(neighbours, dimensions, init="pca", random_state=seed).fit_transform(
                features
            )
        from sklearn.manifold import TSNE

        tsne = TSNE(dimensions, perplexity=neighbours, max_iter=500, random_state=seed)
        return tsne.fit_transform(features)


def scatter(caption: str, maps: Mapping[str, np.ndarray], groups: Sequence[str]) -> None:
    figure, axes = panels(len(maps), 4)
    for axis, (title, points) in zip(axes, maps.items(), strict=True):
        for marker, group in zip(MARKERS, sorted(set(groups)), strict=False):
            axis.plot(*points[np.array(groups) == group].T, marker, ms=3.5, mfc="none", label=group)
        axis.set(title=title, xticks=[], yticks=[])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    show(figure, caption)


def scatter_3d(caption: str, points: np.ndarray, groups: Sequence[str]) -> None:
    """An interactive Plotly figure."""
    symbols, traces = ("circle", "diamond", "circle-open", "diamond-open"), []
    for colour, symbol, group in zip(COLOURS, symbols, sorted(set(groups)), strict=False):
        x, y, z = points[np.array(groups) == group].astype(float).round(2).T.tolist()
        marker = {"size": 3, "color": colour, "symbol": symbol}
        trace = {"type": "scatter3d", "mode": "markers", "name": group, "marker": marker}
        traces.append(trace | {"x": x, "y": y, "z": z})
    layout = {"height": 520, "margin": dict.fromkeys("lrtb", 0), "legend": {"orientation": "h"}}
    figure = {"data": traces, "layout": layout}
    display({"application/vnd.plotly.v1+json": figure, "text/plain": caption}, raw=True)
