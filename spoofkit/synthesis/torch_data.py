"""Prints as PyTorch data sets: from disk, or invented without end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, IterableDataset, get_worker_info

from spoofkit.data import images
from spoofkit.data.overlap import refuse_leaky_splits
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges import analysis
from spoofkit.ridges.grouping import named
from spoofkit.runtime import devices
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.synthesis.generator import NATURAL, Controls, Generator

Example = tuple[Any, ...]
Transform = Callable[[Tensor], Any]


@dataclass(frozen=True)
class Serving:
    """How a print becomes an example."""

    transform: Transform | None
    crop: int | None
    centred: bool
    details: bool
    size: tuple[int, int] | None = None  # the width and height that all must share

    def __post_init__(self) -> None:
        if self.crop is not None and not (isinstance(self.crop, int) and self.crop > 0):
            raise SpoofkitError(f"The crop is {self.crop!r}. Give its side in pixels, such as 224.")

    def __call__(self, image: np.ndarray, spoof: bool, **details: str) -> Example:
        if self.crop:
            image = _padded(image, (self.crop, self.crop))
            image = images.window(image, *_spot(image, self.crop, self.centred), self.crop)
        elif self.size:
            image = _padded(image, self.size)
        tensor = to_tensor([image])[0]
        example = self.transform(tensor) if self.transform else tensor, int(spoof)
        return (*example, details) if self.details else example


def _padded(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Centred on at least that much glass. Resizing would change the texture that tells a spoof."""
    gaps = np.maximum(np.subtract(size[::-1], image.shape), 0)
    glass = np.percentile(np.r_[image[[0, -1]].ravel(), image[:, [0, -1]].ravel()], 75)
    return np.pad(image, [(gap // 2, gap - gap // 2) for gap in gaps], constant_values=glass)


def _spot(image: np.ndarray, side: int, centred: bool) -> tuple[int, int]:
    """The centre of a square within the frame that holds nearly as much finger as any does."""
    mask, half = analysis.flow(image).mask.astype(np.float32), side // 2
    cover = cv2.boxFilter(mask, -1, (side, side))
    cover = cover[half : len(mask) - side + half + 1, half : mask.shape[1] - side + half + 1]
    spots = np.argwhere(cover >= 0.9 * cover.max() - 1e-6)
    # PyTorch's own stream, which a loader seeds anew for each worker and epoch.
    middle = np.square(spots - spots.mean(0)).sum(1).argmin()
    y, x = spots[middle if centred else int(torch.randint(len(spots), ()))] + half
    return int(x), int(y)


class PrintDataset(Dataset[Example]):
    """Pairs of an image (1 x height x width, 0 to 1, at 500 ppi) and its label: 1 for a spoof.

    Smaller frames are padded to the largest. `crop` gives a square on the finger instead: at random,
    or with `centred` always the same. `details` adds a dictionary of material, finger and path.

    >>> image, label = spoofkit.PrintDataset(spoofkit.load("DATA"), split="train")[0]
    """

    def __init__(
        self,
        data: str | Path | PrintSet,
        split: str | None = None,
        *,
        transform: Transform | None = None,
        crop: int | None = None,
        centred: bool = False,
        details: bool = False,
    ) -> None:
        prints = data if isinstance(data, PrintSet) else load(data)
        splits = sorted({item.split for item in prints})
        if split is None and len(splits) > 1 and {"test", "validation"} & set(splits):
            raise SpoofkitError(
                f"{prints.name} has the splits {', '.join(splits)}. Choose one, as in split='train'."
            )
        self.prints = prints if split is None else prints.where(split=split)
        if not self.prints:
            raise SpoofkitError(
                f"{prints.name} has no {split or 'usable'} prints. To split a set that has no "
                "splits, use `spoofkit.named(spoofkit.load(DATA)).with_test_split()`."
            )
        refuse_leaky_splits(prints)
        self.prints = named(self.prints) if details else self.prints
        width, height = np.max([p.frame.working_size for p in self.prints if p.frame], 0)
        self.serve = Serving(transform, crop, centred, details, (width, height))

    def __len__(self) -> int:
        return len(self.prints)

    def __getitem__(self, index: int) -> Example:
        item = self.prints[index]
        details = {"material": item.material, "finger": item.finger, "path": item.name}
        return self.serve(item.read(), item.label == "spoof", **details)


class PrintStream(IterableDataset[Example]):
    """The examples of `PrintDataset` for fingers `start`, `start + 1` and on, as `generate` draws them.

    Loader workers and `torchrun` processes each take other fingers. With `balanced`, each impression
    comes live and in one spoof material, and the materials take turns.

    >>> image, label = next(iter(spoofkit.PrintStream(impressions=3)))
    """

    def __init__(
        self,
        impressions: int = 1,
        materials: Sequence[str] | None = None,
        seed: int = 0,
        model: str | Path | None = None,
        controls: Controls = NATURAL,
        start: int = 0,
        *,
        balanced: bool = False,
        transform: Transform | None = None,
        crop: int | None = None,
        centred: bool = False,
        details: bool = False,
    ) -> None:
        if impressions < 1:
            raise SpoofkitError("Ask for at least one impression.")
        self.impressions, self.materials = impressions, Generator.load(model).resolve(materials)
        if balanced and ("live" not in self.materials or len(self.materials) < 2):
            raise SpoofkitError("A balanced stream needs live and at least one spoof material.")
        self.seed, self.model, self.controls, self.start = seed, model, controls, start
        self.balanced, self.serve = balanced, Serving(transform, crop, centred, details)

    def _drawn(self, generator: Generator, number: int) -> Iterator[tuple[np.ndarray, str]]:
        finger = generator.finger(number, self.seed, self.controls)
        spoofs, ppi = [m for m in self.materials if m != "live"], generator.texture.sensor.frame.ppi
        for k in range(self.impressions):
            turn = number * self.impressions + k
            names = ["live", spoofs[turn % len(spoofs)]] if self.balanced else self.materials
            impression = generator.impression(finger, k, self.controls)
            for drawn in generator.render(impression, names, self.controls):
                yield images.to_working_ppi(drawn.image, ppi), drawn.material

    def __iter__(self) -> Iterator[Example]:
        info, generator = get_worker_info(), Generator.load(self.model)
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        numbers = count(self.start + devices.rank() * workers + worker, devices.world() * workers)
        for number in numbers:
            with devices.one_core_each():
                drawn = list(self._drawn(generator, number))
            for image, material in drawn:
                yield self.serve(image, material != "live", material=material, finger=str(number))
