# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Leakage
#
# *Is anybody's finger in the synthetic set?*
#
# A generator can memorise its training data. To find out, we match synthetic fingers against the
# training prints. The paper made 57.2 million comparisons and found 50 above its threshold. But
# among that many pairs, strangers match too. At a false accept rate $p$, $N$ comparisons give
#
# $$
# \mathbb E[\text{hits}] = N p
# $$ (eq-chance)
#
# by chance alone, which is about 5,700 at the paper's nominal 0.01%. A count of hits means nothing
# without a control, so we use two.

# %% tags=["parameters"]
data = None  # a folder or manifest of prints; None runs on the stand-in
preset = "cpu"
sensor = None
ppi = None
seed = 0
show_real = False

# %%
import numpy as np
import pandas as pd

from spoofkit.book import plots, results
from spoofkit.book.run import Run
from spoofkit.data.sets import PrintSet
from spoofkit.evaluation.leakage import audit

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## The search, and a negative control
#
# We take one live print of each synthetic finger, and up to two training prints of each finger in
# each material. The control is fingers from the same sensor that the generator never saw. Without
# leakage, the two sets of scores should look alike.
#
# A pair is **flagged** from the score that real strangers would be expected to reach once in
# twenty audits of this size, or from 40 if that is higher. That score is extrapolated.

# %%
seen = run.train.each_finger(2)
unseen = (
    (run.validation + run.test).filter(lambda p: p.finger not in run.train.fingers).each_finger()
)
most = max(1, 4 * run.settings.book.pairs // len(seen))
probes = PrintSet("synthetic", run.synthetic.where(label="live").each_finger().prints[:most])
search = audit(probes, seen)
control = audit(probes, unseen, search.threshold)
audits = {"training fingers": search, "unseen fingers": control}
run.report("leakage", pd.DataFrame({name: found.figures for name, found in audits.items()}).T)

# %%
scores = {name: found.scores.ravel() for name, found in audits.items()}
plots.histograms("Synthetic fingers against both kinds.", {"Bozorth3 score": scores})

# %% [markdown]
# ## A positive control
#
# An audit that finds nothing might simply be blind. So we plant leaks: other impressions of
# training fingers, which the search above did not contain. The share found is the audit's power.

# %%
known = run.with_repeats.train.where(label="live")
gallery = known.each_finger()
others = known.filter(lambda p: p not in gallery.prints).each_finger()
planted = audit(PrintSet("planted", others.prints[:40]), gallery, search.threshold)
own = np.equal.outer([p.finger for p in planted.synthetic], [p.finger for p in gallery])
caught = planted.scores[own] >= planted.threshold
assert caught.any(), "the audit is blind on this data"
power = pd.DataFrame({"planted": len(caught), "found": caught.sum()}, ["other impressions"])
run.report("planted", power)

# %% [markdown]
# ## The closest pairs
#
# Like the paper's Figure 7, these are the highest scores of the search. Similar flow alone can
# earn such a score.

# %%
closest = search.closest(4)
rows = {"synthetic": [probes[i].read() for i, _ in closest]}
if run.may_show:
    rows[run.side] = [seen[j].read() for _, j in closest]
plots.gallery("The closest pairs.", rows, [f"score {search.scores[pair]}" for pair in closest])

# %% [markdown]
# ## The shipped weights
#
# With the `cpu` design, ridge flow comes from the shipped GAN and not from this run's data. This
# recorded audit compares the shipped generator with the open sets that trained it.

# %%
results.table("shipped", "leakage").round(2)

# %% [markdown]
# ## What this cannot show
#
# Bozorth3 compares minutiae. It would not notice a memorised ridge flow, a copied patch of texture
# or a small part of a finger, and a stronger matcher might find more. The audit also covers only the
# fingers that it was given. Before publishing a set, run `spoofkit leakage` on that set.
#
# ## Things to try
#
# - Pass `threshold=25` to both audits. Do hits grow faster among the training fingers?
# - Plant training spoofs in place of live impressions.
