"""Loss curves and sample grids during training: in TensorBoard, and live in a notebook."""

import io
import os
import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

History = list[dict[str, float]]
PREVIEW_SECONDS = 20
UNWATCHED = "SPOOFKIT_UNWATCHED"  # set for a kernel whose pages get no live plot


def loss_figure(history: History, title: str, samples: np.ndarray | None = None) -> Figure:
    """One panel for each loss, above the samples if there are any."""
    from matplotlib.figure import Figure

    names = [name for name in history[0] if name != "step"]
    columns = min(len(names), 4)
    rows = [[*names, *"..."][n : n + columns] for n in range(0, len(names), columns)]  # . is blank
    rows += [["samples"] * columns] * (samples is not None)
    figure = Figure(figsize=(min(9, 3.5 * columns), 2.1 * len(rows)), layout="constrained")
    panels = figure.subplot_mosaic(rows)  # type: ignore[arg-type]
    for name in names:
        panels[name].plot([row["step"] for row in history], [row[name] for row in history])
        panels[name].set(title=name, xlabel="step")
    if samples is not None:
        panels["samples"].imshow(samples, cmap="gray", vmin=0, vmax=255)
        panels["samples"].set_axis_off()
    figure.suptitle(title)
    return figure


def picture(figure: Figure, caption: str, dpi: int = 130) -> dict[str, object]:
    """A figure as a notebook's output."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=dpi)
    return {"image/png": buffer.getvalue(), "text/plain": caption}


class Monitor:
    # Whether a notebook's plot has samples. They can resemble the training prints, and a notebook
    # gets shared, while TensorBoard's files stay in the private cache.
    show_samples = False

    def __init__(self, folder: Path, label: str) -> None:
        self.folder, self.label, self.previewed = folder, label, -np.inf
        self.writer: Any = None
        self.handle: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.writer:
            self.writer.close()

    def report(
        self, history: History, preview: Callable[[], np.ndarray | None], final: bool
    ) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self.writer = self.writer or SummaryWriter(self.folder, flush_secs=10)
        step = int(history[-1]["step"])
        for name in history[-1].keys() - {"step"}:
            self.writer.add_scalar(f"{self.label}/{name}", history[-1][name], step)
        if not final and time.monotonic() - self.previewed < PREVIEW_SECONDS:
            return
        samples, self.previewed = preview(), time.monotonic()
        if samples is not None:
            self.writer.add_image(self.label, samples, step, dataformats="HW")
        watched = "ipykernel" in sys.modules and not {"SPOOFKIT_QUIET", UNWATCHED} & {*os.environ}
        if watched and find_spec("matplotlib"):  # it comes with the `book` extra
            from IPython.display import display

            self.handle = self.handle or display({"text/plain": ""}, raw=True, display_id=True)
            figure = loss_figure(history, self.label, samples if self.show_samples else None)
            self.handle.update(picture(figure, self.label), raw=True)
