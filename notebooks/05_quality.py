# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Quality
#
# *Do the synthetic prints behave like the real ones?*
#
# We ask three judges: a spoof detector, a minutia extractor with a quality score, and a matcher.
# The paper uses the commercial Verifinger. We use NIST's MINDTCT and Bozorth3
# ([NIST, 2007](../docs/bibliography.md))
# and NFIQ 2 ([NIST, 2021](../docs/bibliography.md)), so our counts and scores are not on the
# paper's scale. Compare
# the two sides of each table with each other.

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
from spoofkit.book.run import Run
from spoofkit.book.tables import Captioned
from spoofkit.detector import metrics
from spoofkit.evaluation import quality, reports

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %%
real, synthetic, pairs = run.test, run.synthetic, run.settings.book.pairs
sides = {run.side: real, "synthetic": synthetic}
shown, materials = sides if run.may_show else {"synthetic": synthetic}, synthetic.materials[:5]
rows = {
    k: [(p.where(material=m) or run.train.where(material=m))[0].read() for m in materials]
    for k, p in shown.items()
}
plots.gallery("A print in each material (the paper's Figure 3).", rows, materials)

# %% [markdown]
# ## A detector's view
#
# The judge is a detector trained on the training split alone, and it had no part in training the
# generator. If the synthetic materials carry the cues that it learned, it will catch them as often
# as the test split's. This is the paper's Table III: the true detection rate (TDR) at a false
# detection rate (FDR) of 0.2% on that side's own live prints.

# %%
judge = run.detector(run.train)
judged = {name: judge.judge(prints, foreign=True) for name, prints in sides.items()}


def detection_rates(prints, table):
    scores, names = table["score"].astype(float).fillna(1), np.array([p.material for p in prints])
    live = scores[names == "live"]
    return {m: 100 * metrics.tdr_at_fdr(live, scores[names == m]) for m in prints.materials[1:]}


rates = {name: detection_rates(prints, judged[name]) for name, prints in sides.items()}
caught = pd.DataFrame(rates).set_axis(["test split", "synthetic"], axis=1)
run.report("judge", caught, "Spoofs that the judge catches, by material (%).")

# %% [markdown]
# A synthetic column far below the other would mean that the renderer has lost the cue. One far
# above would mean that it has left out the hard cases.
#
# The judge's features can also be drawn. t-SNE ([van der Maaten and Hinton, 2008](../docs/bibliography.md))
# and UMAP ([McInnes et al., 2018](../docs/bibliography.md))
# keep neighbours together, but distances between clusters mean little in either. Look for whether
# synthetic points mix with their counterparts or form islands of their own.

# %%
points = pd.concat(
    table.assign(group=[f"{name} {item.label}" for item in sides[name]])
    for name, table in judged.items()
).dropna(subset="features")
points = points.sample(frac=1, random_state=seed).groupby("group").head(150)
features, groups = np.stack(points["features"]), list(points["group"])
flat = {method: plots.project(features, method, 2, seed) for method in ("t-SNE", "UMAP")}
plots.scatter("The judge's features in two dimensions.", flat, groups)

# %%
solid = plots.project(features, "t-SNE", 3, seed)
plots.scatter_3d(
    "t-SNE in three dimensions (the paper's Figure 5). Drag to turn it.", solid, groups
)

# %% [markdown]
# ## Minutiae, area and quality
#
# **NFIQ 2** rates from 0 to 100 how well a print is likely to match. This is the paper's Table IV,
# for live prints. The standard deviations matter as much as the means: a
# generator that always draws the average print is of little use.

