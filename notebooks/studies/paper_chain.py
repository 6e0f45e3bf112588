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
# split, so run it only for a frozen recipe.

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
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import cores, one_core_each
from spoofkit.runtime.files import write_text
from spoofkit.synthesis.fitting import fit

# %%
study = Study("paper_chain", data, preset, out)
presets = {"our": preset, "the paper's": study.sized("paper-narrow", "paper-smoke")}
runs = {name: Run(study.folder("livdet2011"), chosen) for name, chosen in presets.items()}
test = runs["our"].test
side_by_side = Parallel(study.sized(min(2, cores()), 1))

# %% [markdown]
# ## Fitting
#
# Each fit has one core. Its minutes are kept in the cache with its model, and are too few if an earlier
# run had already trained some of it.


# %%
def fitted(run):
    note, start = cached(fit.__module__, "minutes", run.key), time.monotonic()
    with one_core_each():
        run.model
    if not note.exists():
        write_text(note, str((time.monotonic() - start) / 60))
    return float(note.read_text()), run.synthetic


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
# Each source alone trains each detector: ours, and the paper's SpoofBuster narrowed, for a small
# share of its steps. Figures are in percent, from one seed, with refusals off. Intervals resample the
# test fingers.


# %%
def scored(run, prints):
    return run.detector(prints).scores(test)[None]


arms = list(product(runs, sources))
scores = side_by_side(delayed(scored)(runs[a], sources[b]) for a, b in arms)
spent = dict(zip(sources, (np.nan, *minutes), strict=True))
rows = {
    f"{a} detector, from {b}": {"minutes to fit": spent[b], **reports.headline(found, test)}
    for (a, b), found in zip(arms, scores, strict=True)
}
study.report("detection", pd.DataFrame(rows).T)

# %% [markdown]
# ## What this shows
#
# Rows with the same detector differ only in the prints that trained it. The paper's networks are narrow
# here, and get under a hundredth of its steps on a hundredth of its prints. So this says which method suits a
# small data set and a few minutes, and not which would win at the paper's scale.

# %%
study.record(seed=0)
