"""One run of a study: the data sets that it reads, and the tables and pictures that it records."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from IPython.display import Image, display

from spoofkit.book import notebooks, results, stand_ins
from spoofkit.data import images, reading
from spoofkit.data.open_sets import RESERVED, load_open
from spoofkit.data.sets import PrintSet
from spoofkit.runtime import presets
from spoofkit.runtime.errors import SpoofkitError

DEPTH = 4  # of the folders that are searched for a data set


def find(data: str | Path, name: str) -> Path:
    """The folder called `name` that is nearest the top of `data`, or is `data` itself."""
    if not (root := Path(data).expanduser().absolute()).is_dir():
        raise SpoofkitError(f"{data} is no folder.")
    if root.name == name:
        return root
    for depth in range(DEPTH):
        found = sorted(path for path in root.glob("*/" * depth + name) if path.is_dir())
        if len({path.resolve() for path in found}) > 1:
            raise SpoofkitError(
                f"{found[0]} and {found[-1]} have the same name. Name a folder that holds only one."
            )
        if found:
            return found[0]
    raise SpoofkitError(f"{data} holds no folder called {name}. The data cards say how to get it.")


class Study:
    """Without `data`, generated stand-ins play the real sets. Without `out`, nothing is recorded."""

    def __init__(
        self,
        name: str,
        data: str | Path | None = None,
        preset: str = "cpu",
        out: str | Path | None = None,
    ) -> None:
        notebooks.refuse_unknown_parameters()
        self.name, self.data, self.settings = name.replace("_", "-"), data, presets.preset(preset)
        self.out = Path(out).expanduser().resolve() if out else None
        if self.out == results.FOLDER.resolve() and not (data and self.sized(True, smoke=False)):
            raise SpoofkitError(
                "results/ holds only full runs on real data. Give the data and a full preset, or "
                "record in another folder."
            )
        if self.out:
            results.check_replaceable(self.out / f"{self.name}.json")
        self.start, self.commit = time.monotonic(), results.commit()
        self.used: dict[str, bool] = {}  # for each set, whether its test split may have been read
        self.tables: dict[str, pd.DataFrame] = {}
        self.pictures: dict[str, np.ndarray] = {}

    def sized[Size](self, full: Size, smoke: Size) -> Size:
        """One value for a real run, and another for the presets that only test the code."""
        return smoke if self.settings.name.endswith("smoke") else full

    def folder(self, name: str, *, test: bool = True) -> Path:
        if name not in stand_ins.SETS:
            raise SpoofkitError(
                f"There is no set {name!r}. There are: {', '.join(stand_ins.SETS)}."
            )
        listed = "open sets" if name in RESERVED else name
        self.used[listed] = test or self.used.get(listed, False)
        return find(self.data, name) if self.data else stand_ins.stand_in(name)

    def load(self, name: str, *, test: bool = True) -> PrintSet:
        """With `test=False`, the files of the test split are not opened, and the record says so."""
        folder = self.folder(name, test=test)
        if name == "spoofgan-samples":  # untagged, and beside them are their master prints
            return PrintSet(name, reading.load(folder / "rendered", ppi=images.PPI).prints)
        return reading.load(folder, test=test)

    def open_sets(self, *names: str) -> PrintSet:
        """These, or all three, as one set, with the reserved subjects as its test split."""
        first, *others = (load_open(self.folder(name).parent, [name]) for name in names or RESERVED)
        return sum(others, first)

    def report(self, name: str, table: pd.DataFrame) -> None:
        """Show a table of aggregate figures, and keep it for the record."""
        self.tables[name] = results.from_json(results.to_json(table))
        notebooks.report(name, table, notebooks.titled(name, table))

    def picture(self, name: str, image: np.ndarray) -> None:
        """Show an 8-bit image of invented fingers, and keep it for the record as `name`.png."""
        self.pictures[name] = image
        display(Image(images.encode(image), alt=name))

    def record(self, seed: int | str) -> None:
        """Write the tables and pictures to `out`, with how they were made."""
        if not self.out:
            return
        sets = ", ".join(
            name + " (training split)" * (not test) for name, test in self.used.items()
        )
        words = f"--only {self.name.replace('-', '_')} --preset {self.settings.name}"
        for name, image in self.pictures.items():
            images.write(results.picture_path(name, self.out), image)
        results.record(
            self.out / f"{self.name}.json",
            self.tables,
            data=(sets if self.data else f"generated stand-ins for {sets}")
            if sets
            else "generated",
            command=f"spoofkit studies {'<data> ' * bool(self.data)}{words}",
            commit=self.commit,
            seed=seed,
            minutes=round((time.monotonic() - self.start) / 60, 1),
        )
