"""Time each feature through the library and the command line, and write `results/speed.json`."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from measuring import measured
from spoofkit.texture.renderers import CONDITION, PaperRenderer

import spoofkit
from spoofkit.book import SOURCE, results
from spoofkit.data import images
from spoofkit.data.sets import PrintSet
from spoofkit.detector import branches
from spoofkit.detector.model import Detector
from spoofkit.master.biggan import BigGenerator
from spoofkit.ridges import nbis
from spoofkit.runtime.devices import batch_size, hardware, in_threads, one_core_each
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import NATURAL

COMMAND, CROP = "python benchmarks/speed.py", 96
ROWS: dict[str, dict[str, float]] = {}


def call(name: str, items: int, work: Callable[[], object]) -> None:
    with measured(own=False) as usage:
        work()
    ROWS[name] = {"items": items, "seconds": usage.seconds, "a second": items / usage.seconds}
    if "command" in name and usage.megabytes:
        ROWS[name]["peak MB"] = usage.megabytes
    print(name, ROWS[name], file=sys.stderr, flush=True)


def command(name: str, items: int, line: str, **environment: str) -> None:
    words, variables = [sys.executable, "-m", "spoofkit", *line.split()], os.environ | environment
    run = partial(subprocess.run, words, check=True, stdout=subprocess.DEVNULL, env=variables)
    call(name, items, run)


@torch.no_grad()
def papers_networks() -> float:
    """Seconds for a finger's 21 images: the networks alone, in float32, at their best batch size."""

    def each(network: torch.nn.Module, batch: int, *shapes: tuple[int, ...]) -> float:
        inputs = [torch.randn(batch, *shape) for shape in shapes]
        with measured() as usage:
            network(*inputs)
        return usage.seconds / batch

    width, batches = PRESETS["paper"].master.width, (1, 1, 2, 4, 8)
    master, renderer = BigGenerator(width).eval(), PaperRenderer(width).eval()
    drawing = min(each(renderer, n, (CONDITION, 256, 256), (128,), (1,)) for n in batches)
    return min(each(master, n, (256,)) for n in batches) + 21 * drawing


def unsaved(fingers: int) -> None:
    generator = spoofkit.Generator.load()

    def images(number: int) -> list[np.ndarray]:
        return list(generator.working_images(number, 7, 3, generator.materials, NATURAL))

    with one_core_each():
        deque(in_threads(images, range(fingers), "fingers"), maxlen=0)


def generation() -> None:
    def generate(name: str, out: str, fingers: int, more: str = "", **environment: str) -> None:
        line = f"generate {out} --fingers {fingers} --impressions 3 {more}"
        command(f"generate: command, {name}", 21 * fingers, line, **environment)

    command("--help: command", 1, "--help")
    line = "generate one --fingers 1 --impressions 1 --materials live"
    command("generate: command, one image", 1, line)
    generate("small", "small", 5, "--seed 1")
    generate("large", "large", 150)
    generate("the paper's set", "full", 1500, "--seed 2")
    shutil.rmtree("full")
    generate("float32", "float", 40, "--seed 3", SPOOFKIT_PRECISION="float32")
    seconds = papers_networks()
    ROWS["generate: the networks of the paper"] = {
        "items": 21,
        "seconds": seconds,
        "a second": 21 / seconds,
    }
    generate("with ground truth", "truth", 5, "--ground-truth")
    generate("screened against 105", "screened", 10, "--screen small")
    call("generate: library, small", 105, partial(spoofkit.generate, "few", 5, 3, seed=4))
    call("generate: library, large", 1050, partial(spoofkit.generate, "many", 50, 3, seed=5))
    live = partial(spoofkit.generate, "live", 100, 3, ["live"], 6)
    call("generate: library, live only", 300, live)
    fingers = 50 * batch_size()
    call("generate: library, before encoding", 21 * fingers, partial(unsaved, fingers))
    loader = torch.utils.data.DataLoader(spoofkit.PrintStream(3), 21, num_workers=2)
    call("stream: library, two workers", 630, lambda: sum(1 for _ in islice(loader, 30)))
    call("master prints: library", 300, lambda: list(spoofkit.Generator.load().fingers(300, 7)))


def measuring() -> None:
    for size, folder, count in (("small", "small", 105), ("large", "large", 3150)):
        command(f"inspect: command, {size}", count, f"inspect {folder}")
        call(f"inspect: library, {size}", count, partial(spoofkit.inspect, folder))
    few = spoofkit.load("few")
    call("NBIS and NFIQ 2: one core", 105, lambda: [nbis.extract(p.read(), True) for p in few])
    call("NBIS and NFIQ 2: library", 105, partial(nbis.templates, few, True))
    call("NBIS and NFIQ 2: library, again", 105, partial(nbis.templates, few, True))
    command("leakage: command, small (pairs)", 15 * 105, "leakage few/live small")
    command("leakage: command, large (pairs)", 150 * 300, "leakage many/live live")
    large = spoofkit.load("large/live").sample(150), spoofkit.load("live")
    call("leakage: library, large (pairs)", 150 * 300, partial(spoofkit.audit, *large))


