"""What the models that draw a field share: the fields they learn from, and the draws they keep."""

from itertools import chain, count, islice

import numpy as np

from spoofkit.data.sets import Print, PrintSet
from spoofkit.master import fields, patterns
from spoofkit.master.growth import MasterPrint, grow
from spoofkit.master.model import MasterModel
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError

MOST_DRAWS, MOST_FIELDS = 2000, 3000


class FieldMaster(MasterModel):
    def candidates(self, rng: np.random.Generator, pattern: str | None) -> np.ndarray:
        """A few fields, of the class `pattern` if the model can aim at one."""
        raise NotImplementedError

    def field(self, rng: np.random.Generator, pattern: str | None = None) -> np.ndarray:
        """Fields are redrawn until the class is `pattern`, which a weak model may never draw."""
        tried = chain.from_iterable(self.candidates(rng, pattern) for _ in count())
        for drawn in islice(tried, MOST_DRAWS):
            if pattern is None or (class_of(drawn) == pattern and _plausible(drawn)):
                break
        return drawn

    def sample(
        self, rng: np.random.Generator, pattern: str | None = None
    ) -> tuple[MasterPrint, str | None]:
        drawn = self.field(rng, pattern)
        return grow(drawn, rng), class_of(drawn)


def class_of(field: np.ndarray) -> str | None:
    return patterns.classify(field[..., :2], field[..., 3] > 0.05)


def _plausible(field: np.ndarray) -> bool:
    """Whether cores lie together near the middle, deltas below them, and ridges arch over the tip."""
    cores, deltas = patterns.singularities(field[..., :2], field[..., 3] > -0.15)
    middle = (fields.FIELD - 1) / 2 * (1 + 1j)
    top = cores.imag.min() if len(cores) else middle.imag
    tip = field[: int(top) - 3, 12:20]
    return bool(
        len(deltas) <= len(cores) <= 2
        and (np.abs(cores - middle) < 8).all()
        and np.ptp(cores.real if len(cores) else [0]) < 4
        and (deltas.imag > top).all()
        and (tip[..., 0] * (tip[..., 3] > 0)).sum() > 0.3 * (tip[..., 3] > 0).sum()
    )


def training_fields(prints: PrintSet) -> list[list[np.ndarray]]:
    """For each finger, the fields of its clear, whole prints."""
    prints = prints.each_finger(4).sample(MOST_FIELDS)

    def measured(item: Print) -> np.ndarray | None:
        return fields.measure(item.read())

    results = zip(prints, in_threads(measured, prints.prints, "ridge flow"), strict=True)
    clear = [(item.finger, f, (f[..., 3] > 0).sum()) for item, f in results if f is not None]
    if not clear:
        raise SpoofkitError(f"No print in {prints.name} is clear enough to learn ridge flow from.")
    usual = np.median([area for *_, area in clear])
    by_finger: dict[str, list[np.ndarray]] = {}
    for finger, found, area in clear:
        if area > 0.6 * usual:
            by_finger.setdefault(finger, []).append(found)
    return list(by_finger.values())
