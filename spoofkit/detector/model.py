"""A spoof detector: two fused branches, and a threshold chosen on validation fingers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from spoofkit.data.layouts import UNKNOWN
from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector import branches, centres, metrics
from spoofkit.detector.branches import WEIGHTS, InceptionBranch, SmallBranch
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges import analysis, nbis
from spoofkit.runtime import devices, storage
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import Schedule

FILE = "detector.safetensors"
STORED = ("sensor", "threshold", "history", "placing")
NO_FINGER = "no finger found"


@dataclass
class Detector:
    schedule: Schedule
    networks: dict[str, SmallBranch | InceptionBranch] = field(repr=False)
    sensor: str = UNKNOWN
    threshold: float = 0.5
    history: dict[str, History] = field(default_factory=dict, repr=False)
    placing: centres.Placing = "minutiae"

    def points(self, image: np.ndarray) -> np.ndarray:
        """The (x, y) at which this detector takes its patches."""
        if self.placing == "grid":
            return centres.on_grid(analysis.flow(image).mask).astype(np.float32)
        return centres.at_minutiae(image, nbis.extract(image)).astype(np.float32)

    @torch.no_grad()
    def look(self, name: str, image: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A branch's score and features at each point, in float32 so that machines agree."""
        views = to_tensor([branches.view(name, image, point, self.schedule.design) for point in at])
        features = self.networks[name](views.to(devices.device()))
        scores = self.networks[name].head(features)[:, 0].sigmoid()
        return scores.cpu().numpy(), features.cpu().numpy()

    def _fuse(self, image: np.ndarray, points: np.ndarray) -> dict[str, object]:
        scores, features = self.look("patch", image, points)
        overall = self.look("whole", image, points.mean(0, keepdims=True))[0]
        row = {"whole": overall.item(), "patch": scores.mean().item()}
        score = sum(weight * row[name] for name, weight in WEIGHTS.items())
        return {**row, "score": score, "status": "ok", "features": features.mean(0)}

    def judge(self, prints: PrintSet, remember: bool = True) -> pd.DataFrame:
        """For each print: `score`, each branch's, the patch branch's mean `features`, `status`.

        A print that cannot be judged has no scores. `remember` keeps minutiae in the cache.
        """
        return judge_all([self], prints, remember)[0]

    def scores(self, prints: PrintSet) -> pd.DataFrame:
        return for_measuring(self.judge(prints))

    def save(self, folder: Path) -> None:
        tensors: dict[str, torch.Tensor] = {}
        for name, network in self.networks.items():
            tensors |= storage.prefixed(f"{name}.", network.state_dict())
        about = {name: getattr(self, name) for name in STORED}
        storage.save(folder / FILE, "detector", tensors, schedule=asdict(self.schedule), **about)

    @classmethod
    def load(cls, folder: str | Path) -> "Detector":
        with storage.opened(Path(folder) / FILE, "detector") as (tensors, about):
            schedule = Schedule(**about["schedule"])
            networks = {name: branches.branch(schedule) for name in WEIGHTS}
            for name, network in networks.items():
                network.load_state_dict(storage.under(f"{name}.", tensors))
            if about["format"] == 1:
                about["placing"] = "minutiae"
            detector = cls(schedule, networks, **{name: about[name] for name in STORED})
        for network in networks.values():
            network.to(devices.device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        return detector


def judge_all(
    detectors: Sequence[Detector], prints: PrintSet, remember: bool = True
) -> list[pd.DataFrame]:
    """Each detector's `judge`, with every print read and analysed once."""

    def rows(item: Print) -> list[dict[str, object]]:
        if item.problem:
            return [{"status": item.problem}] * len(detectors)
        image = item.read()
        if not analysis.has_finger(mask := analysis.flow(image).mask):
            return [{"status": NO_FINGER}] * len(detectors)
        points = {"grid": centres.on_grid(mask)}
        if any(detector.placing == "minutiae" for detector in detectors):
            template = nbis.template(image) if remember else nbis.extract(image)
            points["minutiae"] = centres.at_minutiae(image, template)
        return [detector._fuse(image, points[detector.placing]) for detector in detectors]

    with devices.one_core_each():
        found = list(devices.in_threads(rows, prints.prints, "scoring"))
    columns = ["score", *WEIGHTS, "features", "status"]
    return [pd.DataFrame([row[n] for row in found], columns=columns) for n in range(len(detectors))]


def for_measuring(judged: pd.DataFrame) -> pd.DataFrame:
    """The scores alone. A print that cannot be judged is rejected, so it counts as 1."""
    return judged[[*WEIGHTS, "score"]].astype(float).fillna(1.0)


def train_detector(
    sources: Sequence[PrintSet],
    schedule: Schedule,
    seed: int = 0,
    validation: PrintSet | None = None,
) -> Detector:
    """Train on every print of `sources`. `validation` sets the threshold, if it has both classes."""
    trained = {name: branches.train_branch(name, sources, schedule, seed) for name in WEIGHTS}
    detector = Detector(schedule, {}, next(s for s in sources if s)[0].sensor)
    if schedule.design == "cpu":  # finding minutiae would take longer than the networks do
        detector.placing = "grid"
    for name, (network, history) in trained.items():
        detector.networks[name], detector.history[name] = network, history
    if validation and validation.has_both_classes:
        scores, spoof = detector.scores(validation)["score"].to_numpy(), validation.spoof
        detector.threshold = metrics.best_threshold(scores[~spoof], scores[spoof])
    return detector
