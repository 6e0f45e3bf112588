from dataclasses import replace

import cv2
import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

import spoofkit
from spoofkit.data.sets import PrintSet
from spoofkit.detector import centres
from spoofkit.detector.branches import BranchTask, pools
from spoofkit.detector.designs import train_detector
from spoofkit.detector.model import judge_all
from spoofkit.ridges import analysis
from spoofkit.runtime.presets import Schedule

SMALL = Schedule("cpu", 8, 30, 8)


@pytest.mark.parametrize("schedule", [SMALL, Schedule("paper", 4, 30, 4)], ids=str)
def test_onnx_gives_the_same_scores(small, tmp_path, schedule):
    detector = replace(train_detector([small], schedule), threshold=0.25)
    detector.save(tmp_path)
    spoofkit.export_onnx(tmp_path, tmp_path / "d.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "d.onnx")
    cv2.imwrite(tmp_path / "narrow.png", small[0].read()[100:401, 180:331])
    prints = PrintSet("", small.prints[:2]) + spoofkit.load(tmp_path / "narrow.png", ppi=500)
    images = [item.read() for item in prints]
    scores = [session.run(None, {"image": x, "points": detector.points(x)})[0] for x in images]
    assert np.ptp(scores) > 1e-3
    assert scores == pytest.approx(list(detector.judge(prints)["score"]), abs=1e-4)
    assert float(session.get_modelmeta().custom_metadata_map["threshold"]) == 0.25
    assert b"/spoofkit/" not in (tmp_path / "d.onnx").read_bytes()
    with pytest.raises(spoofkit.SpoofkitError, match="exists"):
        spoofkit.export_onnx(tmp_path, tmp_path / "narrow.png")


def test_training_finishes_on_real_prints_only_if_they_have_both_classes(small):
    real = PrintSet("", tuple(replace(item, synthetic=False) for item in small))

    def used(sources, step):
        task = BranchTask("patch", pools(sources), SMALL)
        task.step = step
        return [[pool.synthetic for pool in side] for side in task.sources()]

    assert used([real, small], 0) == [[False, True]] * 2
    assert used([real, small], 29) == [[False]] * 2
    assert used([real.where(label="live"), small], 29) == [[False, True], [True]]


def test_judging_together_equals_judging_alone(small):
    detectors, few = [train_detector([small], SMALL, seed) for seed in (0, 1)], small.share(0.1)
    first, second = (list(table["score"]) for table in judge_all(detectors, few))
    assert first != second == list(detectors[1].judge(few)["score"])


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
