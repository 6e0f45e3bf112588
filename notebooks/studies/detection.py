# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Training on synthetic prints
#
# *Can invented fingers stand in for real ones, or add to them?*
#
# For each of [the LivDet subsets](../../data_cards/livdet-subsets.md), one generator is fitted to the
# training split. Its set has about as many prints as that split, so every detector gets the same
# steps. So that each knows only its mix, it starts from random weights, and gets twice the default
# steps. This study scores the test splits, so run it only for a frozen recipe.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd

from spoofkit.book.run import Run
from spoofkit.book.study import Study
from spoofkit.detector import metrics
from spoofkit.detector.designs import train_detector
from spoofkit.detector.model import scores_of
from spoofkit.evaluation import reports

# %%
study = Study("detection", data, preset, out)
runs = {name: Run(study.folder(name), preset) for name in ("livdet2011", "livdet2015")}
seeds, REAL = range(study.sized(5, 2)), "real only"
ARMS = (REAL, "synthetic only", "real + synthetic")
plan = replace(study.settings.detector, pretrained=False, steps=2 * study.settings.detector.steps)

# %% [markdown]
# ## The mixes, with five seeds
#
# The mixes are those of [the detection chapter](../07_detection.ipynb). Refusals are off, and figures
# are in percent. Intervals come from resampling the test fingers, so they leave out the luck of the
# generator's seed. The larger set, `livdet2011`, also gets the paper's fourth mix.

# %%
mixes = {name: {arm: run.mixes[arm] for arm in ARMS} for name, run in runs.items()}
mixes["livdet2011"] = runs["livdet2011"].mixes
detectors, scores = {}, {}
for name, run in runs.items():
    detectors[name] = {
        k: [train_detector(v, plan, s) for s in seeds] for k, v in mixes[name].items()
    }
    scores[name] = {arm: scores_of(some, run.test) for arm, some in detectors[name].items()}

# %%
for name, run in runs.items():
    table = pd.DataFrame({k: reports.headline(s, run.test) for k, s in scores[name].items()}).T
    spoof = run.test.spoof
    each = [
        [metrics.equal_error_rate(r[~spoof], r[spoof]) for r in s] for s in scores[name].values()
    ]
    table["D-EER sd over seeds"] = 100 * np.std(each, 1, ddof=1)
    study.report(f"{name} mixes", table)

# %% [markdown]
# Both sides of a comparison face the same fingers, so we resample the difference.

# %%
for name, run in runs.items():
    own = scores[name]
    others = [k for k in own if k != REAL]
    rows = {f"{k}, against {REAL}": reports.headline(own[k], run.test, own[REAL]) for k in others}
    study.report(f"{name} gains", pd.DataFrame(rows).T)

# %% [markdown]
# The DET curves: spoofs missed, for each share of live prints rejected.

# %%
for name, run in runs.items():
    curves = {arm: reports.det(scores[name][arm], run.test) for arm in ARMS}
    study.report(f"{name} DET", pd.DataFrame(curves))

# %% [markdown]
# ## A material that no detector saw
#
# The `livdet2011` detectors score wood-glue spoofs against that set's live test prints. The spoofs
# were captured two years later, so a detector may also be reacting to that.

# %%
glue = study.load("livdet2013-biometrika-woodglue").scoped("glue")
unseen = runs["livdet2011"].test.where(label="live") + glue
rows = {k: reports.headline(scores_of(detectors["livdet2011"][k], unseen), unseen) for k in ARMS}
study.report("wood glue", pd.DataFrame(rows).T)

# %% [markdown]
# ## What this shows
#
# *Synthetic only* says how much of what a detector needs survives in invented fingers. *Real +
# synthetic* says whether they add anything, though the generator knows only what those same real
# prints showed it. With about 200 live test prints, a change of a point in D-EER is too small to see.

# %%
study.record(seed=f"0 to {seeds[-1]}")
