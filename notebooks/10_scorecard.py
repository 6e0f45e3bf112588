# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Scorecard
#
# *Which of the paper's claims hold here?*
#
# Every figure of ours on this page is read from `results/`, and none comes from the stand-in. Our
# data differ from the paper's: a LivDet 2011 subset from another sensor, about a hundredth of its
# training images, small networks and another matcher. So "not reproduced" means not reproduced
# under these conditions. The rule behind each verdict is in the cell.

# %%
import pandas as pd

from spoofkit.book import results

names = ("judge", "measures", "accepts", "leakage")
judge, measures, accepts, leakage = (results.table("livdet2011", n) for n in names)
mixes, gains = (results.table("detection", f"livdet2011 {n}") for n in ("mixes", "gains"))
rows = []


def claim(text, paper, ours, holds, exceeds=False):
    verdict = "exceeded" if exceeds else "reproduced" if holds else "not reproduced"
    rows.append({"claim": text, "paper": paper, "ours": ours, "verdict": verdict})


# %%
a, b = judge.mean()
claim(
    "A real-data detector catches synthetic spoofs as often",
    "99.5% and 99.7%",
    f"{a:.1f}% and {b:.1f}%",
    abs(a - b) <= 5,
)
for measure, real, synthetic in (("minutiae", 55.56, 40.45), ("NFIQ 2", 60.18, 44.34)):
    a, b = measures.loc[measure, ["test mean", "synthetic mean"]]
    gap, papers = abs(b / a - 1), 1 - synthetic / real
    claim(
        f"Real and synthetic are close in mean {measure}",
        f"{real:.0f} and {synthetic:.0f}",
        f"{a:.0f} and {b:.0f}",
        gap <= papers,
        gap <= papers / 2,
    )
far, (a, b) = accepts.index[-1], accepts.iloc[-1]
claim(
    "Synthetic fingers match as well as real ones",
    "99.9% and 100%",
    f"{a:.1f}% and {b:.1f}% at {far}",
    abs(a - b) <= 5,
)
flagged, total = leakage.loc["training fingers", ["flagged", "comparisons"]]
claim(
    "Few training fingers leak",
    "50 in 57.2 million",
    f"{flagged:.0f} in {total:,.0f}",
    flagged == 0,
)

# %%
for mix, low, high in (("synthetic only", 36.5, 42.3), ("real live + synthetic", 73.0, 80.1)):
    rate, worst, best = mixes.loc[mix, ["TDR", "TDR low", "TDR high"]]
    claim(
        f"TDR after training on {mix}",
        f"{low}% to {high}%",
        f"{rate:.1f}% ({worst:.1f} to {best:.1f})",
        rate >= low,
        worst > high,
    )
EER = ["D-EER", "D-EER low", "D-EER high"]
change, low, high = gains.loc["real + synthetic, against real only", EER]
claim(
    "Adding synthetic data improves a detector",
    "TDR 84.4% to 98.6%",
    f"D-EER {change:+.1f} points ({low:+.1f} to {high:+.1f})",
    high < 0,
)
a, b = mixes.loc[["25% real + synthetic, generator saw all", "real only"], "TDR"]
claim(
    "A quarter of the real data, with synthetic, equals all of it",
    "similar",
    f"TDR {a:.1f}% and {b:.1f}%",
    a >= b - 2,
)
pd.DataFrame(rows).set_index("claim")

# %% [markdown]
# The paper's results on its GCT data cannot be tested, since that data is not public.
#
# ## Speed
#
# Each row is one timed run from an empty cache, with start-up included for commands. Generation
# runs from the seed to PNG files, with 3 impressions of the shipped model's 7 materials unless it
# says otherwise. The last row is the `paper` preset's networks with nothing around them, in float32
# at their best batch size, in the same run.

# %%
speed = results.table("speed", "speed")
rates = speed["a second"]
for name in ("library: generate", "library: generate, live only"):
    print(f"{name}: {rates[name] / rates.iloc[-1]:.0f} times the paper's networks")
speed.round(1)

# %% [markdown]
# ## Where the figures come from
#
# `minutes` is the time that the book's chapters took on that data, from an empty cache.

# %%
results.origins()
