"""The measures of the paper's Tables IV and V, with NIST's tools in place of Verifinger."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spoofkit.data.images import MM_PER_PIXEL, window
from spoofkit.data.sets import Print, PrintSet
from spoofkit.ridges import analysis, nbis
from spoofkit.ridges.nbis import stranger_pairs
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.seeds import stream


def _measures(item: Print) -> dict[str, float]:
    image = item.read()
    found, template = analysis.flow(image), nbis.template(image, quality=True)
    minutiae, seen = template.reliable, found.mask.any()
    y, x = np.argwhere(found.mask).mean(0) if seen else np.divide(image.shape, 2)
    bifurcations = minutiae[:, 4].sum()
    return {
        "minutiae": len(minutiae),
        "endings": len(minutiae) - bifurcations,
        "bifurcations": bifurcations,
        "bifurcations (%)": 100 * bifurcations / len(minutiae) if len(minutiae) else np.nan,
        "minutia quality": 100 * minutiae[:, 3].mean() if len(minutiae) else np.nan,
        "area (mm²)": found.mask.sum() * MM_PER_PIXEL**2,
        "ridge period (px)": analysis.period(found)[found.mask].mean() if seen else np.nan,
        "NFIQ 2": template.nfiq2,
        "NFIQ 2, 256 px centre": nbis.template(window(image, x, y, 256, 255), quality=True).nfiq2,
    }


def measures(prints: PrintSet) -> pd.DataFrame:
    """One row for each print. Minutiae count if MINDTCT's reliability is 0.2 or more."""
    return pd.DataFrame(in_threads(_measures, prints.prints, "quality"), dtype=float)


def spectra(prints: PrintSet, side: int = 96, bands: int = 12) -> pd.DataFrame:
    """The log power of each print's middle, in columns named by their cycles a pixel."""
    axis, taper = np.fft.fftfreq(side), np.outer(*[np.hanning(side)] * 2)
    rings = (2 * bands * np.hypot(axis, axis[:, None])).astype(int).ravel()

    def power(item: Print) -> np.ndarray:
        image = item.read()
        y, x = np.unravel_index(analysis.depth(analysis.flow(image).mask).argmax(), image.shape)
        patch = window(image, int(x), int(y), side).astype(float)
        found = np.abs(np.fft.fft2(taper * (patch - patch.mean()))).ravel() ** 2
        return np.log(np.bincount(rings, found)[:bands] + 1)

    names = [f"{(band + 0.5) / (2 * bands):.3f}" for band in range(bands)]
    return pd.DataFrame(in_threads(power, prints.prints, "spectra"), columns=names)


def summary(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    """The mean and standard deviation of each measure in each table."""
    columns = {f"{name} {k}": table.agg(f) for name, table in tables.items() for k, f in _MOMENTS}
    return pd.DataFrame(columns)


_MOMENTS = (("mean", "mean"), ("sd", "std"))


def _shot(item: Print) -> str:
    """Generated materials share the pose of a numbered impression, which would flatter a match."""
    return item.path.stem if item.synthetic else str(item.path)


def genuine_scores(prints: PrintSet, most: int, others: PrintSet | None = None) -> np.ndarray:
    """Bozorth3 scores of up to `most` pairs of one finger: within `prints`, or against `others`."""
    by_finger: dict[str, list[Print]] = {}
    for item in prints if others is None else others:
        by_finger.setdefault(item.finger, []).append(item)
    pairs = [
        (a, b)
        for a in prints
        for b in by_finger.get(a.finger, [])
        if _shot(a) < _shot(b) or (others is not None and _shot(a) != _shot(b))
    ]
    return _scores([pairs[n] for n in stream("genuine").permutation(len(pairs))[:most]])


def impostor_scores(prints: PrintSet, most: int) -> np.ndarray:
    """Bozorth3 scores of up to `most` distinct pairs of different fingers."""
    pairs = stranger_pairs([item.finger for item in prints], most)
    return _scores([(prints[a], prints[b]) for a, b in pairs])


def _scores(pairs: Sequence[tuple[Print, Print]]) -> np.ndarray:
    used = PrintSet("", tuple(dict.fromkeys(item for pair in pairs for item in pair)))
    found = dict(zip(used, nbis.templates(used), strict=True))
    return nbis.scores(((found[a], found[b]) for a, b in pairs), len(pairs))


def overview(prints: PrintSet, pairs: int) -> dict[str, float]:
    """The mean of each measure, and the matching of so many genuine pairs and 20 times as many others."""
    scores = genuine_scores(prints, pairs), impostor_scores(prints, 20 * pairs)
    return measures(prints).mean().to_dict() | matching(*scores)


def matching(genuine: np.ndarray, impostor: np.ndarray) -> dict[str, float]:
    a, b = pd.Series(genuine, dtype=float), pd.Series(impostor, dtype=float)
    return {
        "genuine pairs": len(a),
        "genuine median": a.median(),
        "genuine ≥ 40 (%)": 100 * (a >= nbis.MATCH).mean(),
        "impostor pairs": len(b),
        "impostor mean": b.mean(),
        "impostor 99.9th percentile": b.quantile(0.999),
        "impostor ≥ 40 (%)": 100 * (b >= nbis.MATCH).mean(),
    }
