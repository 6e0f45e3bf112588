"""Measure the shipped weights against the open sets, and write `results/shipped.json`."""

from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import realism
import typer

from spoofkit.book import SOURCE, results
from spoofkit.data import images
from spoofkit.data.open_sets import OPTICAL, load_open
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.evaluation import quality
from spoofkit.impression.distortion import Pose, Variation, correspondences, simulated_distances
from spoofkit.impression.truth import truth
from spoofkit.master import patterns
from spoofkit.ridges import analysis, nbis
from spoofkit.ridges.filters import blur
from spoofkit.synthesis.generator import Controls, Generator
from spoofkit.synthesis.writing import generated
from spoofkit.texture.embedding import Embedding


def moments(real: PrintSet, made: PrintSet, samples: PrintSet) -> dict[str, pd.DataFrame]:
    table, ours, papers = map(quality.measures, (real, made, samples))
    subjects, reserved = (
        np.array([p.subject for p in real]),
        np.array([p.split == "test" for p in real]),
    )
    names = sorted(set(subjects))
    halves = [np.isin(subjects, half) for half in combinations(names, len(names) // 2)]
    found = {}
    for name, moment in (("means", "mean"), ("deviations", "std")):
        whole = table.agg(moment)
        gaps = pd.DataFrame([(table[h].agg(moment) - table[~h].agg(moment)).abs() for h in halves])
        found[name] = pd.DataFrame(
            {
                "generated": ours.agg(moment),
                "real": whole,
                "gap (%)": 100 * (ours.agg(moment) / whole - 1),
                "halves apart (%)": 100 * gaps.median() / whole,
                "training subjects": table[~reserved].agg(moment),
                "reserved subjects": table[reserved].agg(moment),
                "the paper's samples": papers.agg(moment),
            }
        )
    return found


def matching(real: PrintSet, made: PrintSet) -> pd.DataFrame:
    sets = {"generated": made, "real": real, "reserved subjects": real.where(split="test")}
    sets |= dict(zip(("half of real", "other half"), realism.halves(real), strict=True))
    rows = {
        name: quality.matching(
            quality.genuine_scores(p, 800),
            quality.impostor_scores(p, 20_000 if len(p) > 300 else 6000),
        )
        for name, p in sets.items()
    }
    return pd.DataFrame(rows)


def materials() -> pd.DataFrame:
    """Each simulated material against another impression of the same finger, live."""
    made = generated(None, "materials", 60, 2)
    live = made.where(label="live")
    scores = {
        m: quality.genuine_scores(live, 120, made.where(material=m)) for m in made.materials[1:]
    }
    rows = {m: [np.median(s), 100 * np.mean(s >= nbis.MATCH)] for m, s in scores.items()}
    return pd.DataFrame(rows, ["median score", "≥ 40 (%)"]).T


def classes(generator: Generator, count: int = 40) -> pd.DataFrame:
    def seen(number: int, asked: str) -> str:
        placed = generator.impression(generator.finger(number, 1, Controls(asked)), 0, pose=Pose())
        flow = analysis.flow(next(generator.render(placed, ["live"])).image)
        doubled = cv2.resize(blur(flow.doubled, 6), (32, 32), interpolation=cv2.INTER_AREA)
        return patterns.classify(doubled, analysis.depth(flow.mask)[8::16, 8::16] > 24) or "none"

    found = {
        k: pd.Series([seen(n, k) for n in range(count)]).value_counts()
        for k in patterns.FREQUENCIES
    }
    return (100 * pd.DataFrame(found).T / count).reindex(columns=[*found, "none"]).fillna(0)


def ground_truth(generator: Generator, count: int = 60) -> pd.DataFrame:
    """Agreement with MINDTCT, within 12 pixels and 30 degrees."""
    recalled, confirmed = [], []
    for number in range(count):
        drawn = next(
            generator.render(generator.impression(generator.finger(number, 1), 0), ["live"])
        )
        ours, theirs = (
            truth(drawn.impression.ridges, drawn.depth, generator.texture.sensor.frame).minutiae,
            nbis.extract(drawn.image),
        )
        near = np.linalg.norm(ours[:, None, :2] - theirs.minutiae[:, :2], axis=2) <= 12
        agree = near & (np.cos(ours[:, None, 2] - theirs.minutiae[:, 2]) > np.cos(np.radians(30)))
        recalled += list(agree.any(1))
        confirmed += list(agree.any(0)[theirs.minutiae[:, 3] >= nbis.RELIABLE])
    shares = {
        "true minutiae that MINDTCT finds": recalled,
        "reliable MINDTCT minutiae that are true": confirmed,
    }
    return pd.Series({name: 100 * np.mean(v) for name, v in shares.items()}).to_frame("%")


def displacement(generator: Generator, reserved: PrintSet) -> pd.DataFrame:
    pairs = correspondences(reserved)
    rows = {"reserved pairs": np.concatenate([pair.distances for pair in pairs])}
    for v in (Variation(), Variation(sigma=0.71, components=8), Variation(sigma=1.2)):
        rows[f"σ = {v.sigma}, {v.components} components"] = simulated_distances(
            generator.distortion, pairs, v
        )
    table = (pd.DataFrame(rows) * images.MM_PER_PIXEL).quantile([0.5, 0.9, 0.99]).T
    return table.set_axis(["median (mm)", "90% (mm)", "99% (mm)"], axis=1)


def embedding(reserved: PrintSet) -> pd.DataFrame:
    rows = {}
    for name in sorted({item.sensor for item in reserved}):
        prints = reserved.where(sensor=name)
        vectors, templates = Embedding.load()(prints), nbis.templates(prints)
        a, b = (side.tolist() for side in np.triu_indices(len(prints), 1))
        same = np.array([prints[i].finger == prints[j].finger for i, j in zip(a, b, strict=True)])
        if same.any():
            scores = {
                "embedding EER (%)": (vectors[a] * vectors[b]).sum(1),
                "Bozorth3 EER (%)": nbis.scores(
                    ((templates[i], templates[j]) for i, j in zip(a, b, strict=True)), len(a)
                ),
            }
            errors = {
                k: 100 * metrics.equal_error_rate(s[~same], s[same]) for k, s in scores.items()
            }
            rows[name] = {"fingers": len(prints.fingers), "genuine pairs": same.sum()} | errors
    return pd.DataFrame(rows).T


def gallery(generator: Generator) -> None:
    """The picture on the front page: four live fingers, then one in four simulated materials."""
    live = [generator.image(number) for number in range(4)]
    spoofs = [generator.image(0, 0, name) for name in ("gelatine", "latex", "woodglue", "paper")]
    rows = [np.hstack([image[16:-16, 48:-48] for image in row]) for row in (live, spoofs)]
    images.write(SOURCE / "docs/gallery.png", np.vstack(rows))


def main(open_sets: Path, spoofgan_samples: Path) -> None:
    commit, everything, generator = results.commit(), load_open(open_sets), Generator.load()
    real, made = everything.where(sensor=OPTICAL[0]), generated(None, "measured", 250, 2, ["live"])
    samples = load(spoofgan_samples / "rendered", ppi=500)
    tables = moments(real, made, samples) | {
        "matching": matching(real, made),
        "materials": materials(),
        "telling apart": realism.telling_apart(real, made),
        "features": realism.features(real, {"generated": made, "the paper's samples": samples}),
        "pores": realism.recurring_pores(generator),
        "classes": classes(generator),
        "ground truth": ground_truth(generator),
        "displacement": displacement(generator, real.where(split="test")),
        "embedding": embedding(everything.where(split="test")),
    }
    gallery(generator)
    command = "python benchmarks/shipped.py <open sets> <spoofgan-samples>"
    results.record(
        results.FOLDER / "shipped.json",
        tables,
        data="open sets, spoofgan-samples",
        command=command,
        commit=commit,
        seed=0,
    )


if __name__ == "__main__":
    typer.run(main)
