"""The calls that span the folders: each stage's work, with the checks that go around it."""

import logging
from collections.abc import Sequence
from pathlib import Path

from spoofkit.data.reading import MOST_IMAGES
from spoofkit.data.sets import PrintSet
from spoofkit.leakage.screening import Screen
from spoofkit.leakage.search import check_size
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.seeds import derive
from spoofkit.synthesis.generator import NATURAL, Controls, Generator
from spoofkit.synthesis.writing import Plan, write_set

GUESSABLE_SEEDS = 2**48
log = logging.getLogger("spoofkit")


def _seed(seed: int | None, screen: PrintSet | None) -> int:
    """With a screened set's seed, anybody could draw the fingers that matched real ones."""
    if seed is None:
        return derive("screened", screen.digest) if screen else 0
    if screen and abs(seed) < GUESSABLE_SEEDS:
        log.warning(
            "A short seed can be guessed, and it would show which fingers matched real ones. "
            "Leave out --seed, or give one of 16 random digits."
        )
    return seed


def generate(
    out: str | Path,
    fingers: int,
    impressions: int,
    materials: Sequence[str] | None = None,
    seed: int | None = None,
    model: str | Path | None = None,
    controls: Controls = NATURAL,
    ground_truth: bool = False,
    screen: PrintSet | None = None,
    shard: tuple[int, int] = (0, 1),
) -> Path:
    """Write a set and return its manifest's path. The same call resumes an interrupted one.

    Fingers that match a print of `screen` are redrawn. `shard=(i, n)` writes one of n parts, and
    whichever part ends last writes the manifest.
    """
    (part, parts), generator = shard, Generator.load(model)
    if min(fingers, impressions) < 1:
        raise SpoofkitError("Ask for at least one finger and one impression.")
    if not 0 <= part <= parts or not 1 <= parts <= MOST_IMAGES:
        raise SpoofkitError(f"There is no shard {part}/{parts}. Of 2, they are 0/2 and 1/2.")
    names = generator.resolve(materials)
    plan = Plan(model, generator, impressions, names, _seed(seed, screen), controls)
    if (total := fingers * plan.images_each) > MOST_IMAGES:
        raise SpoofkitError(f"That makes {total:,} images. The limit for a set is {MOST_IMAGES:,}.")
    check_size(total // parts * len(screen or ()))
    if controls != NATURAL:
        generator.finger(0, plan.seed, controls)  # refuse what the model cannot do before writing
    sieve = Screen(screen, plan.images, plan.images_each, plan.key) if screen else None
    return write_set(Path(out), plan, fingers, ground_truth, sieve, (part % parts, parts))
