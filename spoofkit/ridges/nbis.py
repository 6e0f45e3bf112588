"""NIST's tools: MINDTCT minutiae, Bozorth3 match scores and NFIQ 2 quality."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import nbis
import numpy as np
from joblib import Parallel, delayed

from spoofkit.data.images import PPI, encode
from spoofkit.data.sets import PrintSet
from spoofkit.runtime.devices import cores, in_threads, progress
from spoofkit.runtime.files import cached, whole

MATCH = 40  # the usual Bozorth3 threshold
RELIABLE = 0.2
CHUNK = 250
SMALLEST_SIDE = 32  # NBIS kills the process on much smaller images
NFIQ_SIDES = (97, 1000)  # NFIQ 2 fails outside these
_local = threading.local()


def _extractor(quality: bool) -> Any:
    """One for each thread, since loading NFIQ 2's model is slow."""
    known = _local.__dict__
    if str(quality) not in known:
        settings = nbis.NbisExtractorSettings(
            min_quality=0, get_center=False, check_fingerprint=False, compute_nfiq2=quality, ppi=PPI
        )
        known[str(quality)] = nbis.new_nbis_extractor(settings)
    return known[str(quality)]


@dataclass(frozen=True)
class Template:
    """Rows of `minutiae` are x, y, direction, reliability and 1 for a bifurcation.

    Pixels are at 500 ppi from the top left. Directions are radians from the x axis towards
    the y axis, so clockwise on screen.
    """

    minutiae: np.ndarray
    record: bytes
    nfiq2: float = np.nan

    @property
    def reliable(self) -> np.ndarray:
        return self.minutiae[self.minutiae[:, 3] >= RELIABLE]

    @cached_property
    def _loaded(self) -> Any:
        return _extractor(False).load_iso_19794_2_2005(self.record)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Template, (self.minutiae, self.record, self.nfiq2)  # without NBIS's own pointer

    def match(self, other: "Template") -> int:
        """The Bozorth3 score: higher is more alike."""
        if min(len(self.minutiae), len(other.minutiae)) < 2:
            return 0
        return self._loaded.compare(other._loaded)


def extract(image: np.ndarray, quality: bool = False) -> Template:
    """The template of an 8-bit print at 500 ppi. `nfiq2` is NaN unless asked for and defined."""
    if min(image.shape) < SMALLEST_SIDE:
        return Template(np.zeros((0, 5)), b"")
    quality = quality and NFIQ_SIDES[0] <= min(image.shape) <= max(image.shape) <= NFIQ_SIDES[1]
    try:
        found = _extractor(quality).extract_minutiae(encode(image))
    except nbis.NbisError:
        return extract(image) if quality else Template(np.zeros((0, 5)), b"")
    rows = [
        (m.x(), m.y(), -np.radians(m.angle()), m.reliability(), m.kind().name == "BIFURCATION")
        for m in found.get()
    ]
    score = found.quality().score if quality else np.nan
    return Template(np.array(rows, float).reshape(-1, 5), found.to_iso_19794_2_2005(), score)


def template(image: np.ndarray, quality: bool = False) -> Template:
    """`extract`, cached by the image's content."""
    content = hashlib.sha256(image.tobytes()).hexdigest()
    paths = {q: cached("ridges", "templates", content, image.shape, q) for q in (True, quality)}
    if path := next((path for path in paths.values() if path.exists()), None):
        with np.load(path) as stored:
            return Template(stored["minutiae"], stored["record"].tobytes(), float(stored["nfiq2"]))
    found = extract(image, quality)
    with whole(paths[quality]) as scratch, scratch.open("wb") as file:
        record = np.frombuffer(found.record, np.uint8)
        np.savez(file, minutiae=found.minutiae, record=record, nfiq2=found.nfiq2)
    return found


def templates(prints: PrintSet, quality: bool = False) -> list[Template]:
    return list(in_threads(lambda item: template(item.read(), quality), prints.prints, "minutiae"))


def _match_all(pairs: Sequence[tuple[Template, Template]]) -> list[int]:
    return [a.match(b) for a, b in pairs]


def scores(pairs: Sequence[tuple[Template, Template]]) -> np.ndarray:
    """Bozorth3 holds a lock, so long lists are shared among processes, not threads."""
    chunks = [pairs[start : start + CHUNK] for start in range(0, len(pairs), CHUNK)]
    workers = Parallel(cores() if len(chunks) > 4 else 1, return_as="generator")
    results = progress(workers(map(delayed(_match_all), chunks)), "matching", len(chunks))
    return np.array([score for chunk in results for score in chunk], int)
