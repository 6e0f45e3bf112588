"""Generate a set on disk, in one process or in shards."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from functools import partial
from itertools import chain, islice, product
from pathlib import Path
from typing import Protocol

import numpy as np
from filelock import FileLock

from spoofkit.data import images, manifest
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.impression import distortion
from spoofkit.impression.placing import Impression
from spoofkit.master import hands
from spoofkit.master import model as master
from spoofkit.runtime.cache import cached, code_digest
from spoofkit.runtime.devices import batch_size, in_threads, one_core_each
from spoofkit.runtime.files import file_digest, hold, model_folder, sweep
from spoofkit.runtime.seeds import derive
from spoofkit.synthesis import set_files
from spoofkit.synthesis.generator import NATURAL, Controls, Generator
from spoofkit.synthesis.set_files import MANIFEST, Row
from spoofkit.texture import model as texture

COLUMNS = ("path", "finger", "impression", "label", "material", "subject", "position", "pattern")
POSE = ("rotation", "x", "y")
SHARD_WAIT = 120  # seconds


def model_digest(folder: str | Path | None) -> str:
    return file_digest(*(model_folder(folder) / m.FILE for m in (master, distortion, texture)))


@dataclass(frozen=True)
class Plan:
    """All that a finger's images depend on, but for its number."""

    model: str | Path | None
    generator: Generator
    impressions: int
    materials: list[str]
    seed: int
    controls: Controls = NATURAL

    @property
    def key(self) -> list[object]:
        settings = self.impressions, self.materials, self.seed, asdict(self.controls)
        return [*settings, model_digest(self.model), code_digest(__name__)]

    @property
    def images_each(self) -> int:
        return self.impressions * len(self.materials)

    @property
    def pose_columns(self) -> list[str]:
        return [*POSE, *(f"distortion_{n + 1}" for n in range(self.controls.variation.components))]

    def images(self, number: int, seed: int) -> Iterator[np.ndarray]:
        """A finger's images as reading their files would give them."""
        settings = self.impressions, self.materials, self.controls
        return self.generator.working_images(number, seed, *settings)


class Sieve(Protocol):
    """Decides which fingers of a set are drawn again."""

    @property
    def key(self) -> object: ...

    @property
    def card(self) -> Row: ...

    def redrawn(self, numbers: range, seed: int) -> dict[int, int]: ...


def _write_fingers(folder: Path, plan: Plan, truth: bool, seeds: dict[int, int]) -> list[Row]:
    """Write those of the fingers' images that are missing, and return the rows of all."""
    generator, controls, rows = plan.generator, plan.controls, []
    fingers = (generator.finger(number, seed, controls) for number, seed in seeds.items())
    placed = (
        generator.impression(f, k, controls) for f in fingers for k in range(plan.impressions)
    )
    frame = generator.texture.sensor.frame
    while some := list(islice(placed, max(1, batch_size() // len(plan.materials)))):
        wanted = [(pair, _row(plan, *pair)) for pair in product(some, plan.materials)]
        missing = {row["path"]: pair for pair, row in wanted if not (folder / row["path"]).exists()}
        drawn = generator.render_all(list(missing.values()), controls)
        for path, one in zip(missing, drawn, strict=True):
            if truth:
                set_files.write_truth(
                    folder / "truth" / path, frame, one.impression.ridges, one.depth
                )
            images.write(folder / path, one.image, frame.ppi)
        rows += [row for _, row in wanted]
    return rows


def _row(plan: Plan, impression: Impression, material: str) -> Row:
    number, pose, hand = impression.finger.number, impression.pose, plan.controls.ten_fingers
    values = [*(getattr(pose, name) for name in POSE), *pose.coefficients]
    return {
        "path": set_files.image_path(material, number, impression.number),
        "finger": number,
        "impression": impression.number,
        "label": "live" if material == "live" else "spoof",
        "material": material,
        "subject": number // 10 if hand else "",
        "position": hands.position(number) if hand else "",
        "pattern": impression.finger.pattern or "",
        "identity": manifest.identity(impression.finger.seed, number),
        "origin": "synthetic",
        "format": manifest.FORMAT,
        **{name: round(float(v), 4) for name, v in zip(plan.pose_columns, values, strict=True)},
    }


def write_set(
    folder: Path,
    plan: Plan,
    fingers: int,
    ground_truth: bool = False,
    sieve: Sieve | None = None,
    shard: tuple[int, int] = (0, 1),
) -> Path:
    """Write one shard of a set, and if it is the last, the card and the manifest."""
    (part, parts), seed = shard, plan.seed
    job = [plan.key, sieve and sieve.key, fingers, ground_truth]
    held, shards = partial(hold, folder, job), set_files.shard_paths(folder, parts)
    numbers = range(fingers * part // parts, fingers * (part + 1) // parts)
    if parts > 1:  # shards hold the folder only to check it, and to finish it
        with held(SHARD_WAIT):  # once it holds something, no other job can take it
            (folder / set_files.image_path(plan.materials[0], 0, 0)).parent.mkdir(0o777, True, True)
    with held() if parts == 1 else nullcontext(), one_core_each():
        seeds = sieve.redrawn(numbers, seed) if sieve else {}
        size = max(1, batch_size() // plan.images_each)  # fingers enough to fill the renderer

        def write(start: int) -> list[Row]:
            group = {number: seeds.get(number, seed) for number in numbers[start : start + size]}
            return _write_fingers(folder, plan, ground_truth, group)

        rows = in_threads(write, range(0, len(numbers), size), "fingers")
        if (folder / MANIFEST).exists():  # put back any deleted image, and keep the user's edits
            deque(rows, maxlen=0)
        else:
            set_files.write_shard(shards[part], len(seeds), chain.from_iterable(rows))
    with held(SHARD_WAIT):
        if all(path.exists() for path in shards):
            sweep(folder)
            set_files.finish(
                shards,
                [*COLUMNS, *plan.pose_columns, *manifest.COLUMNS_OF_GENERATED_SETS],
                sieve.card if sieve else None,
                images=fingers * plan.images_each,
                fingers=fingers,
                impressions=plan.impressions,
                frame=plan.generator.texture.sensor.frame,
                materials=", ".join(plan.materials),
                model=f"{'fitted' if plan.model else 'shipped'}, digest {model_digest(plan.model)}",
                seed="withheld, since it would show which fingers were redrawn" if sieve else seed,
                controls=plan.controls,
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
        __name__, "sets", model_digest(model), name, fingers, impressions, materials, seed
    )
    with FileLock(f"{folder}.lock"):  # another run that needs the same set waits for it
        if not (folder / MANIFEST).exists():
            generator = Generator.load(model)
            names = generator.resolve(materials)
            write_set(
                folder, Plan(model, generator, impressions, names, derive(name, seed)), fingers
            )
    return PrintSet(name, load(folder).prints)
