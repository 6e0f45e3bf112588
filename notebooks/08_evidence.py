# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Does it help on real spoofs?
#
# *With two sensors, several seeds and a strong baseline, what do synthetic prints add?*
#
# Every figure on this page is recorded from [two LivDet subsets](../data_cards/livdet-subsets.md), in
# percent. They are not official LivDet results.

# %% tags=["hide-input"]
import pandas as pd
from IPython.display import Markdown

from spoofkit.book import plots, results

SETS = ("livdet2011", "livdet2015")


def each_set(table):
    return {name: results.table("detection", f"{name} {table}") for name in SETS}


# %% [markdown]
# ## Ideas, on validation fingers
#
# A quarter of the `livdet2011` training fingers fit the generator, the teacher and the detectors,
# and the other fingers validate them. The starting recipe has no teacher. Each row changes one thing
# in it, in every arm that it applies to, so the real-only baseline gains from whatever helps it. The
# figure is the patch branch's D-EER, as a mean of two detector seeds on one generator fit. Lower is
# better. A point is noise, and under *synthetic only* so are several.
#
# | Row | The hypothesis |
# |---|---|
# | High-pass filter | The detector needs the ridges' shape and contrast, which [grain](#eq-grain) discards. |
# | Mixed to the last step | Synthetic prints need no real finish. |
# | Separate normalisation | They harm only by shifting the batch statistics. |
# | Augmentation | Blur and noise hide the generator's marks better than they hide the real cue. |
# | Soft labels | The images are good enough, but their labels overstate how clear each patch is. |
# | Teacher in the renderer's training | The discriminator misses cues that a detector would insist on. |
# | Mixed materials | Blends of the learned material with simulated ones widen the spoof class. |
#
# The last two are the paper's suggestions.

# %%
results.table("ideas", "ideas").round(1)

# %% [markdown]
# The default recipe is the starting one with the teacher in the renderer's training. It uses no soft
# labels, so "synthetic only" below is the files that `spoofkit generate` writes, given to a fresh
# detector that sees no real image and no teacher.
#
# ## The protocol
#
# - Each arm trains five detectors with the same steps and seeds. They alternate between two fits of
#   the generator, and a figure is their mean.
# - Brackets hold a 95% interval from resampling the test fingers, paired for differences.
# - With a share of the real fingers, the generator and its teacher see only that share, and the
#   renderer's steps shrink with its square root. *Generator saw all* is the paper's easier protocol.
# - **The test splits were scored only after the recipe was frozen**: `livdet2015` twice, for this page,
#   and `livdet2011` five times, for this page and the recorded run of the other chapters. Between the
#   rounds, scoring moved from minutiae to a grid, for speed and by validation figures. Before all that,
#   trial renderers were compared on `livdet2011`'s, so it had a say in the overall design.
# - The sets have 200 and 210 live test images, which cannot resolve 0.2% FDR. TDR here means "with
#   no false detection", and hangs on one score. Judge gains by the D-EER.
# - `livdet2015` has two subjects to train on, one to validate on and three to test on. Resampling its
#   fingers understates its uncertainty, so it cannot carry a claim alone.

# %%
mixes = each_set("mixes")
results.with_intervals(pd.concat(mixes)).round(1)

# %% [markdown]
# *Real live + simulated* is the case of a user who has no spoofs: one generator, fitted to the live
# prints alone, adds its six simulated materials. *As `detector train` chooses* takes, for each seed,
# the real-only detector unless the other is clearly better on validation fingers. *With the
# teacher's labels* is the control for the teacher: its soft labels train the patch branch, on real
# prints alone. *Scored at minutiae* is the control for the grid: the same networks, with the paper's
# choice of patches.
#
# ## Differences
#
# A verdict needs the whole interval of the change in D-EER on one side of zero.

# %%
label = "change in D-EER (points): left of zero is better"
plots.differences("Each comparison, with its 95% interval.", each_set("gains"), "D-EER", label)

# %%
gains = pd.concat(each_set("gains"))
gains["verdict"] = "no clear difference"
gains.loc[gains["D-EER high"] < 0, "verdict"] = "better"
gains.loc[gains["D-EER low"] > 0, "verdict"] = "worse"
results.with_intervals(gains)

# %%
plots.det("DET curves on real test prints. Lower is better.", each_set("DET"))

# %%
labels = "real fingers (%)", "TDR at 0.2% FDR (%)"
plots.curves("Detection against the share of real data.", each_set("shares"), *labels)

# %% [markdown]
# ## Other operating points
#
# ACE and each material's APCER are at the threshold that the validation fingers set.

# %%
pd.concat(each_set("operating points")).round(1)

# %% [markdown]
# ## A material that it never saw
#
# The `livdet2011` detectors score 23 wood-glue spoofs against that set's live test prints. The spoofs
# were captured two years later, so a detector may also be reacting to that. The mixed materials are
# blends of the learned one with simulated silicone, gelatine, latex and clay.

# %%
results.with_intervals(results.table("detection", "wood glue"))

# %% [markdown]
# ## A sensor that it never saw
#
# Each set's detectors score the other set's test split. A D-EER of 50 is chance.

# %%
crossed = {f"trained on {name}": table for name, table in each_set("other sensor").items()}
results.with_intervals(pd.concat(crossed))

# %% [markdown]
# ## Against our own goals
#
# These go beyond the paper's results, which [the scorecard](10_scorecard.ipynb) takes up.

# %%
goals = {}
for name, table in mixes.items():
    tdr, eer = table["TDR"], table["D-EER"]
    alone, both, quarter = "real only", "real + synthetic", "25% real + synthetic"
    halved = 100 - tdr[both] <= (100 - tdr[alone]) / 2 and eer[both] <= eer[alone] / 2
    goals[name] = {
        "Synthetic only: TDR of 75% or more": tdr["synthetic only"] >= 75,
        "Real live + synthetic: TDR of 90% or more": tdr["real live + synthetic"] >= 90,
        "Real + synthetic: half the misses and half the D-EER of real only": halved,
        "25% real + synthetic: the TDR of all the real data": tdr[quarter] >= tdr[alone],
    }
pd.DataFrame(goals).map({True: "met", False: "missed"}.get)

# %% [markdown]
# ## What this shows

# %% tags=["remove-input"]
added = gains.xs("real + synthetic, against real only", level=1)["verdict"]
lines = [
    f"- On `{name}`, adding synthetic prints gives a D-EER of {eer['real + synthetic']:.1f}% against "
    f"{eer['real only']:.1f}%: **{added[name]}**. Alone they give {eer['synthetic only']:.1f}%, and "
    f"simulated spoofs in place of real ones give {eer['real live + simulated']:.1f}%."
    for name, eer in ((name, table["D-EER"]) for name, table in mixes.items())
]
Markdown("\n".join(lines))

# %% [markdown]
# That is a finding about *these* small detectors, and a generator fitted to a few hundred images. It
# cannot say what the paper's networks would do with a hundred times the data.
# And with about 200 live test images, a gain of a point in D-EER would be too small to see.
#
# ## Things to try
#
# - Compare each change in D-EER with the column *D-EER sd over seeds*. Which could one seed have shown?
# - Add a hypothesis of your own to `benchmarks/ideas.py`, which uses no test image.
