# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Texture
#
# *How does a pattern of ridges become the image of skin, or of gelatine?*
#
# Everything that a spoof detector looks at is added in this stage: pores, ragged edges, moisture,
# the sensor's background. An encoder-decoder $G_t$ turns the warped binary print $I_w$ into a grey
# image at 500 ppi. A **texture vector** $z_t$ decides how it looks, by setting the scale and shift
# of each normalised feature map $x$:
#
# $$
# y = \gamma(z_t)\, \hat x + \beta(z_t)
# $$ (eq-modulation)
#
# An adversarial loss like [](#eq-adversarial) makes the image plausible, but would let the ridges
# wander. So a small learned **binariser** $B$ reads the ridges back, and they must equal the input:
#
# $$
# \mathcal L_i = \tfrac12 \operatorname{mean}\,(I_w - B(G_t(I_w, z_t)))^2, \qquad
# \mathcal L_{G_t} = \mathcal L_\text{adv} + 2\,\mathcal L_{dp} + 10\,\mathcal L_i
# $$ (eq-renderer)
#
# $\mathcal L_{dp}$ is the distance between identity embeddings of the rendered and the real print.
# The `cpu` design drops it ([the ablation](09_paper_networks.ipynb) has the figures). It adds a
# *texture* loss, which compares the spectrum, shading and discriminator features of the two, and a
# *pore* loss, which compares them pixel by pixel at the real print's pores.
#
# Where the data has spoofs, it also adds a *teacher* loss. A small spoof detector is trained on the
# training split and frozen. A rendered patch must then raise the same features and score in it as the
# real patch does, so the renderer spends its effort on what tells live from spoof.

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
from spoofkit.texture.renderers import condition

from spoofkit.book import plots, results
from spoofkit.book.run import Run
from spoofkit.data.images import decode, to_bytes
from spoofkit.impression import contact, pores
from spoofkit.ridges import maps
from spoofkit.ridges.analysis import double
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import Controls, Generator
from spoofkit.texture import looks

shipped = Generator.load()
run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## Training pairs
#
# Nobody has the master print of a real finger, so we estimate it, and the renderer learns to undo
# the estimate. The ridge map goes through the same filter that grows master prints. That erases
# pores and ridge width, which the renderer could otherwise copy and would never learn to draw.

# %%
example = run.train.where(label="live")[0].read() if run.may_show else shipped.image(seed=seed)
layers = maps.compute(example)
ridges = np.where(layers[..., maps.MASK], 255 - layers[..., maps.RIDGES], 255)
kind = f"A {run.side}" if run.may_show else "A synthetic"
plots.gallery(f"{kind} print and its ridge map.", {"": [example, ridges]}, ["target", "input"])

# %% [markdown]
# ## What else the renderer is told
#
# The `cpu` renderer is small and trains on small patches, so it cannot plan a whole print. Two more
# inputs do that for it. A **contact map** is the local darkness: where the skin pressed, and how hard.
# A map of **pores** lets them recur in a finger's impressions. In training both are measured on the
# real print. New prints get a random contact map for each impression, and random pores for each finger.

# %%
impression, rng = shipped.impression(shipped.finger(5, seed), 0), stream(seed, "inputs")
look = shipped.texture.materials["live"].usual
depth = contact.outline(impression.skin, look, rng)
touch, spots = contact.sample(depth, look, rng), pores.showing(impression.pores, look[looks.PORES])
given = condition(impression.ridges, depth, touch, np.ones_like(touch), spots)
drawn = shipped.texture.draw("all", given, look[looks.STYLE], rng)
inputs = [given[..., 0] > 0, touch * (depth > 0), spots * (depth > 0)]
plots.gallery(
    "Three of the renderer's inputs, and the print that it draws from them.",
    {"": [to_bytes(double(1 - x.astype(np.float32))) for x in inputs] + [to_bytes(drawn)]},
    ["ridges", "contact", "pores", "print"],
)

# %% [markdown]
# ## Fit the sensor and the materials
#
# `run.generator` calls `spoofkit.fit` on the training split. The `cpu` design starts from the
# shipped renderer, and estimates the sensor's background. It has no input that names the material. A
# small encoder gives each training print a texture vector, and a material is the distribution of its
# prints' vectors, contact and pore density.
#
# Below, *ridge* is $\mathcal L_i$, and *generator* is the renderer's total. Its *adversarial* term rises
# when the discriminator gains on it, so watch the terms that compare it with real prints.

