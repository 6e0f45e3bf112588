# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A new material from twenty images
#
# *Can a fitted generator learn another spoof material from a handful of examples?*
#
# We start from the book's generator for [the LivDet 2011 subset](../../data_cards/livdet-subsets.md),
# which knows live skin and one spoof material. We add wood glue from the same kind of sensor, as
# `spoofkit fit --model` does.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd

from spoofkit.book.run import Run
from spoofkit.book.study import Study
from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.designs import train_detector
from spoofkit.evaluation import quality
from spoofkit.ridges import nbis
from spoofkit.runtime.cache import cached
from spoofkit.synthesis.fitting import fit
from spoofkit.synthesis.writing import generated, model_digest

# %%
study = Study("new_material", data, preset, out)
run = Run(study.folder("livdet2011"), preset)
glue = study.load("livdet2013-biometrika-woodglue").with_validation_split()
(new,), old = glue.materials, run.train.materials[1]

# %% [markdown]
# ## Adding the material
#
# We hold a few subjects out, so some wood-glue images remain that it never saw. The
# picture shows one invented finger: live, in the older material, and in wood glue.

# %%
folder = cached("spoofkit", "models", glue.digest, preset, model_digest(run.model))
model = fit(glue, folder, preset, model=run.model)
made = generated(model, "new material", study.sized(60, 2), 2)
row = [made.where(material=name)[0].read() for name in ("live", old, new)]
study.picture("new-material", np.hstack(row))

# %% [markdown]
# ## Is it wood glue?
#
# A detector learns to tell the two *generated* materials apart, and is then shown *real* held-out
# images of both: the older material's are the test split's. It can rank those correctly only if
# the generated difference is a real one too. An AUC of 0.5 is chance.

# %%
known = PrintSet("", tuple(replace(item, label="live") for item in made.where(material=old)))
judge = train_detector([known, made.where(material=new)], study.settings.detector)
sides = run.test.where(material=old), glue.where(split="validation")
area = metrics.auc(*(judge.scores(side) for side in sides))

# %% [markdown]
# The new material must also keep the finger: we match each generated wood-glue print against another
# impression of its finger, live.

# %%
matches = quality.genuine_scores(made.where(label="live"), 120, made.where(material=new))
figures = {
    "training images": len(glue.where(split="train")),
    "held-out images": len(sides[1]),
    "AUC: held-out wood glue against the older material": area,
    "generated live against wood glue, ≥ 40 (%)": 100 * np.mean(matches >= nbis.MATCH),
}
study.report("wood glue", pd.Series(figures).to_frame("recorded"))

# %% [markdown]
# ## What this shows
#
# The AUC rests on the few held-out images that the table counts, so it can show a failure and little
# more. The wood glue was also captured two years after the other prints, and the judge may be reading
# that change as much as the material.

# %%
study.record(seed=0)
