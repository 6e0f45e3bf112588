"""The leakage search at the paper's scale. Writes `results/leakage.json`."""

from pathlib import Path

import numpy as np
import pandas as pd
import typer
from invented import invented
from measuring import measured
from scipy.stats import chi2

from spoofkit.book import results
from spoofkit.data.open_sets import load_open
from spoofkit.data.reading import load
from spoofkit.data.sets import PrintSet
from spoofkit.leakage import planting
from spoofkit.leakage.search import Strangers, search
from spoofkit.leakage.shortlist import shortlist
from spoofkit.ridges import nbis
from spoofkit.ridges.nbis import Template

PROBES, GALLERY, FINGERS, NEIGHBOURS = 1500, 38_164, 10_000, 5
MATERIALS = ["live", "silicone", "gelatine", "latex"]


def at_scale(real: PrintSet, gallery: list[Template]) -> pd.DataFrame:
    probes = invented("probes", PROBES, ["live"])
    with measured() as usage:
        found = search(probes, gallery)
        strangers = Strangers.among(gallery[: len(real)], [item.finger for item in real])
    threshold = strangers.threshold(PROBES * GALLERY)
    flagged = found.hits(threshold)
    figures = {
        "comparisons": PROBES * GALLERY,
        "real prints in the gallery": len(real),
        "scored by Bozorth3": found.scores.size,
        "seconds": usage.seconds,
        "peak memory (MB)": usage.megabytes,
        "threshold": threshold,
        "highest score": found.scores.max(),
        "scores of 40 or more": len(found.hits(nbis.MATCH)),
        "flagged among the real prints": sum(column < len(real) for _, column, _ in flagged),
        "flagged among the invented prints": sum(column >= len(real) for _, column, _ in flagged),
    }
    return pd.Series(figures).to_frame("1,500 against 38,164")


def kept(sources: PrintSet, gallery: list[Template], threshold: int) -> pd.DataFrame:
    """An exhaustive search finds a leak if it reaches the threshold against its own finger."""
    leaks = planting.plant(sources, len(sources))
    every, short = (planting.scores(leaks, sources, gallery, mode) for mode in (True, False))
    table = pd.DataFrame({"planted": 1}, [leak.kind for leak in leaks])
    for level in (threshold, nbis.MATCH):
        table[f"exhaustive, from {level}"] = every >= level
        table[f"shortlist, from {level}"] = short >= level
    table = table.groupby(level=0, sort=False).sum()
    table.loc["all"] = table.sum()
    return table


def among(groups: list[list[Template]], subjects: list[str]) -> dict[str, float]:
    """Within each group, Bozorth3 on each print and its five nearest of other subjects."""
    pairs, total, names = [], 0, np.array(subjects)
    for group in groups:
        own = np.unique(names[: len(group)], return_counts=True)[1]
        lists = shortlist(group, group, NEIGHBOURS + own.max())
        others = (row[names[row] != names[a]][:NEIGHBOURS] for a, row in enumerate(lists))
        numbers = {(min(a, b), max(a, b)) for a, row in enumerate(others) for b in row}
        pairs += [(group[a], group[b]) for a, b in sorted(numbers)]
        total += (len(group) ** 2 - (own**2).sum()) // 2
    scores = nbis.scores(pairs, len(pairs))
    hits = int((scores >= nbis.MATCH).sum())
    return {
        "fingers": sum(map(len, groups)),
        "pairs": total,
        "highest score": scores.max(),
        "scores of 40 or more": hits,
        "in a million": 1e6 * hits / total,
        "low": 1e6 * np.nan_to_num(chi2.ppf(0.025, 2 * hits)) / 2 / total,
        "high": 1e6 * chi2.ppf(0.975, 2 * hits + 2) / 2 / total,
    }


def each_other(real: PrintSet, made: list[Template]) -> pd.DataFrame:
    size, names = len(real), list(map(str, range(len(made))))
    groups = [made[n : n + size] for n in range(0, len(made) - size + 1, size)]
    rows = {
        "real strangers": among([nbis.templates(real)], [item.subject for item in real]),
        "invented, in groups of that size": among(groups, names),
        "invented, all together": among([made], names),
    }
    return pd.DataFrame(rows).T


def main(open_sets: Path, livdet2011: Path, livdet2015: Path) -> None:
    commit, everything = results.commit(), load_open(open_sets)
    sources = everything.where(split="test")  # the others set the shortlist's few constants
    for data in (livdet2011, livdet2015):
        sources += load(data, test=False).where(label="live").scoped(data.name)
    sources = sources.each_finger(2)
    real, made = sources + everything.where(split="train"), invented("gallery", FINGERS, MATERIALS)
    gallery = (nbis.templates(real) + made)[:GALLERY]
    scale = at_scale(real, gallery)
    tables = {
        "scale": scale,
        "kept": kept(sources, gallery, int(scale.loc["threshold"].item())),
        "each other": each_other(real.each_finger(), made[:: len(MATERIALS)]),
    }
    print(*tables.values(), sep="\n")
    results.record(
        results.FOLDER / "leakage.json",
        tables,
        data="open sets, training splits of livdet2011 and livdet2015, generated",
        command="python benchmarks/leakage.py <open sets> <livdet2011> <livdet2015>",
        commit=commit,
        seed=0,
    )


if __name__ == "__main__":
    typer.run(main)
