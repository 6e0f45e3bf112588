# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Scorecard
#
# *Which of the paper's claims hold here?*
#
# Every figure of ours on this page is read from `results/`, and none comes from the stand-in. **Our
# data differ from the paper's**: a LivDet 2011 subset from another sensor, about a hundredth of its
# training images, small networks and another matcher. So "not reproduced" means not reproduced
# under these conditions. Brackets hold 95% intervals. The generator is the one fitted to that
# subset, and detection figures are means of five seeds.

# %% tags=["hide-input"]
import numpy as np
import pandas as pd

from spoofkit.book import results
from spoofkit.book.tables import Captioned, interval
from spoofkit.detector.metrics import percentage

estimates, leakage = (results.table("livdet2011", name) for name in ("estimates", "leakage"))
mixes, gains = (results.table("detection", f"livdet2011 {name}") for name in ("mixes", "gains"))
rows = {}


def claim(text, paper, ours, rule, holds, exceeds=False):
    verdict = "exceeded" if exceeds else "reproduced" if holds else "not reproduced"
    rows[text] = {"paper": paper, "ours": ours, "it holds if": rule, "verdict": verdict}


def told(value, low, high, unit="%"):
    return interval(value, low, high, unit)


def both(name, unit="%"):
    real, made = (estimates.loc[f"{name}: {side}"] for side in ("test", "synthetic"))
    return real, made, f"real {told(*real, unit)}, synthetic {told(*made, unit)}"


real, made, ours = both("the judge's TDR")
text = "A detector trained on real prints catches synthetic spoofs as often (Table III)"
rule = "The two rates are within 5 points."
claim(text, "real 99.5%, synthetic 99.7%", ours, rule, abs(real["value"] - made["value"]) <= 5)

for measure, a, b in (("minutiae", 55.56, 40.45), ("NFIQ 2", 60.18, 44.34)):
    real, made, ours = both(measure, "")
    gap, papers = abs(made["value"] / real["value"] - 1), 1 - b / a
    widest = max(abs(made["high"] / real["low"] - 1), abs(made["low"] / real["high"] - 1))
    text = f"Real and synthetic live prints are close in mean {measure} (Table IV)"
    rule = f"The gap is within the paper's {papers:.0%}."
    claim(text, f"real {a:.1f}, synthetic {b:.1f}", ours, rule, gap <= papers, widest < papers)

real, made, ours = both("TAR at the lowest FAR")
text = "Synthetic fingers match as well as real ones (Table V)"
rule = "Synthetic is at most 5 points lower."
claim(text, "real 99.9%, synthetic 100%", ours, rule, made["value"] >= real["value"] - 5)

across = estimates.loc["spoofs that match their live finger: synthetic"]
text = "A synthetic spoof matches its live finger (Figure 6)"
claim(text, "shown as a histogram", told(*across), "At least 90% match.", across["value"] >= 90)

flagged, fingers = (int(leakage.loc["training fingers", name]) for name in ("flagged", "fingers"))
share = percentage(np.arange(fingers) < flagged)  # at worst, each flagged pair is another finger
text, rule = "Few synthetic fingers match a training finger", "The share is at most the paper's."
claim(text, "1.9% of 1,500", f"{told(*share)} of {fingers}", rule, share[0] <= 1.9, share[2] < 1.9)

TDR, EER = ([name, f"{name} low", f"{name} high"] for name in ("TDR", "D-EER"))
for mix, low, high in (("synthetic only", 36.5, 42.3), ("real live + synthetic", 73.0, 80.1)):
    rate, worst, best = mixes.loc[mix, TDR]
    text = f"Training on {mix} catches many real spoofs (Table VI)"
    ours, rule = f"TDR {told(rate, worst, best)}", "The TDR reaches the paper's lower figure."
    claim(text, f"TDR {low}% to {high}%", ours, rule, rate >= low, worst > high)

change = gains.loc["real + synthetic, against real only"]
ours = f"TDR changes by {told(*change[TDR], '')} points, and D-EER by {told(*change[EER], '')}"
text = "Adding synthetic prints improves a detector (Table VI)"
rule = "The change in D-EER is below zero across its interval."
claim(text, "TDR from 84.4% to 98.6%", ours, rule, change["D-EER high"] < 0)

quarter = results.table("scarcity", "livdet2011 shares").loc["a quarter, pretrained", EER]
whole = mixes.loc["real only", "D-EER"]
text = "With synthetic prints, a quarter of the real ones is enough (Figure 8)"
ours = (
    f"D-EER {told(*quarter)} after pretraining, against {whole:.1f}% from all the real prints alone"
)
claim(
    text, "a similar TDR", ours, "It is at most 0.5 points higher.", quarter.iloc[0] <= whole + 0.5
)

for text, paper, reason in (
    ("Detection on the GCT data (Table VI)", "TDR 100%", "That data is not public."),
    ("Matching at a FAR below 0.01% (Table V)", "Verifinger's", "We have too few pairs."),
    ("The full-size networks draw realistic prints", "Figures 3 and 4", "We trained narrow ones."),
):
    rows[text] = {"paper": paper, "ours": reason, "verdict": "not tested"}
table = pd.DataFrame.from_dict(rows, "index")[["paper", "ours", "it holds if", "verdict"]]
Captioned("Recorded: the paper's claims on the LivDet 2011 subset.", table)

# %% [markdown]
# ## What this shows
#
# "Exceeded" means that our whole interval is better than the paper's best figure.
#
# A verdict of "reproduced" says that the claim also held for small networks on little data. One of
# "not reproduced" does not refute the paper, whose generator saw 41,530 real images. It does say that
# a researcher with a few hundred prints should test the claim before relying on it.
#
# The intervals resample fingers, apart from those of match rates, which treat pairs as independent.
# They leave out the luck of the generator's seed. [Run times](10_run_times.ipynb) lists the command and
# commit behind each figure.
#
# ## Things to try
#
# - Unfold the code, and change a rule that you find too strict or too lenient.
# - Set these beside the `livdet2015` rows of [the detection chapter](07_detection.ipynb).
