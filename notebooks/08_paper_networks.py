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
# *What do the small designs give up, and what do they gain?*
#
# With `PRESET=paper`, the earlier chapters run on BigGAN, the full encoder-decoder and two Inception
# v3 networks. That needs a GPU and far more prints than we have, and **we have not trained them to
# the end at full size**. This page shows what was run. Every figure on it is recorded from real
# prints; [the map of the paper](../docs/paper.md) lists each substitution.

# %% tags=["hide-input"]
from spoofkit.book import plots, results
from spoofkit.book.tables import Captioned
from spoofkit.data.images import decode

# %% [markdown]
# ## Full size, for a few steps
#
# Each network took optimiser steps on real prints at the paper's size and batch, stopped, and
# resumed from its checkpoint. The last column extends the measured step to the preset's schedule.

# %%
Captioned("Recorded: one step at full size.", results.table("paper-networks", "steps"))

# %% [markdown]
# ## Narrow, for minutes
#
# We trained a narrow BigGAN and a narrow paper-style renderer on the open sets, and swapped each
# into the shipped generator. Their training is a tiny fraction of the paper's, so the comparison
# says what two cores buy with each design, which need not even be a finger. It does not say which
# design is better at full size.

# %%
Captioned("Recorded: the narrow trainings.", results.table("paper-networks", "training"))

# %%
designs = results.table("paper-networks", "measures")
sheet, names = decode(results.FOLDER / "narrow.png")[0], list(designs.columns[1:])
prints = [sheet[:, 512 * n : 512 * (n + 1)] for n in range(len(names))]
plots.gallery("What each pair of stages draws after that training.", {"": prints}, names)
Captioned("Recorded: means and match scores for each pair of stages.", designs)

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
# The paper's designs run here and resume, and the tables give what they cost. Nothing on this
# page shows what they draw after a full training, so it is no evidence against them.
#
# ## Things to try
#
# - With a GPU, run `make book PRESET=paper DATA=path`, and compare its scores with the recorded ones.
# - Raise the widths in [the study](studies/paper_networks.ipynb). At what cost does BigGAN begin to draw a core?
