# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Fitted generators against real prints
#
# *After `spoofkit fit`, how like its sensor's prints are a generator's?*
#
# These are the generators of [the detection study](detection.ipynb), one for each of
# [the LivDet subsets](../../data_cards/livdet-subsets.md).

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from spoofkit.book.run import Run
from spoofkit.book.study import Study
from spoofkit.detector.validation import Validation, validated
from spoofkit.evaluation import comparing, quality
from spoofkit.ridges import nbis

# %%
study = Study("fitted", data, preset, out)
runs = {name: Run(study.folder(name), preset) for name in ("livdet2011", "livdet2015")}
count = study.sized(100, 2)

# %% [markdown]
# Invented fingers in each sensor's style: three live, and the same three in its commonest material.

# %%
rows = []
for run in runs.values():
    parts = (run.synthetic.where(material=m).each_finger() for m in run.train.materials[:2])
    row = np.hstack([item.read()[:, -420:][:, :340] for part in parts for item in part.prints[:3]])
    rows.append(np.pad(row, [(0, 0), (0, 2040 - row.shape[1])], constant_values=255))
study.picture("fitted", np.vstack(rows))

# %% [markdown]
# ## Minutiae and quality
#
# The real side is the training split, whose people the generator imitates. *Spread* is the synthetic
# standard deviation as a share of the real one. A material with under ten real prints is left out.

# %%
rows = {}
for name, run in runs.items():
    for material in run.train.materials:
        sides = [p.where(material=material).sample(count) for p in (run.train, run.synthetic)]
        if len(sides[0]) >= study.sized(10, 2):
            real, made = map(quality.measures, sides)
            for k in ("NFIQ 2", "minutiae"):
                a, b = real[k].mean(), made[k].mean()
                rows[f"{name}, {material}: {k}"] = (
                    a,
                    b,
                    100 * (b / a - 1),
                    made[k].std() / real[k].std(),
                )
study.report("measures", pd.DataFrame(rows, ["real", "synthetic", "gap (%)", "spread"]).T)

# %% [markdown]
# ## Does a finger match itself?
#
# The share of pairs of one finger that reach 40 in Bozorth3, in percent. Real pairs across materials
# need a spoof and a live print whose names give the same finger.


# %%
def matched(prints, first, second):
    others = None if first == second else prints.where(material=second)
    found = quality.genuine_scores(prints.where(material=first), count, others)
    return 100 * np.mean(found >= nbis.MATCH) if len(found) else np.nan


rows = {}
for name, run in runs.items():
    live, spoof = run.train.materials[:2]
    for a, b in ((live, live), (spoof, spoof), (live, spoof)):
        rows[f"{name}: {a} against {b}"] = [matched(p, a, b) for p in (run.train, run.synthetic)]
study.report("matching", pd.DataFrame(rows, ["real", "synthetic"]).T)

# %% [markdown]
# ## Each side's detector on the other's prints
#
# The first rows are the paper's Table III: a detector that trained on real prints judges synthetic ones
# at its own threshold. In the second, one that trained on synthetic prints alone judges the real test
# split; its threshold comes from its own training prints. Errors are with refusals off, and the last
# column gives the refusals.


# %%
def errors(detector, prints):
    wrong = (detector.scores(prints) > detector.threshold) != prints.spoof
    refused = detector.judge(prints)["score"].isna()
    return [100 * np.mean(x) for x in (wrong[~prints.spoof], wrong[prints.spoof], refused)]


rows = {}
for name, run in runs.items():
    taught = run.detector(made := run.synthetic)
    taught = validated(taught, made, Validation(made, taught.scores(made)))
    rows[f"{name}: real-trained, on synthetic prints"] = errors(run.judge, made)
    rows[f"{name}: synthetic-trained, on real prints"] = errors(taught, run.test)
study.report("crossed", pd.DataFrame(rows, ["live rejected", "spoofs missed", "not judged"]).T)

# %% [markdown]
# ## Can they be told apart?
#
# A fresh network learns to tell real patches from generated ones, and is scored on the real test split
# and on invented fingers that it never saw. An AUC of 0.5 is chance.

# %%
areas = {
    name: comparing.telling_apart(run.train, run.test, run.synthetic, study.settings.detector)[
        "AUC"
    ]
    for name, run in runs.items()
}
study.report("telling apart", pd.DataFrame(areas))

# %% [markdown]
# ## What this shows
#
# The first two tables ask what a matcher's tools make of the prints, and the last two what a network
# does. A set can teach a detector well and still be easy to tell from real prints, since the detector
# needs only what separates live from spoof.

# %%
study.record(seed=0)
