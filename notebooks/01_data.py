# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Data
#
# *What do we have, and which part of it may we learn from?*
#
# A fingerprint **spoof** is a copy of a finger, in gelatine, latex or the like, pressed on a
# sensor. A spoof detector learns to tell its image from that of a **live** finger. Spoofs are slow
# to make, so the sets that train detectors are small. SpoofGAN
# ([Grosz and Jain, 2022](../docs/bibliography.md)) invents more.
#
# Two pairs of words run through this book, and they are independent. *Live* and *spoof* say what
# touched the sensor. *Real* and *synthetic* say whether anything did.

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

from spoofkit.book import diagrams, plots
from spoofkit.book.run import Run
from spoofkit.book.tables import Captioned
from spoofkit.data import inspection, overlap
from spoofkit.runtime.seeds import derive
from spoofkit.synthesis.generator import Generator

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## What is in the set
#
# One finger gives several **impressions**, and they resemble each other. So the number of fingers
# says more about a set's size than the number of images does. A spoof whose material the set does not
# name is `unknown`.

# %%
counts = pd.DataFrame(run.real.counts())
counts.index = counts["split"] + ": " + counts["material"]
run.report("counts", counts[["images", "fingers"]], "Images and fingers in each split.")

# %%
if run.may_show:
    examples = {m: run.train.where(material=m).each_finger() for m in run.train.materials[:4]}
    rows = {name: [item.read() for item in prints.prints[:4]] for name, prints in examples.items()}
    plots.gallery(f"Training prints of the {run.side} set, one row for each material.", rows)

# %% [markdown]
# The dark lines are **ridges**. Where one ends or forks is a **minutia**, and a matcher tells fingers
# apart by where their minutiae lie. A good spoof copies them, so it fools the matcher. What it copies
# badly is the fine texture along the ridges, and that is where a detector looks. Here are both, on an
# invented finger.

# %%
shipped = Generator.load()
pair = {name: shipped.image(5, 0, name)[150:370, 146:366] for name in ("live", "gelatine")}
diagrams.minutiae("One invented finger, live and in simulated gelatine, with its minutiae.", pair)

# %% [markdown]
# ## Three splits
#
# - **Training** prints fit the generator and the detectors.
# - **Validation** prints are trained on by nothing. Only a set that names them, or that has 100 training
#   subjects or more, sets any aside. Otherwise cross-validation sets a detector's threshold.
# - **Test** prints are only scored.
#
# A detector that has seen a finger can recognise it instead of judging it, so we split by subject,
# or by finger where the names give no subject. Where they give neither, a matcher groups the prints
# first. An official test split is kept as it is, even if it shares fingers with training; the card
# below reports that. One that shares an image, or an invented finger, is refused.

# %%
assert len(run.train) + len(run.validation) + len(run.test) == len(run.real)
assert not run.train.fingers & run.validation.fingers
overlap.refuse_leaky_splits(run.real)
splits = {"train": run.train, "validation": run.validation, "test": run.test}
shared = {a: {b: len(splits[a].fingers & splits[b].fingers) for b in splits} for a in splits}
Captioned("Fingers that each two splits have in common.", pd.DataFrame(shared))

# %% [markdown]
# A number off the diagonal is a finger that a detector could recognise.
#
# ## The set's card
#
# These are the checks of `spoofkit inspect`: duplicates, fingers on both sides of a split, and
# shortcuts such as an image size that gives away the class.

# %%
frame, found = run.real.frame, [p["message"] for p in inspection.problems(run.real)]
card = {
    "frame": f"{frame.width} x {frame.height} pixels at {frame.ppi} ppi",
    "materials": ", ".join(run.real.materials),
    "subjects, or else fingers": len({item.subject for item in run.real}),
    "problems": "; ".join(f"{text} ({found.count(text)})" for text in sorted(set(found))) or "none",
}
Captioned("What the set is, and what is wrong with it.", pd.Series(card).to_frame(run.side))

# %% [markdown]
# The paper scores detectors at a **false detection rate** (FDR) of 0.2%: one live image in 500
# wrongly rejected. With $n$ live test images, the smallest rate above zero is $1/n$. With fewer
# than 500, "0.2%" means no false detection at all, and the result hangs on one image.

# %%
live = len(run.test.where(label="live"))
print(f"{live} live test images resolve steps of {1 / live:.2%} in FDR.")

# %% [markdown]
# ## The stand-in
#
# Real spoof sets need a signed agreement, so by default the book runs on a
# [stand-in](../data_cards/stand-in.md) that the shipped generator writes. It exercises every step,
# but it cannot show that synthetic prints resemble real ones: its "real" side is synthetic too.
#
# The stand-in and the synthetic set must not share a finger, or the leakage chapter would find
# one. Each takes its fingers from a separately named random stream. Here we check that no master
# print recurs: two prints of one finger would correlate perfectly.

# %%
sizes = run.settings.book


def masters(name, count):
    ridges = [finger.master.ridges.ravel() for finger in shipped.fingers(count, derive(name, seed))]
    return np.array(ridges) / np.linalg.norm(ridges, axis=1, keepdims=True)


likeness = (
    masters("stand-in", sizes.stand_in_fingers) @ masters("synthetic", sizes.synthetic_fingers).T
)
assert np.abs(likeness).max() < 0.5
print(f"The closest of {likeness.size:,} pairs has a correlation of {np.abs(likeness).max():.2f}.")

# %% [markdown]
# ## What this shows
#
# We know what the set holds, and that no finger trains and validates at once. The checks rest on file
# names or on a matcher, though. A finger that was saved under two numbers, or in a print too poor to
# match, can still sit on both sides of a split, and a shortcut such as spoofs captured on a dirtier
# sensor would pass unnoticed.
#
# ## Things to try
#
# - Run `spoofkit inspect` on a set of your own, and then `make book DATA=path`.
# - Copy a training image into the test folder, and see what `spoofkit inspect` says.
