# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The paper's method against ours
#
# *From the same real prints, whose invented fingers teach a detector more?*
#
# Both generators start from weights that learned the [open sets](../../data_cards/open-sets.md), and are
# fitted to the training split of [`livdet2011`](../../data_cards/livdet-subsets.md). The paper's runs its
# whole chain at the narrow width, with the binariser and the identity loss. This study scores the test
# split, so run it only for a frozen recipe. It is meant for a GPU.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
import time
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from spoofkit.book.run import Run
from spoofkit.book.study import Study
from spoofkit.evaluation import reports
from spoofkit.runtime.devices import cores

# %%
study = Study("paper_chain", data, preset, out)
presets = {"our": preset, "the paper's": study.sized("paper-narrow", "paper-smoke")}
runs = {name: Run(study.folder("livdet2011"), chosen) for name, chosen in presets.items()}
test, seeds = runs["our"].test, range(study.sized(2, 1))
side_by_side = Parallel(study.sized(max(1, cores() * 3 // 4), 1))

# %% [markdown]
# ## Fitting
#
# With enough cores the two fits run side by side, on one device. Start from an empty cache, or the
# minutes will be too few.


# %%
def fitted(run):
    start = time.monotonic()
    run.model
    return (time.monotonic() - start) / 60, run.synthetic


minutes, sets = zip(*side_by_side(map(delayed(fitted), runs.values())), strict=True)
sources = {"real prints": runs["our"].train}
sources |= {f"{name} generator": made for name, made in zip(runs, sets, strict=True)}

# %% [markdown]
# Three live prints and three spoofs, from our generator above and the paper's below.

# %%
sides = [[made.where(label=label).each_finger() for label in ("live", "spoof")] for made in sets]
rows = [np.hstack([p.read() for side in both for p in side.prints[:3]]) for both in sides]
study.picture("paper-chain", np.vstack(rows))

# %% [markdown]
# ## Detection
#
# Each source alone trains each detector: ours, and the paper's SpoofBuster at half its width, for a
# small share of its steps. Figures are in percent, with refusals off. Intervals resample the test fingers.


# %%
def scored(run, prints, seed):
    return run.detector(prints, seed=seed).scores(test)


arms = list(product(runs, sources))
scores = side_by_side(delayed(scored)(runs[a], sources[b], s) for a, b in arms for s in seeds)
scores = dict(zip(arms, np.reshape(scores, (len(arms), len(seeds), -1)), strict=True))
spent = dict(zip(sources, (np.nan, *minutes), strict=True))
rows = {
    f"{a} detector, from {b}": {"minutes to fit": spent[b], **reports.headline(found, test)}
    for (a, b), found in scores.items()
}
study.report("detection", pd.DataFrame(rows).T)

# %% [markdown]
# ## What this shows
#
# Rows with the same detector differ only in the prints that trained it. The paper's networks are narrow
# here, and get a fiftieth of its steps on a hundredth of its prints. So this says which method suits a
# small data set and a few minutes, and not which would win at the paper's scale.

# %%
study.record(seed=f"0 to {seeds[-1]}")
