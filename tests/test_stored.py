"""What earlier releases wrote keeps opening, and gives what it gave then.

Each folder of `stored/` was written in float32 by the commit that names it, from generated prints.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import spoofkit
from spoofkit.ridges import nbis
from spoofkit.runtime import devices

STORED = Path(__file__).parent / "stored"
SET = STORED / "efc327a/set"


@pytest.fixture(autouse=True)
def float32(monkeypatch):
    monkeypatch.setattr(devices, "precision", lambda: "float32")


def test_a_generated_set_opens_whole():
    prints = spoofkit.load(SET)
    assert prints.materials == ["live", "simulated-paper+wax", "wax"]
    assert len(prints) == 6 and len(prints.fingers) == 2 and all(p.synthetic for p in prints)


@pytest.mark.parametrize("design", ["", "paper-"])
def test_a_model_draws_the_same_images(design, tmp_path):
    model, stored = (STORED / f"efc327a/{design}{name}" for name in ("model", "set"))
    rows = pd.read_csv(stored / "manifest.csv")
    materials = list(rows["material"].unique())
    spoofkit.generate(tmp_path, rows["finger"].nunique(), 1, materials, 3, model)
    assert pd.read_csv(tmp_path / "manifest.csv")[rows.columns].equals(rows)
    for then, now in zip(spoofkit.load(stored), spoofkit.load(tmp_path), strict=True):
        assert np.abs(then.read() - now.read().astype(int)).mean() < 0.05  # processors round apart


def test_a_material_can_be_added_to_a_model(tmp_path):
    model, wax = STORED / "efc327a/model", spoofkit.load(SET).where(material="wax")
    spoofkit.generate(tmp_path / "set", 6, 1, ["wax"], 9, model)
    (tmp_path / "new/spoof").mkdir(parents=True)
    (tmp_path / "set/spoof/wax").rename(tmp_path / "new/spoof/glue")
    added = spoofkit.fit(spoofkit.load(tmp_path / "new"), tmp_path / "model", "smoke", model=model)
    before, after = (spoofkit.Generator.load(folder) for folder in (model, added))
    assert after.materials == ["live", "wax", "glue"]
    assert np.array_equal(after.image(material="wax"), before.image(material="wax"))
    assert after.image(material="glue").shape == wax[0].read().shape


@pytest.mark.parametrize(
    ("detector", "scores"),
    [("411ccd1", "411ccd1/scores.csv"), ("efc327a/detector", "efc327a/scores.csv")],
)
def test_a_detector_gives_the_same_scores(detector, scores, tmp_path):
    spoofkit.score_files(spoofkit.Detector.load(STORED / detector), SET, tmp_path / "scores.csv")
    then, now = (pd.read_csv(path) for path in (STORED / scores, tmp_path / "scores.csv"))
    pd.testing.assert_frame_equal(then, now, atol=1e-4)


def test_a_detector_of_format_1_still_takes_patches_at_minutiae():
    old, image = spoofkit.Detector.load(STORED / "411ccd1"), spoofkit.load(SET)[0].read()
    minutiae = nbis.extract(image).minutiae[:, :2].tolist()
    assert old.threshold == 0.4 and all(point in minutiae for point in old.points(image).tolist())
