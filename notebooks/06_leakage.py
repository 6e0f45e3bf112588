# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Leakage
#
# *Is anybody's finger in the synthetic set?*
#
# A generator can memorise its training data, and a finger cannot be changed like a password. To find
# out, we match synthetic fingers against the training prints. The paper made 57.2 million comparisons
# and found 50 above its threshold. But among that many pairs, strangers match too. At a false accept
# rate $p$, $N$ comparisons give
#
# $$
# \mathbb E[\text{hits}] = N p
# $$ (eq-chance)
#
# by chance alone, which is about 5,700 at the paper's nominal 0.01%. So a count of hits means nothing
# by itself. We need a **negative control**, to know what chance gives, and a **positive control**, to
# know that we would see a leak.

# %% tags=["parameters", "hide-input"]
data = None  # a folder or manifest of prints; None runs on the stand-in
preset = "cpu"
sensor = None
ppi = None
seed = 0
show_real = False

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from spoofkit.book import diagrams, plots, results
from spoofkit.book.run import Run
from spoofkit.leakage import copies, planting
from spoofkit.leakage.audit import audit
from spoofkit.leakage.search import search
from spoofkit.master import fields
from spoofkit.master.designs import train_master
from spoofkit.ridges import nbis
from spoofkit.runtime.seeds import stream

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## The search
#
# We take one live print of each synthetic finger. The **seen** prints are those of the generator's
# training fingers, and the **unseen** ones are other fingers from the same sensor.
#
# Bozorth3 takes a millisecond or two for each pair, which is most of a day for the paper's search. So
# beyond 20,000 pairs, a **shortlist** goes first. It describes each minutia by 128 numbers that map
# its neighbours, compares all those descriptions in a few large matrix products, and passes the 50
# likeliest real prints to Bozorth3.

# %%
effort = run.settings.book.pairs // 300 + 2
seen, outside = run.train.each_finger(2).sample(100 * effort), run.validation + run.test
known = {item.content for item in run.train}
unseen = outside.filter(lambda p: p.finger not in run.train.fingers and p.content not in known)
unseen = unseen.each_finger(2).sample(len(seen))
probes = run.synthetic.where(label="live").each_finger()
found = audit(probes, seen, control=unseen, planted=effort)
run.report("leakage", found.table.assign(fingers=len(probes)))

# %% [markdown]
# Where does the threshold come from? Bozorth3's usual 40 suits one comparison, and [](#eq-chance)
# says that it cannot suit millions. So we score pairs of different real fingers, fit an exponential
# to the top of those scores, and take the score that strangers would reach once in twenty searches
# of this size, or 40 if that is higher. The dashed part is **extrapolated**: too few strangers score there.

# %%
plots.tail("How often two different fingers reach a score.", found.strangers, found.threshold)

# %% [markdown]
# ## The negative control
#
# Without leakage, a synthetic finger has no reason to prefer the seen prints. Each row counts hits on
# both kinds. *Chance* shares them out by the number of prints, and its 95% interval comes from calling
# other subjects unseen at random. *Best match* needs no threshold, so it can show a faint preference.

# %%
run.report("control", found.control)

# %% [markdown]
# ## The positive controls
#
# An audit that finds nothing might simply be blind. So it plants four kinds of leak, and sends them
# through the same search. The share found is its power, which is lower on poor prints.

# %%
run.report("planted", found.planted)

# %% [markdown]
# We made those leaks ourselves. Would we catch a generator that really had memorised? We give stage 1
# two million weights and only four prints, train it to reproduce them, and run its fingers through
# stages 2 and 3. Its prints are not shown, for the reason that this chapter exists.

# %%
leaked = planting.overfitted(seen.where(label="live").sample(4), count=max(effort, 6))
best = search(leaked, nbis.templates(seen), exhaustive=False).scores.max(1)
counts = {"fingers": len(best), "flagged": (best >= found.threshold).sum(), "highest": best.max()}
run.report("overfitted", pd.DataFrame(counts, ["overfitted generator"]))

# %% [markdown]
# ## The closest pairs
#
# Like the paper's Figure 7, these are the highest scores of the search, seen or unseen, with rings on
# the minutiae that line up.
# Among so many pairs, some always do. Unless real prints may be shown, a synthetic print
# that reaches 40 is left out too, since it may be somebody's finger.

