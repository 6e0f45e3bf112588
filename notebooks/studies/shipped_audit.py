# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Auditing the shipped generator
#
# *Does the shipped generator give away any finger of the [open sets](../../data_cards/open-sets.md)?*
#
# The [leakage chapter](../06_leakage.ipynb) explains the audit. The reserved subjects trained nothing,
# so they are its negative control.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from spoofkit.book import SOURCE
from spoofkit.book.study import Study
from spoofkit.data.open_sets import OPTICAL
from spoofkit.leakage import copies
from spoofkit.leakage.audit import audit
from spoofkit.leakage.verdict import Checks
from spoofkit.master import patterns
from spoofkit.master.designs import load_master
from spoofkit.runtime.files import WEIGHTS
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.writing import generated

# %%
study = Study("shipped_audit", data, preset, out)
everything, fingers = study.open_sets().each_finger(study.sized(99, 1)), study.sized(500, 4)
train, reserved = (everything.where(split=split) for split in ("train", "test"))

# %% [markdown]
# ## The search
#
# One live print of each invented finger meets every training print. The second table counts Bozorth3's
# hits on training and reserved prints, and the third the leaks that the audit planted to test itself.

# %%
made = generated(None, "audited", fingers, 1, ["live"])
found = audit(made, train, control=reserved, planted=study.sized(50, 1), sample=0)
study.report("search", found.table.assign(fingers=fingers))
study.report("control", found.control)
study.report("planted", found.planted)

# %% [markdown]
# ## Flow and texture
#
# The flow check takes the model's own fields, which are sharper than those measured from its prints, and
# up to four prints of each real finger. The patch check takes every print that trained the renderer.
# The master print model's constants were chosen on a split of the training subjects.


# %%
def drawn(folder):
    rng, master = stream("audit"), load_master(folder)
    return np.array([master.field(rng, patterns.at_random(rng)) for _ in range(fingers)])


ours, sides = drawn(WEIGHTS), (train.each_finger(4), reserved.each_finger(4))
optical = train.filter(lambda item: item.sensor in OPTICAL)
rows = copies.flow_check(ours, *sides) | copies.patch_check(made, optical, study.sized(100, 4))
study.report("checks", Checks(rows).table)

# %% [markdown]
# ## Against a GAN
#
# Would the flow checks notice a real model's lean? The tests keep a GAN of half a million weights that
# learned the same training fingers for 7,000 steps. Here it takes the same checks.

# %%
theirs = drawn(SOURCE / "tests/stored/efc327a/model")
study.report("checks of a GAN", Checks(copies.flow_check(theirs, *sides)).table)

# %% [markdown]
# A model could pass by drawing dull or unreal fields. So we compare both with the reserved fingers,
# by the median likeness to the nearest field, which is 1 at most. **Realism** goes from a drawn field to
# the reserved ones, and **coverage** the other way. **Sameness** goes from one drawn field to the others,
# so lower is more varied. Real training fingers, one print of each, show what to expect of as many fields.


# %%
def variety(fields):
    to_real, to_own = copies.flow_likeness(fields, unseen), copies.flow_likeness(fields, fields)
    likeness = to_real, copies.flow_likeness(unseen, fields), to_own - 2 * np.eye(len(fields))
    medians = (np.median(values.max(1)) for values in likeness)
    return dict(zip(("realism", "coverage", "sameness"), medians, strict=True))


seen, unseen = (copies.measured_fields(side.each_finger())[1] for side in (train, reserved))
models = {"training fingers": seen, "shipped": ours[: len(seen)], "GAN": theirs[: len(seen)]}
study.report("variety", pd.DataFrame({name: variety(f) for name, f in models.items()}).T)

# %% [markdown]
# ## What this shows
#
# Each row's outcome holds for what that check can see, which its planted copies show. Any model fitted
# to a few hundred fingers lies a little nearer to them than to others, so "clear" means that the lean is
# too small for this many reserved subjects to show, and not that it is zero.

# %%
study.record(seed=0)
