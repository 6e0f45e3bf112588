"""Whether the measures of generated prints are off from those of real ones, material by material."""

import re
import warnings
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import scipy

from spoofkit.data.sets import PrintSet
from spoofkit.ridges import nbis

TOLERANCE, DOUBT = (
    10,
    25,
)  # percent of the real mean, for a close measure's gap and for its interval
HEADLINES = ("NFIQ 2", "minutiae")
CLOSE, OFF, UNSURE, UNKNOWN = "close", "off", "unsure", "not measured"
Measure = Callable[[PrintSet], pd.DataFrame]


def counterparts(made: PrintSet, real: PrintSet) -> dict[str, tuple[PrintSet, PrintSet]]:
    """The two sets' prints of each shared material, and their remaining spoofs pooled."""
    shared = [name for name in real.materials if name in made.materials]
    pairs = {name: (made.where(material=name), real.where(material=name)) for name in shared}
    a, b = (s.filter(lambda p: p.material not in (*shared, "live")) for s in (made, real))
    return pairs | ({"unmatched spoofs": (a, b)} if a and b else {})


def headlines(prints: PrintSet) -> pd.DataFrame:
    """The quickest part of `quality.measures`."""
    rows = [(found.nfiq2, len(found.reliable)) for found in nbis.templates(prints, quality=True)]
    return pd.DataFrame(rows, columns=HEADLINES, dtype=float)


def measured(made: PrintSet, real: PrintSet, measure: Measure, most: int) -> pd.DataFrame:
    """Up to `most` prints of each material and side, indexed by those two and the finger."""
    tables = {}
    for name, pair in counterparts(made, real).items():
        for side, prints in zip(("synthetic", "real"), pair, strict=True):
            some = prints.sample(most)
            tables[name, side] = measure(some).set_axis([item.finger for item in some])
    return pd.concat(tables, names=["material", "side", "finger"])


def _gap(made: pd.Series, real: pd.Series) -> dict[str, object]:
    """Welch's interval, on the means of fingers."""
    made, real = made.dropna(), real.dropna()
    with warnings.catch_warnings(action="ignore"):  # too few fingers give NaN
        ends = scipy.stats.ttest_ind(made, real, equal_var=False).confidence_interval()
    if min(len(made), len(real)) < 2:
        ends = np.nan, np.nan
    gap, low, high = 100 * np.array([made.mean() - real.mean(), *ends]) / (real.mean() or np.nan)
    if np.isnan(gap):
        finding = UNKNOWN
    elif abs(gap) > TOLERANCE:
        finding = OFF if low * high > 0 else UNSURE
    else:
        finding = CLOSE if low > -DOUBT and high < DOUBT else UNSURE
    means = {"real": real.mean(), "synthetic": made.mean()}
    return means | {"gap": gap, "low": low, "high": high, "finding": finding}


def gaps(table: pd.DataFrame) -> pd.DataFrame:
    """For each material and measure: the means, their `gap` in percent with its ends, and a finding."""
    fingers = table.groupby(level=table.index.names).mean()
    rows = {
        (name, measure): _gap(*(fingers[measure][name, side] for side in ("synthetic", "real")))
        for name in table.index.unique("material")
        for measure in table
    }
    return pd.DataFrame(rows).T.infer_objects()


def findings(found: pd.DataFrame) -> Iterator[str]:
    """A sentence for each headline measure that is not close."""
    for (name, measure), row in found.iterrows():
        what = f"For {name}, {'NFIQ 2' if measure == 'NFIQ 2' else 'the count of minutiae'}"
        means = f"{row['synthetic']:.0f} against {row['real']:.0f} for real prints"
        size = f"{abs(row['gap']):.0f}% too {'low' if row['gap'] < 0 else 'high'}"
        if measure in HEADLINES and row["finding"] != CLOSE:
            yield {
                OFF: f"{what} is {size}: {means}.",
                UNSURE: f"{what} is {means}, on too few fingers to tell whether it is off.",
                UNKNOWN: f"{what} could not be compared.",
            }[row["finding"]]


def verdict(found: pd.DataFrame) -> str:
    close = f"NFIQ 2 and the count of minutiae are within {TOLERANCE}% of the real prints' means."
    return " ".join(findings(found)) or close


def for_card(found: pd.DataFrame, each: int) -> str:
    """In Markdown."""
    lines = [
        "| Material | Measure | Real | Generated | Gap in % (95% interval) |",
        "|---" * 5 + "|",
    ]
    for (name, measure), row in found.iterrows():
        cells = "{real:.1f} | {synthetic:.1f} | {gap:+.0f} ({low:+.0f} to {high:+.0f})".format(
            **row
        )
        lines.append(f"| {name} | {measure} | {re.sub('[+]?nan', '?', cells)} |")
    method = (
        f"These are means over up to {each} prints a side, of the data that it was fitted to. "
        "`spoofkit compare` measures more, and tests what a generated set teaches a detector."
    )
    return "\n\n".join([verdict(found), "\n".join(lines), method])
