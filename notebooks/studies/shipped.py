# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The shipped generator against real prints
#
# *Do tools that were built for real prints treat the shipped generator's prints alike?*
#
# The real side is `neurotech-crossmatch`, one of [the open sets](../../data_cards/open-sets.md), whose
# look the generator learned. Agreement with its training subjects could be memory, so the reserved
# subjects, on whom nothing trained, stand beside them. No generated print is picked or dropped.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from spoofkit.book.study import Study
from spoofkit.data.images import MM_PER_PIXEL
from spoofkit.detector import metrics
from spoofkit.evaluation import comparing, quality
from spoofkit.impression import pores
from spoofkit.impression.distortion import Pose, Variation, correspondences, simulated_distances
from spoofkit.impression.truth import truth
from spoofkit.master import patterns
from spoofkit.ridges import analysis, nbis
from spoofkit.ridges.filters import blur
from spoofkit.synthesis.generator import Controls, Generator
from spoofkit.synthesis.writing import generated
from spoofkit.texture.paper.embedding import Embedding

# %%
study, generator = Study("shipped", data, preset, out), Generator.load()
everything, samples = study.open_sets(), study.load("spoofgan-samples")
real = everything.where(sensor="neurotech-crossmatch")
reserved = real.where(split="test")
made = generated(None, "measured", study.sized(250, 4), 2, ["live"])

# %% [markdown]
# Four live fingers, and the first of them in four simulated materials.

# %%
live = [generator.image(number) for number in range(4)]
spoofs = [generator.image(0, 0, name) for name in ("gelatine", "latex", "woodglue", "paper")]
rows = [np.hstack([image[16:-16, 48:-48] for image in row]) for row in (live, spoofs)]
study.picture("gallery", np.vstack(rows))

# %% [markdown]
# ## The paper's measures
#
# These are the measures of the paper's Table IV. A gap needs a scale, so we also split the real
# subjects into two halves in every possible way: *halves apart* is the median gap between them. The
# last column measures renderings by the paper's authors, which imitate another sensor.
#
# A few constants of the generator were set by comparing these measures with the training subjects,
# so the agreement here is partly by design.

