"""Print how time and memory grow from 4,000 prints to 40,000. It records nothing.

Crops and the smoke preset keep it short. What could grow with a set is kept for each image, whatever
its size.
"""

import os
import tempfile
from pathlib import Path

import pandas as pd
from measuring import ROWS, command

import spoofkit
from spoofkit.data import images
from spoofkit.runtime.seeds import stream

CROP = 96


def main(work: Path) -> None:
    os.environ |= {"SPOOFKIT_CACHE": str(work / "cache"), "SPOOFKIT_QUIET": "1"}
    os.chdir(work)
    spoofkit.generate("sensor", 40, 5, ["live", "gelatine"])
    rng = stream("crops")
    for number, item in enumerate(spoofkit.load("sensor")):
        image = item.read()
        for k, (x, y) in enumerate(rng.integers(200, 312, (100, 2))):
            for folder in ("40000", "4000")[: 1 + (k < 10)]:
                path = Path(folder, item.label, f"{100 * number + k}_0.png")
                images.write(path, images.window(image, x, y, CROP))
    for count in (4000, 40_000):
        command(f"inspect: command, {count:,}", count, f"inspect {count}")
        for name in ("fit", "detector train"):
            line = f"{name} {count} --out {name[:3]}-{count} --preset smoke"
            command(f"{name}: command, {count:,}", count, line)
    print(pd.DataFrame(ROWS).T.round(1).to_string())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
