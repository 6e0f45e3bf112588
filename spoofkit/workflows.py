"""The calls that span the folders: each stage's work, with the checks that go around it."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

from spoofkit.data.layouts import material_name
from spoofkit.data.reading import MOST_IMAGES
from spoofkit.data.sets import PrintSet
from spoofkit.evaluation import realism
from spoofkit.leakage import copies
from spoofkit.leakage.audit import held_out
from spoofkit.leakage.screening import Screen
from spoofkit.leakage.search import check_size
from spoofkit.leakage.verdict import CLEAR, Checks
from spoofkit.master import patterns
from spoofkit.runtime import presets
from spoofkit.runtime.devices import rank
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_text
from spoofkit.runtime.seeds import derive, stream
from spoofkit.synthesis import fitting
from spoofkit.synthesis.generator import NATURAL, Controls, Generator
from spoofkit.synthesis.writing import Plan, generated, write_set

GUESSABLE_SEEDS = 2**48
MEASURED = 40  # prints of each side that `fit` measures, shared among the materials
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

    >>> spoofkit.generate("synthetic", fingers=100, impressions=3, model="model")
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
    if sieve:
        sieve.require_sight(generator.texture.sensor.frame)
    return write_set(Path(out), plan, fingers, ground_truth, sieve, (part % parts, parts))


def check_model(folder: Path, prints: PrintSet, flow: bool, size: int) -> Checks:
    """Check the renderer fitted to `prints`, and with `flow` the master model, on `size` of them."""
    out = held_out(prints)
    seen, unseen = (PrintSet("", tuple(compress(prints, side))) for side in (~out, out))
    rows = {}
    if flow:
        master, rng = Generator.load(folder).master, stream("checked")
        drawn = [master.field(rng, patterns.at_random(rng)) for _ in range(size)]
        sides = (side.where(label="live").each_finger().sample(size) for side in (seen, unseen))
        rows = copies.flow_check(drawn, *sides)
    made = generated(folder, "checked", max(size // 20, 1), 1)
    return Checks(rows | copies.patch_check(made, seen.sample(size), size // 2))


def check_realism(folder: Path, prints: PrintSet, size: int) -> tuple[str, str]:
    """The short version of `compare`, on about `size` prints a side: the card's text, and any warning."""
    real = PrintSet("", tuple(replace(p, material=material_name(p.material)) for p in prints))
    names = [name for name in Generator.load(folder).texture.materials if name in real.materials]
    each = max(size // max(len(names), 2), 2)
    made = generated(folder, "measured", each, 1, names)
    found = realism.gaps(realism.measured(made, real, realism.headlines, each))
    off = found[found["finding"] == realism.OFF]
    return realism.for_card(found, each), " ".join(realism.findings(off))


def fit(
    prints: PrintSet,
    out: str | Path,
    preset: str | presets.Preset = "cpu",
    seed: int = 0,
    pretrain: PrintSet | None = None,
    model: str | Path | None = None,
) -> Path:
    """Fit a generator to the training split, and report its realism and leakage checks in its card.

    The same call resumes. With `model`, the materials of `prints` are added to its own.

    >>> spoofkit.fit(spoofkit.load("DATA"), "model")
    """
    folder, chosen = fitting.fit(prints, out, preset, seed, pretrain, model), presets.preset(preset)
    if rank() == 0:
        smoke, untested = chosen.name.endswith("smoke"), prints.filter(lambda p: p.split != "test")
        text, warning = check_realism(folder, untested, 4 if smoke else MEASURED)
        checks = check_model(folder, untested, chosen.trains_master, 4 if smoke else 120)
        card = (folder / "README.md").read_text("utf-8").partition("\n## ")[0]
        sections = f"\n## Realism\n\n{text}\n\n## Leakage checks\n\n{checks.verdict}\n"
        write_text(folder / "README.md", card + sections)
        if warning:
            log.warning("Realism: %s", warning)
        if checks.outcome != CLEAR:
            log.warning("Leakage checks: %s", checks.verdict)
    return folder
