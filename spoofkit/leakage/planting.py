"""Positive controls for an audit: leaks planted on purpose. Their images stay in memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

import cv2
import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from spoofkit.data import images
from spoofkit.data.images import Frame
from spoofkit.data.sets import Print, PrintSet
from spoofkit.impression.distortion import Variation
from spoofkit.impression.placing import Finger
from spoofkit.leakage.search import Gallery
from spoofkit.master import fields
from spoofkit.master.biggan import BigMaster, binarised
from spoofkit.master.fields import CANVAS, MASTER
from spoofkit.master.growth import MasterPrint
from spoofkit.master.model import LATENT, MasterModel
from spoofkit.ridges import analysis, maps
from spoofkit.ridges.filters import enlarge
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import derive, stream, torch_stream
from spoofkit.runtime.training import Batch, Losses, Phase, Task, train
from spoofkit.synthesis.generator import Generator

IMPRESSION = "another impression"
STRETCH = Variation(sigma=1.5, components=4)
CROP = 160  # pixels at 500 ppi: the frame of a small sensor
COPY = 0.9  # the correlation from which a master print is one real print, and no blend
LEAST_OF_ALL, LEAST_OF_EACH = 0.75, 0.5  # shares of the planted copies that must be found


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
    finger = Finger(derive(item.content), 0, master, None, 0.0)

    middle = np.argwhere(mask).mean(0)
    y, x = np.indices(mask.shape) - middle[:, None, None]
    side = x * np.cos(turn := rng.uniform(0, 2 * np.pi)) + y * np.sin(turn) > 0
    return {
        "a turned and distorted copy": moved,
        "a mirrored copy": image[:, ::-1],
        "its ridge map, rendered again": _rendered(generator, finger),
        "half a print": np.where(side, layers[..., maps.GREY], np.uint8(glass[0])),
        "a central crop": images.window(image, middle[1], middle[0], CROP, int(glass[0])),
    }


def _as_read(image: np.ndarray, frame: Frame) -> np.ndarray:
    """What would be left of a print at 500 ppi, once saved in `frame` and read again."""
    width, height = frame.working_size
    mask = analysis.flow(image).mask
    y, x = np.argwhere(mask).mean(0) if mask.any() else np.array(image.shape) / 2
    side, glass = max(width, height), int(np.percentile(image, 95))
    cut = images.window(image, x, y, side, glass)[(side - height) // 2 :, (side - width) // 2 :]
    saved = images.resize(cut[:height, :width], (frame.width, frame.height))
    return images.to_working_ppi(saved, frame.ppi)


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
    image: np.ndarray

    def counts(self, item: Print) -> bool:
        """Whether a match with this real print exposes the leak."""
        itself = self.kind == IMPRESSION and item.content == self.source.content
        return item.finger == self.source.finger and not itself


def plant(real: PrintSet, most: int, frames: Sequence[Frame]) -> list[Leak]:
    """Up to `most` leaks of each kind, from the live prints of `real` if it has any.

    They take turns in `frames`, those of the synthetic prints, so they lose what those would.
    """
    real, generator = real.where(label="live") or real, _true_to_scale()
    prints = Counter(finger for finger, _ in {(item.finger, item.content) for item in real})
    sources = real.sample(most)

    def planted(number: int) -> list[Leak]:
        item, frame = sources[number], frames[number * len(frames) // len(sources)]
        made = {IMPRESSION: item.read()} if prints[item.finger] > 1 else {}
        made |= _copies(item, generator)
        return [Leak(kind, item, _as_read(image, frame)) for kind, image in made.items()]

    with one_core_each():
        return list(chain(*in_threads(planted, range(len(sources)), "planting")))


def scores(leaks: Sequence[Leak], gallery: Gallery, exhaustive: bool = False) -> np.ndarray:
    """Each leak's best score against its own finger, in a search of the gallery."""
    probes = list(in_threads(gallery.matcher.extract, [leak.image for leak in leaks], "planted"))
    lists = gallery.candidates(probes, exhaustive)
    pairs = [
        (row, column)
        for row, (leak, columns) in enumerate(zip(leaks, lists, strict=True))
        for column in columns[columns < len(gallery.prints)].tolist()
        if leak.counts(gallery.prints[column])
    ]
    best = np.zeros(len(leaks), int)
    np.maximum.at(best, np.array([row for row, _ in pairs], int), gallery.scores(probes, pairs))
    return best


def power(
    leaks: Sequence[Leak], searches: Sequence[tuple[Gallery, int]], exhaustive: bool = False
) -> pd.DataFrame:
    """For each kind, how many were planted, and how many reach the threshold in any gallery."""
    found = np.zeros(len(leaks), bool)
    for gallery, threshold in searches:
        missed = np.flatnonzero(~found).tolist()
        found[missed] = scores([leaks[n] for n in missed], gallery, exhaustive) >= threshold
    kinds = pd.Series(found).groupby([leak.kind for leak in leaks], sort=False)
    return kinds.agg(planted="size", found="sum") if leaks else pd.DataFrame()


def blindness(power: pd.DataFrame) -> str:
    """Why the planted copies show that a search cannot be trusted, if they do.

    Other impressions do not count, since two of one finger may hardly overlap.
    """
    if (copies := power.drop(IMPRESSION, errors="ignore")).empty:
        return "no copy of a real print could be planted, so nothing shows that one would be found"
    shares, (planted, found) = copies["found"] / copies["planted"], copies.sum()
    if found < LEAST_OF_ALL * planted:
        return f"only {found} of {planted} planted copies were found"
    if shares.min() < LEAST_OF_EACH:
        return f"most planted copies of one kind were missed ({shares.idxmin()})"
    return ""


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


def overfitted(prints: PrintSet, count: int, steps: int = 150) -> list[tuple[np.ndarray, float]]:
    """`count` prints of a generator whose first stage was made to overfit a handful of `prints`.

    Beside each is its master print's correlation with the nearest of them: 1 for a copy, less for a blend.
    """
    found = maps.Maps(prints)
    targets = torch.from_numpy(np.stack([binarised(found[n])[..., 0] for n in range(len(found))]))
    with torch_stream("overfitted"):
        task = _Memorising(targets[:, None])
    train(task, steps, cached(__name__, "runs", "overfitted", prints.digest, steps))
    master = BigMaster(task.network.cpu(), Schedule("paper", 0, steps, 64))
    master.calibrate(4)
    generator = _true_to_scale(master)

    def drawn(number: int) -> tuple[np.ndarray, float]:
        finger = generator.finger(number)
        alike = np.corrcoef(finger.master.ridges.ravel(), targets.flatten(1))[0, 1:]
        return _rendered(generator, finger), float(alike.max())

    with one_core_each():
        return list(in_threads(drawn, range(count), "overfitted"))


def caught(
    drawn: Sequence[tuple[np.ndarray, float]], searches: Sequence[tuple[Gallery, int]]
) -> pd.DataFrame:
    """How many of `overfitted`'s prints any gallery flags: all of them, then copies and blends apart."""
    pictures, copy = [image for image, _ in drawn], np.array([alike >= COPY for _, alike in drawn])
    found = np.zeros(len(drawn), bool)
    for gallery, threshold in searches:
        probes = list(in_threads(gallery.matcher.extract, pictures, "overfitted"))
        found |= gallery.search(probes).scores.max(1) >= threshold
    rows = {"all": found, "copies of one print": found[copy], "blends of several": found[~copy]}
    return pd.DataFrame({k: {"fingers": len(v), "flagged": v.sum()} for k, v in rows.items()}).T
