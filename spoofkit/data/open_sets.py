"""The public sets that train the shipped weights, and the subjects kept back for measuring."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.runtime.errors import SpoofkitError

RESERVED = {
    "neurotech-crossmatch": {"022", "076"},
    "fvc2004-db1-b": set(),
    "minex3": {f"{number:03}" for number in range(1, 9)},
}
OPTICAL = ("neurotech-crossmatch", "fvc2004-db1-b")  # `minex3` is ink on cards


def load_open(root: Path, names: Sequence[str] = tuple(RESERVED)) -> PrintSet:
    """The named folders of `root` as one set, with the reserved subjects as its test split.

    A print's `sensor` is the name of its set.
    """
    if unknown := set(names) - RESERVED.keys():
        raise SpoofkitError(f"{min(unknown)!r} is no open set. Choose from: {', '.join(RESERVED)}.")
    prints = (
        replace(
            item,
            sensor=name,
            split="test" if item.subject in RESERVED[name] else "train",
            subject=f"{name}/{item.subject}",
            finger=f"{name}/{item.finger}",
        )
        for name in RESERVED
        if name in names
        for item in load(root / name)
    )
    return PrintSet("open sets", tuple(prints))
