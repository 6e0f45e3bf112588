"""Generate a set on disk, in one process or in shards."""

import logging
from collections import deque
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from filelock import FileLock

from spoofkit.data import images, manifest
from spoofkit.data.reading import MOST_IMAGES, load
from spoofkit.data.sets import PrintSet
from spoofkit.ridges.search import check_size
from spoofkit.runtime.devices import one_core_each
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import WEIGHTS, cached, code_digest, file_digest, hold, sweep
from spoofkit.runtime.seeds import derive
from spoofkit.runtime.stacks import each, in_stacks, members
from spoofkit.stages import distortion, hands, master, set_files, texture
from spoofkit.stages.distortion import Pose
from spoofkit.stages.generator import NATURAL, Controls, Generator
from spoofkit.stages.screening import Screen
from spoofkit.stages.set_files import MANIFEST, Row

COLUMNS = ("path", "finger", "impression", "label", "material", "subject", "position", "pattern")
POSE = ("rotation", "x", "y")
GUESSABLE_SEEDS, SHARD_WAIT = 2**48, 120
log = logging.getLogger("spoofkit")


def model_digest(folder: str | Path | None) -> str:
    return file_digest(*(Path(folder or WEIGHTS) / m.FILE for m in (master, distortion, texture)))


@dataclass(frozen=True)
class _Writer:
    """What is drawn and written for each finger."""

    folder: Path
    generator: Generator
    impressions: int
    materials: list[str]
    controls: Controls
    ground_truth: bool

    @property
    def pose_columns(self) -> list[str]:
        return [*POSE, *(f"distortion_{n + 1}" for n in range(self.controls.variation.components))]

    def write(self, number: int, seed: int) -> list[Row]:
        """Write those of the finger's images that are missing, and return the rows of all."""
        generator, controls, rows = self.generator, self.controls, []
        finger = generator.finger(number, seed, controls)
        for k in range(self.impressions):
            impression = generator.impression(finger, k, controls)
            missing = [name for name in self.materials if self._lacks(name, number, k)]
            for drawn in generator.render(impression, missing, controls):
                truth = (impression.ridges, drawn.depth) if self.ground_truth else ()
                self._save(drawn.material, number, k, drawn.image, *truth)
            rows += [
                self._row(name, number, k, finger.pattern, impression.pose)
                for name in self.materials
            ]
        return rows

    def _lacks(self, material: str, number: int, k: int) -> bool:
        paths = (set_files.image_path(material, n, k) for n in members(number))
        return not all((self.folder / path).exists() for path in paths)

    @each
    def _save(
        self, material: str, number: int, k: int, image: np.ndarray, *truth: np.ndarray
    ) -> None:
        path, frame = set_files.image_path(material, number, k), self.generator.texture.sensor.frame
        if (self.folder / path).exists():  # drawn only because another of its stack was missing
            return
        if truth:
            set_files.write_truth(self.folder / "truth" / path, frame, *truth)
        images.write(self.folder / path, image, frame.ppi)

    @each
    def _row(self, material: str, number: int, k: int, pattern: str | None, pose: Pose) -> Row:
        values = [*(getattr(pose, name) for name in POSE), *pose.coefficients]
        return {
            "path": set_files.image_path(material, number, k),
            "finger": number,
            "impression": k,
            "label": "live" if material == "live" else "spoof",
            "material": material,
            "subject": number // 10 if self.controls.ten_fingers else "",
            "position": hands.position(number) if self.controls.ten_fingers else "",
            "pattern": pattern or "",
            "origin": "synthetic",
            "format": manifest.FORMAT,
            **{name: round(float(v), 4) for name, v in zip(self.pose_columns, values, strict=True)},
        }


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
    (part, parts), folder, generator = shard, Path(out), Generator.load(model)
    if min(fingers, impressions) < 1:
        raise SpoofkitError("Ask for at least one finger and one impression.")
    if not 0 <= part <= parts or not 1 <= parts <= MOST_IMAGES:
        raise SpoofkitError(f"There is no shard {part}/{parts}. Of 2, they are 0/2 and 1/2.")
    names, seed, part = generator.resolve(materials), _seed(seed, screen), part % parts
    if (total := fingers * impressions * len(names)) > MOST_IMAGES:
        raise SpoofkitError(f"That makes {total:,} images. The limit for a set is {MOST_IMAGES:,}.")
    check_size(total // parts * len(screen or ()))
    if controls != NATURAL:
        generator.finger(0, seed, controls)  # refuse what the model cannot do before writing
    writer = _Writer(folder, generator, impressions, names, controls, ground_truth)
    recipe = [
        impressions,
        names,
        seed,
        asdict(controls),
        screen and screen.digest,
        model_digest(model),
    ]
    held = partial(hold, folder, [recipe, fingers, ground_truth, code_digest("stages")])
    draw = partial(
        generator.working_images, impressions=impressions, materials=names, controls=controls
    )
    sieve = Screen(screen, draw, total // fingers, recipe) if screen else None
    numbers = range(fingers * part // parts, fingers * (part + 1) // parts)
    shards = set_files.shard_paths(folder, parts)

    if parts > 1:  # shards hold the folder only to check it, and to finish it
        with held(SHARD_WAIT):
            pass
    with held() if parts == 1 else nullcontext(), one_core_each():
        seeds = sieve.redrawn(numbers, seed) if sieve else {}
        seed_of = each(lambda number: seeds.get(number, seed))
        rows = in_stacks(lambda number: writer.write(number, seed_of(number)), numbers, "fingers")
        if (folder / MANIFEST).exists():  # put back any deleted image, and keep the user's edits
            deque(rows, maxlen=0)
        else:
            set_files.write_shard(shards[part], len(seeds), chain.from_iterable(rows))
    with held(SHARD_WAIT):
        if all(path.exists() for path in shards):
            sweep(folder)
            set_files.finish(
                shards,
                [*COLUMNS, *writer.pose_columns, *manifest.COLUMNS_OF_GENERATED_SETS],
                {"real": len(sieve.real), "threshold": sieve.threshold} if sieve else None,
                images=total,
                fingers=fingers,
                impressions=impressions,
                frame=generator.texture.sensor.frame,
                materials=", ".join(names),
                model=f"{'fitted' if model else 'shipped'}, digest {recipe[-1]}",
                seed="withheld, since it would show which fingers were redrawn" if screen else seed,
                controls=controls,
            )
    return folder / MANIFEST


def generated(
    model: Path | None,
    name: str,
    fingers: int,
    impressions: int,
    materials: Sequence[str] | None = None,
    seed: int = 0,
) -> PrintSet:
    """A set kept in the cache. Its name goes into its seed, so other names give other fingers."""
    folder = cached(
        "stages", "sets", model_digest(model), name, fingers, impressions, materials, seed
    )
    with FileLock(f"{folder}.lock"):  # another run that needs the same set waits for it
        if not (folder / MANIFEST).exists():
            generate(folder, fingers, impressions, materials, derive(name, seed), model)
    return PrintSet(name, load(folder).prints)
