# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Master prints
#
# *How do we invent a finger?*
#
# A finger's identity lies in its ridges: how they flow, and the **minutiae**, where one ends or
# forks. A **master print** is that pattern alone, in black and white, 256 pixels square at 250 ppi.
#
# The paper draws one from a vector $z \sim \mathcal N(0, I_{256})$ with a generative adversarial
# network. A discriminator $D$ learns to tell real prints $I$ from the generator's, and the generator
# $G$ learns to defeat it:
#
# $$
# \mathcal L_\text{adv} = \mathbb E_I[\log D(I)] + \mathbb E_z[\log(1 - D(G(z)))]
# $$ (eq-adversarial)
#
# Its $G$ is BigGAN {cite:p}`brock2019`, which draws every pixel and needs a GPU. The `cpu` design
# splits the job: the GAN draws only the smooth flow, and a filter grows ridges along it.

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
from spoofkit.master import growth, patterns
from spoofkit.master.designs import train_master
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import Controls, Generator

shipped = Generator.load()
run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## Learn the flow
#
# A ridge has no arrow: the directions $\theta$ and $\theta + 180°$ are the same. So a **field**
# holds $(\cos 2\theta, \sin 2\theta)$ on a 32 by 32 grid, with the ridge period and the depth inside
# the finger's outline as two more channels. The shipped GAN learned such fields from the
# [open sets](../data_cards/open-sets.md).

# %%
drawn = shipped.master.output(stream(seed, "fields").standard_normal((4, 256)))
plots.fields(
    "Four fields from the shipped GAN. Strokes follow the ridges, and shading is darker for wider ones.",
    drawn,
)

# %% [markdown]
# ## Grow the ridges
#
# We scatter random dots, and repeatedly apply a filter that smooths along the flow and favours one
# period across it, restoring the contrast after each round. Each dot becomes a patch of ridges.
# Where two patches meet out of step, a ridge has to end or fork. So the minutiae come from the
# random dots, and not from anybody's finger. The period also gets a random ripple, and the flow
# slides a random way towards the joint, as when more of the fingertip touches.

# %%
rounds = [1, 2, 4, 8, growth.GROWTH_ROUNDS]
stages = [growth.grow(drawn[0], stream(seed, "dots"), n).picture for n in rounds]
others = [growth.grow(drawn[0], stream(seed, "dots", n)).picture for n in range(5)]
plots.gallery(
    "Top: ridges growing. Bottom: five fingers grown on the same field from other dots.",
    {"growth": stages, "other dots": others},
    [f"round {n}" for n in rounds],
)

# %% [markdown]
# ## Train one
#
# Now we train a GAN from scratch on this run's live training prints, by the non-saturating form of
# [](#eq-adversarial). With the paper's presets this is BigGAN, and later chapters use it. With the
# `cpu` preset it is a short run of the flow GAN, and later chapters keep the shipped one, which saw
# more fingers for longer.
#
# A GAN's losses do not fall as it improves. A discriminator that can only guess has a loss of
# $2 \ln 2 \approx 1.39$; one near zero has won, and teaches the generator little.

# %%
trained = train_master(run.train, run.settings.master, seed)
assert np.isfinite(pd.DataFrame(trained.history)).all(axis=None)
plots.losses("Losses of the GAN trained here.", trained.history)
plots.losses("Losses of the shipped GAN, recorded in its weights.", shipped.master.history)

# %% [markdown]
# A GAN trained on a few dozen fingers may learn them by heart, so its samples are shown only where
# the training prints could be. It may also draw nearly the same flow for every $z$, which is called
# **mode collapse**.

# %%
models = {"shipped": shipped.master} | ({"trained here": trained} if run.may_show else {})
samples = {k: [m.sample(stream(seed, n))[0].picture for n in range(5)] for k, m in models.items()}
assert all(p.shape == (256, 256) and set(np.unique(p)) == {0, 255} for p in samples["shipped"])
plots.gallery("Five master prints from each GAN, from the same vectors z.", samples)

# %% [markdown]
# ## Pattern classes
#
# Ridges turn back on themselves at a **core**, and three flows meet at a **delta**. An arch has
# neither, a loop has one of each, and a whorl two. The generator picks a class at its natural
# frequency, or the one you ask for, and redraws $z$ until the field has it.

# %%
asked = [shipped.finger(0, seed, Controls(pattern=name)) for name in patterns.FREQUENCIES]
assert [finger.pattern for finger in asked] == list(patterns.FREQUENCIES)
pictures = {finger.pattern: finger.master.picture for finger in asked}
diagrams.classes("One master print of each class, with the cores and deltas found in it.", pictures)

# %% [markdown]
# Does the class survive growth and rendering? This recorded table counts cores and deltas afresh,
# from the pixels of finished upright prints. Each row is the class asked for, in percent. A plain
# impression often cuts off a delta, or the second core of a whorl.

# %%
results.table("shipped", "classes")

# %% [markdown]
# ## What this shows
#
# A small GAN and a filter are enough to invent ridge patterns of every class, and their minutiae come
# from random dots. That does not make the flow private, since the GAN learned it from people:
# [Leakage](06_leakage.ipynb) tests that. Nor does it show that these minutiae are as many, or as
# varied, as real ones: [Quality](05_quality.ipynb) counts them.
#
# ## Things to try
#
# - Pass `rounds=100` to `growth.grow`. Neighbouring minutiae cancel in pairs.
# - Draw the fields along a straight line between two vectors $z$, and watch a core appear.