# %%
live = {name: prints.where(label="live") for name, prints in sides.items()}
measured = {name: prints.sample(pairs // 20 + 8) for name, prints in live.items()}
tables = {name: quality.measures(prints) for name, prints in measured.items()}
assert tables[run.side]["NFIQ 2"].dropna().between(0, 100).all()
moments = quality.summary({"test": tables[run.side], "synthetic": tables["synthetic"]})
run.report("measures", moments, "Means and standard deviations (sd) of live prints.")

# %%
chosen = ["minutiae", "area (mm²)", "NFIQ 2"]
samples = {m: {side: table[m] for side, table in tables.items()} for m in chosen}
plots.histograms("How the live prints of each side spread in minutiae, area and quality.", samples)

# %% [markdown]
# ## Match scores
#
# A **genuine** pair is two impressions of one finger, and an **impostor** pair is two different
# fingers. Bozorth3 usually counts 40 or more as a match. Synthetic fingers should match themselves
# about as well as real ones do, in every material, and each other no better than strangers.

# %%
genuine = {name: quality.genuine_scores(p, pairs // 20 + 8) for name, p in live.items()}
impostor = {name: quality.impostor_scores(p, pairs) for name, p in live.items()}
assert not len(genuine[run.side]) or np.median(genuine[run.side]) > np.median(impostor[run.side])
spoofs = {m: synthetic.where(material=m) for m in synthetic.materials[1:]}
across = {
    m: quality.genuine_scores(live["synthetic"], pairs // 40 + 4, p) for m, p in spoofs.items()
}
plots.histograms(
    "Bozorth3 scores (the paper's Figure 6).",
    {"impostor score": impostor, "genuine score": genuine, "synthetic live against spoof": across},
)

# %%
summary = {name: quality.matching(genuine[name], impostor[name]) for name in sides}
matching = pd.DataFrame(summary).set_axis(["test", "synthetic"], axis=1)
run.report("matching", matching, "Bozorth3 scores of live prints, and the share that match.")

# %% [markdown]
# The paper's Table V gives the true accept rate (TAR) at false accept rates (FAR) down to one in a
# hundred million, from Verifinger's own calibration. We can only go as far as our impostor pairs
# reach, so each threshold here comes from that side's own.

# %%
accepts = {
    f"FAR {far:.2%}": [100 * metrics.tdr_at_fdr(impostor[k], genuine[k], far) for k in sides]
    for far in (0.1, 0.01, 0.001, 0.0001)
    if far * min(map(len, impostor.values())) >= 1
}
accepts = pd.DataFrame(accepts, ["test TAR", "synthetic TAR"]).T
run.report("accepts", accepts, "Genuine pairs accepted at each false accept rate (%).")

# %% [markdown]
# ## How sure are these figures?
#
# Prints of one finger resemble each other, so a 95% interval has to resample whole fingers. Those of
# the match rates treat pairs as independent, and so are somewhat too narrow.

# %%
estimates, lowest = {}, max(0.0001, 1 / max(1, min(map(len, impostor.values()))))
for side, (name, prints) in zip(("test", "synthetic"), sides.items(), strict=True):
    scores = judged[name]["score"].astype(float).fillna(1).to_numpy()
    estimates[f"the judge's TDR: {side}"] = reports.headline(scores, prints).to_numpy()[:3]
    fingers = [item.finger for item in measured[name]]
    for measure in ("minutiae", "NFIQ 2"):
        estimates[f"{measure}: {side}"] = metrics.mean_over_fingers(tables[name][measure], fingers)
    limit = metrics.threshold_at_fdr(impostor[name], lowest)
    estimates[f"TAR at the lowest FAR: {side}"] = metrics.percentage(genuine[name] > limit)
matched = np.concatenate(list(across.values())) >= 40
estimates["spoofs that match their live finger: synthetic"] = metrics.percentage(matched)
estimates = pd.DataFrame(estimates, ["value", "low", "high"]).T.sort_index()
run.report(
    "estimates", estimates, "The figures above with their 95% intervals. Rates are in percent."
)

# %% [markdown]
# Where the two sides' intervals overlap, this test split cannot tell them apart.
#
# ## Fitted generators against their sensors
#
# The test split shows other people than the generator learned from. This recorded table compares each
# fitted material with its own training prints. *Spread* is the ratio of the standard deviations, so
# a gap of 0 and a spread of 1 would be perfect. `spoofkit fit` writes such a table in a model's card.

# %%
fitted = results.table("fitted", "measures")
Captioned("Recorded: means of real and synthetic prints, for each material.", fitted, 2)

# %% [markdown]
# ## The shipped generator against real prints
#
# These recorded tables compare the shipped model's live prints with `neurotech-crossmatch`, whose
# look it learned. Matching the training subjects could be memory, so the two reserved subjects
# stand beside them. *Halves apart* is the median gap between two random halves of the real
# subjects: a gap of that size is within what nine people can tell us. The last column measures 30
# renderings by the paper's authors, which imitate another sensor.
#
# A few constants of the generator, such as how often skin is worn, were set by comparing these
# measures with the training subjects. No print is picked or dropped by them.

# %%
Captioned("Recorded: means of live prints.", results.table("shipped", "means"))

# %% [markdown]
# The same for the standard deviations, and then the match scores.

# %%
Captioned("Recorded: standard deviations.", results.table("shipped", "deviations"))

# %%
Captioned("Recorded: Bozorth3 scores.", results.table("shipped", "matching"))

# %% [markdown]
# None of this makes the prints indistinguishable. A small network, trained afresh to tell real
# patches from generated ones, is a far harsher judge. An AUC of 0.5 is chance.

# %%
apart = results.table("fitted", "telling apart")
apart["shipped"] = results.table("shipped", "telling apart")["AUC"]
Captioned("Recorded: AUC of a classifier of real against generated, for each model.", apart, 3)

# %% [markdown]
# ## What this shows
#
# These measures say whether tools that were built for real prints treat the synthetic ones alike. Equal
# means do not make the two sets equal, as the last table tests. On the stand-in both sides are
# generated, so only the recorded rows say anything about real prints.
#
# ## Things to try
#
# - Run `spoofkit compare SYNTHETIC REAL --out report` on a set from another generator.
# - Change the seed of the projections, and see which features of the picture stay.
