# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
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
# s = 0.2\, s_\text{whole} + 0.8 \operatorname{mean}_k s_{\text{patch},k}
# $$ (eq-fusion)
#
# A higher score means spoof. The paper's branches are Inception v3, and the `cpu` preset's have six
# convolutions each. Every detector below gets the same steps and the same seed.

# %% tags=["parameters"]
data = None  # a folder or manifest of prints; None runs on the stand-in
preset = "cpu"
sensor = None
ppi = None
seed = 0
show_real = False

# %%
import pandas as pd

from spoofkit.book import plots
from spoofkit.book.run import Run
from spoofkit.evaluation import metrics
from spoofkit.evaluation.detection import report

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## Four training mixes
#
# These are the rows of the paper's Table VI. "Real" means the training split, whatever it is in this
# run. Validation fingers set each detector's threshold, and nothing else.

# %%
real, synthetic, test = run.train, run.synthetic, run.test
assert not {item.path for item in test} & {item.path for item in real + run.validation}
mixes = {
    "synthetic only": [synthetic],
    "real live + synthetic": [real.where(label="live"), synthetic],
    "real only": [real],
    "real + synthetic": [real, synthetic],
}
detectors = {name: run.detector(*mix, validation=run.validation) for name, mix in mixes.items()}
plots.losses(
    "The patch branch learning from real and synthetic prints.",
    detectors["real + synthetic"].history["patch"],
)

# %% [markdown]
# First, each branch and their fusion, as TDR in percent at 0.2% FDR on the test split. A print in
# which no finger is found counts as rejected.

# %%
scores, spoof = {name: detector.scores(test) for name, detector in detectors.items()}, test.spoof
assert all(table["score"].between(0, 1).all() for table in scores.values())


def tdr(column):
    return 100 * metrics.tdr_at_fdr(column[~spoof], column[spoof])


branches = pd.DataFrame({name: table.apply(tdr) for name, table in scores.items()}).T
run.report("branches", branches.rename(columns={"score": "fusion"}))

# %% [markdown]
# With few live images, one of them decides that rate. The **D-EER**, where false detections equal
# misses, is steadier. **ACE** is the mean of the two errors at the validation threshold, and the
# worst **APCER** is the share missed of the hardest material. *Low* and *high* bound a 95% interval
# from resampling the test fingers. It leaves out the luck of the training seed.

# %%
fused = {name: table["score"].to_numpy() for name, table in scores.items()}
figures = {name: report(fused[name], test, detectors[name].threshold) for name in mixes}
run.report("mixes", pd.DataFrame(figures).T)

# %% [markdown]
# Two overlapping intervals do not settle a comparison, because both detectors face the same
# fingers. So we resample the *difference*. Synthetic data helped only if the whole interval is below
# zero, and harmed if it is above.

# %%
both, alone, fingers = fused["real + synthetic"], fused["real only"], [p.finger for p in test]
low, high = metrics.interval(metrics.equal_error_rate, both, spoof, fingers, minus=alone)
change = figures["real + synthetic"]["D-EER"] - figures["real only"]["D-EER"]
row = {"change in D-EER": change, "low": 100 * low, "high": 100 * high}
run.report("gain", pd.DataFrame(row, ["adding synthetic"]))

# %% [markdown]
# ## How much real data is needed?
#
# The paper's Figure 8 keeps the synthetic set and cuts the real one. We cut it by finger. As in the
# paper, the generator has still seen the whole training split, so the left of the curve flatters
# it: somebody with a quarter of the data could not have fitted this generator.

# %%
curve = {"0": {"real + synthetic": branches.loc["synthetic only", "score"]}}
for percent in (25, 50, 75, 100):
    part = real.share(percent / 100)
    arms = {"real + synthetic": run.detector(part, synthetic), "real only": run.detector(part)}
    curve[str(percent)] = {name: tdr(arm.scores(test)["score"]) for name, arm in arms.items()}
table = run.report("shares", pd.DataFrame(curve).T)
panels = {name: table.loc[name] for name in table.index.unique(0)}
plots.curves(
    "Detection against the share of real data.", panels, "real fingers (%)", "TDR at 0.2% FDR (%)"
)
table

# %% [markdown]
# ## What this shows
#
# On the stand-in, nothing about real spoofs: both sides come from one generator. The recorded rows
# are one generator fit and one detector seed, on a subset with one spoof material. Its test split
# also had a say in the design, since trial renderers were compared on it before this one was written.
#
# Synthetic data can make a detector worse, for instance when a generator marks each class with an
# artefact of its own. So `spoofkit detector train` trains with and without it, and keeps the
# detector that does better on real validation fingers.
#
# ## Things to try
#
# - Change `seed`. How large is the spread between seeds, beside the gap between the mixes?
# - Train on real live prints and the shipped model's simulated spoofs.
