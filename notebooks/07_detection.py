# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Detection
#
# *Can synthetic prints stand in for real ones in training a detector, or add to them?*
#
# This is the test that matters. The paper's detector has two Inception v3 branches
# ([Chugh et al., 2018](../docs/bibliography.md)). One sees the whole print, and one sees 96 by 96 patches
# around minutiae:
#
# $$
# s = 0.2\, s_\text{whole} + 0.8\, \operatorname{mean}_k s_{\text{patch},k}
# $$ (eq-fusion)
#
# A higher score means spoof. The `paper` preset trains that design. Ours is one network of six
# convolutions, which scores 40 small patches spread over the finger. It has no whole-print branch,
# since with a few dozen training fingers such a branch learns the people and not the material.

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
from IPython.display import Markdown

from spoofkit.book import plots, results
from spoofkit.book.run import Run
from spoofkit.book.tables import Captioned, interval
from spoofkit.data.images import to_bytes
from spoofkit.detector.model import scores_of
from spoofkit.detector.patches import varieties
from spoofkit.detector.patches.network import grain
from spoofkit.evaluation import reports
from spoofkit.nets.layers import to_tensor

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## What the detector looks at
#
# Ridges are the strongest thing in a print, and a spoof copies them. What it copies badly is faint:
# the speckle inside a ridge, and the way that its edge fades. So beside the image $I$, the network sees
# its **grain**, which compares each pixel with the mean $\bar I$ of its 3 by 3 block:
#
# $$
# g = \tanh\big(60\,(I - \bar I)\big)
# $$ (eq-grain)
#
# A difference of four grey levels now counts for most of what a ridge's edge does. So faint a cue is
# easily lost, so the training patches are compressed, blurred, sharpened and rescaled at random. Some
# live ones are also **damaged** on purpose, to stand for materials that the data lack. Below, a detector
# that trained on the training split alone scores a patch at every place of an invented finger.

# %%
synthetic, test = run.synthetic, run.test
assert not {item.path for item in test} & {item.path for item in run.train + run.validation}
baseline = run.detector(run.train)
shown = {name: synthetic.where(material=name)[0].read() for name in synthetic.materials[:2]}