# %%
closest = found.found.closest(len(probes))
shown = [(a, b, score) for a, b, score in closest if run.may_show or score < nbis.MATCH][:4]
if pairs := [(probes[a].read(), found.gallery[b].read(), score) for a, b, score in shown]:
    diagrams.matches("The closest pairs.", pairs, run.side if run.may_show else None)

# %% [markdown]
# ## What minutiae would miss
#
# Minutiae grow from random dots, so the matcher would stay silent even if the GAN had learned each
# training finger's **ridge flow** by heart. So we also find each field's nearest real field, where a
# likeness of 1 means equal directions everywhere. The controls are the same: unseen fingers, and
# planted copies. The GAN that [we trained on a few fingers](02_master_prints.ipynb) is a likely suspect.
# We take one live print of each finger, since two of them have much the same flow. A GAN whose fields
# all look alike has one nearest print for all of them. Chance then spans the whole range, and the count
# says nothing.

# %%
sides = (side.where(label="live").each_finger().sample(5 * effort) for side in (seen, unseen))
(ours, a), (theirs, b) = map(copies.measured_fields, sides)
rng, trained = stream(seed, "flow"), train_master(run.train, run.settings.master, seed)
drawn = {"the synthetic prints": copies.measured_fields(probes.sample(5 * effort))[1]}
if trained.schedule.design == "cpu":
    drawn["the GAN trained here"] = trained.output(rng.standard_normal((100, 256)))
drawn["planted: training fields"] = np.array([fields.jitter(field, rng) for field in a])
likeness = {k: copies.flow_likeness(v, np.r_[a, b]) for k, v in drawn.items() if len(v)}
run.report("flow", copies.report(likeness, ours, theirs))

# %% [markdown]
# The renderer could likewise copy **patches** of its training images. We take the ridges out of small
# rendered patches, which leaves their fine texture, and slide each over a sample of real prints. A
# copy would correlate at nearly 1.

# %%
ours, theirs = seen.sample(2 * effort), unseen.sample(2 * effort)
patches = copies.patches(run.synthetic, 2 * effort) + copies.patches(ours, effort)
parts = np.split(copies.patch_likeness(patches, ours + theirs), [2 * effort])
likeness = dict(zip(["rendered patches", "planted: training patches"], parts, strict=True))
assert np.median(parts[1].max(1)) > 0.95, "the search misses exact copies"
run.report("patches", copies.report(likeness, ours, theirs))

# %% [markdown]
# ## The shipped weights
#
# With the `cpu` design, ridge flow comes from the shipped GAN and not from this run's data. These
# recorded tables are the same checks of the shipped generator, against the open sets that trained it.
# [Its card](../data_cards/shipped-models.md) has the verdict.

# %%
checks = ("control", "flow", "patches")
pd.concat([results.table("shipped-audit", name) for name in checks], join="inner").round()

# %% [markdown]
# ## At the paper's scale
#
# This recorded search has the paper's size. Most of its gallery is invented fingers, since we have no
# 38,164 real prints. Its time leaves out finding the minutiae, which is done once and cached.

# %%
results.table("leakage", "scale").round().astype(int)

# %% [markdown]
# A shortlist could drop the very pair that matters. So we planted leaks among real prints in that
# gallery, and counted those found with and without it. The shortlist is not trained, and its few
# constants were set on other fingers than these. They were changed once after these leaks had first
# been counted.

# %%
results.table("leakage", "kept").astype(int)

# %% [markdown]
# Lastly, do invented fingers repeat *each other*? Each print meets its five nearest strangers in
# Bozorth3. That finds a smaller part of the chance matches in a larger group, so compare the first two
# rows, whose *low* and *high* bound a 95% interval. The third row would show a finger drawn twice, as a
# score in the hundreds.

# %%
results.table("leakage", "each other").round(1)

# %% [markdown]
# ## What this shows
#
# The audit words its own verdict on this run, as `spoofkit leakage` does for any set.

# %%
found

# %% [markdown]
# The two further checks narrow that gap, and do not close it: they look for flow and texture in a
# sample, and in one way each. To remove matches instead of counting them, generate with
# `--screen`, which redraws any finger that matches a real one.
#
# ## Things to try
#
# - Pass `threshold=25` to `audit`. Do hits grow faster among the seen fingers than chance allows?
# - Give `planting.overfitted` 30 prints in place of four. When does it stop memorising?
# - Pass `exhaustive=True`, and compare the highest scores.
