# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The paper's networks at full size
#
# *Would the `paper` preset's networks learn, or have they a fault that wastes days?*
#
# BigGAN and the renderer have the paper's 48 base channels and batch sizes here, and a small share of its
# steps. The recipe is that of [`paper-narrow`](../../data_cards/shipped-models.md). It is meant for a GPU.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from spoofkit.book import plots
from spoofkit.book.study import Study
from spoofkit.evaluation import quality
from spoofkit.runtime.cache import cache_root
from spoofkit.runtime.presets import PRESETS
from spoofkit.synthesis.retraining import papers_networks
from spoofkit.synthesis.writing import generated

# %%
study = Study("full_size", data, preset, out)
paper = PRESETS[study.sized("paper", "paper-smoke")]
schedules = {
    "BigGAN": replace(paper.master, steps=study.sized(4000, 2)),
    "renderer": replace(paper.texture, steps=study.sized(2000, 1)),
}
table = pd.DataFrame({name: asdict(schedule) for name, schedule in schedules.items()})
study.report("training", table.T[["width", "steps", "batch"]].astype(int))

# %% [markdown]
# The sheet has the first 24 fingers, with none picked or dropped.

# %%
optical, fingers = study.open_sets("neurotech-crossmatch"), study.sized(50, 2)
with TemporaryDirectory(dir=cache_root()) as folder:
    papers_networks(optical, Path(folder), tuple(schedules.values()))
    made = generated(Path(folder), "full size", fingers, 2, ["live"])
study.picture("full-size", plots.sheet(made))

# %%
sets = {"real": study.sized(optical.each_finger(2), optical.sample(4)), "full size": made}
study.report("measures", pd.DataFrame({k: quality.overview(p, fingers) for k, p in sets.items()}))

# %% [markdown]
# ## What this shows
#
# It says what minutes on a GPU buy at full size. It cannot say what the whole schedule would draw from
# the paper's 38,164 live prints.

# %%
study.record(seed=0)
