# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The detector on real prints
#
# *How accurate is the default detector, what does handling do to it, and what does it refuse?*
#
# Every detector here trains on real prints alone, from [the LivDet subsets](../../data_cards/livdet-subsets.md).
# This study scores their test splits, so run it only for a frozen recipe.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
from dataclasses import replace

import numpy as np
import pandas as pd

from spoofkit.book.run import Run
from spoofkit.book.study import Study
from spoofkit.data import images
from spoofkit.detector import metrics
from spoofkit.detector.designs import train_detector
from spoofkit.detector.model import scores_of
from spoofkit.detector.patches import handling
from spoofkit.evaluation import reports
from spoofkit.runtime.seeds import stream

# %%
study = Study("detector", data, preset, out)
runs = {name: Run(study.folder(name), preset) for name in ("livdet2011", "livdet2015")}
seeds = range(study.sized(5, 1))

# %% [markdown]
# ## Accuracy
#
# Each figure is the mean of five detectors, in percent, with refusals off. Its interval comes from
# resampling the test fingers. With about 200 live prints, "0.2% FDR" means no false detection at all.

# %%
rows = {}
for name, run in runs.items():
    detectors = [run.detector(run.train, seed=seed) for seed in seeds]
    rows[name] = reports.headline(scores_of(detectors, run.test), run.test)
study.report("accuracy", pd.DataFrame(rows).T)

# %% [markdown]
# ## One subject at a time
#
# A test split of three people can be lucky. So each of `livdet2015`'s six subjects is also scored by
# a detector that trained on the other five, with one seed. The pooled row needs one threshold to suit
# all six detectors. A subject with no spoofs has no rate of its own.

# %%
everyone = runs["livdet2015"].real
everyone = replace(everyone, prints=tuple(replace(p, split="train") for p in everyone))
scores, subjects = np.zeros(len(everyone)), np.array([item.subject for item in everyone])
for subject in sorted(set(subjects)):
    others = everyone.filter(lambda item, left=subject: item.subject != left)
    detector = train_detector([others], study.settings.detector)
    scores[subjects == subject] = detector.scores(everyone.where(subject=subject))

# %%
groups = {f"subject {n}": subjects == s for n, s in enumerate(sorted(set(subjects)), 1)}
rows = {}
for name, own in (groups | {"pooled": subjects != ""}).items():
    live, spoof = scores[own & ~everyone.spoof], scores[own & everyone.spoof]
    error = 100 * metrics.equal_error_rate(live, spoof) if len(spoof) else np.nan
    rows[name] = {"live": len(live), "spoofs": len(spoof), "D-EER": error}
study.report("subjects left out", pd.DataFrame(rows).T)

# %% [markdown]
# ## Handling
#
# From here on, each detector is the one that `spoofkit detector train` writes for seed 0, with its
# threshold and its refusals. A live print that is not judged counts as rejected, and a spoof that is
# not judged counts as caught. The last four rows lie past the range that it is meant to judge.


# %%
def scaled(image, factor):
    return images.resize(image, tuple(round(factor * side) for side in image.shape[::-1]))


CHANGES = {
    "none": lambda x: x,
    "JPEG 75": lambda x: handling.jpeg(x, 75),
    "WSQ": handling.wsq,
    "sharpening": lambda x: handling.sharpened(x, 1),
    **{f"blur {s}": lambda x, s=s: handling.blurred(x, s) for s in (0.5, 0.8, 1.0)},
    **{f"scale {s}": lambda x, s=s: scaled(x, s) for s in (0.85, 1.15, 0.6, 1.6)},
    **{f"blur {s}": lambda x, s=s: handling.blurred(x, s) for s in (1.3, 2.0)},
}


# %%
def errors(detector, prints, change):
    said = np.array([str(detector.score(change(item.read())).decision) for item in prints])
    passed, spoof = said == "live", prints.spoof
    rates = np.mean(~passed[~spoof]), np.mean(passed[spoof]), np.mean(said == "None")
    return 100 * pd.Series(rates, ["live rejected", "spoofs accepted", "not judged"])


for name, run in runs.items():
    rows = {k: errors(run.judge, run.test, change) for k, change in CHANGES.items()}
    study.report(f"{name} handling", pd.DataFrame(rows).T)

# %% [markdown]
# ## Images unlike the training prints
#
# Other sensors' prints are cropped or padded to the detector's own frame, so their size gives nothing
# away. The refusals were designed with the open sets' training subjects and the other subset's
# training split in view, so those rows are somewhat flattering.

# %%
rng, count, open_sets = stream("patterns"), study.sized(100, 2), study.open_sets()
waves = [np.sin(np.indices((400, 400))[1] * 2 * np.pi / period) for period in range(6, 16)]
masters = sorted((study.folder("spoofgan-samples") / "masters").glob("*"))
strangers = {
    "bars": [images.to_bytes(wave > 0) for wave in waves],
    "noisy stripes": [images.to_bytes(rng.normal(0.6 + wave / 4, 0.05)) for wave in waves],
    "noisy glass": [images.to_bytes(rng.normal(0.7, n / 200, (400, 400))) for n in range(1, 11)],
    "the paper's master prints": [images.decode(path)[0] for path in masters],
}
sensors = {k: open_sets.where(sensor=k) for k in sorted({p.sensor for p in open_sets})}
sensors |= {name: run.test for name, run in runs.items()}


# %%
def framed(image, frame):
    (width, height), middle = frame.working_size, np.array(image.shape[::-1]) // 2
    square = images.window(
        image, *middle, side := max(width, height), int(np.percentile(image, 90))
    )
    return square[(side - height) // 2 :][:height, (side - width) // 2 :][:, :width]


for name, run in runs.items():
    shown = {
        k: [framed(p.read(), run.train.frame) for p in v.sample(count)]
        for k, v in sensors.items()
        if k != name
    }
    shown = {
        f"its own {k} test prints": [p.read() for p in run.test.where(label=k)]
        for k in ("live", "spoof")
    } | shown
    shown |= strangers | {"negatives": [255 - p.read() for p in run.test.sample(count)]}
    said = {
        k: np.array([str(run.judge.score(x).decision) for x in v]) for k, v in shown.items() if v
    }
    rows = {
        k: [len(v), 100 * np.mean(v == "None"), 100 * np.mean(v == "live")] for k, v in said.items()
    }
    study.report(f"{name} refusals", pd.DataFrame(rows, ["images", "not judged", "called live"]).T)

# %% [markdown]
# ## What this shows
#
# The first two tables measure the network, and the others the detector as it is deployed. All rest on
# a few people for each sensor, and on one or two spoof materials. The refusals guard against mistakes,
# such as the wrong sensor or resolution. They have not been tested against somebody who sets out to
# defeat them.

# %%
study.record(seed=f"0 to {seeds[-1]}")
