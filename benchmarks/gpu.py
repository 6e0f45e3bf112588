"""Time a step of each full-size network, and the default models, on a GPU. It writes gpu.json."""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import torch

import spoofkit
from spoofkit.book import results
from spoofkit.evaluation.duration import jobs, million_parameters
from spoofkit.runtime import devices
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.training import seconds_per_step

FINGERS, IMPRESSIONS = 320, 3


def main(out: Path) -> None:
    start, commit, steps = time.monotonic(), results.commit(), {}
    with tempfile.TemporaryDirectory() as folder:
        spoofkit.generate(Path(folder, "few"), 16, 1, ["live", "latex"])
        for name, make, count in jobs(spoofkit.load(Path(folder, "few")), PRESETS["paper"], 1, 1):
            torch.cuda.reset_peak_memory_stats()
            seconds = seconds_per_step(task := make(), 20)
            steps[name] = {
                "million parameters": million_parameters(task),
                "milliseconds a step": 1000 * seconds,
                "peak GB": torch.cuda.max_memory_allocated() / 1e9,
                "hours for the schedule": seconds * count / 3600,
            }
            del task
        began = time.perf_counter()
        spoofkit.generate(Path(folder, "many"), FINGERS, IMPRESSIONS, ["live"])
        rate = FINGERS * IMPRESSIONS / (time.perf_counter() - began)
    rates = {"generate: library": {"items": FINGERS * IMPRESSIONS, "a second": rate}}
    tables = {"steps": pd.DataFrame(steps).T, "rates": pd.DataFrame(rates).T}
    print(*tables.values(), sep="\n")
    minutes = round((time.monotonic() - start) / 60, 1)
    about = {"data": "generated", "command": "make gpu", "commit": commit, "seed": 0}
    results.record(out / "gpu.json", tables, **about, minutes=minutes)


if __name__ == "__main__":
    if devices.device().type == "cuda":
        main(results.FOLDER)
    else:
        print("Nothing was timed: PyTorch finds no GPU with CUDA.", file=sys.stderr)
