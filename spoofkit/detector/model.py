"""A spoof detector as it is stored and used: a judge, its threshold, and what it learned from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from PIL.Image import Image

from spoofkit.data import images
from spoofkit.data.layouts import UNKNOWN
from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector.branches.networks import BranchJudge
from spoofkit.detector.judge import OK, Finding, Judge
from spoofkit.detector.patches.judging import PatchJudge
from spoofkit.runtime import devices, storage
from spoofkit.runtime.files import write_text
from spoofkit.runtime.monitor import History

FILE = "detector.safetensors"
KINDS: dict[str, type[Judge]] = {judge.kind: judge for judge in (PatchJudge, BranchJudge)}
STORED = ("sensor", "history", "about", "marks", "validation")
COLUMNS = ["score", "whole", "patch", "features", "status"]


class Score(float):
    """From 0 to 1, and higher means spoof. An image that cannot be judged has exactly 1."""

    status: str  # "ok", or why the image cannot be judged
    decision: str | None  # "live", "spoof", or None

    @property
    def judged(self) -> bool:
        return self.decision is not None


@dataclass
class Detector:
    """>>> score = Detector.load("detector").score(image)
    >>> score, score.decision, score.status
    """

    network: Judge = field(repr=False)
    sensor: str = UNKNOWN
    history: dict[str, History] = field(default_factory=dict, repr=False)
    about: dict[str, str] = field(default_factory=dict, repr=False)  # the rows of its card
    marks: list[str] = field(default_factory=list, repr=False)  # `overlap.marks` of its prints
    validation: list[list[float]] = field(default_factory=list, repr=False)  # by live finger

    def __post_init__(self) -> None:
        self.network.to(devices.device(), memory_format=devices.layout())  # type: ignore[call-overload]
        self.network.eval().requires_grad_(False)

    @property
    def threshold(self) -> float:
        """A score above it means spoof."""
        return self.network.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self.network.threshold = float(value)

    def points(self, image: np.ndarray) -> np.ndarray:
        """The (x, y) at which this detector takes its patches."""
        return self.network.points(image)

    def patch_scores(self, image: np.ndarray, points: np.ndarray | None = None) -> np.ndarray:
        return self.network.patch_scores(image, self.points(image) if points is None else points)

    def decide(self, score: float) -> str:
        return "spoof" if score > self.threshold else "live"

    def score(
        self, image: np.ndarray | Image, ppi: int = images.PPI, *, foreign: bool = False
    ) -> Score:
        """Of an array or a Pillow image. With `foreign`, one unlike the training prints gets a score."""
        pixels = images.from_memory(image, ppi)
        with devices.full_precision():
            found = self.network.look(pixels)
        judged = found.status == OK or (foreign and not np.isnan(found.score))
        score = Score(found.score if judged else 1.0)
        score.status, score.decision = found.status, self.decide(score) if judged else None
        return score

    def judge(self, prints: PrintSet, *, foreign: bool = False) -> pd.DataFrame:
        """For each print: `score`, `status`, the patches' mean `features`, and each branch's score.

        A print that cannot be judged has no scores. With `foreign`, one that is only unlike the
        training prints has them, and its status still says so.
        """
        return judge_all([self], prints, foreign)[0]

    def scores(self, prints: PrintSet) -> np.ndarray:
        """For measuring: with refusals off, and 1 for a print with no finger, which is rejected."""
        return scores_of([self], prints)[0]

    @property
    def card(self) -> str:
        rows = {"Sensor": self.sensor, "Threshold": f"{self.threshold:.4f}"} | self.about
        return "\n".join(f"- **{name}.** {text}" for name, text in rows.items())

    def save(self, folder: Path) -> None:
        write_text(folder / "README.md", f"# Spoof detector\n\n{self.card}\n")
        about = {name: getattr(self, name) for name in (*STORED, "threshold")}
        design = [self.network.kind, self.network.settings]
        storage.save(folder / FILE, "detector", self.network.state_dict(), design=design, **about)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        with storage.opened(Path(folder) / FILE, "detector") as (tensors, about):
            kind, settings = about["design"] if about["format"] > 2 else _earlier_design(about)
            network = KINDS[kind](**settings)
            network.load_state_dict(tensors)
            network.threshold = float(about["threshold"])
            stored = {name: about[name] for name in STORED if name in about}
        return cls(network, **stored)


def _earlier_design(about: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Formats 1 and 2 have two branches, and format 1 takes its patches at minutiae."""
    width, small = about["schedule"]["width"], about["schedule"]["design"] == "cpu"
    placing = about["placing"] if about["format"] == 2 else "minutiae"
    return BranchJudge.kind, {"width": width, "small": small, "placing": placing}


def judge_all(detectors: Sequence[Detector], prints: PrintSet, foreign: bool) -> list[pd.DataFrame]:
    """Each detector's `judge`, with every print read once."""

    def rows(item: Print) -> list[dict[str, Any]]:
        if item.problem:
            return [vars(Finding(item.problem))] * len(detectors)
        image = item.read()
        found = (detector.network.look(image) for detector in detectors)
        return [vars(f if foreign or f.status == OK else Finding(f.status)) for f in found]

    with devices.one_core_each(), devices.full_precision():
        found = list(devices.in_threads(rows, prints.prints, "scoring"))
    return [pd.DataFrame([row[n] for row in found], columns=COLUMNS) for n in range(len(detectors))]


def scores_of(detectors: Sequence[Detector], prints: PrintSet) -> np.ndarray:
    """Each detector's `scores`, as a row."""
    tables = judge_all(detectors, prints, foreign=True)
    return np.array([table["score"].astype(float).fillna(1.0) for table in tables])
