"""Templates of thousands of invented fingers, kept in the cache without their images."""

from functools import partial

import numpy as np

from spoofkit.ridges import nbis
from spoofkit.runtime.cache import cache_root
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.files import whole
from spoofkit.runtime.seeds import derive, digest
from spoofkit.synthesis.generator import Generator
from spoofkit.synthesis.writing import model_digest

BUNDLE = 100  # fingers in a file


def _bundle(generator: Generator, name: str, kinds: list[str], start: int) -> list[nbis.Template]:
    path = cache_root() / "invented" / digest(model_digest(None), name, kinds, start)
    if not path.exists():
        fingers = (generator.finger(n, derive(name)) for n in range(start, start + BUNDLE))
        drawn = (r for f in fingers for r in generator.render(generator.impression(f, 0), kinds))
        found = [nbis.extract(rendering.image) for rendering in drawn]
        with whole(path) as scratch, scratch.open("wb") as file:
            np.savez(
                file,
                minutiae=np.concatenate([t.minutiae for t in found]),
                records=np.frombuffer(b"".join(t.record for t in found), np.uint8),
                ends=np.cumsum([(len(t.minutiae), len(t.record)) for t in found], 0)[:-1],
            )
    with np.load(path) as stored:
        parts = map(np.split, (stored["minutiae"], stored["records"]), stored["ends"].T)
        return [nbis.Template(m, r.tobytes()) for m, r in zip(*parts, strict=True)]


def invented(name: str, fingers: int, materials: list[str]) -> list[nbis.Template]:
    """One template for each finger and material. Another name gives other fingers."""
    generator = Generator.load()
    work = partial(_bundle, generator, name, generator.resolve(materials))
    with one_core_each():
        bundles = list(in_threads(work, range(0, fingers, BUNDLE), name))
    return [template for bundle in bundles for template in bundle][: fingers * len(materials)]
