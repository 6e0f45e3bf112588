"""Audit the shipped weights against their training data.

Writes `results/shipped-audit.json`, and the result's section of the model card.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from spoofkit.book import SOURCE, results
from spoofkit.data.open_sets import OPTICAL, load_open
from spoofkit.leakage import copies
from spoofkit.leakage.audit import audit
from spoofkit.master import fields
from spoofkit.master.model import LATENT
from spoofkit.runtime.files import write_text
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import Generator
from spoofkit.synthesis.writing import generated

FINGERS, PATCHES = 500, 64
CARD, COMMAND = SOURCE / "data_cards/shipped-models.md", "python benchmarks/shipped_audit.py"
SECTION = """\
## Leakage audit

`{command}` wrote this section. It compared {fingers} invented fingers with all
{prints} training prints, and the reserved subjects are its control.

{verdict}

Two further checks look for copied flow and texture. The last two columns are likenesses, up to 1.

| Check | Nearest a training print | By chance | Verdict | Closest training, reserved | A planted copy |
|---|---|---|---|---|---|
{flow}
{texture}

"""


def row(name: str, table: pd.DataFrame) -> str:
    made, copies = table.iloc[0], table.iloc[1]
    cells = (
        name,
        f"{made['seen']:.0f} of {made['seen'] + made['unseen']:.0f}",
        f"{made['chance low']:.0f} to {made['chance high']:.0f}",
        "**Leans towards its training data**"
        if made["seen"] > made["chance high"]
        else "Within chance",
        f"{made['highest, seen']:.3f}, {made['highest, unseen']:.3f}",
        f"{copies['median best likeness']:.3f}",
    )
    return f"| {' | '.join(cells)} |"


def main(open_sets: Path) -> None:
    commit, everything = results.commit(), load_open(open_sets)
    train, reserved = (everything.where(split=split) for split in ("train", "test"))
    made = generated(None, "audited", FINGERS, 1, ["live"])
    found = audit(made, train, control=reserved, planted=50)

    (seen, known), (unseen, other) = (
        copies.measured_fields(side.each_finger(4)) for side in (train, reserved)
    )
    rng = stream("audit")
    probes = {
        "the GAN's fields": Generator.load().master.output(rng.standard_normal((FINGERS, LATENT))),
        "planted: training fields": np.array([fields.jitter(field, rng) for field in known[:100]]),
    }
    likeness = {k: copies.flow_likeness(v, np.r_[known, other]) for k, v in probes.items()}
    flow = copies.report(likeness, seen, unseen)

    seen, unseen = (side.where(sensor=OPTICAL[0]) for side in (train, reserved))
    patches = copies.patches(made, PATCHES) + copies.patches(seen, 16)
    parts = np.split(copies.patch_likeness(patches, seen + unseen), [PATCHES])
    names = "rendered patches", "planted: training patches"
    texture = copies.report(dict(zip(names, parts, strict=True)), seen, unseen)

    results.record(
        results.FOLDER / "shipped-audit.json",
        {
            "search": found.table,
            "control": found.control,
            "planted": found.planted,
            "flow": flow,
            "patches": texture,
        },
        data="open sets",
        command=f"{COMMAND} <open sets>",
        commit=commit,
        seed=0,
    )
    section = SECTION.format(
        command=COMMAND,
        fingers=FINGERS,
        prints=len(train),
        verdict=found.verdict,
        flow=row("The GAN's ridge flow", flow),
        texture=row("The renderer's patches", texture),
    )
    text = CARD.read_text("utf-8")
    write_text(CARD, re.sub(r"(?s)## Leakage audit\n.*?(?=## )", lambda _: section, text))


if __name__ == "__main__":
    typer.run(main)
