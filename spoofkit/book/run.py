"""One run of the book: its data, and the stages that later chapters take from earlier ones.

Each is made on first use and kept in the cache, so any chapter can run on its own.
"""

import os
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import get_type_hints

import numpy as np
import pandas as pd
from filelock import FileLock
from IPython.display import Markdown

from spoofkit.book import notebooks, results
from spoofkit.book.tables import Captioned
from spoofkit.data import images, reading
from spoofkit.data.overlap import refuse_leaky_splits
from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector.designs import train_detector
from spoofkit.detector.model import Detector
from spoofkit.detector.patches.training import PRETRAINED
from spoofkit.detector.recipe import recipe
from spoofkit.ridges import analysis
from spoofkit.ridges.grouping import named
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import presets
from spoofkit.runtime.cache import cached
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import WEIGHTS, file_digest
from spoofkit.runtime.monitor import Monitor
from spoofkit.runtime.seeds import digest, stream
from spoofkit.synthesis.fitting import fit, seen_by_fit
from spoofkit.synthesis.generator import Generator
from spoofkit.synthesis.writing import generated, model_digest
from spoofkit.texture import model as texture
from spoofkit.texture import simulated
from spoofkit.texture.sensor import fit_sensor

STAND_IN_MATERIALS = ["live", "simulated-gelatine", "simulated-silicone"]
RECORDED, RECORDED_TITLE = "livdet2011", "recorded: LivDet 2011 subset"