# %%
measured = real.each_finger(study.sized(8, 1))
table, ours = quality.measures(measured), quality.measures(made)
papers = quality.measures(samples.sample(study.sized(30, 2)))
subjects, unseen = np.array([p.subject for p in measured]), [p in reserved for p in measured]
people = sorted(set(subjects))
halves = [np.isin(subjects, half) for half in combinations(people, len(people) // 2)]


# %%
def compared(moment):
    whole, mine = table.agg(moment), ours.agg(moment)
    gaps = pd.DataFrame([(table[h].agg(moment) - table[~h].agg(moment)).abs() for h in halves])
    columns = {"generated": mine, "real": whole, "gap (%)": 100 * (mine / whole - 1)}
    columns["halves apart (%)"] = 100 * gaps.median() / whole
    columns["training subjects"] = table[np.logical_not(unseen)].agg(moment)
    columns["reserved subjects"] = table[unseen].agg(moment)
    return pd.DataFrame(columns | {"the paper's samples": papers.agg(moment)})


study.report("means", compared("mean"))

# %% [markdown]
# Equal means would hide a generator that draws one finger again and again. The standard deviations
# would not.

# %%
study.report("deviations", compared("std"))

# %% [markdown]
# ## Match scores
#
# Impressions of one finger should match, and those of two fingers should not, each about as strongly
# as real ones. Bozorth3's usual threshold is 40. Two halves of the real subjects give the scale.

# %%
sides = {"generated": made, "real": real, "reserved subjects": reserved}
sides["half of real"] = real.filter(lambda item: item.subject in people[::2])
sides["other half"] = real.filter(lambda item: item.subject in people[1::2])
scores = {}
for name, prints in sides.items():
    strangers = quality.impostor_scores(prints, 20_000 if len(prints) > 300 else 6000)
    scores[name] = quality.matching(quality.genuine_scores(prints, 800), strangers)
study.report("matching", pd.DataFrame(scores))

# %% [markdown]
# A spoof that no longer matches its finger is no attack. Here each simulated material meets another
# impression of the same finger, live.

# %%
cast = generated(None, "materials", study.sized(60, 1), 2)
rows = {}
for name in cast.materials[1:]:
    found = quality.genuine_scores(cast.where(label="live"), 120, cast.where(material=name))
    rows[name] = {"median score": np.median(found), "≥ 40 (%)": 100 * np.mean(found >= nbis.MATCH)}
study.report("materials", pd.DataFrame(rows).T)

# %% [markdown]
# ## A harsher judge
#
# The measures so far were chosen by people. A network chooses its own: we train a fresh detector with
# generated prints as its "spoofs", and score it on the reserved subjects and on invented fingers that
# it never saw. An AUC of 0.5 is chance, and 1 means that it can always tell.

# %%
apart = comparing.telling_apart(real.where(split="train"), reserved, made, study.settings.detector)
study.report("telling apart", apart[["AUC"]])


# %% [markdown]
# ## Do pores stay with the finger?
#
# We find the light dots in a finished print, carry them back to the undistorted finger, and look for
# each within 2 pixels in another impression. The control is a twin with the same ridges and other
# pores, which shows how often dots coincide by chance.


# %%
def dots(finger, number):
    impression = generator.impression(finger, number)
    drawn = next(generator.render(impression, ["live"]))
    inside = cv2.resize(drawn.depth, drawn.image.shape[::-1]) > 40
    found = pores.find(drawn.image / np.float32(255), impression.ridges * inside) > 0.95
    return cv2.resize(impression.sources, None, None, 2, 2)[found]


# %%
rows = []
for number in range(study.sized(30, 1)):
    finger = generator.finger(number, 1)
    first, others = dots(finger, 0), (dots(finger, 1), dots(replace(finger, seed=2), 1))
    rows.append([100 * np.mean(KDTree(other).query(first)[0] < 2) for other in others])
names = ["the same finger", "the same ridges with other pores"]
study.report("pores", pd.DataFrame(rows, columns=names).mean().to_frame("found again (%)"))


# %% [markdown]
# ## Are the labels true?
#
# Each row asks for one pattern class, and gives the percentage of finished prints in which we then
# find each class. The classifier is the project's own, and makes errors too.


# %%
def pattern_seen(number, asked):
    placed = generator.impression(generator.finger(number, 1, Controls(asked)), 0, pose=Pose())
    flow = analysis.flow(next(generator.render(placed, ["live"])).image)
    doubled = cv2.resize(blur(flow.doubled, 6), (32, 32), interpolation=cv2.INTER_AREA)
    return patterns.classify(doubled, analysis.depth(flow.mask)[8::16, 8::16] > 24) or "none"


# %%
count = study.sized(40, 1)
seen = {k: pd.Series([pattern_seen(n, k) for n in range(count)]) for k in patterns.FREQUENCIES}
shares = pd.DataFrame({k: 100 * found.value_counts(normalize=True) for k, found in seen.items()})
study.report("classes", shares.T.reindex(columns=[*seen, "none"]).fillna(0))

# %% [markdown]
# The ground-truth minutiae come from the ridge map, and MINDTCT's from the finished print. Two agree
# if they lie within 12 pixels and 30 degrees.

# %%
recalled, confirmed = [], []
for number in range(study.sized(60, 1)):
    drawn = next(generator.render(generator.impression(generator.finger(number, 1), 0), ["live"]))
    true = truth(drawn.impression.ridges, drawn.depth, generator.texture.sensor.frame).minutiae
    found = nbis.extract(drawn.image).minutiae
    near = np.linalg.norm(true[:, None, :2] - found[:, :2], axis=2) <= 12
    agree = near & (np.cos(true[:, None, 2] - found[:, 2]) > np.cos(np.radians(30)))
    recalled += list(agree.any(1))
    confirmed += list(agree.any(0)[found[:, 3] >= nbis.RELIABLE])

# %%
shares = {
    "true minutiae that MINDTCT finds": 100 * np.mean(recalled),
    "reliable MINDTCT minutiae that are true": 100 * np.mean(confirmed),
}
study.report("ground truth", pd.Series(shares).to_frame("%"))

# %% [markdown]
# ## How far does skin move?
#
# Once two impressions are aligned, the distance left between their corresponding minutiae is
# distortion, plus the error of finding them. The rows with a σ are the model's own
# displacements, which have no such error. The first of them has the default setting.

# %%
pairs = correspondences(reserved)
sides = {"reserved pairs": pairs, "generated pairs, measured alike": correspondences(made)}
rows = {k: pd.Series(np.concatenate([pair.distances for pair in v])) for k, v in sides.items()}
for v in (Variation(), Variation(sigma=0.71, components=8), Variation(sigma=1.2)):
    name = f"σ = {v.sigma}, {v.components} components"
    rows[name] = pd.Series(simulated_distances(generator.distortion, pairs, v))
moved = (pd.DataFrame(rows) * MM_PER_PIXEL).quantile([0.5, 0.9, 0.99]).T
study.report("displacement", moved.set_axis(["median (mm)", "90% (mm)", "99% (mm)"], axis=1))


# %% [markdown]
# ## The embedding
#
# The paper's identity loss needs a network that recognises fingers. Here is the equal error rate of
# ours on every pair of reserved prints, beside Bozorth3's on the same pairs.


# %%
def verification(prints):
    vectors, templates = Embedding.load()(prints), nbis.templates(prints)
    pairs = list(combinations(range(len(prints)), 2))
    same = np.array([prints[a].finger == prints[b].finger for a, b in pairs])
    learned = np.array([float(vectors[a] @ vectors[b]) for a, b in pairs])
    classical = nbis.scores(((templates[a], templates[b]) for a, b in pairs), len(pairs))
    row = {"fingers": len(prints.fingers), "genuine pairs": same.sum()}
    for name, found in (("embedding", learned), ("Bozorth3", classical)):
        row[f"{name} EER (%)"] = 100 * metrics.equal_error_rate(found[~same], found[same])
    return row


# %%
held = everything.where(split="test")
rows = {name: verification(held.where(sensor=name)) for name in ("minex3", "neurotech-crossmatch")}
study.report("embedding", pd.DataFrame(rows).T)

# %% [markdown]
# ## What this shows
#
# The first tables say whether a matcher and a quality tool can stand generated prints in for real
# ones. The trained judge says whether the two can be told apart at all, which is a much harder test.
# All of it rests on one sensor and nine people, two of them reserved.

# %%
study.record(seed=0)
