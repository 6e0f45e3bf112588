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
# the sensor's noise. We begin with the paper's way of adding it, find that it is not enough, and
# build another.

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

from spoofkit.book import plots, results
from spoofkit.book.run import RECORDED, RECORDED_TITLE, Run
from spoofkit.book.sliders import sliders
from spoofkit.book.tables import Captioned
from spoofkit.data.images import decode, to_bytes
from spoofkit.detector import metrics
from spoofkit.evaluation import quality
from spoofkit.ridges import analysis, maps
from spoofkit.synthesis.generator import Controls, Generator
from spoofkit.texture.likelihood import planes
from spoofkit.texture.likelihood.sampling import Canvas, draw_one

shipped = Generator.load()
run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## The paper's renderer
#
# An encoder-decoder $G_t$ turns the warped binary print $I_w$ into a grey image at 500 ppi. A
# **texture vector** $z_t$ decides how it looks, by setting the scale and shift of each normalised
# feature map $x$:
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
# The `paper` preset trains this design, which needs a GPU. The shipped model `paper-narrow` has a
# narrow copy of it.

# %%
narrow = Generator.load("paper-narrow")
drawn = [narrow.image(0, impression, seed=seed) for impression in range(3)]
plots.gallery("Three impressions of an invented finger, by the paper's networks.", {"": drawn})

# %% [markdown]
# Nobody has the master print of a real finger, so we estimate it, and a renderer learns to undo
# the estimate. The ridge map goes through the same filter that grows master prints. That erases
# pores and ridge width, which a renderer could otherwise copy and would never learn to draw.

# %%
example = run.train.where(label="live")[0].read() if run.may_show else shipped.image(seed=seed)
layers = maps.compute(example)
ridges = np.where(layers[..., maps.MASK], 255 - layers[..., maps.RIDGES], 255)
kind = f"A {run.side}" if run.may_show else "A synthetic"
plots.gallery(f"{kind} print and its ridge map.", {"": [example, ridges]}, ["target", "input"])

# %% [markdown]
# ## A surprise
#
# A small adversarial renderer trains on a laptop, and its pictures convince the eye. It can even
# match real prints in the number of minutiae and in quality score. So we fitted one to each of
# [two real sets](../data_cards/livdet-subsets.md), trained a detector on its invented fingers alone,
# and tested that on real prints. The **D-EER** is the error rate at which as many live prints are
# rejected as spoofs are missed. The **TDR** is the share of spoofs caught with no live print rejected.

# %%
adversarial = results.table("adversarial", "mixes")
Captioned(
    "Recorded: a small detector trained on real prints, or on an adversarial renderer's (%).",
    adversarial,
)

# %% [markdown]
# A detector that learned from those pictures catches almost no real spoof. Whatever tells a spoof
# from skin, they lack it.
#
# ## Where the cue lives
#
# That renderer did most of its work at 250 ppi. Here is what a trip through 250 ppi does to a print:
# the eye sees little change, yet the finest detail is gone.