@dataclass(frozen=True)
class Run:
    data: str | Path | None = None
    preset: str = "cpu"
    sensor: str | None = None
    ppi: int | None = None
    seed: int = 0
    show_real: bool = False

    def __post_init__(self) -> None:
        notebooks.refuse_unknown_parameters()
        for name, kind in get_type_hints(Run).items():
            if not isinstance(value := getattr(self, name), kind):  # the text "false" would be true
                wanted = "True or False" if kind is bool else getattr(kind, "__name__", kind)
                raise SpoofkitError(f"The parameter {name} is {value!r}. It must be {wanted}.")

    @cached_property
    def settings(self) -> presets.Preset:
        chosen = presets.preset(self.preset)
        if self.data:
            return chosen
        effort = chosen.book.stand_in_effort
        sizes = replace(
            chosen.book, synthetic_fingers=round(effort * chosen.book.synthetic_fingers)
        )
        return replace(chosen.shortened(effort), book=sizes)

    @cached_property
    def _given(self) -> PrintSet:
        if self.data:
            path = Path(
                os.environ.get("SPOOFKIT_START", ""), Path(self.data).expanduser()
            ).absolute()
            if not path.exists():
                raise SpoofkitError(
                    f"{path} does not exist. Set `data` to a folder or manifest of prints, or leave it out."
                )
            return reading.load(path, self.sensor, self.ppi)
        sizes = self.settings.book
        made = generated(
            None,
            "stand-in",
            sizes.stand_in_fingers,
            sizes.impressions,
            STAND_IN_MATERIALS,
            self.seed,
        )
        return replace(
            made, prints=tuple(replace(p, synthetic=False) for p in made)
        )  # they play real

    @cached_property
    def real(self) -> PrintSet:
        """The user's prints or the stand-in, split. Validation is whatever `fit` holds out."""
        prints = named(self._given).with_test_split()
        refuse_leaky_splits(prints)
        seen = {item.path for item in seen_by_fit(prints)}
        splits = (
            "train" if p.path in seen else "test" if p.split == "test" else "validation"
            for p in prints
        )
        prints = replace(
            prints, prints=tuple(replace(p, split=s) for p, s in zip(prints, splits, strict=True))
        )
        if not prints.spoof.any():
            prints += _simulated_spoofs(prints)
        for split in ("train", "test"):
            part = PrintSet(f"its {split} split", prints.where(split=split).prints)
            part.require("live", "spoof", purpose="The book")
        return prints

    @property
    def train(self) -> PrintSet:
        return self.real.where(split="train")

    @property
    def validation(self) -> PrintSet:
        return self.real.where(split="validation")

    @property
    def test(self) -> PrintSet:
        return self.real.where(split="test")

    @cached_property
    def with_repeats(self) -> Run:
        """This run, or the stand-in's if too few fingers are known to have two live prints."""
        sides = (side.where(label="live") for side in (self.train, self.validation + self.test))
        enough = all(len(side) - len(side.fingers) >= 4 for side in sides)
        return self if enough or not self.data else replace(self, data=None)

    def fitted(self, seen: PrintSet) -> Path:
        """The folder of a generator fitted to all or part of the training split."""
        key = seen.digest, asdict(self.settings), self.seed, model_digest(None)
        folder = cached(fit.__module__, "models", key)
        with FileLock(f"{folder}.lock"):  # another run that needs the same model waits for it
            finished = (folder / texture.FILE).exists()  # the last file that `fit` writes
            return (
                folder
                if finished
                else fit(seen + self.validation, folder, self.settings, self.seed)
            )

    def generated(self, seen: PrintSet) -> PrintSet:
        """Invented fingers, from a generator that has seen these real prints and no others."""
        sizes = self.settings.book
        counts = sizes.synthetic_fingers, sizes.impressions
        return generated(self.fitted(seen), "synthetic", *counts, None, self.seed)

    @cached_property
    def model(self) -> Path:
        return self.fitted(self.train)

    @cached_property
    def generator(self) -> Generator:
        return Generator.load(self.model)

    @cached_property
    def synthetic(self) -> PrintSet:
        return self.generated(self.train)

    @property
    def mixes(self) -> dict[str, list[PrintSet]]:
        """What each detector of the paper's Table VI trains on."""
        real, made = self.train, self.synthetic
        return {
            "real only": [real],
            "synthetic only": [made],
            "real live + synthetic": [real.where(label="live"), made],
            "real + synthetic": [real, made],
        }

    def detector(self, *sources: PrintSet, seed: int | None = None) -> Detector:
        return train_detector(sources, self.settings.detector, self.seed if seed is None else seed)

    @cached_property
    def judge(self) -> Detector:
        """What `spoofkit detector train` makes of the real prints, with its threshold and refusals."""
        return recipe(self.train, self.validation, self.settings.detector, self.seed)

    @property
    def side(self) -> str:
        """What to call the "real" side."""
        return "real" if self.data else "stand-in"

    @property
    def may_show(self) -> bool:
        """Whether pages may show the "real" side's prints, or anything drawn from one."""
        return self.show_real or not self.data

    def notice(self) -> Markdown:
        """What the page ran on. It also lets live plots show samples, if prints may be shown."""
        Monitor.show_samples = self.may_show
        if not self.data:
            text = (
                'The "real" side on this page is a **stand-in**: prints from the shipped generator, '
                "with simulated spoof materials. Only figures marked as recorded come from real prints."
            )
        else:
            shown = "**shown: do not publish this page**" if self.show_real else "not shown"
            text = f"This page ran on real prints, which are {shown}."
            if not self._given.spoof.any():
                text += (
                    " The set has no spoofs, so its spoofs here are **simulated** from live prints."
                )
            if self.with_repeats is not self:
                text += (
                    " Its names show too few repeated impressions of a finger, so the distortion "
                    "model uses the **stand-in**."
                )
        return Markdown(f"> {text} Preset: `{self.settings.name}`.")

    @cached_property
    def key(self) -> str:
        """Changes with anything but code that can change a figure."""
        weights = model_digest(None), file_digest(WEIGHTS / PRETRAINED)
        return digest(self.real.digest, asdict(self.settings), self.seed, weights)

    def report(self, name: str, table: pd.DataFrame, caption: str, decimals: int = 1) -> None:
        """Show a table above its recorded counterpart, and store it for recording and gathering."""
        tables = {f"this run: {self.side}": table}
        if results.has(RECORDED, name):
            tables[RECORDED_TITLE] = results.table(RECORDED, name)
        notebooks.report(name, table, Captioned(caption, pd.concat(tables), decimals))

    def keep(self, name: str, table: pd.DataFrame) -> None:
        """Store the table behind a figure, as `report` does, and show nothing."""
        notebooks.report(name, table, Markdown(""))


def _simulated_spoofs(live: PrintSet) -> PrintSet:
    """For a set with no spoofs: each print in one simulated material, kept in the cache."""
    background = fit_sensor(Maps(live.where(split="train"))).background

    def spoofed(item: Print) -> Print:
        rng = stream("simulated", item.content)
        material = str(rng.choice(STAND_IN_MATERIALS[1:]))
        path = cached(__name__, "simulated", live.digest, item.content)
        image = item.read()
        image = image[: image.shape[0] // 2 * 2, : image.shape[1] // 2 * 2]
        if not path.exists():
            depth = analysis.halve(analysis.depth(analysis.flow(image).mask))
            scene = images.resize(background, image.shape[::-1])
            cast = simulated.cast(material, image / np.float32(255), scene, depth, rng)
            images.write(path, images.to_bytes(cast))
        frame = images.Frame(image.shape[1], image.shape[0], images.PPI)
        return replace(
            item, path=path, label="spoof", material=material, frame=frame, content=path.name
        )

    return PrintSet(live.name, tuple(map(spoofed, live)))
