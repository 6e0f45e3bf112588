"""NIST's tools: MINDTCT minutiae, Bozorth3 match scores and NFIQ 2 quality."""

import io
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import nbis
import numpy as np
from joblib import Parallel, delayed

from spoofkit.data.images import PPI, Frame, content_of, encode
from spoofkit.data.sets import Print, PrintSet
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import cores, in_threads, progress
from spoofkit.runtime.files import write_bytes
from spoofkit.runtime.seeds import stream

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

    def match(self, other: Template) -> int:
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


def _remembered(content: object, read: Callable[[], np.ndarray], quality: bool) -> Template:
    paths = {q: cached(__name__, "templates", content, q) for q in (True, quality)}
    if path := next((path for path in paths.values() if path.exists()), None):
        with np.load(path) as kept:
            return Template(kept["minutiae"], kept["record"].tobytes(), float(kept["nfiq2"]))
    found, stored = extract(read(), quality), io.BytesIO()
    record = np.frombuffer(found.record, np.uint8)
    np.savez(stored, minutiae=found.minutiae, record=record, nfiq2=found.nfiq2)
    write_bytes(paths[quality], stored.getvalue())
    return found


def template(image: np.ndarray, quality: bool = False) -> Template:
    """`extract`, cached by the image's content."""
    frame = Frame(image.shape[1], image.shape[0], PPI)
    return _remembered((content_of(image), frame), lambda: image, quality)


def templates(prints: PrintSet, quality: bool = False) -> list[Template]:
    """A print at 500 ppi whose template is in the cache is not even read."""

    def of(item: Print) -> Template:
        if item.frame and item.frame.ppi != PPI:  # kept under its resampled pixels
            return template(item.read(), quality)
        return _remembered((item.content, item.frame), item.read, quality)

    return list(in_threads(of, prints.prints, "minutiae"))


def _match_all(pairs: Sequence[tuple[Template, Template]]) -> list[int]:
    return [a.match(b) for a, b in pairs]


def scores(pairs: Iterable[tuple[Template, Template]], count: int) -> np.ndarray:
    """Of `count` pairs. Bozorth3 holds a lock, so long lists go to processes, not threads."""
    rest, total = iter(pairs), -(-count // CHUNK)
    chunks = (list(islice(rest, CHUNK)) for _ in range(total))
    workers = Parallel(cores() if total > 4 else 1, return_as="generator")
    results = progress(workers(map(delayed(_match_all), chunks)), "matching", total)
    return np.fromiter(chain.from_iterable(results), int)


def stranger_pairs(fingers: Sequence[str], most: int) -> list[tuple[int, int]]:
    """The numbers of up to `most` distinct pairs of prints of different fingers."""
    count = len(fingers)
    drawn = stream("impostor").choice(count**2, min(count**2, 4 * most), replace=False)
    pairs = (divmod(number, count) for number in drawn.tolist())
    return [(a, b) for a, b in pairs if a < b and fingers[a] != fingers[b]][:most]
