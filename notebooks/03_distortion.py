# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Impressions
#
# *Why are no two prints of a finger the same shape?*
#
# A finger lands at a different angle and place each time, and its skin stretches against the glass.
# The first part is easy to imitate: we turn the master print by up to 30° and shift it by up to 25
# pixels at 500 ppi. The stretch has to be learned. Like the paper's source
# ([Si et al., 2015](../docs/bibliography.md)), we
# measure it in pairs of impressions, and keep its principal components:
#
# $$
# d = \bar d + \sum_{i=1}^{t} c_i \sqrt{\lambda_i}\, e_i, \qquad c_i \sim \mathcal N(0, \sigma^2)
# $$ (eq-distortion)
#
# Here $d$ is a field of displacements, $\bar d$ their mean, and $e_i$ and $\lambda_i$ the
# eigenvectors and eigenvalues of their covariance. The paper takes $t = 2$ and $\sigma = 0.66$.
# These are parameters of this chapter, and options of `spoofkit generate`.

# %% tags=["parameters", "hide-input"]
data = None  # a folder or manifest of prints; None runs on the stand-in
preset = "cpu"
sensor = None
ppi = None
seed = 0
show_real = False
sigma = 0.66
components = 2

# %% tags=["hide-input"]
import numpy as np
import pandas as pd
from IPython.display import Markdown

from spoofkit.book import plots, results
from spoofkit.book.run import Run
from spoofkit.book.sliders import sliders
from spoofkit.book.tables import Captioned
from spoofkit.data.images import MM_PER_PIXEL
from spoofkit.impression.distortion import (
    Pose,
    Variation,
    correspondences,
    fit_distortion,
    simulated_distances,
)
from spoofkit.synthesis.generator import Controls, Generator

shipped = Generator.load()
run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## Measure the stretch
#
# For each pair of live impressions of a training finger, we find the minutiae that correspond, and
# take out the rotation and shift that best align them. What remains is stretch, plus the error in
# locating a minutia. A thin-plate spline ([Bookstein, 1989](../docs/bibliography.md)) spreads those scattered
# displacements into a smooth field. A pair with too few matches is left out.

# %%
pairs = correspondences(run.with_repeats.train, most=400)
fitted = fit_distortion(pairs)
print(f"{len(pairs)} pairs, with {np.mean([len(p.first) for p in pairs]):.0f} matches on average.")

# %% [markdown]
# ## Keep the main components
#
# This stage has no gradient descent. Its loss is the variance that the kept components leave
# unexplained, and PCA minimises that exactly. The stand-in was itself distorted with two shipped
# components, so there the fit has a known answer to find.

# %%
models = {"fitted here": fitted, "shipped": shipped.distortion}
left = pd.DataFrame({k: pd.Series(100 * (1 - m.shares.cumsum())) for k, m in models.items()})
left.index += 1
assert (left.diff().dropna() <= 1e-9).all(axis=None)
plots.curves(
    "What the first components leave unexplained.", {"": left}, "components", "variance left (%)"
)

# %%
plots.modes(
    "The first two components of each model, at c = 1, drawn four times their true length.",
    {f"{name}, {n + 1}": model.modes[n] for name, model in models.items() for n in (0, 1)},
)

# %% [markdown]
# Later chapters use the shipped model. Here it distorts one master print, far more than usual so
# that the eye can follow, and then makes ordinary impressions.

# %%
variation = Variation(rotation=30, translation=25, sigma=sigma, components=components)
finger, steps = shipped.finger(0, seed), [-6, -3, 0, 3, 6]
stretched = [shipped.impression(finger, 0, pose=Pose(coefficients=(c,))).picture for c in steps]
placed = [shipped.impression(finger, n, Controls(variation=variation)) for n in range(5)]
assert all(abs(i.pose.rotation) <= 30 and max(abs(i.pose.x), abs(i.pose.y)) <= 25 for i in placed)
plots.gallery(
    "Top: the first component, exaggerated. Bottom: five sampled impressions.",
    {"component 1": stretched, "impressions": [impression.picture for impression in placed]},
    [f"c = {c}" for c in steps],
)

# %% [markdown]
# In JupyterLab, the next cell gives sliders. Move *impression* and *distortion*.

# %%
sliders(shipped)  # NBVAL_IGNORE_OUTPUT

# %% [markdown]
# ## Is it the right amount?
#
# We take pairs that neither model was fitted on, and compare their displacements with those between
# two sampled impressions, at the same minutiae. The measured ones include the error in locating a
# minutia, which no smooth model has, so even a perfect model would fall somewhat short.

# %%
variation = Variation(sigma=sigma, components=components)
unseen = correspondences(run.with_repeats.validation + run.with_repeats.test, most=300)
distances = {"unseen pairs": np.concatenate([pair.distances for pair in unseen])}
distances |= {k: simulated_distances(m, unseen, variation, seed) for k, m in models.items()}
millimetres = {name: values * MM_PER_PIXEL for name, values in distances.items()}
plots.histograms("Displacement of corresponding minutiae.", {"displacement (mm)": millimetres})

# %%
spread = pd.DataFrame(millimetres).quantile([0.5, 0.9, 0.99]).T
spread.columns = ["median (mm)", "90% (mm)", "99% (mm)"]
run.report("displacement", spread, "How far corresponding minutiae lie apart.", 2)

# %% [markdown]
# That comparison is unfair to the models, whose rows hold no error of measurement. For a fair one, we
# render generated pairs and measure them just as we do real ones. The next table is recorded on the
# shipped model's own kind of sensor, with subjects reserved from its training.

# %%
moved = results.table("shipped", "displacement")
Captioned("Recorded: displacements of real and generated pairs.", moved, 2)

# %% tags=["remove-input"]
real, made = moved["median (mm)"].iloc[:2]
Markdown(
    f"Measured alike, the median is {made:.2f} mm for generated pairs and {real:.2f} mm for real ones. "
    "The default keeps the paper's $\\sigma$ and two components, so that the two can be compared. "
    "The lower rows show what `--distortion` and `--components` add."
)

# %% [markdown]
# ## Ground truth comes with it
#
# We know where the warp took every ridge, so `--ground-truth` can write each impression's mask,
# ridge map and minutiae. This recorded table checks those minutiae against the ones that NIST's
# extractor, MINDTCT, finds in the finished print. Two agree if they are within 12 pixels and 30°.

# %%
Captioned("Recorded: true minutiae against MINDTCT's.", results.table("shipped", "ground truth"))

# %% [markdown]
# ## What this shows
#
# The tables say how near the sampled stretch comes to that of real pairs. They cover only pairs whose
# minutiae could be matched, so the worst distortions are missing from both sides. They are also of live
# skin alone, and a stiff spoof stretches less than the model lets it.
#
# ## Things to try
#
# - Raise `components` to 8, and then `sigma`, until the tails of the histograms agree.
# - Set `sigma` to 0. What is left of the difference between two impressions?