# %%
middle = tuple(slice(side // 2 - 60, side // 2 + 60) for side in example.shape)
fine = example[middle] / np.float32(255)
coarse = analysis.double(analysis.halve(fine))
shown = [to_bytes(x) for x in (fine, coarse, 0.5 + 4 * (fine - coarse))]
titles = ["at 500 ppi", "through 250 ppi", "what was lost, four times as strong"]
plots.gallery(f"{kind} print's middle, with and without its finest detail.", {"": shown}, titles)

# %% [markdown]
# Does that detail matter? We measure each training print's power in bands of spatial frequency, and
# ask how well each band alone tells live from spoof. An AUC of 0.5 is chance, and 1 is perfect. Ridges
# lie near 0.11 cycles a pixel, and an image at 250 ppi holds nothing above 0.25.

# %%
some = run.train.each_class(100)
power = quality.spectra(some)
areas = power.apply(lambda band: metrics.auc(band[~some.spoof], band[some.spoof]))
cue = np.maximum(areas, 1 - areas).to_frame("AUC")
curves = {f"this run: {run.side}": cue}
if results.has(RECORDED, "cue"):
    curves[RECORDED_TITLE] = results.table(RECORDED, "cue")
plots.curves("How well one band tells live from spoof.", curves, "cycles a pixel", "AUC")
run.keep("cue", cue)

# %% [markdown]
# Whatever the curves show to the right of 0.25 is evidence that a renderer at 250 ppi cannot draw.
# An adversarial loss also asks only that a picture be *plausible*, so it is free to drop what its
# critic overlooks. We want a loss that charges for every pixel.
#
# ## A renderer trained by likelihood
#
# So we draw the print one pixel at a time. A network of three small layers sees the pixels
# $x_{<k}$ that are already drawn nearby, a few **planes** $c$ that say what belongs here, and the
# print's **style** $s$. It gives a distribution for the next grey level, as a mixture of four
# logistics ([Salimans et al., 2017](../docs/bibliography.md)). Training makes the real pixels as likely as it
# can:
#
# $$
# \mathcal L = -\operatorname{mean}_k \log_2 p\,(x_k \mid x_{<k}, c, s)
# $$ (eq-likelihood)
#
# There is no critic. The loss is in bits a pixel, and it punishes noise that is too smooth as surely
# as noise that is too rough. The network sees only five pixels around, so the planes plan the print
# for it. In training they are measured on the real print. For a new one, **contact** (how hard the
# skin presses) is drawn for each impression, and pores and creases for each finger.

# %%
impression = shipped.impression(shipped.finger(5, seed), 0)
shot = shipped.shot(impression, "live", shipped.texture_vector(impression, "live"))
given = Canvas(shot, shipped.texture.sensor).planes
names = {"ridges": planes.RIDGES, "contact": planes.CONTACT}
names |= {"pores": planes.PORES, "creases": planes.CREASES}
pictures = [255 - given[..., plane] for plane in names.values()] + [shipped.image(5, seed=seed)]
caption = "Four of the planes, and the print that is drawn from them."
plots.gallery(caption, {"": pictures}, [*names, "print"])

# %% [markdown]
# ## Train it
#
# `run.generator` calls `spoofkit.fit` on the training split, which starts from the shipped network and
# estimates the sensor's background. Each training print gets a style of 12 numbers, learned with the
# network. The styles are then thrown away. A material keeps only their distribution, together with
# that of contact and pore density, and a texture vector picks one **look** from it.

# %%
generator = run.generator
for name, history in generator.texture.history.items():
    assert np.isfinite(pd.DataFrame(history)).all(axis=None)
    network = name if name in ("binariser", "renderer") else f"renderer for {name}"
    plots.losses(f"Losses of the {network} trained here.", history)

# %% [markdown]
# Eight bits a pixel would be a blind guess. The loss never nears zero, since much of a print is noise,
# and drawing that noise rightly is the point.
#
# ## Watch the wavefront
#
# One pixel after another would be slow. But a pixel depends only on those with a smaller $x + 3y$, so
# all the pixels on one such line can be drawn at once. That line sweeps down the print. Nothing
# edits a pixel afterwards, since that would undo the statistics that the network learned.

# %%
small = generator if run.settings.texture.design == "cpu" else shipped
placed = small.impression(small.finger(5, seed), 0)
shot, stages = small.shot(placed, "live", small.texture_vector(placed, "live")), {}
for share in (0.35, 0.5, 0.65, 0.8, 1):
    canvas = Canvas(shot, small.texture.sensor)
    fronts = round(share * len(canvas.starts))
    draw_one(small.texture.renderers["all"].network, canvas, fronts)
    stages[f"{fronts:,} steps"] = canvas.image
plots.gallery("One print as it is drawn.", {"": list(stages.values())}, list(stages))

# %% [markdown]
# ## The result
#
# Here is the surprise's experiment again. The detector has changed too, so read each synthetic row
# against the real row above it: the aim is to close that gap.

# %%
arms = ["real only", "synthetic only"]
sets = ("livdet2011", "livdet2015")
now = {
    f"{k}, {arm}": results.table("detection", f"{k} mixes").loc[arm] for k in sets for arm in arms
}
both = {"adversarial": adversarial, "likelihood": pd.DataFrame(now).T[adversarial.columns]}
Captioned("Recorded: what each renderer teaches a detector (%).", pd.concat(both))

# %% [markdown]
# [The detection chapter](07_detection.ipynb) takes this further. The rest of this one shows what else
# the renderer can do.
#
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
# entry is pressure. Creases, scars and pores belong to the finger, so they stay put.

# %%
impression = shipped.impression(shipped.finger(2, seed), 0)
z = shipped.texture_vector(impression, "live")
z[1:] = 1.5 * np.sign(z[1:])  # far from the usual in all but pressure
shots = [shipped.shot(impression, "live", np.r_[0, t * z[1:]]) for t in np.linspace(-1, 1, 5)]
walk = [to_bytes(image) for image, _ in shipped.draw(shots)]
pressed = [shipped.image(2, 0, "live", seed, Controls(pressure=p)) for p in (-2, -1, 0, 1, 2)]
assert pressed[-1].mean() < pressed[0].mean()
centre = np.s_[176:336, 186:326]
plots.gallery(
    "The middle of one impression. Top: from a texture vector to its opposite. Bottom: pressure from -2 to 2.",
    {"walk": [image[centre] for image in walk], "pressure": [image[centre] for image in pressed]},
)

# %% [markdown]
# In JupyterLab, the next cell gives a slider for each control, and redraws the print as you move it.

# %%
sliders(shipped)  # NBVAL_IGNORE_OUTPUT

# %% [markdown]
# Do the pores really recur? In this recorded check, we find light dots on the ridges of a finished
# print, and look for each within 2 pixels in another impression. The second row is chance.

# %%
Captioned("Recorded: pores that recur.", results.table("shipped", "pores"))

# %% [markdown]
# ## A new material from a few images
#
# `spoofkit fit --model` adds a material to a fitted model, with a fine-tuned copy of its renderer.
# For this recorded run, we added real wood-glue spoofs to the model of the LivDet 2011 subset. A
# detector then learned to tell the two *generated* spoof materials apart, and was scored on real
# ones that no network had seen. Those are very few, and they were captured two years apart, so the
# AUC may reflect the capture as much as the material. [The study](studies/new_material.ipynb) has the method.

# %%
sheet = np.hsplit(decode(results.FOLDER / "new-material.png")[0], 3)
titles = ["live", "the subset's spoof material", "wood glue"]
plots.gallery("Recorded: one invented finger in three learned looks.", {"": sheet}, titles)
Captioned("Recorded: adding wood glue.", results.table("new-material", "wood glue"), 2)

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
Captioned("Recorded: a simulated spoof against its finger.", results.table("shipped", "materials"))

# %% [markdown]
# ## What this shows
#
# A picture that convinces the eye may teach a detector nothing, so a renderer has to be judged by the
# detector that it trains. The two renderers differ in both their loss and their resolution, and these
# runs do not say which matters more. The simulated materials are only our guess at what spoofs look like.
#
# ## Things to try
#
# - Stop `draw_one` after a single front, and then after ten. Where does a print begin?
# - Render a blend: `shipped.image(material="clay+latex")`.
