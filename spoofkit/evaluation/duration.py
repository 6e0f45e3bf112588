"""How long a preset's trainings would take on this machine, from timed steps on real data."""

from collections.abc import Callable, Iterator, Sequence

from spoofkit.data.sets import PrintSet
from spoofkit.detector.branches import WEIGHTS, BranchTask, Pool
from spoofkit.master import designs as masters
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import devices
from spoofkit.runtime.presets import Preset
from spoofkit.runtime.training import Task, seconds_per_step
from spoofkit.texture.binariser import Binariser
from spoofkit.texture.embedding import Embedder
from spoofkit.texture.examples import Examples
from spoofkit.texture.losses import TextureTask
from spoofkit.texture.sensor import fit_sensor

Job = tuple[str, Callable[[], Task], int]


def jobs(prints: PrintSet, preset: Preset, fits: float, detectors: int) -> Iterator[Job]:
    """Each network's name, its task on a few of the prints, and its total steps."""
    few, texture = PrintSet(prints.name, prints.each_finger().prints[:16]), preset.texture
    if fits:
        maps, spoofs = Maps(few), len(set(prints.materials) - {"live"})
        examples = Examples(maps, fit_sensor(maps))
        stages = 1 + ("live" in prints.materials) + bool(spoofs)
        yield (
            "master print GAN",
            lambda: masters.TASKS[preset.master.design](few, preset.master),
            round(fits * preset.master.steps),
        )
        yield (
            "renderer",
            lambda: TextureTask(examples, maps.prints.materials, texture, Binariser(), Embedder()),
            round(fits * (stages * texture.steps + spoofs * texture.material_steps)),
        )
    if detectors:
        pools, steps = [[Pool(few)]] * 2, detectors * len(WEIGHTS) * preset.detector.steps
        yield "detector", lambda: BranchTask("patch", pools, preset.detector), steps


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
