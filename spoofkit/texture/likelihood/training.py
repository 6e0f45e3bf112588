"""Fitting the renderer by the likelihood of real pixels. It needs no critic."""

import hashlib
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import nn

from spoofkit.data.sets import PrintSet
from spoofkit.ridges.maps import Maps
from spoofkit.runtime.cache import cache_root, cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Batch, Losses, Phase, Task, train
from spoofkit.texture.likelihood import network, planes
from spoofkit.texture.likelihood.network import STYLE
from spoofkit.texture.likelihood.sampling import PixelRenderer
from spoofkit.texture.looks import fit_material
from spoofkit.texture.model import TextureModel
from spoofkit.texture.sensor import Sensor

PIXELS = 64  # from each print of a batch
CELL = 8  # pixels are drawn from a grid of cells, which keeps the list of places short
GLASS_SHARE = 0.25  # how often a cell far from the finger is drawn, beside one on it
RIDGE_NOISE = 20.0  # levels. Without it, the network reads traces that no invented ridge map has.
STYLE_NOISE = 0.1  # so that nearby styles look alike, and those between prints are sound
STYLE_PULL = 0.001  # bits for each unit of squared distance from the material's own style
RATES = 0.012, 0.03  # of Adam, and of Muon for the hidden layers


class Pixels:
    """The planes of a set's prints, in a scratch file so that memory does not grow with them."""

    def __init__(self, found: Maps, sensor: Sensor) -> None:
        def prepare(number: int) -> tuple[np.ndarray, np.ndarray]:
            return planes.measured(found[number], sensor)

        cells, columns, looks = [], [], []
        with tempfile.TemporaryFile(dir=cache_root()) as file:
            for layers, look in in_threads(prepare, range(len(found)), "planes"):
                cells.append(file.tell() + layers.shape[2] * _cells(layers, sensor.plain))
                columns.append(layers.shape[1])
                looks.append(look)
                file.write(layers.tobytes())
            file.flush()
            self.flat = np.asarray(np.memmap(file, np.uint8, "r"))
        self.counts, self.cells = np.array(list(map(len, cells))), np.concatenate(cells)
        self.firsts = self.counts.cumsum() - self.counts
        self.columns, self.looks, self.depth = np.array(columns), np.array(looks), layers.shape[2]

    def draw(self, numbers: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Random pixels of each of these prints, and their taps."""
        chosen, shape = numbers[:, None], (len(numbers), PIXELS)
        cells = self.cells[self.firsts[chosen] + rng.integers(self.counts[chosen], size=shape)]
        y, x = rng.integers(CELL, size=(2, *shape))
        at = cells + (y * self.columns[chosen] + x) * self.depth
        return self.flat[at], self.flat.take(at[..., None] + network.offsets(self.columns[chosen]))


def _cells(layers: np.ndarray, plain: bool) -> np.ndarray:
    """The flat number of each cell's first pixel. Cells on the finger are listed more often."""
    last = np.array(layers.shape[:2]) - planes.MARGIN - CELL
    y, x = np.meshgrid(*(np.r_[planes.MARGIN : n : CELL, n] for n in last), indexing="ij")
    near = planes.region(layers, plain=True)[y + CELL // 2, x + CELL // 2]
    return np.repeat(
        y * layers.shape[1] + x, np.where(near, 1 / GLASS_SHARE, not plain).astype(int).ravel()
    )


class LikelihoodTask(Task):
    """Each print's style is a free vector, learned with the network and then thrown away.

    A material is drawn by the square root of its number of prints.
    """

    def __init__(self, pixels: Pixels, prints: PrintSet, batch: int) -> None:
        super().__init__()
        self.pixels, self.size, self.renderer = pixels, batch, PixelRenderer()
        self.kinds = np.array(list(map(prints.materials.index, (p.material for p in prints))))
        shares = np.bincount(self.kinds)[self.kinds] ** -0.5
        self.shares = shares / shares.sum()
        self.own = nn.Parameter(torch.zeros(len(prints), STYLE))
        self.usual = nn.Parameter(0.1 * torch.randn(len(prints.materials), STYLE))

    def batch(self, rng: np.random.Generator) -> Batch:
        numbers = rng.choice(len(self.shares), self.size, p=self.shares)
        grey, taps = self.pixels.draw(numbers, rng)
        arrays = {"print": numbers, "kind": self.kinds[numbers], "grey": grey, "taps": taps}
        return {name: torch.from_numpy(array) for name, array in arrays.items()}

    def losses(self, batch: Batch) -> Losses:
        own = self.own[batch["print"]]
        style = self.usual[batch["kind"]] + own + STYLE_NOISE * torch.randn_like(own)
        taps = batch["taps"].float()
        taps[..., network.ON_RIDGES] += RIDGE_NOISE * torch.randn_like(taps[..., network.ON_RIDGES])
        bits = network.bits(batch["grey"], *self.renderer.network(taps, style)).mean()
        return {"loss": bits + STYLE_PULL * own.square().sum(1).mean(), "bits a pixel": bits}

    def phases(self) -> list[Phase]:
        hidden = list(self.renderer.network.layers.parameters())
        return [
            Phase(
                "loss", self, self.losses, RATES[0], clip=1.0, matrices=hidden, matrix_rate=RATES[1]
            )
        ]

    def rate_factor(self, done: float) -> float:
        return min(0.05 + 50 * done, 1 - done)

    @property
    def styles(self) -> np.ndarray:
        return (self.usual[self.kinds] + self.own).detach().cpu().numpy()


def fit_likelihood(
    found: Maps, sensor: Sensor, schedule: TextureSchedule, seed: int, start: Path | None
) -> TextureModel:
    """One network for all the materials, from the weights of the model in `start`."""
    prints, pixels = found.prints, Pixels(found, sensor)
    with torch_stream(seed, "texture"):
        task = LikelihoodTask(pixels, prints, schedule.batch)
    if start:
        task.renderer.load_state_dict(TextureModel.load(start).renderers["all"].state_dict())
    first = (sensor.background, *(value.numpy() for value in task.state_dict().values()))
    inputs = hashlib.sha256(b"".join(array.tobytes() for array in first)).hexdigest()
    folder = cached(__name__, "runs", prints.digest, inputs, asdict(schedule), seed)
    history = train(task, schedule.steps, folder, seed, "renderer")
    looks = np.c_[pixels.looks, task.styles]
    materials = {
        name: fit_material("all", looks[task.kinds == kind])
        for kind, name in enumerate(prints.materials)
    }
    weights = {"style noise": STYLE_NOISE, "style pull": STYLE_PULL}
    about = asdict(schedule) | {"loss weights": weights}
    return TextureModel(sensor, {"all": task.renderer}, materials, about, {"renderer": history})
