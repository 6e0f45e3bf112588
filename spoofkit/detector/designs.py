"""Where the design of a new detector is chosen."""

from collections.abc import Callable, Sequence

from spoofkit.data import overlap
from spoofkit.data.sets import PrintSet
from spoofkit.detector.branches.training import train_branches
from spoofkit.detector.judge import Judge
from spoofkit.detector.model import Detector
from spoofkit.detector.patches.judging import PatchJudge
from spoofkit.detector.patches.training import train_network
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import DetectorSchedule


def train_patches(
    prints: PrintSet, schedule: DetectorSchedule, seed: int
) -> tuple[Judge, dict[str, History]]:
    judge = PatchJudge(schedule.width)
    judge.network, history = train_network(prints, schedule, seed)
    return judge, {"patch": history}


Training = Callable[[PrintSet, DetectorSchedule, int], tuple[Judge, dict[str, History]]]
TRAININGS: dict[str, Training] = {"cpu": train_patches, "paper": train_branches}


def train_detector(
    sources: Sequence[PrintSet], schedule: DetectorSchedule, seed: int = 0
) -> Detector:
    """Train on every print of `sources`. It has no threshold or signature until `validated`.

    Live prints alone will do for a study, but give too weak a detector for `make_detector`.
    """
    prints = PrintSet("the training data", tuple(item for source in sources for item in source))
    if prints.where(split="test"):
        raise SpoofkitError("Test images never train a detector.")
    prints.require("live", purpose="A detector")
    judge, history = TRAININGS[schedule.design](prints, schedule, seed)
    sensor = (prints.where(synthetic=False) or prints)[0].sensor
    return Detector(judge, sensor, history, marks=sorted(overlap.marks(prints)))
