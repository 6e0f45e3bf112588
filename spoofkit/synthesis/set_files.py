"""What a generated set holds beside its prints: ground truth, shard lists, card and manifest."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spoofkit.data import images, manifest
from spoofkit.data.layouts import SIMULATED
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import whole, write_text

Row = dict[str, Any]
MANIFEST = "manifest.csv"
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
| Screening | {screening} |

{simulated}Impression *k* of a finger has the same pose in every material. In `manifest.csv`, `rotation` is in
degrees clockwise, `x` and `y` are pixels right and down at 500 ppi, and `distortion_1` onwards
are the coefficients of the distortion model. `identity` is the same wherever a finger is drawn again.

The terms of the data that trained the model may apply to this set. Before you publish it,
compare it with that data, using `spoofkit leakage`.
"""
SIMULATED_NOTE = (
    "Materials named `simulated-` come from hand-written effects, not from real spoofs. A detector "
    "that has\nseen no others is not known to catch real spoofs.\n\n"
)
SCREENED = "Every image against {real:,} real prints, from a Bozorth3 score of {threshold}. Fingers redrawn: {redrawn}"


def image_path(material: str, finger: int, impression: int) -> str:
    folder = "live" if material == "live" else f"spoof/{material}"
    return f"{folder}/{finger:06}_{impression}.png"


def write_truth(path: Path, frame: images.Frame, ridges: np.ndarray, depth: np.ndarray) -> None:
    from spoofkit.impression.truth import truth

    found = truth(ridges, depth, frame)
    for name, layer in (("mask", found.mask), ("ridges", found.ridges)):
        images.write(path.with_suffix(f".{name}.png"), images.to_bytes(layer), frame.ppi)
    columns, kinds = ("x", "y", "direction", "type"), ("ending", "bifurcation")
    rows = ((x, y, round(np.degrees(a), 1), kinds[int(k)]) for x, y, a, k in found.minutiae)
    named = (dict(zip(columns, row, strict=True)) for row in rows)
    manifest.write(path.with_suffix(".minutiae.csv"), columns, named)


def shard_paths(folder: Path, count: int) -> list[Path]:
    return [folder / f"shard-{number}-of-{count}.jsonl" for number in range(count)]


def write_shard(path: Path, redrawn: int, rows: Iterable[Row]) -> None:
    """The count of redrawn fingers, then each manifest row. The file marks the shard as done."""
    with whole(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.write(f"{redrawn}\n")
        file.writelines(json.dumps(row) + "\n" for row in rows)


def finish(
    shards: Sequence[Path], columns: Sequence[str], screening: Row | None, **card: Any
) -> None:
    """Turn the lists of all the shards into the card and the manifest."""
    folder, redrawn = shards[0].parent, 0

    def rows() -> Iterator[Row]:
        for path in shards:
            with path.open(encoding="utf-8") as file:
                next(file)
                for row in map(json.loads, file):
                    if not (folder / row["path"]).exists():
                        raise SpoofkitError(f"{row['path']} is missing. Rerun {path.stem}.")
                    yield row

    for path in shards:
        with path.open(encoding="utf-8") as file:
            redrawn += int(next(file))
    card["screening"] = SCREENED.format(**screening, redrawn=redrawn) if screening else "none"
    card["simulated"] = SIMULATED_NOTE if SIMULATED in card["materials"] else ""
    write_text(folder / "README.md", CARD.format(**card))
    manifest.write(folder / MANIFEST, columns, rows())
    for path in folder.glob("shard-*-of-*.jsonl"):
        path.unlink()
