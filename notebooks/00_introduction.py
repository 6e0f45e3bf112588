# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # spoofkit
#
# A fingerprint reader can be fooled by a copy of a finger, in gelatine, latex or glue. Detectors
# catch such **spoofs** by learning from examples, and examples are scarce: each has to be moulded,
# cast and pressed by hand, and each holds somebody's finger, so it is hard to share.
#
# This book builds SpoofGAN {cite:p}`grosz2022`, which invents fingers and renders each as live skin
# and as a spoof. Then it asks whether the prints are realistic, whether anybody's finger leaks into
# them, and whether they make a detector better. It assumes that you know PyTorch, and nothing about
# fingerprints. All of it runs on a laptop's processor.

# %% tags=["remove-input"]
import numpy as np
import pandas as pd

from spoofkit.book import diagrams, plots, results
from spoofkit.data.images import to_bytes
from spoofkit.runtime.seeds import stream
from spoofkit.synthesis.generator import Generator

shipped, FINGER = Generator.load(), 5
names = [name.removeprefix("simulated-") for name in shipped.materials]
prints = [shipped.image(FINGER, 0, name) for name in names]
plots.gallery(
    "One invented finger, live and in six simulated materials, with a detail of each.",
    {"print": prints, "detail": [p[186:326, 196:316] for p in prints]},
    names,
)

# %% [markdown]
# ## Three stages make a print

# %% tags=["remove-input"]
finger = shipped.finger(FINGER)
diagrams.pipeline(
    "From random numbers to a print. Stage 1 invents the finger, stage 2 places it on the sensor, "
    "and stage 3 gives it a material.",
    {
        "256 random numbers": to_bytes(0.5 + stream("z").standard_normal((16, 16)) / 4),
        "master print": finger.master.picture,
        "impression": shipped.impression(finger, 0).picture,
        "live or spoof": prints[0],
    },
    ["1. draw\nthe ridges", "2. turn, shift\nand stretch", "3. render\nthe texture"],
)

# %% [markdown]
# [Master prints](02_master_prints.ipynb), [Impressions](03_distortion.ipynb) and
# [Texture](04_texture.ipynb) build one stage each. The chapters after them put the result to the test.
#
# ## What we found
#
# These figures are recorded from real prints. [The scorecard](10_scorecard.ipynb) sets them beside
# the paper's, with intervals.

# %% tags=["remove-input"]
nfiq = results.table("shipped", "means").loc["NFIQ 2"]
apart = results.table("shipped", "telling apart")["AUC"].max()
audit = results.table("shipped-audit", "search").iloc[0]
flow = results.table("shipped-audit", "flow").iloc[0]
errors = results.table("detection", "livdet2011 mixes")["D-EER"]
rates = results.table("speed", "speed")["a second"]
findings = {
    "Do they look real?": f"Their NFIQ 2 quality averages {nfiq['generated']:.1f}, against "
    f"{nfiq['real']:.1f} for real prints. A network trained to tell the two apart has an AUC of "
    f"{apart:.2f}, where 0.5 is chance.",
    "Is anybody's finger in them?": f"{audit['flagged']:.0f} of {audit['comparisons']:,.0f} "
    f"comparisons with the training prints reach a match. In ridge flow, {flow['seen']:.0f} of "
    f"{flow['seen'] + flow['unseen']:.0f} fingers lie nearest to a training one, where chance gives "
    f"{flow['chance low']:.0f} to {flow['chance high']:.0f}.",
    "Do they help a detector?": f"Its equal error rate is {errors['real only']:.1f}% after training "
    f"on real prints, {errors['real + synthetic']:.1f}% with synthetic ones added, and "
    f"{errors['synthetic only']:.1f}% on synthetic ones alone.",
    "How fast are they made?": f"{rates['generate: command, large']:.0f} a second on two cores. The "
    f"paper's networks make {rates['generate: the networks of the paper']:.1f}.",
}
assert np.isfinite([apart, *errors]).all()
results.prose(pd.Series(findings).rename_axis("question").to_frame("finding"))

# %% [markdown]
# ## Where to go next
#
# - **To learn the method**, start with [Data](01_data.ipynb). Keep [the glossary](../docs/glossary.md)
#   at hand, and [run any chapter yourself](../docs/notebooks.md).
# - **For a synthetic data set**, [one command](../docs/commands.md) writes it.
# - **With prints of your own**, [fit the generator to your sensor](../docs/your-data.md) and build
#   this book on them.
#
# Unless it was built on somebody's data, this book runs on a [stand-in](../data_cards/stand-in.md) for
# real prints. Each page says which, and shows results recorded on real prints beside its own.
#
# spoofkit is for building detectors. It does not make physical spoofs or tune prints to fool a
# matcher: see [Limits and responsible use](../docs/limits.md).
