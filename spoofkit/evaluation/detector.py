"""A spoof detector: two fused branches, and a threshold chosen on validation fingers."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pandas as pd
import torch

from spoofkit.data.layouts import UNKNOWN
from spoofkit.data.sets import Print, PrintSet
from spoofkit.evaluation import branches, metrics
from spoofkit.evaluation.branches import WEIGHTS, BranchTask, InceptionBranch, Pool, SmallBranch
from spoofkit.ridges import analysis, nbis
from spoofkit.ridges.layers import to_tensor
from spoofkit.runtime import devices, storage
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import cached
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import train

FILE = "detector.safetensors"
NO_FINGER = "no finger found"


@dataclass
class Detector:
    schedule: Schedule
    networks: dict[str, SmallBranch | InceptionBranch] = field(repr=False)
    sensor: str = UNKNOWN
    threshold: float = 0.5
    history: dict[str, History] = field(default_factory=dict, repr=False)

    @torch.no_grad()
    def _judge(self, item: Print, remember: bool) -> dict[str, object]:
        if item.problem:
            return {"status": item.problem}
        image, row = item.read(), {}
        if not analysis.has_finger(analysis.flow(image).mask):
            return {"status": NO_FINGER}
        points = branches.centres(image, nbis.template(image) if remember else nbis.extract(image))
        for name, at in (("whole", points.mean(0, keepdims=True)), ("patch", points)):
            views = to_tensor([branches.view(name, image, p, self.schedule.design) for p in at])
            with devices.autocast():
                features = self.networks[name](views.to(devices.device())).float()
            row[name] = self.networks[name].head(features).sigmoid().mean().item()
        score = sum(weight * row[name] for name, weight in WEIGHTS.items())
        return {**row, "score": score, "status": "ok", "features": features.mean(0).cpu().numpy()}

    def judge(self, prints: PrintSet, remember: bool = True) -> pd.DataFrame:
        """For each print: `score`, each branch's, the patch branch's mean `features`, `status`.

        A print that cannot be judged has no scores. `remember` keeps minutiae in the cache.
        """
        with devices.one_core_each():
            rows = list(
                devices.in_threads(lambda p: self._judge(p, remember), prints.prints, "scoring")
            )
        return pd.DataFrame(rows, columns=["score", *WEIGHTS, "features", "status"])

    def scores(self, prints: PrintSet) -> pd.DataFrame:
        """Scores for measuring: a print that cannot be judged is rejected, so it counts as 1."""
        return self.judge(prints)[[*WEIGHTS, "score"]].astype(float).fillna(1.0)

    def save(self, folder: Path) -> None:
        tensors: dict[str, torch.Tensor] = {}
        for name, network in self.networks.items():
            tensors |= storage.prefixed(f"{name}.", network.state_dict())
        about = {name: getattr(self, name) for name in ("sensor", "threshold", "history")}
        storage.save(folder / FILE, "detector", tensors, schedule=asdict(self.schedule), **about)

    @classmethod
    def load(cls, folder: str | Path) -> "Detector":
        tensors, about = storage.load(Path(folder) / FILE, "detector")
        schedule = Schedule(**about["schedule"])
        networks = {name: branches.branch(schedule) for name in WEIGHTS}
        for name, network in networks.items():
            network.load_state_dict(storage.under(f"{name}.", tensors))
            network.to(devices.device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        return cls(schedule, networks, about["sensor"], about["threshold"], about["history"])


def pools(sources: Sequence[PrintSet]) -> list[list[Pool]]:
    """The live pools and the spoof pools."""
    if any(source.where(split="test") for source in sources):
        raise SpoofkitError("Test images never train a detector.")
    found = []
    for label in ("live", "spoof"):
        if not (parts := [part for source in sources if (part := source.where(label=label))]):
            raise SpoofkitError(f"A detector needs {label} prints to train on, and there are none.")
        found.append([Pool(part) for part in parts])
    return found


def train_detector(
    sources: Sequence[PrintSet],
    schedule: Schedule,
    seed: int = 0,
    validation: PrintSet | None = None,
) -> Detector:
    """Train on every print of `sources`. `validation` sets the threshold, if it has both classes."""
    data, detector = pools(sources), Detector(schedule, {}, next(s for s in sources if s)[0].sensor)
    key = [[source.digest for source in sources if source], asdict(schedule), seed]
    for name in WEIGHTS:
        with torch_stream(seed, "detector", name):
            task = BranchTask(name, data, schedule)
        folder = cached("evaluation", "runs", "detector", key, name)
        detector.history[name] = train(task, schedule.steps, folder, seed, f"detector ({name})")
        detector.networks[name] = task.network
    if validation and 0 < validation.spoof.sum() < len(validation):
        scores, spoof = detector.scores(validation)["score"].to_numpy(), validation.spoof
        detector.threshold = metrics.best_threshold(scores[~spoof], scores[spoof])
    return detector
