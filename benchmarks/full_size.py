"""Step each of the paper's networks at full size, resume it, and write `results/full-size.json`."""

import tempfile
import time
from pathlib import Path

import pandas as pd
import torch
import typer

from spoofkit.book import results
from spoofkit.data.reading import load
from spoofkit.evaluation.duration import jobs
from spoofkit.runtime.cache import cache_root
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.training import Trainer, train


def main(data: Path) -> None:
    commit, rows = results.commit(), {}
    prints = load(data, test=False).with_validation_split().where(split="train")
    for name, make, steps in jobs(prints, PRESETS["paper"], fits=1, detectors=1):
        with tempfile.TemporaryDirectory(dir=cache_root()) as folder:
            first = make()
            train(first, 1, Path(folder), label=name)
            trainer = Trainer(make().train(), 2, seed=0)
            trainer.restore(Path(folder, "checkpoint.safetensors"))
        network = trainer.phases[0].network
        saved = list(first.phases()[0].network.parameters())
        assert all(map(torch.equal, saved, network.parameters())), "the checkpoint was not restored"
        start = time.perf_counter()
        terms = trainer.advance()
        seconds = time.perf_counter() - start
        assert trainer.sound(terms, []) and not all(map(torch.equal, saved, network.parameters()))
        rows[name] = {
            "million parameters": sum(weights.numel() for weights in saved) / 1e6,
            "step reached after resuming": trainer.task.step,
            "seconds a step": seconds,
            "days for the schedule": seconds * steps / 86400,
        }
    results.record(
        results.FOLDER / "full-size.json",
        {"steps": pd.DataFrame(rows).T},
        data=prints.name,
        command=f"python benchmarks/full_size.py <{prints.name}>",
        commit=commit,
        seed=0,
    )


if __name__ == "__main__":
    typer.run(main)
