# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The paper's own networks
#
# *Does the paper's own method work, and what does ours gain on it?*
#
# At full size, BigGAN, the paper's renderer and SpoofBuster need a GPU and far more prints than we have,
# and **we have not trained them at that size**. So we trained narrow copies on a processor, and ship the
# generator as `paper-narrow`. Every table here is recorded from real prints.
# [The map of the paper](../docs/paper.md) lists each substitution and stabiliser.

# %% tags=["hide-input"]
import numpy as np

from spoofkit.book import plots, results
from spoofkit.book.tables import Captioned
from spoofkit.data.images import decode
from spoofkit.synthesis.generator import Generator

# %% [markdown]
# ## What they draw
#
# BigGAN draws a master print, the distortion model presses it, and the paper's renderer paints it.
# [The study](studies/paper_networks.ipynb) has a sheet of 24 fingers at full size, and their leakage audit.

# %%
generators = {"paper-narrow": Generator.load("paper-narrow"), "default": Generator.load()}
plots.gallery(
    "The first four fingers of each shipped model.",
    {name: [model.image(n) for n in range(4)] for name, model in generators.items()},
)

# %% [markdown]
# The table asks three things of them. Is their count of minutiae within 27% of real, which is the paper's
# own gap? Do two impressions of a finger match? And do different fingers not, as they would if the GAN had
# collapsed? In the last two columns, one of the paper's networks works with the default model's other
# stages, which traces a gap to its source.

# %%
designs = results.table("paper-networks", "measures")
Captioned("Recorded: means and match scores of real prints, and of the paper's networks.", designs)

# %% [markdown]
# ## The paper's method against ours
#
# Both generators were fitted to the training split of [`livdet2011`](../data_cards/livdet-subsets.md),
# the paper's by its whole chain of renderers.

# %%
sheet = decode(results.FOLDER / "paper-chain.png")[0]
rows = dict(zip(("ours", "the paper's"), np.vsplit(sheet, 2), strict=True))
plots.gallery(
    "Recorded: invented fingers from each fitted generator.",
    {name: np.hsplit(row, 6) for name, row in rows.items()},
    ["live"] * 3 + ["spoof"] * 3,
)

# %% [markdown]
# Each source alone then trained our detector and a narrow SpoofBuster, which were tested on real prints.
# Compare rows that have the same detector: a lower D-EER means that the source taught it more. This is one
# seed, so it differs from the means of five in [Detection](07_detection.ipynb). The rows of real
# prints show how much each detector can learn at all in its steps, and SpoofBuster gets very few.

# %%
Captioned(
    "Recorded: detection on real test prints (%), and the minutes that each generator took to fit.",
    results.table("paper-chain", "detection"),
)

# %% [markdown]
# ## What full size would cost
#
# The last column extends one measured step to the `paper` preset's schedule, on one core.
# On a GPU, `make gpu` times the same steps.

# %%
Captioned("Recorded: one step at full size.", results.table("paper-networks", "steps"))

# %% [markdown]
# ## The identity loss
#
# The identity loss of [](#eq-renderer) uses our own [embedding](../data_cards/shipped-models.md), since DeepPrint's
# weights are not public. Here is its verification error on real fingers that it never saw, beside
# Bozorth3's on the same pairs. It describes ridge flow and spacing more than minutiae.

# %%
Captioned("Recorded: errors of verification.", results.table("shipped", "embedding"))

# %% [markdown]
# ## What this shows
#
# The tables say what the paper's designs do with a few hundred prints and a few hours on a processor. The
# paper had a hundred times the prints, wider networks and a GPU, so a poor figure here is no evidence
# against its results.
#
# ## Things to try
#
# - Run `spoofkit generate narrow --model paper-narrow --fingers 10 --impressions 3`, and look closely.
# - With a GPU, run `make book PRESET=paper DATA=path`, and compare its scores with the recorded ones.
