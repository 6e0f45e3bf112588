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
from spoofkit.book import SOURCE, results
from spoofkit.book.study import Study
from spoofkit.data.open_sets import OPTICAL
from spoofkit.leakage import copies
from spoofkit.leakage.audit import audit
from spoofkit.leakage.verdict import Checks
from spoofkit.master import patterns
from spoofkit.runtime.files import write_text
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import Generator
from spoofkit.synthesis.writing import generated

# %%
study = Study("shipped_audit", data, preset, out)
everything, fingers = study.open_sets().each_finger(study.sized(99, 1)), study.sized(500, 4)
train, reserved = (everything.where(split=split) for split in ("train", "test"))

# %% [markdown]
# ## The search
#
# One live print of each invented finger meets every training print.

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
rng, master = stream("audit"), Generator.load().master
drawn = [master.field(rng, patterns.at_random(rng)) for _ in range(fingers)]
flow = copies.flow_check(drawn, train.each_finger(4), reserved.each_finger(4))
optical = train.filter(lambda item: item.sensor in OPTICAL)
checks = Checks(flow | copies.patch_check(made, optical, study.sized(100, 4)))
study.report("checks", checks.table)

# %% [markdown]
# ## What this shows
#
# Each row's outcome holds for what that check can see, which its planted copies show. Any model fitted
# to a few hundred fingers lies a little nearer to them than to others, so "clear" means that the lean is
# too small for this many reserved subjects to show, and not that it is zero. The verdicts go into
# [a card](../../data_cards/shipped-audit.md).

# %%
card = f"""\
# Leakage audit of the shipped models

[The study](../notebooks/studies/shipped_audit.ipynb) wrote this page. It compared {fingers} invented
fingers with all {len(train)} training prints, and the reserved subjects are its control.

## The prints

{found.verdict}

## Flow and texture

{checks.verdict}
"""
if study.out:
    shipped = study.out == results.FOLDER.resolve()
    write_text((SOURCE / "data_cards" if shipped else study.out) / "shipped-audit.md", card)
study.record(seed=0)
