# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Augmented detection
#
# *Does a detector get better when synthetic prints join its training set?*
#
# This is the test that matters. As in the paper, the detector has two branches
# {cite:p}`chugh2018`. One sees the whole print, and one sees 96 by 96 patches around minutiae:
#
# $$
# s = 0.2\, s_\text{whole} + 0.8\, \operatorname{mean}_k s_{\text{patch},k}
# $$ (eq-fusion)
#
# A higher score means spoof. The paper's branches are Inception v3, and the `cpu` preset's have six
# convolutions each. They train on patches at minutiae too, but score about 24 patches on a grid over
# the finger, since finding minutiae takes longer than the networks do. Every detector below gets the
# same steps and the same seed.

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
from spoofkit.data.images import to_bytes
from spoofkit.detector import metrics
from spoofkit.detector.branches import grain
from spoofkit.evaluation import reports
from spoofkit.nets.layers import to_tensor

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## What the detector looks at
#
# Ridges are the strongest thing in a print, and a spoof copies them. What it copies badly is faint:
# the speckle inside a ridge, and the way that its edge fades. So the small branches do not see the
# image $I$, but its **grain**, which compares each pixel with the mean $\bar I$ of its 3 by 3 block:
#
# $$
# g = \tanh\big(60\,(I - \bar I)\big)
# $$ (eq-grain)
#
# A difference of four grey levels now counts for most of what a ridge's edge does. Below, a detector
# that trained on the training split alone scores a patch at every place of an invented finger.

# %%
real, synthetic, test = run.train, run.synthetic, run.test
assert not {item.path for item in test} & {item.path for item in real + run.validation}
baseline = run.detector(real)
shown = {name: synthetic.where(material=name)[0].read() for name in synthetic.materials[:2]}


def evidence(image, step=16):
    y, x = np.mgrid[step // 2 : image.shape[0] : step, step // 2 : image.shape[1] : step]
    rows = [baseline.look("patch", image, np.c_[xs, ys])[0] for xs, ys in zip(x, y, strict=True)]
    return np.kron(rows, np.ones((step, step)))[: image.shape[0], : image.shape[1]]


rows = {
    name: [
        image,
        to_bytes(grain(to_tensor([image]))[0, 0].numpy() / 2 + 0.5),
        to_bytes(1 - evidence(image)),
    ]
    for name, image in shown.items()
}
titles = ["image", "grain", "patch score: black is spoof"]
plots.gallery(
    "One invented finger, its grain, and where the patch branch sees a spoof.", rows, titles
)

# %% [markdown]
# Scores on bare glass mean nothing, since patches are only ever taken on the finger.
#
# ## Four training mixes
#
# These are the rows of the paper's Table VI. "Real" means the training split, whatever it is in this
# run. Validation fingers set each detector's threshold, and nothing else.
#
# A generator leaves marks of its own, and they can differ between live and spoof. A detector may
# learn the marks and miss the real cue. So where there are real prints of both classes, the small
# branches mix in synthetic ones for the first 40% of their steps, and finish on real ones alone.

# %%
mixes = {
    "synthetic only": [synthetic],
    "real live + synthetic": [real.where(label="live"), synthetic],
    "real only": [real],
    "real + synthetic": [real, synthetic],
}
detectors = {name: run.detector(*mix, validation=run.validation) for name, mix in mixes.items()}
history = detectors["real + synthetic"].history["patch"]
plots.losses("The patch branch learning from real and synthetic prints.", history)

# %% [markdown]
# First, each branch and their fusion, as TDR in percent at 0.2% FDR on the test split. A print in
# which no finger is found counts as rejected.

# %%
scores, spoof = {name: detector.scores(test) for name, detector in detectors.items()}, test.spoof
assert all(table["score"].between(0, 1).all() for table in scores.values())


def tdr(column):
    return 100 * metrics.tdr_at_fdr(column[~spoof], column[spoof])


print(reports.resolution(test))
branches = pd.DataFrame({name: table.apply(tdr) for name, table in scores.items()}).T
run.report("branches", branches.rename(columns={"score": "fusion"}))

# %% [markdown]
# With few live images, one of them decides that rate. The **D-EER**, where false detections equal
# misses, is steadier. Brackets hold a 95% interval from resampling the test fingers. It
# leaves out the luck of the training seed.

# %%
fused = {name: table["score"].to_numpy() for name, table in scores.items()}
run.report("mixes", pd.DataFrame({name: reports.headline(fused[name], test) for name in mixes}).T)

# %% [markdown]
# **BPCER** is the share of live prints rejected, and **APCER** the share of spoofs missed. A DET
# curve shows how one trades against the other. **ACE** is their mean at the validation threshold,
# where we also give the APCER of each material.

# %%
det = pd.DataFrame({name: reports.det(fused[name], test) for name in mixes})
here, recorded = f"this run: {run.side}", results.table("detection", f"{RECORDED} DET")
curves = {here: det, f"{RECORDED_TITLE}, five seeds": recorded}
plots.det("DET curves of the four mixes. Lower is better.", curves)
points = {n: reports.operating_points(fused[n], test, [detectors[n].threshold]) for n in mixes}
pd.DataFrame(points).T.round(1)

# %% [markdown]
# Two overlapping intervals do not settle a comparison, because both detectors face the same
# fingers. So we resample the *difference*. Synthetic data helped only if the whole interval of the
# change in D-EER is below zero, and harmed if it is above.

# %%
change = reports.headline(fused["real + synthetic"], test, minus=fused["real only"])
run.report("gain", change.to_frame("adding synthetic").T)

# %% [markdown]
# ## How much real data is needed?
#
# The paper's Figure 8 cuts the real set and keeps the synthetic one. That flatters the left of the
# curve, since somebody with a quarter of the data could not have fitted that generator. So we cut by
# finger, and also fit a generator to each share alone.

# %%
curve = {}
for percent in (10, 25, 100):
    part = real.share(percent / 100)
    arms = {
        "real only": [part],
        "real + synthetic": [part, run.generated(part)],
        "real + synthetic, generator saw all": [part, synthetic],
    }
    curve[str(percent)] = {
        k: tdr(run.detector(*arm).scores(test)["score"]) for k, arm in arms.items()
    }
labels = "real fingers (%)", "TDR at 0.2% FDR (%)"
curves = {here: pd.DataFrame(curve).T, RECORDED_TITLE: results.table(RECORDED, "shares")}
plots.curves("Detection against the share of real data.", curves, *labels)
run.report("shares", pd.DataFrame(curve).T)

# %% [markdown]
# ## What this shows
#
# On the stand-in, nothing about real spoofs: both sides come from one generator. On any data, this
# page is one generator fit and one detector seed. [The next page](08_evidence.ipynb) repeats the
# experiment on two real sets, and shows what else was tried.
#
# Synthetic data can make a detector worse. So `spoofkit detector train` trains with and without it,
# and keeps it only if the paired interval on real validation fingers shows a gain.
#
# ## Things to try
#
# - Change `seed`. How large is the spread between seeds, beside the gap between the mixes?
# - Train on real live prints and the shipped model's simulated spoofs.
