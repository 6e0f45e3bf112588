import cv2
import numpy as np
import onnxruntime
import pytest
from histories import fall
from hypothesis import given
from hypothesis import strategies as st

import spoofkit
from spoofkit.detector import metrics
from spoofkit.detector.branches import centres
from spoofkit.detector.designs import train_detector
from spoofkit.ridges import analysis
from spoofkit.runtime.presets import Schedule


def test_spoofbuster_learns_and_exports(small, tmp_path):
    unseen, *rest = small.folds(5)
    detector = train_detector(rest, Schedule("paper", 4, 50, 16))
    table = detector.judge(unseen)
    assert np.allclose(table["score"], 0.2 * table["whole"] + 0.8 * table["patch"])
    assert fall(detector.history["patch"], "cross-entropy") < 0.8
    assert metrics.auc(table["score"][~unseen.spoof], table["score"][unseen.spoof]) > 0.9
    detector.save(tmp_path)
    spoofkit.export_onnx(tmp_path, tmp_path / "d.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "d.onnx")
    for image in (unseen[0].read(), unseen[1].read()[100:401, 180:331]):
        (score,) = session.run(None, {"image": image, "points": detector.points(image)})
        assert score == pytest.approx(detector.score(image), abs=1e-4)


@given(st.integers(40, 200), st.integers(40, 200), st.floats(0, 180))
def test_the_grid_lies_on_the_finger_and_has_a_bounded_size(width, height, angle):
    mask = cv2.ellipse(
        np.zeros((400, 420), "u1"), (210, 200), (width, height), angle, 0, 360, 1, -1
    )
    x, y = centres.on_grid(mask > 0).astype(int).T
    assert mask[y, x].all() and 1 <= len(x) <= 36


def test_a_smooth_shape_is_no_finger():
    disc = cv2.circle(np.full((400, 400), 240, np.uint8), (200, 200), 100, 60, -1)
    clouds = cv2.GaussianBlur(np.random.default_rng(0).normal(128, 900, (400, 400)), (0, 0), 8)
    assert not any(analysis.has_finger(analysis.flow(x).mask) for x in (disc, clouds.clip(0, 255)))


def test_a_poor_real_print_is_a_finger(shared):
    path = shared / "restricted/livdet2011/Training/BiometrikaTrain/Live/2_4.png"
    assert analysis.has_finger(analysis.flow(cv2.imread(path, cv2.IMREAD_GRAYSCALE)).mask)