def training() -> None:
    spoofkit.generate("sensor", 40, 5, ["live", "gelatine"], seed=8)
    command("fit: command", 400, "fit sensor --out model")
    command("detector train: command", 400, "detector train sensor --out detector")
    command("detector export: command", 1, "detector export detector --out detector.onnx")
    detector, paper = Detector.load("detector"), PRESETS["paper"].detector
    for size, folder, count in (("small", "small", 105), ("large", "many", 1050)):
        line = f"detector score detector {folder} --out scores.csv"
        command(f"detector score: command, {size}", count, line)
        score = partial(spoofkit.score_files, detector, folder, "scores.csv")
        call(f"detector score: library, {size}", count, score)
    buster = Detector(paper, {name: branches.branch(paper).eval() for name in branches.WEIGHTS})
    six = PrintSet("", spoofkit.load("small").prints[:6])
    call("detector score: SpoofBuster", 6, partial(buster.judge, six))


def growth() -> None:
    """Crops keep this short. What could grow with a set is kept for each image, whatever its size."""
    whole, rng = spoofkit.load("sensor"), stream("crops")
    for number, item in enumerate(whole):
        image = item.read()
        for k, (x, y) in enumerate(rng.integers(200, 312, (100, 2))):
            path = Path("crops", str(k // 10), item.label, f"{100 * number + k}_0.png")
            images.write(path, images.window(image, x, y, CROP))
    for count, folder in ((4000, "crops/0"), (40_000, "crops")):
        command(f"inspect: command, {count:,} crops", count, f"inspect {folder}")
        for name in ("fit", "detector train"):
            line = f"{name} {folder} --out {name[:3]}-{count} --preset smoke"
            command(f"{name}: command, {count:,} crops, smoke preset", count, line)


def book() -> None:
    """From a copy of the checkout, so that a chapter can be edited."""
    shutil.copytree(SOURCE, "copy", ignore=shutil.ignore_patterns(".*", "_build"))
    build = partial(command, items=1, line="book", PYTHONPATH=str(Path("copy").resolve()))
    build("book: command")
    build("book: command, nothing changed")
    with Path("copy/notebooks/04_texture.py").open("a", encoding="utf-8") as chapter:
        chapter.write("# - One more sentence.\n")
    build("book: command, after a prose edit")


def targets(table: pd.DataFrame) -> pd.DataFrame:
    rate, seconds, memory = (table[name] for name in ("a second", "seconds", "peak MB"))
    large, full = "generate: command, large", "generate: command, the paper's set"
    paper, score = (
        rate["generate: the networks of the paper"],
        rate["detector score: command, large"],
    )
    nbis_gain = rate["NBIS and NFIQ 2: library"] / rate["NBIS and NFIQ 2: one core"]
    least = {
        "Generation, images a second": (25, rate[large]),
        "Generation, times the paper's networks": (20, rate[large] / paper),
        "The same in float32": (20, rate["generate: command, float32"] / paper),
        "Master prints a second": (30, rate["master prints: library"]),
        "Scoring, images a second": (50, score),
        "Scoring, times SpoofBuster": (10, score / rate["detector score: SpoofBuster"]),
        "NBIS and NFIQ 2, times one core": (1.8, nbis_gain),
    }
    most = {
        "31,500 images, minutes": (21, seconds[full] / 60),
        "31,500 images, MB": (2000, memory[full]),
        "31,500 images, times the memory of 3,150": (1.1, memory[full] / memory[large]),
        "First image, seconds": (5, seconds["generate: command, one image"]),
        "--help, seconds": (0.3, seconds["--help: command"]),
        "fit on 400 images, minutes": (20, seconds["fit: command"] / 60),
        "The book, minutes": (8, seconds["book: command"] / 60),
        "The book unchanged, seconds": (30, seconds["book: command, nothing changed"]),
    }
    rows = {k: [f"at least {a}", b, "met" if b >= a else "missed"] for k, (a, b) in least.items()}
    rows |= {k: [f"at most {a}", b, "met" if b <= a else "missed"] for k, (a, b) in most.items()}
    for name in ("inspect", "fit", "detector train"):
        few, many = memory.filter(regex=f"^{name}: .* crops")
        rows[f"{name}, kB more for each image from 4,000 to 40,000"] = [
            "the index alone",
            (many - few) / 36,
            "",
        ]
    return pd.DataFrame.from_dict(rows, "index", columns=["target", "measured", "verdict"])


def main(work: Path) -> None:
    os.environ |= {"SPOOFKIT_CACHE": str(work / "cache"), "SPOOFKIT_QUIET": "1"}
    commit = results.commit()
    os.chdir(work)
    for part in (generation, measuring, training, growth, book):
        part()
    table = pd.DataFrame(ROWS).T
    print(COMMAND, hardware(), table.round(2).to_string(na_rep=""), sep="\n")
    results.record(
        results.FOLDER / "speed.json",
        {"speed": table, "targets": targets(table)},
        data="generated",
        command=COMMAND,
        commit=commit,
        seed="0 to 8",
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
