# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The paper's networks, narrow
#
# *Do the paper's own designs draw fingerprints?*
#
# This study measures the shipped model `paper-narrow`, and audits it.
# [Its card](../../data_cards/shipped-models.md) says how it was trained.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from spoofkit.book import plots
from spoofkit.book.study import Study
from spoofkit.evaluation import duration, quality
from spoofkit.leakage import copies
from spoofkit.leakage.audit import audit
from spoofkit.leakage.verdict import Checks
from spoofkit.runtime.cache import cache_root
from spoofkit.runtime.devices import one_core_each
from spoofkit.runtime.files import NARROW
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.training import seconds_per_step
from spoofkit.synthesis.generator import Generator
from spoofkit.synthesis.writing import generated

# %%
study = Study("paper_networks", data, preset, out)
everything, fingers = study.open_sets().each_finger(study.sized(99, 1)), study.sized(50, 2)
train, reserved = (everything.where(split=split) for split in ("train", "test"))
ours, papers = Generator.load(), Generator.load(NARROW)

# %% [markdown]
# ## What it draws
#
# The first 24 fingers, with none picked or dropped.

# %%
sets = {"paper-narrow": generated(NARROW, "narrow", 2 * fingers, 2, ["live"])}
study.picture("narrow", plots.sheet(sets["paper-narrow"]))

# %% [markdown]
# We also swap each network alone into the shipped generator, so that a gap can be traced to its stage.
# The real prints are from the sensor that the renderer learned.

# %%
for name, drawing, painting in (("BigGAN alone", papers, ours), ("renderer alone", ours, papers)):
    with TemporaryDirectory(dir=cache_root()) as folder:
        for stage in (drawing.master, ours.distortion, painting.texture):
            stage.save(Path(folder))
        sets[name] = generated(Path(folder), "narrow", fingers, 2, ["live"])
real = study.open_sets("neurotech-crossmatch").each_finger(2)
sets = {"real": study.sized(real, real.sample(4))} | sets
measures = {name: quality.overview(prints, 2 * fingers) for name, prints in sets.items()}
study.report("measures", pd.DataFrame(measures))

# %% [markdown]
# ## The audit
#
# As for [the default model](shipped_audit.ipynb), one print of each finger meets every training print.

# %%
made = sets["paper-narrow"].each_finger()
found = audit(made, train, control=reserved, planted=study.sized(20, 1), sample=0)
study.report("search", found.table.assign(fingers=len(made)))

# %%
fields, sides = (
    list(copies.measured_fields(made)[1]),
    (train.each_finger(4), reserved.each_finger(4)),
)
optical = train.where(sensor="neurotech-crossmatch")
rows = copies.flow_check(fields, *sides) | copies.patch_check(made, optical, study.sized(100, 4))
study.report("checks", Checks(rows).table)

# %% [markdown]
# ## A step at full size
#
# Each network takes a step at the paper's size and batch, on one core. The last column extends it to the `paper`
# preset's schedule, for one fit to live prints and one detector.

# %%
steps, full = {}, PRESETS[study.sized("paper", "paper-smoke")]
for name, make, count in duration.jobs(optical, full, fits=1, detectors=1):
    with one_core_each():
        seconds = seconds_per_step(task := make(), steps=1)
    steps[name] = {
        "million parameters": duration.million_parameters(task),
        "seconds a step": seconds,
        "days for the schedule": seconds * count / 86_400,
    }
study.report("steps", pd.DataFrame(steps).T)

# %% [markdown]
# ## What this shows
#
# A GAN that had collapsed would draw one finger again and again, and its impostor pairs would match.
# A renderer that lost the ridges would leave its genuine pairs unmatched. The table of measures tests both.

# %%
study.record(seed=0)
