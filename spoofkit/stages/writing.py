"""A generated set on disk: images, manifest and data card."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from spoofkit.data import images, manifest
from spoofkit.data.layouts import SIMULATED
from spoofkit.data.reading import MOST_IMAGES, load
from spoofkit.data.sets import PrintSet
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import WEIGHTS, cached, claim, code_digest, file_digest, write_text
from spoofkit.runtime.seeds import derive
from spoofkit.stages import distortion, hands, master, texture
from spoofkit.stages.generator import NATURAL, Controls, Generator, Rendering

COLUMNS = ("path", "finger", "impression", "label", "material", "subject", "position", "pattern")
POSE = ("rotation", "x", "y")
CARD = """\
# Synthetic fingerprints

Invented fingers from spoofkit, for training spoof detectors. No image is a capture of a person.

| | |
|---|---|
| Images | {images:,}: {fingers:,} fingers, {impressions} impressions of each in each material |
| Frame | {frame.width}x{frame.height} at {frame.ppi} ppi, 8-bit grey PNG |
| Materials | {materials} |
| Model | {model} |
| Seed | {seed} |
| Controls | {controls} |

{simulated}Impression *k* of a finger has the same pose in every material. In `manifest.csv`, `rotation` is in
degrees clockwise, `x` and `y` are pixels right and down at 500 ppi, and `distortion_1` onwards
are the coefficients of the distortion model.

The terms of the data that trained the model may apply to this set. Before you publish it,
compare it with that data, using `spoofkit leakage`.
"""
SIMULATED_NOTE = (
    "Materials named `simulated-` come from hand-written effects, not from real spoofs. A detector "
    "that has\nseen no others is not known to catch real spoofs.\n\n"
)


def model_digest(folder: str | Path | None) -> str:
    return file_digest(*(Path(folder or WEIGHTS) / m.FILE for m in (master, distortion, texture)))


def generate(
    out: str | Path,
    fingers: int,
    impressions: int,
    materials: Sequence[str] | None = None,
    seed: int = 0,
    model: str | Path | None = None,
    controls: Controls = NATURAL,
    ground_truth: bool = False,
) -> Path:
    """Write a set and return its manifest's path. The same call resumes an interrupted one."""
    if min(fingers, impressions) < 1:
        raise SpoofkitError("Ask for at least one finger and one impression.")
    folder, generator = Path(out), Generator.load(model)
    names, frame = generator.resolve(materials), generator.texture.sensor.frame
    if (total := fingers * impressions * len(names)) > MOST_IMAGES:
        raise SpoofkitError(f"That makes {total:,} images. The limit for a set is {MOST_IMAGES:,}.")
    if controls != NATURAL:
        generator.finger(0, seed, controls)  # refuse what the model cannot do before writing
    coefficients = [f"distortion_{n + 1}" for n in range(controls.variation.components)]

    def write_finger(number: int) -> list[dict[str, object]]:
        finger, rows = generator.finger(number, seed, controls), []
        for k in range(impressions):
            impression = generator.impression(finger, k, controls)
            paths = {name: _path(name, number, k) for name in names}
            missing = [name for name in names if not (folder / paths[name]).exists()]
            for rendering in generator.render(impression, missing, controls):
                if ground_truth:
                    _write_truth(folder / "truth" / paths[rendering.material], rendering, frame)
                images.write(folder / paths[rendering.material], rendering.image, frame.ppi)
            pose = {name: getattr(impression.pose, name) for name in POSE}
            pose |= zip(coefficients, impression.pose.coefficients, strict=True)
            shared: dict[str, object] = {
                "finger": number,
                "impression": k,
                "subject": number // 10 if controls.ten_fingers else "",
                "position": hands.position(number) if controls.ten_fingers else "",
                "pattern": finger.pattern or "",
                "origin": "synthetic",
                "format": manifest.FORMAT,
                **{name: round(float(value), 4) for name, value in pose.items()},
            }
            for name in names:
                label = "live" if name == "live" else "spoof"
                rows.append(shared | {"path": paths[name], "label": label, "material": name})
        return rows

    job = [fingers, impressions, names, seed, asdict(controls), ground_truth, model_digest(model)]
    with claim(folder, [job, code_digest("stages")]), one_core_each():
        if (folder / "manifest.csv").exists():
            for _ in in_threads(write_finger, range(fingers), "fingers"):
                pass  # puts back any image that was deleted, and keeps the user's edits
            return folder / "manifest.csv"
        card = CARD.format(
            images=total,
            fingers=fingers,
            impressions=impressions,
            frame=frame,
            materials=", ".join(names),
            model=f"{'fitted' if model else 'shipped'}, digest {job[-1]}",
            seed=seed,
            controls=controls,
            simulated=SIMULATED_NOTE if any(SIMULATED in name for name in names) else "",
        )
        write_text(folder / "README.md", card)
        rows = (row for rows in in_threads(write_finger, range(fingers), "fingers") for row in rows)
        columns = [*COLUMNS, *POSE, *coefficients, *manifest.COLUMNS_OF_GENERATED_SETS]
        manifest.write(folder / "manifest.csv", columns, rows)
    return folder / "manifest.csv"


def _path(material: str, finger: int, impression: int) -> str:
    folder = "live" if material == "live" else f"spoof/{material}"
    return f"{folder}/{finger:06}_{impression}.png"


def _write_truth(path: Path, rendering: Rendering, frame: images.Frame) -> None:
    from spoofkit.stages.truth import truth

    found = truth(rendering, frame)
    for name, layer in (("mask", found.mask), ("ridges", found.ridges)):
        images.write(path.with_suffix(f".{name}.png"), images.to_bytes(layer), frame.ppi)
    rows = (
        {
            "x": x,
            "y": y,
            "direction": round(np.degrees(a), 1),
            "type": ("ending", "bifurcation")[int(k)],
        }
        for x, y, a, k in found.minutiae
    )
    manifest.write(path.with_suffix(".minutiae.csv"), ("x", "y", "direction", "type"), rows)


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
    if not (folder / "manifest.csv").exists():
        generate(folder, fingers, impressions, materials, derive(name, seed), model)
    return PrintSet(name, load(folder).prints)
