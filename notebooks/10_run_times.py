# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Run times and versions
#
# *How long does each step take, and where do the recorded figures come from?*
#
# ## Speed
#
# `python benchmarks/speed.py` recorded these in one run, from an empty cache. A command's time includes
# its start-up, and its memory is the peak over all its processes. Generation runs from the seed to PNG
# files of 512 by 512, with three **learned** prints of each finger unless it says otherwise. The paper's
# networks do the same work with nothing around them, in float32 at their best batch size.

# %% tags=["hide-input"]
import platform
from importlib.metadata import version

import pandas as pd

from spoofkit.book import results
from spoofkit.book.tables import Captioned

Captioned("Recorded: each feature on two cores.", results.table("speed", "speed"))

# %% [markdown]
# The same run, against the project's targets for two cores. A processor without bfloat16 runs the
# networks in float32, and an older one can take two or three times as long over everything.

# %% tags=["hide-input"]
Captioned("Recorded: the targets for speed.", results.table("speed", "targets"))

# %% [markdown]
# ## Where the recorded figures come from
#
# Each row is a file in `results/`. `minutes` leaves out any training that was already in the cache.

# %% tags=["hide-input"]
Captioned("How each file of results was made.", results.origins())

# %% [markdown]
# ## This build
#
# Each chapter ends with its own run time and hardware.

# %% tags=["hide-input"]
packages = ("spoofkit", "torch", "numpy", "nbis-py", "papermill", "mystmd")
versions = {"Python": platform.python_version()} | {name: version(name) for name in packages}
Captioned("The software of this build.", pd.Series(versions).to_frame("version"))
