"""Cross-validation by subject, and the threshold and limits that it gives a detector."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from spoofkit.data.sets import PrintSet
from spoofkit.detector.designs import train_detector
from spoofkit.detector.model import Detector
from spoofkit.detector.patches.judging import PatchJudge
from spoofkit.detector.patches.signature import fit_signature
from spoofkit.runtime import devices
from spoofkit.runtime.presets import DetectorSchedule

FOLDS, FOLD_EFFORT = 3, 0.6  # a fold's detector gets this share of the steps
MOST_SCORED = 3000  # of each class in each fold
TRUSTED_SUBJECTS = 3  # with so many, cross-validation has half the say in the threshold


@dataclass(frozen=True)
class Validation:
    """Prints with the scores of detectors that never saw their subjects."""

    prints: PrintSet
    scores: np.ndarray

    @property
    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        return self.scores[~self.prints.spoof], self.scores[self.prints.spoof]


def judged_on(prints: PrintSet) -> PrintSet:
    """Generated prints validate only where the real ones lack a class."""
    real = prints.where(synthetic=False)
    return real if real.has_both_classes else prints


def cross_validate(prints: PrintSet, schedule: DetectorSchedule, seed: int) -> Validation:
    """A fold that holds all of a class cannot be scored, and is passed over."""
    short = replace(schedule, steps=max(1, round(FOLD_EFFORT * schedule.steps)))
    scored, scores = PrintSet(prints.name, ()), [np.zeros(0)]
    for fold in judged_on(prints).folds(FOLDS):
        held = set(fold)
        if (rest := prints.filter(lambda item, held=held: item not in held)).has_both_classes:  # type: ignore[misc]
            scored += (some := fold.each_class(MOST_SCORED))
            scores.append(train_detector([rest], short, seed).scores(some))
    return Validation(scored, np.concatenate(scores))


def midpoint(found: Validation) -> float:
    """The logit halfway between the two classes. Unlike the least error, no single print decides it."""
    return float(np.mean([logit(side.clip(1e-3, 1 - 1e-3)).mean() for side in found.sides]))


def validated(detector: Detector, prints: PrintSet, found: Validation) -> Detector:
    """Give a detector that trained on `prints` its threshold, and its sensor's signature.

    With few subjects, a fold's detector knows far less than the final one. So the threshold is then
    drawn towards the final detector's own midpoint, on the prints that it trained on.
    """
    if found.prints.has_both_classes:
        some = judged_on(prints).each_class(100)
        own, subjects = Validation(some, detector.scores(some)), {p.subject for p in found.prints}
        say = len(subjects) / (len(subjects) + TRUSTED_SUBJECTS)
        detector.threshold = expit(say * midpoint(found) + (1 - say) * midpoint(own))
    detector.validation = by_finger(found)
    if isinstance(detector.network, PatchJudge):
        signature = fit_signature(prints, judged_on(prints).folds(FOLDS))
        detector.network.signature = signature.to(devices.device())
    return detector


def by_finger(found: Validation) -> list[list[float]]:
    """The real live prints' scores, with no names."""
    fingers: dict[str, list[float]] = {}
    for item, score in zip(found.prints, found.scores.tolist(), strict=True):
        if item.label == "live" and not item.synthetic:
            fingers.setdefault(item.finger, []).append(score)
    return sorted(fingers.values())
