"""Prints as PyTorch data sets: from disk, or invented without end."""

from collections.abc import Iterator, Sequence
from itertools import count, cycle
from pathlib import Path

import numpy as np
from torch import Tensor
from torch.utils.data import Dataset, IterableDataset, get_worker_info

from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.nets.layers import to_tensor
from spoofkit.runtime import devices
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.synthesis.generator import NATURAL, Controls, Generator

Example = tuple[Tensor, int]


def _example(image: np.ndarray, spoof: bool) -> Example:
    return to_tensor([image])[0], int(spoof)


class PrintDataset(Dataset[Example]):
    """Pairs of an image (1 x height x width, 0 to 1, at 500 ppi) and its label: 1 for a spoof."""

    def __init__(self, data: str | Path | PrintSet) -> None:
        self.prints = data if isinstance(data, PrintSet) else load(data)

    def __len__(self) -> int:
        return len(self.prints)

    def __getitem__(self, index: int) -> Example:
        item = self.prints[index]
        return _example(item.read(), item.label == "spoof")


class PrintStream(IterableDataset[Example]):
    """The pairs of `PrintDataset` for fingers `start`, `start + 1` and so on, as `generate` draws them.

    Loader workers and `torchrun` processes each take other fingers.
    """

    def __init__(
        self,
        impressions: int = 1,
        materials: Sequence[str] | None = None,
        seed: int = 0,
        model: str | Path | None = None,
        controls: Controls = NATURAL,
        start: int = 0,
    ) -> None:
        if impressions < 1:
            raise SpoofkitError("Ask for at least one impression.")
        self.impressions, self.materials = impressions, Generator.load(model).resolve(materials)
        self.seed, self.model, self.controls, self.start = seed, model, controls, start

    def __iter__(self) -> Iterator[Example]:
        info, generator = get_worker_info(), Generator.load(self.model)
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        numbers = count(self.start + devices.rank() * workers + worker, devices.world() * workers)

        settings = self.seed, self.impressions, self.materials, self.controls
        for number in numbers:
            with devices.one_core_each():
                drawn = list(generator.working_images(number, *settings))
            for image, material in zip(drawn, cycle(self.materials)):
                yield _example(image, material != "live")