def evidence(image, step=16):
    y, x = np.mgrid[step // 2 : image.shape[0] : step, step // 2 : image.shape[1] : step]
    rows = [baseline.patch_scores(image, np.c_[xs, ys]) for xs, ys in zip(x, y, strict=True)]
    return np.kron(rows, np.ones((step, step)))[: image.shape[0], : image.shape[1]]


rows = {
    name: [x, to_bytes(grain(to_tensor([x]))[0, 0].numpy() / 2 + 0.5), to_bytes(1 - evidence(x))]
    for name, x in shown.items()
}
titles = ["image", "grain", "patch score: black is spoof"]
plots.gallery("One invented finger, its grain, and where the detector sees a spoof.", rows, titles)

# %% [markdown]
# Scores on bare glass mean nothing, since patches are only ever taken on the finger.
#
# ## Four training mixes
#
# These are the rows of the paper's Table VI. "Real" means the training split, whatever it is in this
# run. A generator leaves marks of its own, and a detector may learn them in place of the real cue. So
# where there are real prints of both classes, ours mixes in synthetic ones for the first 40% of its
# steps, and finishes on real ones alone.

# %%
detectors = {name: run.detector(*mix) for name, mix in run.mixes.items()}
history = detectors["real + synthetic"].history["patch"]
plots.losses("The patch network learning from real and synthetic prints.", history)

# %% [markdown]
# The **TDR** is the share of spoofs caught when 0.2% of live prints are rejected. With few live
# images, one of them decides it. The **D-EER**, where false detections equal misses, is steadier.
# Brackets hold a 95% interval from resampling the test fingers.

# %%
scores = dict(zip(detectors, scores_of(list(detectors.values()), test), strict=True))
assert all(((row >= 0) & (row <= 1)).all() for row in scores.values())
mixes = pd.DataFrame({name: reports.headline(row, test) for name, row in scores.items()}).T
print(reports.resolution(test))
run.keep("mixes", mixes)
Captioned(f"This run, with one seed: each mix on the {run.side} test split (%).", mixes)

# %% [markdown]
# Two overlapping intervals do not settle a comparison, because both detectors face the same
# fingers. So we resample the *difference*. Synthetic data helped only if the whole interval of the
# change in D-EER is below zero, and harmed if it is above.

# %%
change = reports.headline(scores["real + synthetic"], test, minus=scores["real only"])
run.keep("gain", gain := change.to_frame("adding synthetic").T)
Captioned("This run, with one seed: the change from real prints alone (points).", gain)

# %% [markdown]
# ## On real spoofs
#
# One seed proves little, and the stand-in proves nothing about real spoofs. So
# [a study](studies/detection.ipynb) repeats this with five seeds on
# [two LivDet subsets](../data_cards/livdet-subsets.md). Its detectors start from random weights, so that each
# knows only its mix. These are the book's figures, and are not official LivDet results.


# %%
def each_set(table, study="detection"):
    return {k: results.table(study, f"{k} {table}") for k in ("livdet2011", "livdet2015")}


recorded = each_set("mixes")
Captioned("Recorded, with five seeds: each mix on real test prints (%).", pd.concat(recorded))

# %% [markdown]
# The row *synthetic only* is a detector that never saw a real pixel. The nearer it is to *real only*,
# the more of the real prints' lesson the invented fingers carry. A DET curve shows the whole trade
# between live prints rejected (**BPCER**) and spoofs missed (**APCER**).

# %%
plots.det("Recorded: DET curves on real test prints. Lower is better.", each_set("DET"))

# %%
gains, label = each_set("gains"), "change in D-EER (points): left of zero is better"
plots.differences("Recorded: each comparison, with its 95% interval.", gains, "D-EER", label)


# %% tags=["hide-input"]
def told(name, mix):
    low, high = gains[name].loc[f"{mix}, against real only", ["D-EER low", "D-EER high"]]
    word = "clearly better" if high < 0 else "clearly worse" if low > 0 else "no clear difference"
    return f"{recorded[name].loc[mix, 'D-EER']:.1f}% ({word})"


lines = [
    f"- On `{name}`, real prints give a D-EER of {table.loc['real only', 'D-EER']:.1f}%. Synthetic ones "
    f"alone give {told(name, 'synthetic only')}, and both give {told(name, 'real + synthetic')}."
    for name, table in recorded.items()
]
Markdown("\n".join(lines))

# %% [markdown]
# ## Knowledge from elsewhere
#
# A generator that was fitted to some prints knows nothing that they do not, so it has little to add to
# them. But the shipped renderer can also draw what nobody has cast. We shift its looks far past the fitted
# ones, put noise in its weights, and damage what it draws. Each such **invented material** is drawn on two
# fingers, on one invented sensor.

# %%
shown = np.reshape(varieties.family(2), (2, varieties.MATERIALS, varieties.FRAME, -1))
rows = {f"finger {n}": list(images[:6]) for n, images in enumerate(shown, 1)}
plots.gallery("Six invented materials, on two invented fingers.", rows, list("ABCDEF"))

# %% [markdown]
# In **pretraining**, each patch of one finger must pick out the other finger's patch of the same material.
# With $z$ for a patch's normalised features, the loss for material $i$ is
#
# $$
# -\log \frac{\exp(z_i \cdot z'_i / \tau)}{\sum_j \exp(z_i \cdot z'_j / \tau)}, \qquad \tau = 0.1
# $$ (eq-contrast)
#
# Along a row only the material changes, so the network must learn that. Down a column the skin and its
# moisture change, so it must ignore those. A few real fingers cannot teach it which is which. Every default
# detector starts from this network, and [a study](studies/scarcity.ipynb) sets it against a **baseline**
# from random weights, with equal steps.

# %%
shares, lifts = each_set("shares", "scarcity"), each_set("gains", "scarcity")
Captioned("Recorded, with five seeds: a share of the training fingers (%).", pd.concat(shares))

# %%
plots.differences("Recorded: pretrained less baseline, with 95% intervals.", lifts, "D-EER", label)

# %% [markdown]
# An attacker picks the material, so the `livdet2011` detectors also meet 23 wood-glue spoofs. Those were
# captured two years later, and a detector may be reacting to that too. Many users have no spoofs at all.
# For them we tried live patches as stand-ins, made crisper and stripped of their pores. Here is every case,
# against the project's target for it.

# %% tags=["hide-input"]
glue, alone = (results.table("scarcity", name) for name in ("wood glue", "live only"))
rows = {}


def target(case, name, found, most, rule, clear=True):
    rate = interval(*found[["D-EER", "D-EER low", "D-EER high"]])
    verdict = "met" if found["D-EER"] <= most and clear else "missed"
    rows[case, name] = {"D-EER": rate, "target": f"{rule}: at most {most:.1f}", "verdict": verdict}


for name, table in shares.items():
    rates, clear = table["D-EER"], lifts[name].loc["a tenth", "D-EER high"] < 0
    tenth, rule = table.loc["a tenth, pretrained"], "clearly better, by a third"
    target("a tenth of the fingers", name, tenth, rates["a tenth, baseline"] * 2 / 3, rule, clear)
    longer = recorded[name].loc["real only", "D-EER"]
    for steps, base in (("equal steps", rates["all, baseline"]), ("twice the steps", longer)):
        if "a quarter, pretrained" in rates:
            quarter, rule = table.loc["a quarter, pretrained"], "within 0.5 of all"
            target(f"a quarter; baseline of {steps}", name, quarter, base + 0.5, rule)
        target(f"all; baseline of {steps}", name, table.loc["all, pretrained"], base, "never worse")
    target("live prints only", name, alone.loc[name], 15, "usable")
target("no wood glue", "livdet2011", glue.loc["pretrained"], 8, "usable")
Captioned("Recorded: the pretrained detector, by what the user has (%).", pd.DataFrame(rows).T)

# %% [markdown]
# Pretraining is also a head start, so a baseline of equal steps flatters it. The stricter one has twice the
# steps, and is *real only* above. A verdict goes by the mean, so where the interval spans the target, other
# fingers could reverse it. `spoofkit detector train` refuses live prints alone, and will until that row is
# below 25 on both sets.
#
# ## Outside the laboratory
#
# A deployed detector gets images that were compressed or resized on the way, and some from the wrong
# sensor. [Ours](../docs/detector.md) judges the first kind and refuses the second. In this table from
# [its study](studies/detector.ipynb), a refusal counts as a rejection. The last four rows are past the
# range that it is meant to judge, so there *spoofs accepted* is the column that must stay low.

# %%
handled = results.table("detector", "livdet2011 handling")
Captioned("Recorded: the `livdet2011` detector at its own threshold, after handling (%).", handled)

# %% [markdown]
# ## What this shows
#
# These are findings about small detectors, and generators fitted to a few hundred images, while the
# paper's had seen 41,530 others. With about
# 200 live test images, a change of a point in D-EER is too small to see, and `livdet2015` has too few
# people to carry a claim alone. The test splits also
# [had a say in the design](../data_cards/livdet-subsets.md).
#
# A fitted generator's prints can make a detector worse. So `spoofkit detector train` trains with and without
# them, and keeps them only if the paired interval on real validation fingers shows a gain.
#
# ## Things to try
#
# - Change `seed`. How large is the spread between seeds, beside the gap between the mixes?
# - Train on `part = run.train.share(0.1)`, with and without `run.generated(part)`.
