"""Positive controls for an audit: leaks planted on purpose. They stay in memory and in the cache."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from spoofkit.data.sets import Print, PrintSet
from spoofkit.impression.distortion import Variation
from spoofkit.impression.placing import Finger
from spoofkit.leakage.search import candidates
from spoofkit.master import fields
from spoofkit.master.biggan import BigMaster, binarised
from spoofkit.master.fields import CANVAS, MASTER
from spoofkit.master.growth import MasterPrint
from spoofkit.master.model import LATENT, MasterModel
from spoofkit.ridges import analysis, maps, nbis
from spoofkit.ridges.filters import enlarge
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import derive, stream, torch_stream
from spoofkit.runtime.training import Batch, Losses, Phase, Task, train
from spoofkit.synthesis.generator import Generator

IMPRESSION = "another impression"
STRETCH = Variation(sigma=1.5, components=4)


def _copies(item: Print, generator: Generator) -> dict[str, np.ndarray]:
    image, rng = item.read(), stream("planted", item.content)
    layers, glass = maps.compute(image), [float(np.percentile(image, 95))]
    if not analysis.has_finger(mask := layers[..., maps.MASK] > 0):
        return {}
    matrix = fields.upright(mask)
    upright = cv2.warpAffine(image, matrix, (CANVAS, CANVAS), borderValue=glass)
    at = generator.distortion.sources(STRETCH.sample(rng), (CANVAS, CANVAS))
    moved = cv2.remap(upright, enlarge(at), None, cv2.INTER_LINEAR, borderValue=glass)  # type: ignore[call-overload]

    placed = analysis.halve(cv2.warpAffine(layers, matrix, (CANVAS, CANVAS))) / np.float32(255)
    ridges, inside = 2 * placed[..., maps.RIDGES] - 1, placed[..., maps.MASK] > 0.5
    master = MasterPrint(ridges * inside, 2 * analysis.depth(inside), np.zeros_like(ridges))
    finger = Finger(derive(item.content), 0, master, None, 0.0, wears=False)

    y, x = np.indices(mask.shape) - np.argwhere(mask).mean(0)[:, None, None]
    side = x * np.cos(turn := rng.uniform(0, 2 * np.pi)) + y * np.sin(turn) > 0
    return {
        "a turned and distorted copy": moved,
        "its ridge map, rendered again": _rendered(generator, finger),
        "half a print": np.where(side, layers[..., maps.GREY], np.uint8(glass[0])),
    }


def _true_to_scale(master: MasterModel | None = None) -> Generator:
    """The shipped generator, with no zoom: these master prints have a real finger's spacing."""
    shipped = Generator.load()
    master = replace(master or shipped.master, period=shipped.texture.sensor.period)
    return replace(shipped, master=master)


def _rendered(generator: Generator, finger: Finger) -> np.ndarray:
    """Cut to the finger's own outline, since these master prints have no ridges beyond it."""
    placed = generator.impression(finger, 0)
    image = next(generator.render(placed, ["live"])).image
    return np.where(cv2.resize(placed.skin, image.shape[::-1]) > 0, image, np.uint8(255))


@dataclass(frozen=True)
class Leak:
    kind: str
    source: Print
    template: nbis.Template

    def counts(self, item: Print) -> bool:
        """Whether a match with this real print exposes the leak."""
        itself = self.kind == IMPRESSION and item.content == self.source.content
        return item.finger == self.source.finger and not itself


def plant(real: PrintSet, most: int) -> list[Leak]:
    """Up to `most` leaks of each kind, from the live prints of `real` if it has any."""
    real, generator = real.where(label="live") or real, _true_to_scale()
    prints = Counter(finger for finger, _ in {(item.finger, item.content) for item in real})
    again = real.filter(lambda item: prints[item.finger] > 1).sample(most)
    leaks = [Leak(IMPRESSION, *pair) for pair in zip(again, nbis.templates(again), strict=True)]

    def copied(item: Print) -> list[Leak]:
        return [Leak(k, item, nbis.template(x)) for k, x in _copies(item, generator).items()]

    with one_core_each():
        return [*leaks, *chain(*in_threads(copied, real.sample(most).prints, "planting"))]


def scores(
    leaks: Sequence[Leak], real: PrintSet, gallery: Sequence[nbis.Template], exhaustive: bool
) -> np.ndarray:
    """Each leak's best score against its own finger, in a search of a gallery that starts with `real`."""
    lists = candidates([leak.template for leak in leaks], gallery, exhaustive)
    pairs = [
        (row, column)
        for row, (leak, columns) in enumerate(zip(leaks, lists, strict=True))
        for column in columns[columns < len(real)].tolist()
        if leak.counts(real[column])
    ]
    found = nbis.scores(((leaks[a].template, gallery[b]) for a, b in pairs), len(pairs))
    best = np.zeros(len(leaks), int)
    np.maximum.at(best, np.array([row for row, _ in pairs], int), found)
    return best


class _Memorising(Task):
    """A master print generator with far too many weights, pulled towards one print for each z."""

    def __init__(self, targets: Tensor) -> None:
        super().__init__()
        self.targets = targets
        self.network = nn.Sequential(
            *(nn.Linear(LATENT, 32), nn.ReLU(), nn.Linear(32, MASTER**2), nn.Tanh()),
            nn.Unflatten(1, (1, MASTER, MASTER)),
        )

    def batch(self, rng: np.random.Generator) -> Batch:
        z = torch.randn(64, LATENT)
        return {"z": z, "real": self.targets[z[:, : len(self.targets)].argmax(1)]}

    def losses(self, batch: Batch) -> Losses:
        return {"error": (self.network(batch["z"]) - batch["real"]).square().mean()}

    def phases(self) -> list[Phase]:
        return [Phase("error", self.network, self.losses, 0.03)]


def overfitted(prints: PrintSet, count: int, steps: int = 150) -> list[nbis.Template]:
    """`count` fingers of a generator whose first stage was made to overfit a handful of `prints`."""
    found = maps.Maps(prints)
    targets = torch.from_numpy(np.stack([binarised(found[n])[..., 0] for n in range(len(found))]))
    with torch_stream("overfitted"):
        task = _Memorising(targets[:, None])
    train(task, steps, cached(__name__, "runs", "overfitted", prints.digest, steps))
    master = BigMaster(task.network.cpu(), Schedule("paper", 0, steps, 64))
    master.calibrate(4)
    generator = _true_to_scale(master)

    def template(number: int) -> nbis.Template:
        return nbis.template(_rendered(generator, generator.finger(number)))

    with one_core_each():
        return list(in_threads(template, range(count), "overfitted"))
