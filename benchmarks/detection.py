"""The detection protocol, on the test splits of both LivDet subsets. Writes `results/detection.json`.

Run it only for a frozen recipe. Each arm trains five detectors, which alternate between two fits of
the generator.
"""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from ideas import patch_branch, soft_labels

from spoofkit.book import results
from spoofkit.book.run import Run
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.evaluation import metrics, reports
from spoofkit.evaluation.detection import choose
from spoofkit.evaluation.detector import Detector, for_measuring, judge_all, train_detector
from spoofkit.ridges.branches import pools
from spoofkit.stages.teacher import train_teacher

SEEDS, FITS = range(5), 2
SHARES = {"livdet2011": (10, 25), "livdet2015": (25,)}  # a tenth of the second is a finger or two
TAUGHT = "real only, with the teacher's labels"
AT_MINUTIAE = "real only, scored at minutiae"
REAL, BOTH, DEFAULT = "real only", "real + synthetic", "as `detector train` chooses"
MIXED, SIMULATED = "real + synthetic, mixed materials", "real live + simulated"
EFFECTS = ("silicone", "gelatine", "latex", "clay")  # not wood glue, which must stay unseen
Arms = dict[str, list[Detector]]


def share_arms(percent: int) -> list[str]:
    return [f"{percent}% {name}" for name in (REAL, BOTH, f"{BOTH}, generator saw all")]


def trained(data: Path, shares: tuple[int, ...], mixing: bool) -> Arms:
    runs, arms = [Run(str(data), seed=seed) for seed in range(FITS)], Arms()
    for seed in SEEDS:
        run = runs[seed % FITS]
        real, live, made = run.train, run.train.where(label="live"), run.synthetic
        mixes = {
            "synthetic only": [made],
            "real live + synthetic": [live, made],
            REAL: [real],
            BOTH: [real, made],
            SIMULATED: [live, runs[0].generated(live, impressions=1)],
        }
        if mixing:
            blends = [f"{m}+simulated-{e}" for m in real.materials[1:] for e in EFFECTS]
            mixes[MIXED] = [real, made + run.generated(real, blends, impressions=1)]
        for percent in shares:
            part = real.share(percent / 100)
            sources = [part], [part, run.generated(part)], [part, made]
            mixes |= zip(share_arms(percent), sources, strict=True)
        for name, mix in mixes.items():
            print(f"{data.name}, seed {seed}: {name}", flush=True)
            validation = None if "%" in name else run.validation
            detector = train_detector(mix, run.settings.detector, seed, validation)
            arms.setdefault(name, []).append(detector)
        teacher = train_teacher(real, run.settings.texture.teacher_steps, run.seed)
        assert teacher
        student, alone = patch_branch(soft_labels(teacher), pools([real]), seed), arms[REAL][-1]
        arms.setdefault(TAUGHT, []).append(
            replace(alone, networks=alone.networks | {"patch": student})
        )
        arms.setdefault(AT_MINUTIAE, []).append(replace(alone, placing="minutiae"))
        kept, _ = choose({name: arms[name][-1] for name in (REAL, BOTH)}, run.validation)
        arms.setdefault(DEFAULT, []).append(kept)
    return arms


def scored(arms: Arms, names: list[str], prints: PrintSet) -> dict[str, np.ndarray]:
    """For each arm, a row of scores for each seed."""
    tables = judge_all([detector for name in names for detector in arms[name]], prints)
    scores = np.array([for_measuring(table)["score"] for table in tables])
    return dict(zip(names, np.split(scores, len(names)), strict=True))


def tables(arms: Arms, shares: tuple[int, ...], test: PrintSet) -> dict[str, pd.DataFrame]:
    scores = scored(arms, list(arms), test)
    whole = [name for name in arms if "%" not in name and name not in (TAUGHT, AT_MINUTIAE)]
    mixes = pd.DataFrame({name: reports.headline(s, test) for name, s in scores.items()}).T
    mixes["D-EER sd over seeds"] = [
        100 * np.std([metrics.equal_error_rate(r[~test.spoof], r[test.spoof]) for r in s], ddof=1)
        for s in scores.values()
    ]
    pairs = [
        (BOTH, REAL),
        (BOTH, TAUGHT),
        (DEFAULT, REAL),
        (f"25% {BOTH}", REAL),
        (REAL, AT_MINUTIAE),
    ]
    pairs += [(f"{percent}% {BOTH}", f"{percent}% {REAL}") for percent in shares]
    points = {
        name: reports.operating_points(scores[name], test, [d.threshold for d in arms[name]])
        for name in whole
    }
    curve = {str(p): mixes.loc[share_arms(p), "TDR"].to_numpy() for p in shares}
    curve["100"] = mixes.loc[[REAL, BOTH, BOTH], "TDR"].to_numpy()
    return {
        "mixes": mixes,
        "gains": pd.DataFrame(
            {f"{a}, against {b}": reports.headline(scores[a], test, scores[b]) for a, b in pairs}
        ).T,
        "operating points": pd.DataFrame(points).T,
        "DET": pd.DataFrame({name: reports.det(scores[name], test) for name in whole[:4]}),
        "shares": pd.DataFrame(curve, [name.removeprefix("0% ") for name in share_arms(0)]).T,
    }


def elsewhere(arms: Arms, names: list[str], prints: PrintSet) -> pd.DataFrame:
    scores = scored(arms, names, prints)
    rows = {name: reports.headline(s, prints) for name, s in scores.items()}
    for base, name in pairwise(names):
        rows[f"change: {name}, against {base}"] = reports.headline(
            scores[name], prints, scores[base]
        )
    return pd.DataFrame(rows).T


def main(livdet2011: Path, livdet2015: Path, woodglue: Path) -> None:
    commit, found = results.commit(), dict[str, pd.DataFrame]()
    sets = {"livdet2011": livdet2011, "livdet2015": livdet2015}
    arms = {name: trained(data, SHARES[name], data is livdet2011) for name, data in sets.items()}
    tests = {name: Run(str(data)).test for name, data in sets.items()}
    for name, other in zip(sets, reversed(sets), strict=True):
        found |= {
            f"{name} {k}": table
            for k, table in tables(arms[name], SHARES[name], tests[name]).items()
        }
        found[f"{name} other sensor"] = elsewhere(arms[name], [REAL, BOTH], tests[other])
    unseen = tests["livdet2011"].where(label="live") + load(woodglue)
    found["wood glue"] = elsewhere(arms["livdet2011"], [REAL, BOTH, MIXED], unseen)
    results.record(
        results.FOLDER / "detection.json",
        found,
        data="livdet2011, livdet2015, livdet2013-biometrika-woodglue",
        command="python benchmarks/detection.py <livdet2011> <livdet2015> <woodglue>",
        commit=commit,
        seed=f"0 to {SEEDS[-1]}",
    )


if __name__ == "__main__":
    typer.run(main)
