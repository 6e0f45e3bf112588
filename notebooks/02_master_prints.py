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
# Its $G$ is BigGAN ([Brock et al., 2019](../docs/bibliography.md)), which draws every pixel.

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
from spoofkit.book.tables import Captioned
from spoofkit.master import growth, patterns
from spoofkit.master.designs import train_master
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import Controls, Generator

shipped = Generator.load()
run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## The paper's network
#
# At full size BigGAN needs a GPU and tens of thousands of prints. The shipped model `paper-narrow` has
# a narrow copy, and [The paper's own networks](08_paper_networks.ipynb) measures it.

# %%
biggan = Generator.load("paper-narrow").master
pictures = [biggan.sample(stream(seed, n))[0].picture for n in range(5)]
plots.gallery("Five master prints from the narrow BigGAN.", {"": pictures})

# %% [markdown]
# It has to learn from examples that ridges are evenly spaced and seldom break, and it cannot be asked
# for a whorl. The `cpu` design splits the job: a small model draws only the smooth flow, and a filter
# grows ridges along it.
#
# ## The flow
#
# A ridge has no arrow: the directions $\theta$ and $\theta + 180°$ are the same. So a **field**
# holds $(\cos 2\theta, \sin 2\theta)$ on a 32 by 32 grid, with the ridge period and the depth inside
# the finger's outline as two more channels. The shipped model learned such fields from the
# [open sets](../data_cards/open-sets.md).

# %%
drawn = [shipped.master.field(stream(seed, name), name) for name in list(patterns.FREQUENCIES)[1:]]
plots.fields(
    "Four fields from the shipped model. Strokes follow the ridges, and shading is darker for wider ones.",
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
stages = [growth.grow(drawn[1], stream(seed, "dots"), n).picture for n in rounds]
others = [growth.grow(drawn[1], stream(seed, "dots", n)).picture for n in range(5)]
plots.gallery(
    "Top: ridges growing. Bottom: five fingers grown on the same field from other dots.",
    {"growth": stages, "other dots": others},
    [f"round {n}" for n in rounds],
)

# %% [markdown]
# ## Train a GAN
#
# Now we train a GAN from scratch on this run's live training prints, by the non-saturating form of
# [](#eq-adversarial). With the paper's presets this is BigGAN, and later chapters use it. With the
# `cpu` preset it is a short run of a small GAN that draws fields, and later chapters keep the shipped
# model.
#
# A GAN's losses do not fall as it improves. A discriminator that can only guess has a loss of
# $2 \ln 2 \approx 1.39$; one near zero has won, and teaches the generator little.

# %%
trained = train_master(run.train, run.settings.master, seed)
assert np.isfinite(pd.DataFrame(trained.history)).all(axis=None)
plots.losses("Losses of the GAN trained here.", trained.history)

# %% [markdown]
# A GAN trained on a few dozen fingers may learn them by heart, so its samples are shown only where
# the training prints could be. It may also draw nearly the same flow for every $z$, which is called
# **mode collapse**.

# %%
models = {"shipped": shipped.master} | ({"trained here": trained} if run.may_show else {})
samples = {k: [m.sample(stream(seed, n))[0].picture for n in range(5)] for k, m in models.items()}
assert all(p.shape == (256, 256) and set(np.unique(p)) == {0, 255} for p in samples["shipped"])
plots.gallery("Five master prints from each model.", samples)

# %% [markdown]
# ## A model too small to remember a finger
#
# The open sets hold about 300 fingers clear enough to learn from. A GAN with half a million weights has
# room for each, and its fields come out nearer to those fingers than to other people's, which
# [Leakage](06_leakage.ipynb) can measure. So the shipped model is no GAN. It centres each real field on
# its core, and keeps only the mean $\mu$ and a few principal components $B$, which all fingers share.
# Each pattern class $k$ is a Gaussian over the coordinates $c$ and the core's place $p$:
#
# $$
# (c, p) \sim \mathcal N(m_k, \Sigma_k), \qquad f(x) = (\mu + B c)\big(x - p - w(x)\big)
# $$ (eq-population)
#
# The warp $w$ is smooth random noise. It gives a field the detail that the components leave out, and
# comes from nobody's finger. Here is the mean, and what the first components do to it.

# %%
mean, basis = shipped.master.network.mean.numpy(), shipped.master.network.basis.numpy()
moved = [mean + 1.5 * basis[..., n] for n in range(3)]
plots.fields("The mean field, then the mean moved along each of three components.", [mean, *moved])

# %% [markdown]
# ## Pattern classes
#
# Ridges turn back on themselves at a **core**, and three flows meet at a **delta**. An arch has
# neither, a loop has one of each, and a whorl two. The generator picks a class at its natural
# frequency, or the one you ask for, and redraws until the field has it.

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
Captioned(
    "Recorded: the class found, for each class asked for (%).", results.table("shipped", "classes")
)

# %% [markdown]
# ## What this shows
#
# A few Gaussians and a filter are enough to invent ridge patterns of every class, and their minutiae come
# from random dots. That does not make the flow private, since the model learned it from people:
# [Leakage](06_leakage.ipynb) tests that. Nor does it show that these minutiae are as many, or as
# varied, as real ones: [Quality](05_quality.ipynb) counts them.
#
# ## Things to try
#
# - Pass `rounds=100` to `growth.grow`. Neighbouring minutiae cancel in pairs.
# - Give `trained.output` vectors along a straight line between two $z$, and watch a core appear.
