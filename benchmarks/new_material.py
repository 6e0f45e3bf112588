"""Add wood glue to a fitted model from about 20 images. Writes `results/new-material.*`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from spoofkit.book import results
from spoofkit.book.run import Run
from spoofkit.data import images
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.model import train_detector
from spoofkit.evaluation import quality
from spoofkit.ridges import nbis
from spoofkit.runtime.cache import cached
from spoofkit.synthesis.fitting import fit
from spoofkit.synthesis.writing import generated, model_digest


def main(livdet2011: Path, woodglue: Path) -> None:
    commit, run, glue = (
        results.commit(),
        Run(str(livdet2011)),
        load(woodglue).with_validation_split(),
    )
    folder = cached("spoofkit", "models", glue.digest, model_digest(run.model))
    made = generated(fit(glue, folder, model=run.model), "new material", 60, 2)
    (new,), old = glue.materials, run.train.materials[1]
    # A detector learns the two generated materials apart, and is then shown real ones.
    known = PrintSet("", tuple(replace(p, label="live") for p in made.where(material=old)))
    judge = train_detector([known, made.where(material=new)], run.settings.detector)
    sides = run.validation.where(material=old), glue.where(split="validation")
    scores = quality.genuine_scores(made.where(label="live"), 120, made.where(material=new))
    figures = {
        "training images": len(glue.where(split="train")),
        "held-out images": len(sides[1]),
        "AUC: held-out wood glue against the older material": metrics.auc(
            *(judge.scores(side)["score"].to_numpy() for side in sides)
        ),
        "generated live against wood glue, ≥ 40 (%)": 100 * np.mean(scores >= nbis.MATCH),
    }
    pictures = [made.where(material=name)[0].read() for name in ("live", old, new)]
    images.write(results.FOLDER / "new-material.png", np.hstack(pictures))
    results.record(
        results.FOLDER / "new-material.json",
        {"wood glue": pd.Series(figures).to_frame("recorded")},
        data="livdet2011 (training split), livdet2013-biometrika-woodglue",
        command="python benchmarks/new_material.py <livdet2011> <woodglue>",
        commit=commit,
        seed=0,
    )


if __name__ == "__main__":
    typer.run(main)