# %%
generator = run.generator
for name, history in generator.texture.history.items():
    assert np.isfinite(pd.DataFrame(history)).all(axis=None)
    network = {"binariser": "binariser", "all": "renderer"}.get(name, f"renderer for {name}")
    plots.losses(f"Losses of the {network} trained here.", history)

# %%
last = {k: h[-1] for k, h in generator.texture.history.items() if k != "binariser"}
run.report("renderer losses", pd.DataFrame(last).T)

# %% [markdown]
# ## One finger in every material
#
# These fingers are invented. Their frame, background and textures are learned from this run's data.

# %%
learned = list(generator.texture.materials)[:6]
rows = {
    m: [generator.image(0, k, m, seed) for k in range(3)] + [generator.image(1, 0, m, seed)]
    for m in learned
}
assert all(i.shape == (run.train.frame.height, run.train.frame.width) for i in rows["live"])
titles = ["impression 1", "impression 2", "impression 3", "another finger"]
plots.gallery(
    "Three impressions of one finger in each learned material (the paper's Figure 4).", rows, titles
)

# %% [markdown]
# ## A walk through texture space
#
# With the shipped weights, we hold an impression still and move only the texture vector. Its first
# entry is pressure. Creases, scars, worn patches and pores belong to the finger, so they stay put.

# %%
impression = shipped.impression(shipped.finger(2, seed), 0)
z = shipped.texture_vector(impression, "live")
z[1:] = 1.5 * np.sign(z[1:])  # far from the usual in all but pressure
walk = [
    to_bytes(shipped.draw(impression, "live", np.r_[0, t * z[1:]])[0])
    for t in np.linspace(-1, 1, 5)
]
pressed = [shipped.image(2, 0, "live", seed, Controls(pressure=p)) for p in (-2, -1, 0, 1, 2)]
assert pressed[-1].mean() < pressed[0].mean()
centre = np.s_[176:336, 186:326]
plots.gallery(
    "The middle of one impression. Top: from a texture vector to its opposite. Bottom: pressure from -2 to 2.",
    {"walk": [image[centre] for image in walk], "pressure": [image[centre] for image in pressed]},
)

# %% [markdown]
# Do the pores really recur? In this recorded check, we find light dots on the ridges of a finished
# print, and look for each within 2 pixels in another impression. The second row is chance.

# %%
results.table("shipped", "pores").round(1)

# %% [markdown]
# ## A new material from a few images
#
# `spoofkit fit --model` adds a material to a fitted model, with a fine-tuned copy of its renderer.
# For this recorded run, we added real wood-glue spoofs to the model of the LivDet 2011 subset. A
# detector then learned to tell the two *generated* spoof materials apart, and was scored on real
# ones that no network had seen. Those are very few, and they were captured two years apart, so the
# AUC may reflect the capture as much as the material.

# %%
sheet = np.hsplit(decode(results.FOLDER / "new-material.png")[0], 3)
titles = ["live", "the subset's spoof material", "wood glue"]
plots.gallery("Recorded: one invented finger in three learned looks.", {"": sheet}, titles)
results.table("new-material", "wood glue").round(2)

# %% [markdown]
# ## Simulated materials
#
# No open data set has spoofs, so the shipped model has learned live skin only. Its spoof materials
# are **simulated**: hand-written effects on the live rendering, such as bubbles, swelling, wrinkles,
# cracks and halftone. They were not fitted to any real spoof.

# %%
casts = {m.removeprefix("simulated-"): shipped.image(5, 0, m, seed) for m in shipped.materials}
rows = {"print": list(casts.values()), "detail": [image[centre] for image in casts.values()]}
plots.gallery("One finger, live and in six simulated materials.", rows, list(casts))

# %% [markdown]
# A spoof must still carry its finger. These recorded Bozorth3 scores compare each material with
# another impression of the same finger, live. A score of 40 counts as a match.

# %%
results.table("shipped", "materials").round(1)

# %% [markdown]
# ## What this shows
#
# One renderer can draw a finger in several looks and keep its ridges, and the texture vector moves
# smoothly between them. But a picture that convinces the eye may still teach a detector nothing, and the
# simulated materials are only our guess at what spoofs look like. The next chapters measure.
#
# ## Things to try
#
# - In JupyterLab, run `from spoofkit.book.sliders import sliders` and `sliders(shipped)`.
# - Render a blend: `shipped.image(material="clay+latex")`.
