# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The paper's networks on a CPU
#
# *Do the paper's own designs run and resume, and what does a small budget buy with them?*
#
# Training them to the end needs a GPU and far more prints than we have. This study does two cheaper
# things: it takes a few steps at full size, and it trains narrow copies for some minutes.
# [The chapter](../08_paper_networks.ipynb) sets the results beside the other designs.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import torch

from spoofkit.book.study import Study
from spoofkit.evaluation import quality
from spoofkit.evaluation.duration import jobs
from spoofkit.master.designs import train_master
from spoofkit.ridges.maps import Maps
from spoofkit.runtime.cache import cache_root
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.training import Trainer, seconds_per_step, train
from spoofkit.synthesis.generator import Generator
from spoofkit.synthesis.writing import generated
from spoofkit.texture.paper.training import fit_chain

# %%
study, shipped = Study("paper_networks", data, preset, out), Generator.load()
paper = PRESETS[study.sized("paper", "paper-smoke")]
livdet = study.load("livdet2011", test=False).with_validation_split().where(split="train")
everything = study.open_sets()


# %% [markdown]
# ## Full size, for a few steps
#
# Each network takes one step at the paper's size and batch, and saves a checkpoint. A fresh copy then
# loads it, and must hold the same weights.


# %%
def resumed(make, name):
    with TemporaryDirectory(dir=cache_root()) as folder:
        train(first := make(), 1, Path(folder), label=name)
        trainer = Trainer(make().train(), 2, seed=0)
        trainer.restore(Path(folder, "checkpoint.safetensors"))
    saved = list(first.phases()[0].network.parameters())
    assert all(map(torch.equal, saved, trainer.phases[0].network.parameters()))
    return trainer, saved


# %% [markdown]
# The copy takes a second step, which must leave its weights finite and changed. We time that step,
# and extend it to the whole schedule.


# %%
def second_step(trainer, saved, steps):
    start, terms = time.perf_counter(), trainer.advance()
    seconds, now = time.perf_counter() - start, trainer.phases[0].network.parameters()
    assert trainer.sound(terms, []) and not all(map(torch.equal, saved, now))
    return {
        "million parameters": sum(weights.numel() for weights in saved) / 1e6,
        "step reached after resuming": trainer.task.step,
        "seconds a step": seconds,
        "days for the schedule": seconds * steps / 86400,
    }


# %%
networks = jobs(livdet, paper, fits=1, detectors=1)
rows = {name: second_step(*resumed(make, name), steps) for name, make, steps in networks}
study.report("steps", pd.DataFrame(rows).T)

# %% [markdown]
# ## Narrow, for minutes
#
# BigGAN learns from the training subjects of all [the open sets](../../data_cards/open-sets.md), and the
# paper's renderer from those of one optical sensor. Both have 8 base channels, where the paper has 48.

# %%
master = study.sized(replace(paper.master, width=8, steps=1500, batch=4), paper.master)
texture = study.sized(replace(paper.texture, width=8, steps=250, batch=2), paper.texture)
training, optical = everything.where(split="train"), everything.where(sensor="neurotech-crossmatch")
biggan = train_master(training, master)
renderer = fit_chain(Maps(optical.where(split="train")), shipped.texture.sensor, texture, 0, None)

# %% [markdown]
# A training that is already in the cache takes no time, so the minutes come from a few timed steps.

# %%
rows, timed = {}, jobs(training, replace(paper, master=master, texture=texture), 1, 0)
for (name, make, steps), schedule in zip(timed, (master, texture), strict=True):
    minutes = steps * seconds_per_step(make(), study.sized(2, 1)) / 60
    rows[name] = [schedule.width, steps, schedule.batch, minutes]
columns = ["base channels", "steps", "batch", "minutes, from timed steps"]
study.report("training", pd.DataFrame(rows, columns).T)

# %% [markdown]
# We swap each into the shipped generator, alone and together, so that a fault can be traced to its
# stage. The picture has the first print of each pair, in the order of the table below it.

# %%
sets = {}
for first, drawing in (("shipped master", shipped.master), ("BigGAN", biggan)):
    for second, painting in (("shipped renderer", shipped.texture), ("paper renderer", renderer)):
        with TemporaryDirectory(dir=cache_root()) as folder:
            for stage in (drawing, shipped.distortion, painting):
                stage.save(Path(folder))
            made = generated(Path(folder), "narrow", study.sized(50, 1), 2, ["live"])
        sets[f"{first} + {second}"] = made
study.picture("narrow", np.hstack([made[0].read() for made in sets.values()]))

# %%
measures = {}
for name, prints in {
    "real": study.sized(optical.each_finger(2), optical.sample(2)),
    **sets,
}.items():
    scores = quality.genuine_scores(prints, 50), quality.impostor_scores(prints, 1000)
    measures[name] = quality.measures(prints).mean().to_dict() | quality.matching(*scores)
study.report("measures", pd.DataFrame(measures))

# %% [markdown]
# ## What this shows
#
# The first table says what the paper's schedule would cost on this machine. The last says what
# minutes buy with each design, which need not even be a finger. Neither says what the paper's
# networks draw after a full training, so neither is evidence against them.

# %%
study.record(seed=0)
