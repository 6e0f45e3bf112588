# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # When real prints are scarce
#
# *Do invented materials give a detector what its real prints lack?*
#
# The shipped network was **pretrained** on generated prints alone. Here it meets a **baseline**: the same
# network from random weights, with the same real prints, batches and steps. This study scores the test
# splits of [the LivDet subsets](../../data_cards/livdet-subsets.md), so run it only for a frozen recipe.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
from dataclasses import replace

import pandas as pd

from spoofkit.book.run import Run
from spoofkit.book.study import Study
from spoofkit.detector.designs import train_detector
from spoofkit.detector.model import scores_of
from spoofkit.evaluation import reports

# %%
study = Study("scarcity", data, preset, out)
runs = {name: Run(study.folder(name), preset) for name in ("livdet2011", "livdet2015")}
seeds, SIZES = range(study.sized(5, 1)), {"a tenth": 0.1, "a quarter": 0.25, "all": 1}
SHARES = {"livdet2011": list(SIZES), "livdet2015": ["a tenth", "all"]}
ARMS = {
    "baseline": replace(study.settings.detector, pretrained=False),
    "pretrained": study.settings.detector,
}

# %% [markdown]
# ## A share of the fingers
#
# Each of five seeds draws its own share of the training fingers, and both arms get that draw. Figures
# are means in percent, with refusals off. Intervals resample the test fingers, so they leave out the
# luck of the draw, which is large for a tenth. The smaller set has no row for a quarter.

# %%
detectors = {
    (name, share, arm): [train_detector([run.train.share(SIZES[share], s)], plan, s) for s in seeds]
    for name, run in runs.items()
    for share in SHARES[name]
    for arm, plan in ARMS.items()
}
scores = {key: scores_of(some, runs[key[0]].test) for key, some in detectors.items()}

# %%
for name, run in runs.items():
    cases = [(share, arm) for share in SHARES[name] for arm in ARMS]
    rows = {", ".join(case): reports.headline(scores[name, *case], run.test) for case in cases}
    study.report(f"{name} shares", pd.DataFrame(rows).T)

# %% [markdown]
# Both arms face the same fingers, so we resample the difference: pretrained less baseline. One row
# is the paper's Figure 8, which sets a quarter of the fingers against a baseline that has all of them.

# %%
PAIRS = {share: (share, share) for share in SIZES} | {
    "a quarter, against all": ("a quarter", "all")
}
for name, run in runs.items():
    rows = {
        row: reports.headline(scores[name, a, "pretrained"], run.test, scores[name, b, "baseline"])
        for row, (a, b) in PAIRS.items()
        if a in SHARES[name]
    }
    study.report(f"{name} gains", pd.DataFrame(rows).T)

# %% [markdown]
# ## No prints of the attacker's material
#
# The detectors that had all of `livdet2011` score wood-glue spoofs against its live test prints. The
# spoofs were captured two years later, so a detector may also be reacting to that.

# %%
glue = study.load("livdet2013-biometrika-woodglue").scoped("glue")
unseen = runs["livdet2011"].test.where(label="live") + glue
found = {arm: scores_of(detectors["livdet2011", "all", arm], unseen) for arm in ARMS}
rows = {arm: reports.headline(found[arm], unseen) for arm in ARMS}
rows["change"] = reports.headline(found["pretrained"], unseen, found["baseline"])
study.report("wood glue", pd.DataFrame(rows).T)

# %% [markdown]
# ## No spoofs at all
#
# Live patches that were made crisper and stripped of their pores stand in for the spoofs. That damage
# was chosen with the two training splits' spoofs in view, so these rows flatter it for other materials.

# %%
rows = {}
for name, run in runs.items():
    some = [run.detector(run.train.where(label="live"), seed=seed) for seed in seeds]
    rows[name] = reports.headline(scores_of(some, run.test), run.test)
study.report("live only", pd.DataFrame(rows).T)

# %% [markdown]
# ## What lost
#
# These were tried on fingers held out of the training splits, with few seeds, and their code is gone.
#
# | Idea | It did worse than |
# |---|---|
# | Short pretraining to know a patch's own image, then a light finish | The baseline, on a tenth of `livdet2011` |
# | Live only: the distance from the live prints' features | Crisp, poreless casts, on `livdet2011` |
# | Live only: chips, specks, ragged edges, blots or thinning as the spoofs | The same |
# | Live only: training without changes of tone | Keeping them, on a new subject of `livdet2015` |
#
# Prints from a generator fitted to the user's own have [a study of their own](detection.ipynb).
#
# ## What this shows
#
# Pretraining helped only where the whole interval of the change in D-EER is below zero. It saw no LivDet
# print, but its kinds of damage were written with both training splits in view, which is more than a user
# with a tenth would have. The baseline has equal steps on the real prints,
# but none in place of the pretraining's, and it may still be learning when it stops. For one with twice
# the steps, see *real only* in [the study of mixes](detection.ipynb).

# %%
study.record(seed=f"0 to {seeds[-1]}")
