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
# This book builds SpoofGAN ([Grosz and Jain, 2022](../docs/bibliography.md)), which invents fingers and
# renders each as live skin
# and as a spoof. Then it asks whether the prints are realistic, whether anybody's finger leaks into
# them, and whether they make a detector better. It assumes that you know PyTorch, and nothing about
# fingerprints. All of it runs on a laptop's processor.

# %% tags=["remove-input"]
import pandas as pd

from spoofkit.book import diagrams, plots, results
from spoofkit.book.tables import Captioned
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
# These figures are recorded with a generator fitted to 400 real prints from LivDet 2011, a public
# competition. A detector's **error rate** is taken where it rejects as many live prints as it misses
# spoofs. [The scorecard](09_scorecard.ipynb) sets the same figures beside the paper's, with intervals.

# %% tags=["remove-input"]
errors = results.table("detection", "livdet2011 mixes")["D-EER"]
real, alone, both = errors[["real only", "synthetic only", "real + synthetic"]]
gain = results.table("detection", "livdet2011 gains").loc["real + synthetic, against real only"]
scarce = results.table("scarcity", "livdet2011 shares")["D-EER"]
lift = results.table("scarcity", "livdet2011 gains").loc["a tenth"]
estimates = results.table("livdet2011", "estimates")["value"]
theirs, ours = estimates[["NFIQ 2: test", "NFIQ 2: synthetic"]]
apart = results.table("fitted", "telling apart")["livdet2011"].max()
audit = results.table("livdet2011", "leakage").iloc[0]
rates = results.table("speed", "speed")["a second"]
speed, papers = rates[["generate: command, large", "generate: the networks of the paper"]]
findings = {
    "Can they replace real prints in training?": (
        "Yes" if alone <= real + 1.5 else "Partly" if alone < 15 else "No",
        f"A detector's error rate is {alone:.1f}% after synthetic prints alone, and {real:.1f}% after "
        "real ones. Yes means within 1.5 points.",
    ),
    "Do they improve a detector that has the real ones?": (
        "Yes" if gain["D-EER high"] < 0 else "No",
        f"With both, it is {both:.1f}%. Yes means a gain beyond the test's own noise.",
    ),
    "Do they help when real prints are scarce?": (
        "Yes" if lift["D-EER high"] < 0 else "No",
        f"With a tenth of the fingers, it is {scarce['a tenth, baseline']:.1f}% from scratch, and "
        f"{scarce['a tenth, pretrained']:.1f}% after pretraining on invented materials. At a strict "
        f"threshold, the share of spoofs caught changes by {lift['TDR']:+.0f} points. Yes means a gain in "
        "the error rate beyond the test's own noise.",
    ),
    "Do they look real?": (
        "No" if abs(ours / theirs - 1) > 0.25 else "Partly" if apart > 0.8 else "Yes",
        f"NIST's quality score averages {ours:.1f}, against {theirs:.1f} for real live prints. A network "
        f"trained to tell the two apart picks the real one of a pair {apart:.0%} of the time.",
    ),
    "Is anybody's finger in them?": (
        {"clear": "No", "leak": "Yes"}.get(audit["outcome"], "Cannot tell"),
        f"Of {audit['comparisons']:,.0f} comparisons with the training prints, {audit['flagged']:.0f} match.",
    ),
    "Is a laptop enough?": (
        "Yes" if speed >= 10 else "Partly",
        f"The shipped generator makes {speed:.0f} prints a second on two cores, and the paper's "
        f"networks {papers:.1f}.",
    ),
}
Captioned("Recorded: the book's answers.", pd.DataFrame(findings, ["answer", "evidence"]).T)

# %% [markdown]
# ## Where to go next
#
# - **To install it**, follow [the first steps](../docs/start.md).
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
