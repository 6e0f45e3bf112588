"""A frozen spoof detector in the renderer's training, so that it draws the cues a detector uses."""

from torch import Tensor

from spoofkit.data.sets import PrintSet
from spoofkit.ridges.branches import SmallBranch, grain, train_branch
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import derive

WIDTH, BATCH = 16, 32


def train_teacher(prints: PrintSet, steps: int, seed: int) -> SmallBranch | None:
    """A patch branch, if there are both classes. Its seed is one that no detector shares."""
    if not (steps and prints.has_both_classes):
        return None
    schedule = Schedule("cpu", WIDTH, steps, BATCH)
    network, _ = train_branch("patch", [prints], schedule, derive("teacher", seed))
    assert isinstance(network, SmallBranch)
    return network


def response(teacher: SmallBranch, image: Tensor) -> tuple[list[Tensor], Tensor]:
    """Each layer's features, and the logit of "spoof"."""
    x, found = grain(image), []
    for block in teacher.body:
        found.append(x := block(x))
    return found, teacher.head(x.mean((2, 3))).float()
