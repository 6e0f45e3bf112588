"""Time each feature through the library and the command line, and write `results/speed.json`."""

import os
import shutil
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import torch
from measuring import ROWS, call, command, measured

import spoofkit
from spoofkit.book import SOURCE, results
from spoofkit.detector.model import Detector
from spoofkit.master.biggan import BigGenerator
from spoofkit.runtime.devices import hardware, one_core_each
from spoofkit.runtime.presets import PRESETS
from spoofkit.texture.paper.network import PaperRenderer

COMMAND = "python benchmarks/speed.py"


@torch.no_grad()
def papers_networks() -> float:
    """Seconds for a finger's three prints: the networks alone, in float32, at their best batch size."""

    def each(network: torch.nn.Module, batch: int, *shapes: tuple[int, ...]) -> float:
        inputs = [torch.randn(batch, *shape) for shape in shapes]
        with measured() as usage:
            network(*inputs)
        return usage.seconds / batch

    width, batches = PRESETS["paper"].master.width, (1, 1, 2, 4)
    master, renderer = BigGenerator(width).eval(), PaperRenderer(width).eval()
    drawing = min(each(renderer, n, (1, 256, 256), (renderer.STYLE,)) for n in batches)
    return min(each(master, n, (256,)) for n in batches) + 3 * drawing


def generation() -> None:
    def generate(name: str, out: str, fingers: int, more: str = "", **environment: str) -> None:
        line = f"generate {out} --fingers {fingers} --impressions 3 --materials live {more}"
        command(f"generate: command, {name}", 3 * fingers, line, **environment)

    command("--help: command", 1, "--help")
    line = "generate one --fingers 1 --impressions 1 --materials live"
    command("generate: command, one image", 1, line)
    generate("small", "small", 20, "--seed 1")
    generate("large", "large", 200)
    seconds = papers_networks()
    ROWS["generate: the networks of the paper"] = {
        "items": 3,
        "seconds": seconds,
        "a second": 3 / seconds,
    }
    generate("screened against 60", "screened", 20, "--screen small")
    call("generate: library", 150, partial(spoofkit.generate, "live", 50, 3, ["live"], 6))
    cast = partial(spoofkit.generate, "cast", 10, 3, seed=5)
    call("generate: library, with six simulated materials", 210, cast)
    loader = torch.utils.data.DataLoader(spoofkit.PrintStream(3), 21, num_workers=2)
    call("stream: library, two workers", 210, lambda: sum(1 for _ in islice(loader, 10)))
    call("master prints: library", 200, lambda: list(spoofkit.Generator.load().fingers(200, 7)))


def checking() -> None:
    command("inspect: command", 600, "inspect large")
    call("inspect: library", 600, partial(spoofkit.inspect, "large"))
    command("leakage: command (pairs)", 60 * 150, "leakage small live")


def training() -> None:
    spoofkit.generate("sensor", 40, 5, ["live", "gelatine"], seed=8)
    command("fit: command", 400, "fit sensor --out model")
    command("detector train: command", 400, "detector train sensor --out detector")
    command("detector export: command", 1, "detector export detector --out detector.onnx")
    command("evaluate: command", 210, "evaluate cast --detector detector --out report")
    for size, count in (("small", 60), ("large", 600)):
        line = f"detector score detector {size} --out scores.csv"
        command(f"detector score: command, {size}", count, line)
    score = partial(spoofkit.score_files, Detector.load("detector"), "large", "scores.csv")
    call("detector score: library, large", 600, score)


def one_image() -> None:
    shown: list[np.ndarray] = [item.read() for item in spoofkit.load("small")]
    detector, options = Detector.load("detector"), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    run = partial(onnxruntime.InferenceSession("detector.onnx", options).run, None)
    with one_core_each():
        call("Detector.score: one core", 60, lambda: [detector.score(x) for x in shown])
    call("ONNX: one core", 60, lambda: [run({"image": x}) for x in shown])


def book() -> None:
    """From a copy of the checkout, so that a chapter can be edited."""
    shutil.copytree(SOURCE, "copy", ignore=shutil.ignore_patterns(".*", "_build"))
    build = partial(command, items=1, line="book", PYTHONPATH=str(Path("copy").resolve()))
    build("book: command")
    with Path("copy/notebooks/04_texture.py").open("a", encoding="utf-8") as chapter:
        chapter.write("# - One more sentence.\n")
    build("book: command, after a prose edit")


def targets(table: pd.DataFrame) -> pd.DataFrame:
    rate, seconds = table["a second"], table["seconds"]
    learned, paper = rate[["generate: command, large", "generate: the networks of the paper"]]
    least = {
        "Learned prints a second": (50, learned),
        "Learned prints, times the paper's networks": (40, learned / paper),
        "Master prints a second": (100, rate["master prints: library"]),
        "Screened prints a second": (20, rate["generate: command, screened against 60"]),
        "Scoring, images a second": (100, rate["detector score: command, large"]),
    }
    most = {
        "One image by the library, ms": (15, 1000 / rate["Detector.score: one core"]),
        "One image by ONNX, ms": (15, 1000 / rate["ONNX: one core"]),
        "fit on 400 prints, minutes": (10, seconds["fit: command"] / 60),
        "detector train on 400 prints, minutes": (5, seconds["detector train: command"] / 60),
        "The book, minutes": (6, seconds["book: command"] / 60),
    }
    rows = {k: [f"at least {a}", b, "met" if b >= a else "missed"] for k, (a, b) in least.items()}
    rows |= {k: [f"at most {a}", b, "met" if b <= a else "missed"] for k, (a, b) in most.items()}
    return pd.DataFrame.from_dict(rows, "index", columns=["target", "measured", "verdict"])


def main(work: Path) -> None:
    os.environ |= {"SPOOFKIT_CACHE": str(work / "cache"), "SPOOFKIT_QUIET": "1"}
    commit = results.commit()
    os.chdir(work)
    for part in (generation, checking, training, one_image, book):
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
