import numpy as np
import pytest
from histories import fall

from spoofkit.detector import metrics
from spoofkit.detector.designs import train_detector
from spoofkit.runtime.presets import Schedule


@pytest.mark.parametrize(
    "schedule", [Schedule("cpu", 8, 60, 16), Schedule("paper", 4, 50, 16)], ids=str
)
def test_a_detector_learns(small, schedule):
    prints = small.with_validation_split()
    detector = train_detector([prints.where(split="train")], schedule)
    unseen = prints.where(split="validation")
    scores = detector.scores(unseen)
    assert np.allclose(scores["score"], 0.2 * scores["whole"] + 0.8 * scores["patch"])
    assert fall(detector.history["patch"], "cross-entropy") < 0.8
    assert metrics.auc(scores["score"][~unseen.spoof], scores["score"][unseen.spoof]) > 0.9
