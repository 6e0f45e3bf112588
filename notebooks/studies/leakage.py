# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # The leakage search at the paper's scale
#
# *How much does the audit find among real prints, how steady are its thresholds, and how long does it take?*
#
# The paper matched 1,500 synthetic fingers with 38,164 real prints. We have about a thousand: the
# [open sets](../../data_cards/open-sets.md), and the live training prints of the
# [LivDet subsets](../../data_cards/livdet-subsets.md). To fill the gallery we **repeat the open sets'
# training prints** until it has the paper's size. That costs a search as much as new prints would. It
# tells nothing new about chance matches, so we count those among the distinct prints alone.

# %% tags=["parameters"]
data = None  # a folder that holds the data sets; without one, tiny stand-ins only test the code
preset = "cpu"
out = None  # the folder to record in

# %% tags=["hide-input"]
import time
from dataclasses import replace
from itertools import cycle, islice

import numpy as np
import pandas as pd
from joblib import parallel_config

from spoofkit.book.study import Study
from spoofkit.leakage import planting
from spoofkit.leakage.audit import audit
from spoofkit.leakage.chance import Strangers
from spoofkit.leakage.search import CALIBRATION_PAIRS, MINUTIAE, RIDGES, Gallery
from spoofkit.ridges import nbis
from spoofkit.synthesis.writing import generated

# %%
PROBES, GALLERY = 1500, 38_164
study = Study("leakage", data, preset, out)
everything = study.open_sets().each_finger(study.sized(99, 1))
livdet = [study.load(name, test=False).where(label="live") for name in ("livdet2011", "livdet2015")]
sources = everything.where(split="test") + livdet[0].scoped(2011) + livdet[1].scoped(2015)
sources, others = sources.each_finger(study.sized(2, 1)), everything.where(split="train")
galleries = {"ridges": Gallery.of(RIDGES, sources + others)}
galleries["minutiae"] = Gallery.of(MINUTIAE, sources + others)


# %%
def filled(gallery):
    repeats = islice(cycle(gallery.features[len(sources) :]), size - len(gallery.features))
    return replace(gallery, features=[*gallery.features, *repeats])


size = study.sized(GALLERY, 60)
large = {name: filled(gallery) for name, gallery in galleries.items()}
thresholds = {name: g.strangers.threshold(PROBES * GALLERY) for name, g in galleries.items()}

# %% [markdown]
# ## Power
#
# We plant leaks of the reserved subjects and the LivDet fingers, at the thresholds of the paper's 57
# million pairs. The first two counts score each leak against its own finger. The last sends it through
# the shortlists of the full gallery, where one stranger that outranks it takes nearly all 50 places.
# The ridge matcher's constants were set on the open sets' training prints and on those of LivDet 2011,
# so some of these fingers had a say in them. The last row leaves out other impressions.

# %%
leaks = planting.plant(sources, study.sized(80, 1), [others.frame])
both, full = ([(side[k], thresholds[k]) for k in side] for side in (galleries, large))
power = planting.power(leaks, both[1:], True).rename(columns={"found": "minutiae alone"})
power["both matchers"] = planting.power(leaks, both, True)["found"]
power["through the shortlists"] = planting.power(leaks, full)["found"]
power.loc["all copies"] = power.drop(planting.IMPRESSION, errors="ignore").sum()
study.report("power", power)

# %% [markdown]
# A generator made to overfit four prints draws copies of one, and blends of several. We make one for
# each LivDet subset, and audit it against that subset at the thresholds of a search of that size. A
# copy is a master print that correlates with one of the four at 0.9 or more.


# %%
def overfitted(prints):
    count = study.sized(22, 2)
    drawn = planting.overfitted(prints.sample(4), count, study.sized(150, 2))
    own = [Gallery.of(matcher, prints) for matcher in (RIDGES, MINUTIAE)]
    return planting.caught(drawn, [(g, g.strangers.threshold(count * len(prints))) for g in own])


