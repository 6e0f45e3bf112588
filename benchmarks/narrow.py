"""Train narrow copies of the paper's generator, and write `results/narrow.json` and its picture."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from spoofkit.book import results
from spoofkit.data import images
from spoofkit.data.open_sets import OPTICAL, load_open
from spoofkit.evaluation import quality
from spoofkit.evaluation.duration import jobs
from spoofkit.master.designs import train_master
from spoofkit.runtime.cache import cached
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.training import seconds_per_step
from spoofkit.synthesis.generator import Generator
from spoofkit.synthesis.writing import generated
from spoofkit.texture.training import fit_texture

MASTER = replace(PRESETS["paper"].master, width=8, steps=1500, batch=4)
TEXTURE = replace(PRESETS["paper"].texture, width=8, steps=500, batch=2, chain=False)


def main(open_sets: Path) -> None:
    commit, everything, shipped = results.commit(), load_open(open_sets), Generator.load()
    training = everything.where(split="train")
    biggan = train_master(training, MASTER)
    paper = fit_texture(
        training.where(sensor=OPTICAL[0]), TEXTURE, sensor=shipped.texture.sensor
    ).model
    timed = jobs(training, replace(PRESETS["paper"], master=MASTER, texture=TEXTURE), 1, 0)
    rows = {
        name: [s.width, s.steps, s.batch, s.steps * seconds_per_step(make()) / 60]
        for (name, make, _), s in zip(timed, (MASTER, TEXTURE), strict=True)
    }
    sets, pictures = {"real": everything.where(sensor=OPTICAL[0]).each_finger(2)}, []
    for first, master in (("flow GAN", shipped.master), ("BigGAN", biggan)):
        for second, texture in (("patch renderer", shipped.texture), ("paper renderer", paper)):
            folder = cached("spoofkit", "models", "narrow", first, second)
            for stage in (master, shipped.distortion, texture):
                stage.save(folder)
            sets[f"{first} + {second}"] = made = generated(folder, "narrow", 50, 2, ["live"])
            pictures.append(made[0].read())
    measures = {
        name: quality.measures(prints).mean().to_dict()
        | quality.matching(
            quality.genuine_scores(prints, 50), quality.impostor_scores(prints, 1000)
        )
        for name, prints in sets.items()
    }
    images.write(results.FOLDER / "narrow.png", np.hstack(pictures))
    tables = {
        "training": pd.DataFrame(
            rows, ["base channels", "steps", "batch", "minutes, from timed steps"]
        ).T,
        "measures": pd.DataFrame(measures),
    }
    command = "python benchmarks/narrow.py <open sets>"
    results.record(
        results.FOLDER / "narrow.json",
        tables,
        data="open sets",
        command=command,
        commit=commit,
        seed=0,
    )


if __name__ == "__main__":
    typer.run(main)
