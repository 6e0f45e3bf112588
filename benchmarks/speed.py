"""Time each feature through the library and the command line, and write `results/speed.json`."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import pandas as pd
import torch

import spoofkit
from spoofkit.book import results
from spoofkit.runtime.presets import PRESETS
from spoofkit.stages.biggan import BigGenerator
from spoofkit.stages.renderers import CONDITION, PaperRenderer


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def command(*words: object, **environment: str) -> Callable[[], object]:
    line = [sys.executable, "-m", "spoofkit", *map(str, words)]
    return partial(
        subprocess.run, line, check=True, capture_output=True, env=os.environ | environment
    )


@torch.no_grad()
def papers_networks() -> float:
    """Seconds for a finger's 21 images: the networks alone, in float32, at their best batch size."""
    width = PRESETS["paper"].master.width
    master, renderer = BigGenerator(width).eval(), PaperRenderer(width).eval()

    def each(network: torch.nn.Module, *shapes: tuple[int, ...]) -> float:
        runs = [
            (n, partial(network, *(torch.randn(n, *shape) for shape in shapes)))
            for n in (1, 1, 2, 4)
        ]
        return min(seconds(run) / batch for batch, run in runs)

    return each(master, (256,)) + 21 * each(renderer, (CONDITION, 256, 256), (128,), (1,))


def main(work: Path) -> None:
    os.environ["SPOOFKIT_CACHE"], commit = str(work / "cache"), results.commit()
    generator, small, large = spoofkit.Generator.load(), work / "small", work / "large"

    def generate(
        name: str, fingers: int, impressions: int, *more: str, **env: str
    ) -> Callable[[], object]:
        return command(
            "generate",
            work / name,
            "--fingers",
            fingers,
            "--impressions",
            impressions,
            *more,
            **env,
        )

    jobs: dict[str, tuple[int, Callable[[], object]]] = {
        "command: --help": (1, command("--help")),
        "command: generate one image": (1, generate("one", 1, 1, "--materials", "live")),
        "command: generate": (1050, generate("large", 50, 3)),
        "command: generate, float32 forced": (
            420,
            generate("float", 20, 3, SPOOFKIT_PRECISION="float32"),
        ),
        "library: master prints": (100, lambda: [generator.finger(n) for n in range(100)]),
        "library: generate, small": (105, lambda: spoofkit.generate(small, 5, 3, seed=1)),
        "library: generate": (1050, lambda: spoofkit.generate(work / "library", 50, 3, seed=2)),
        "library: generate, live only": (
            300,
            lambda: spoofkit.generate(work / "live", 100, 3, ["live"]),
        ),
        "command: inspect": (1050, command("inspect", large)),
        "command: detector train": (
            105,
            command("detector", "train", small, "--out", work / "detector"),
        ),
        "command: detector score": (
            420,
            command(
                "detector", "score", work / "detector", work / "float", "--out", work / "s.csv"
            ),
        ),
        "command: leakage (comparisons)": (
            15 * 300,
            command("leakage", small / "live", work / "live"),
        ),
    }
    timed = {name: (count, seconds(job)) for name, (count, job) in jobs.items()}
    timed["the paper's networks alone"] = 21, papers_networks()
    table = pd.DataFrame(timed, ["items", "seconds"]).T
    table["a second"] = table["items"] / table["seconds"]
    print(table.round(2))
    line = "python benchmarks/speed.py"
    results.record(
        results.FOLDER / "speed.json",
        {"speed": table},
        data="generated",
        command=line,
        commit=commit,
        seed=0,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
