"""Tiny generated sets, laid out and named as the real ones, so that a study runs without them."""

from collections import Counter
from pathlib import Path

import numpy as np

from spoofkit.data import images
from spoofkit.runtime.cache import cached
from spoofkit.synthesis.writing import generated, model_digest

# For each set: its subjects, who have two fingers each; the impressions of a finger; and the path
# of each material. The last two fifths of the subjects are those of a test split.
_2011, _2015 = "{split}/Biometrika/%s/{finger}_{n}", "{split}/Hi_Scan/%s/{subject}_{side}_{n}"
SETS = {
    "livdet2011": ((1, 2, 3, 4, 5), 2, {"live": _2011 % "Live", "latex": _2011 % "Spoof"}),
    "livdet2015": (
        (1, 2, 3, 4, 5),
        2,
        {"live": _2015 % "Live", "gelatine": _2015 % "Fake/Gelatine"},
    ),
    "livdet2013-biometrika-woodglue": ((1, 2, 3, 4), 1, {"woodglue": "{subject}Trr{hand}idxBmk"}),
    "spoofgan-samples": ((1, 2), 2, {"live": "rendered/{finger}_{n}"}),
    "neurotech-crossmatch": ((12, 13, 22, 76), 3, {"live": "{subject}_{side}_{n}"}),
    "fvc2004-db1-b": ((1, 2), 2, {"live": "{finger}_{n}"}),
    "minex3": ((1, 9, 10), 2, {"live": "{card}{subject}_0{side}"}),
}


def _captured(name: str, image: np.ndarray) -> np.ndarray:
    """The two Biometrika sets get that sensor's small frame and a grey, vignetted background."""
    if not name.startswith(("livdet2011", "livdet2013")):
        return image
    y, x = np.ogrid[-1:1:372j, -1:1:312j]
    return images.to_bytes(image[70:442, 100:412] / 255 * (0.8 - 0.1 * (x**2 + y**2)))


def stand_in(name: str) -> Path:
    """The folder of the stand-in for a data set. Its spoofs are simulated."""
    subjects, impressions, paths = SETS[name]
    folder = cached(__name__, "stand-ins", name, model_digest(None)) / name
    made = generated(None, f"stand-in for {name}", 2 * len(subjects), impressions, list(paths))
    seen: Counter[tuple[str, str]] = Counter()
    for item in made:
        seen[item.finger, item.material] += 1
        (person, side), n = divmod(int(item.finger), 2), seen[item.finger, item.material]
        path = folder / (paths[item.material.removeprefix("simulated-")] + ".png").format(
            split="Training" if person < 0.6 * len(subjects) else "Testing",
            subject=f"{subjects[person]:03}",
            finger=int(item.finger) + 1,
            side=side + 1,
            hand="LR"[side],
            n=n,
            card="ab"[n > 1],
        )
        if not path.exists():
            images.write(path, _captured(name, item.read()), images.PPI)
    return folder
