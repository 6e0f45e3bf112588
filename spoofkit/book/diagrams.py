"""Figures that draw on top of prints: the pipeline, minutiae, pattern classes and matches."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch

from spoofkit.book.plots import COLOURS, panels, show
from spoofkit.master import patterns
from spoofkit.ridges import analysis, nbis
from spoofkit.ridges.correspondence import pair_up


def pipeline(caption: str, steps: Mapping[str, np.ndarray], arrows: Sequence[str]) -> None:
    """Titled images in a row, joined by labelled arrows."""
    figure = Figure(figsize=(9, 2.1))
    axes = figure.subplots(1, len(steps), gridspec_kw={"wspace": 0.62, "left": 0.01, "right": 0.99})
    for axis, (title, image) in zip(axes, steps.items(), strict=True):
        axis.imshow(image, cmap="gray", vmin=0, vmax=255)
        axis.set(title=title, xticks=[], yticks=[], frame_on=False)
    for axis, label in zip(axes, arrows, strict=False):
        style = {"arrowstyle": "-|>", "color": COLOURS[0], "lw": 1.6}
        axis.annotate("", (1.58, 0.45), (1.04, 0.45), "axes fraction", arrowprops=style)
        axis.text(1.31, 0.52, label, transform=axis.transAxes, ha="center", fontsize=8)
    show(figure, caption, dpi=190)


def minutiae(caption: str, images: Mapping[str, np.ndarray]) -> None:
    figure, axes = panels(len(images), 4.4)
    for axis, (title, image) in zip(axes, images.items(), strict=True):
        axis.imshow(image, cmap="gray", vmin=0, vmax=255)
        found = nbis.extract(image).reliable
        for kind, (name, marker) in enumerate((("ending", "o"), ("fork", "s"))):
            x, y = found[found[:, 4] == kind, :2].T
            axis.plot(x, y, marker, mfc="none", mec=COLOURS[1 + kind], mew=2, ms=13, label=name)
        axis.set(title=title, xticks=[], yticks=[], frame_on=False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    show(figure, caption)


def classes(caption: str, masters: Mapping[str, np.ndarray]) -> None:
    """Pictures of master prints, with the cores and deltas that their pixels show."""
    figure, axes = panels(len(masters), 3.1)
    for axis, (title, picture) in zip(axes, masters.items(), strict=True):
        flow = analysis.flow(analysis.double(picture))
        doubled = cv2.resize(flow.doubled, (32, 32), interpolation=cv2.INTER_AREA)
        found = patterns.singularities(doubled, analysis.depth(flow.mask)[8::16, 8::16] > 24)
        axis.imshow(picture, cmap="gray", vmin=-140, vmax=255, extent=(-0.5, 31.5, 31.5, -0.5))
        for kind, (name, marker) in enumerate((("core", "o"), ("delta", "^"))):
            style: dict = {"mfc": "none", "mec": COLOURS[1 - kind], "mew": 2.5, "ms": 13}
            axis.plot(found[kind].real, found[kind].imag, marker, label=name, **style)
        axis.set(title=title, xlim=(5, 26), xticks=[], yticks=[], frame_on=False)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    show(figure, caption, dpi=190)


def matches(
    caption: str, pairs: Sequence[tuple[np.ndarray, np.ndarray, int]], real: str | None
) -> None:
    """Synthetic prints, ringed where a minutia lines up with the real print's, under their scores.

    The real prints are drawn below them only if `real` gives that row a name.
    """
    figure = Figure(figsize=(9, 5.2 if real else 2.7), layout="constrained")
    grid = figure.subplots(2 if real else 1, len(pairs), squeeze=False)
    for axes, (*images, score) in zip(grid.T, pairs, strict=True):
        found = [nbis.template(image).minutiae for image in images]
        rows = pair_up(found[0], found[1], np.pi)
        points = [table[chosen, :2] for table, chosen in zip(found, rows, strict=True)]
        for axis, image, at in zip(axes, images, points, strict=False):
            axis.imshow(image, cmap="gray", vmin=0, vmax=255)
            axis.plot(*at.T, "o", mfc="none", mec=COLOURS[1], mew=1.3, ms=7)
            axis.set(xticks=[], yticks=[], frame_on=False)
        for a, b in zip(*points, strict=True) if real else ():
            line = ConnectionPatch(a, b, axes[0].transData, axes[1].transData, color=COLOURS[1])
            figure.add_artist(line).set(linewidth=0.5, alpha=0.7, in_layout=False)
        axes[0].set_title(f"score {score}")
    for axis, name in zip(grid[:, 0], ("synthetic", real), strict=False):
        axis.set_ylabel(name)
    show(figure, caption, dpi=170)
