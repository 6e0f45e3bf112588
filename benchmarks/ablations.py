"""Compare ways to train the renderer, on validation fingers. Writes `results/ablations.json`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from spoofkit.book import results
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.evaluation import metrics, quality
from spoofkit.evaluation.detector import train_detector
from spoofkit.runtime.files import cached
from spoofkit.runtime.presets import PRESETS
from spoofkit.stages.fitting import fit
from spoofkit.stages.writing import generated, model_digest

CPU = PRESETS["cpu"]
ONE = replace(CPU.texture, steps=600, teacher_steps=0)
ARMS = {
    "one conditional renderer": ONE,
    "chain": replace(ONE, chain=True, steps=150, material_steps=75),  # 3 x 150 + 2 x 75
    "one renderer, with identity loss": replace(ONE, identity_weight=2.0),
}


def main(livdet2011: Path, woodglue: Path) -> None:
    commit, prints = results.commit(), load(livdet2011, test=False).with_validation_split()
    training, validation = prints.where(split="train"), prints.where(split="validation")
    few = PrintSet("", training.where(label="spoof").each_finger(4).prints[:50])
    glue = PrintSet("", tuple(replace(p, split="train") for p in load(woodglue)))
    data, rows = training.where(label="live") + few + glue + validation, {}
    spoof, fingers = validation.spoof, [item.finger for item in validation]
    for name, schedule in ARMS.items():
        folder = cached("stages", "models", data.digest, schedule, model_digest(None))
        made = generated(
            fit(data, folder, replace(CPU, texture=schedule)),
            "ablation",
            80,
            2,
            validation.materials,
        )
        scores = (
            train_detector([made], replace(CPU.detector, steps=400))
            .scores(validation)["score"]
            .to_numpy()
        )
        low, high = metrics.interval(metrics.auc, scores, spoof, fingers)
        genuine = quality.genuine_scores(made.where(label="live"), 80)
        area = metrics.auc(scores[~spoof], scores[spoof])
        rows[name] = {"AUC": area, "low": low, "high": high, "genuine median": np.median(genuine)}
    results.record(
        results.FOLDER / "ablations.json",
        {"renderers": pd.DataFrame(rows).T},
        data="livdet2011 (training split), livdet2013-biometrika-woodglue",
        command="python benchmarks/ablations.py <livdet2011> <woodglue>",
        commit=commit,
        seed=0,
    )


if __name__ == "__main__":
    typer.run(main)
