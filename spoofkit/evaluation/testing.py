"""A detector's test report."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from spoofkit.data.sets import PrintSet
from spoofkit.evaluation.errors import Errors


def rates(prints: PrintSet, scores: ArrayLike, threshold: float) -> pd.DataFrame:
    """Each rate in percent, as `value`, `low` and `high`. A score of NaN is a non-response.

    APCER, and BPCER at an APCER, are those of the worst material. D-EER, TDR and ACE pool them.
    """
    prints.require("live", "spoof", purpose="A test")
    return Errors(prints, np.asarray(scores, float), threshold).table()
