"""How long the paper's trainings would take on this machine, from timed steps on real data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from spoofkit.data.sets import PrintSet
from spoofkit.detector.branches.networks import SIDES
from spoofkit.detector.branches.training import BranchTask
from spoofkit.detector.validation import FOLD_EFFORT, FOLDS
from spoofkit.master.biggan import BigTask
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import devices
from spoofkit.runtime.presets import Preset
from spoofkit.runtime.training import Task, seconds_per_step
from spoofkit.texture.paper.binariser import Binariser
from spoofkit.texture.paper.embedding import Embedder
from spoofkit.texture.paper.losses import PaperTask

Job = tuple[str, Callable[[], Task], int]


def jobs(prints: PrintSet, preset: Preset, fits: float, detectors: int) -> Iterator[Job]:
    """Each network's name, its task on a few of the prints, and its total steps."""
    few, texture = PrintSet(prints.name, prints.each_finger().prints[:16]), preset.texture
    if fits:
        maps, spoofs = Maps(few), len(set(prints.materials) - {"live"})
        stages = 1 + ("live" in prints.materials) + bool(spoofs)
        if preset.trains_master:
            steps = round(fits * preset.master.steps)
            yield "master print GAN", lambda: BigTask(few, preset.master), steps
        yield (
            "renderer",
            lambda: PaperTask(maps, list(range(len(maps))), texture, Binariser(), Embedder()),
            round(fits * (stages * texture.steps + spoofs * texture.material_steps)),
        )
    if detectors:
        both = few + PrintSet("", (replace(few[0], label="live"), replace(few[0], label="spoof")))
        steps = round(detectors * len(SIDES) * preset.detector.steps * (1 + FOLDS * FOLD_EFFORT))
        yield "detector", lambda: BranchTask("patch", both, preset.detector), steps


def million_parameters(task: Task) -> float:
    """Of the network that the task is for, and not of its critic."""
    return sum(weight.numel() for weight in task.phases()[0].network.parameters()) / 1e6


def warn_if_slow(
    prints: PrintSet, preset: Preset, fits: float, detectors: int, say: Callable[[str], object]
) -> None:
    """Before the paper's networks train on a CPU, time a step of each and give the total."""
    if preset.master.design != "paper" or devices.device().type != "cpu":
        return
    say(f"The {preset.name} preset is meant for a GPU. Timing its networks on this CPU.")
    total = 0.0
    for name, task, steps in jobs(
        prints.filter(lambda p: p.split != "test"), preset, fits, detectors
    ):
        seconds = seconds_per_step(task(), steps=1)
        total += seconds * steps
        say(f"  {name}: {steps:,} steps at {seconds:.2f} s, {_duration(seconds * steps)}")
    say(f"Estimated duration: {_duration(total)}. After Ctrl-C, the same command resumes.")


def _duration(seconds: float) -> str:
    units: Sequence[tuple[str, int]] = (("days", 86400), ("hours", 3600), ("minutes", 60))
    name, length = next((unit for unit in units if seconds >= 2 * unit[1]), ("seconds", 1))
    return f"{seconds / length:.1f} {name}"