names = "LivDet 2011", "LivDet 2015"
caught = {k: overfitted(prints.each_finger(2)) for k, prints in zip(names, livdet, strict=True)}
study.report("overfitted", sum(caught.values()))
study.report("overfitted, by set", pd.DataFrame({k: v.loc["all"] for k, v in caught.items()}).T)

# %% [markdown]
# ## Flags by chance
#
# Nothing should be flagged where no finger is shared. We search the open sets' training prints for the
# real fingers of other people, and all the distinct real prints for invented fingers. Each search has the
# thresholds of its own size, and the last columns give the flags that the fitted tails expect.


# %%
def chance(probes, prints):
    found = audit(probes, prints, planted=0, sample=0)
    ranges = [
        side.rates()["false_accept_range"] or (0, 1) for side in (found.minutiae, found.ridges)
    ]
    low, high = len(probes) * len(prints) * np.sum(ranges, 0)
    row = found.table.iloc[0].drop(["outcome", "not compared"]).to_dict()
    return row | {"expected, from": low, "expected, to": high}


made = generated(None, "audited", study.sized(500, 4), 1, ["live"])
rows = {"real strangers": chance(sources, others), "invented": chance(made, sources + others)}
study.report("chance", pd.DataFrame(rows).T)

# %% [markdown]
# ## The thresholds
#
# A threshold is extrapolated from 5,000 pairs of strangers. We fit it to eight separate samples. To test
# the tail's shape, we also take the score that the first fit expects one pair in 5,000 to reach, and
# count the pairs of the other seven samples that do.


# %%
def steadiness(gallery, samples=8):
    fingers = [item.finger for item in gallery.prints]
    pairs = nbis.stranger_pairs(fingers, study.sized(samples * CALIBRATION_PAIRS, 40))
    first, *rest = parts = np.array_split(gallery.scores(gallery.features, pairs), samples)
    fits = [Strangers(part[part < nbis.MATCH], np.zeros(0)) for part in parts]
    levels, rest = [fit.threshold(PROBES * GALLERY) for fit in fits], np.concatenate(rest)
    rates = {n: fits[0].false_accepts(n)[0] or 0 for n in range(1, 200)}
    level = min(n for n, rate in rates.items() if rate < 1 / len(first))
    tail = {"score": level, "expected": rates[level] * len(rest), "counted": (rest >= level).sum()}
    return {"lowest threshold": min(levels), "highest threshold": max(levels)} | tail


study.report("thresholds", pd.DataFrame({k: steadiness(g) for k, g in galleries.items()}).T)

# %% [markdown]
# ## Time
#
# We search the full gallery for a fifth of the paper's 1,500 fingers, and **extrapolate** from the
# processor time. That counts the preparing of the gallery five times, so it errs on the slow side. It
# leaves out taking each print's minutiae or landmarks, which is done once and cached: the last column.


# %%
def core_seconds(work):
    start = time.process_time()
    with parallel_config("sequential"):
        work()
    return time.process_time() - start


# %%
def timed(gallery, extract, count):
    probes, some = gallery.matcher.of_prints(made)[:count], [p.read() for p in made.sample(20)]
    seconds = core_seconds(lambda: gallery.search(probes))
    each = core_seconds(lambda: list(map(extract, some))) / len(some)
    return {"fingers": count, "gallery": size, "core-seconds": seconds} | {
        "core-minutes, extrapolated to 1,500": seconds / 60 * PROBES / count,
        "core-seconds for a print's features": each,
    }


extractors = {"ridges": RIDGES.extract, "minutiae": nbis.extract}
rows = {name: timed(large[name], extractors[name], study.sized(300, 4)) for name in large}
study.report("scale", pd.DataFrame(rows).T)

# %% [markdown]
# ## What this shows
#
# The power holds for these kinds of leak, on prints of this quality. The thresholds rest on a tail that
# is checked only as far as these pairs reach, which is a long way short of 57 million.

# %%
study.record(seed=0)
