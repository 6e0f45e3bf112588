"""The ridge analysis of a set's prints, kept in the cache and read back a piece at a time."""

import logging
from collections import Counter
from pathlib import Path

import numpy as np

from spoofkit.data.images import to_bytes
from spoofkit.data.sets import Print, PrintSet
from spoofkit.ridges import analysis
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_array

GREY, RIDGES, MASK, PERIOD = range(4)
PERIOD_STEPS = 16  # stored levels for each pixel of period
log = logging.getLogger("spoofkit")


def compute(image: np.ndarray) -> np.ndarray:
    """Four 8-bit channels at 500 ppi: the print, its ridge map, its mask and its ridge period."""
    image = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
    found = analysis.flow(image)
    periods = analysis.period(found)
    ridges = to_bytes(analysis.double(analysis.ridge_map(found, periods)) / 2 + 0.5)
    layers = [image, ridges, found.mask * 255, periods * PERIOD_STEPS + 0.5]
    return np.stack(layers, -1).astype(np.uint8)


def _stored(item: Print) -> Path:
    path = cached(__name__, "maps", item.content, item.frame)
    if not path.exists():
        write_array(path, compute(item.read()))
    return path


class Maps:
    """The maps of those prints that show a finger. Memory does not grow with the set."""

    def __init__(self, prints: PrintSet, fewest: int = 1) -> None:
        """A material with less than `fewest` such prints is left out."""

        def prepare(item: Print) -> Path | None:
            path = _stored(item)
            if analysis.has_finger(np.load(path)[..., MASK] > 0):
                return path
            log.warning("Left out %s: no finger found.", item.name)
            return None

        paths = list(in_threads(prepare, prints.prints, "ridge maps"))
        usable = [(item, path) for item, path in zip(prints, paths, strict=True) if path]
        counts = Counter(item.material for item, _ in usable)
        for material in (name for name in prints.materials if counts[name] < fewest):
            log.warning(
                "Left out the material %s: it needs %d prints that show a finger.", material, fewest
            )
        if not (kept := [pair for pair in usable if counts[pair[0].material] >= fewest]):
            raise SpoofkitError(
                f"No material in {prints.name} has {fewest} or more images that show a finger."
            )
        self.prints = PrintSet(prints.name, tuple(item for item, _ in kept))
        self.paths = [path for _, path in kept]

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> np.ndarray:
        return np.asarray(np.load(self.paths[index], mmap_mode="r"))


def point_on_finger(maps: np.ndarray, rng: np.random.Generator) -> tuple[int, int]:
    """A random (x, y) inside the mask."""
    ys, xs = np.nonzero(maps[::8, ::8, MASK])
    chosen = rng.integers(len(xs))
    return int(8 * xs[chosen] + rng.integers(-4, 4)), int(8 * ys[chosen] + rng.integers(-4, 4))
