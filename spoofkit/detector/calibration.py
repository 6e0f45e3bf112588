"""Setting a detector's threshold for a rate of false rejections, with no retraining."""

import math
from pathlib import Path

import numpy as np
import scipy

from spoofkit.data import overlap
from spoofkit.data.sets import PrintSet
from spoofkit.detector import metrics
from spoofkit.detector.model import FILE, Detector
from spoofkit.detector.validation import Validation, by_finger
from spoofkit.ridges.grouping import named
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import claim, file_digest

CONFIDENCE = 0.95


def allowed(count: int, rate: float) -> int:
    """The most of `count` live prints that may be rejected, to be 95% sure of `rate`. -1 if none will do."""
    return int((scipy.stats.binom.cdf(np.arange(count), count, rate) <= 1 - CONFIDENCE).sum()) - 1


def needed(rate: float) -> int:
    """The fewest independent live prints that can support `rate`."""
    return math.ceil(math.log(1 - CONFIDENCE) / math.log1p(-rate))


def _fresh(detector: Detector, prints: PrintSet) -> tuple[list[list[float]], str]:
    live = prints.filter(lambda p: p.label == "live" and p.split != "test" and not p.synthetic)
    if not live:
        raise SpoofkitError(f"{prints.name} has no real live prints outside a test split.")
    overlap.refuse_shared(live, set(detector.marks), "the detector's training set")
    scores = detector.judge(live := named(live))["score"].to_numpy(float)
    judged = PrintSet("", tuple(p for p, s in zip(live, scores, strict=True) if not np.isnan(s)))
    if len(judged) < len(live) / 2:
        raise SpoofkitError(
            f"The detector can judge only {len(judged)} of these {len(live)} live prints. "
            "Check that they come from its sensor, and their --ppi."
        )
    detector.marks = sorted({*detector.marks, *overlap.marks(live)})  # they are no test prints now
    refused = f" It could not judge {len(live) - len(judged)} more." * (len(judged) < len(live))
    return by_finger(Validation(judged, scores[~np.isnan(scores)])), refused


def calibrate(
    folder: str | Path, out: str | Path, bpcer: float, prints: PrintSet | None = None
) -> str:
    """Copy a detector with a threshold that rejects at most the share `bpcer` of live prints.

    It comes from new live `prints`, or else from the stored validation scores. Returns what that
    sample supports.

    >>> print(spoofkit.calibrate("detector", "strict", bpcer=0.01))
    """
    if not 0 < bpcer < 0.5:
        raise SpoofkitError(
            f"The BPCER is {bpcer:.1%}. It must be above 0 and under 50%, as in 1%."
        )
    detector, refused = Detector.load(folder), ""
    if prints is not None:
        detector.validation, refused = _fresh(detector, prints)
    if not detector.validation:
        raise SpoofkitError(
            "This detector holds no scores of real live prints. Give new ones as DATA."
        )
    scores, fingers = np.sort(np.concatenate(detector.validation)), len(detector.validation)
    rejected = max(allowed(len(scores), bpcer), 0)
    detector.threshold, bound = scores[-1 - rejected], metrics.upper_bound(rejected, len(scores))
    said = (
        f"Asked for a BPCER of {100 * bpcer:g}%. The threshold rejects {rejected:,} of {len(scores):,} "
        f"live prints of {fingers:,} fingers.{refused} With 95% confidence that supports {bound:.2%}"
        f"{'' if bound <= bpcer else ', which is short of the request'}. The request needs at least "
        f"{needed(bpcer):,} prints, and more where a finger's prints score alike: counting only the "
        f"fingers, it supports {metrics.upper_bound(min(rejected, fingers), fingers):.1%}. A higher threshold "
        "misses more spoofs: measure that with `spoofkit evaluate`."
    )
    detector.about = {k: v for k, v in detector.about.items() if k != "Validation"} | {
        "Calibration": said
    }
    with claim(Path(out), [file_digest(Path(folder) / FILE), bpcer, prints and prints.digest]):
        detector.save(Path(out))
    return said
