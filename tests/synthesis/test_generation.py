from dataclasses import replace
from itertools import combinations

import cv2
import numpy as np
import pytest
from folders import contents, rows_of
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy.spatial import KDTree

import spoofkit
from spoofkit import Controls, SpoofkitError, Variation
from spoofkit.evaluation import quality
from spoofkit.impression import pores
from spoofkit.impression.distortion import NODES, Pose, fit_distortion
from spoofkit.master import fields, patterns
from spoofkit.ridges import nbis
from spoofkit.ridges.correspondence import Correspondence
from spoofkit.runtime import storage
from spoofkit.runtime.files import WEIGHTS, claim


def test_the_set_has_its_documented_form(small_folder):
    rows = rows_of(small_folder)
    assert len(rows) == 40 and "simulated" in (small_folder / "README.md").read_text()
    assert {(r["label"], r["material"]) for r in rows} == {
        ("live", "live"),
        ("spoof", "simulated-paper"),
    }
    assert all(abs(float(r["rotation"])) <= 30 and abs(float(r["x"])) <= 25 for r in rows)
    with Image.open(small_folder / rows[0]["path"]) as image:
        assert (image.mode, image.size, round(image.info["dpi"][0])) == ("L", (512, 512), 500)
    assert sum(path.stat().st_size for path in WEIGHTS.rglob("*")) < 20e6


def test_a_finger_depends_only_on_the_seed_and_its_number(generator, small):
    written = small.where(name="spoof/simulated-paper/000007_1.png")[0].read()
    assert np.array_equal(generator.image(7, 1, "paper", seed=5), written)
    assert not np.array_equal(generator.image(7, 1, "paper", seed=6), written)


def test_fingers_match_themselves_and_not_each_other(small):
    live = small.where(label="live")
    assert np.mean(quality.genuine_scores(live, 100) >= nbis.MATCH) >= 0.9
    impostors = quality.impostor_scores(live, 1000)
    assert len(impostors) == 180 and impostors.max() < nbis.MATCH


def test_every_material_keeps_the_finger_and_differs_beyond_brightness(generator):
    drawn = [generator.image(3, 1, name) for name in [*generator.materials, "clay+latex"]]
    reference = nbis.extract(generator.image(3, 0))
    assert min(reference.match(nbis.extract(image)) for image in drawn) >= nbis.MATCH
    detail = [cv2.Laplacian(image, cv2.CV_32F).ravel() for image in drawn[:-1]]
    assert max(np.corrcoef(a, b)[0, 1] for a, b in combinations(detail, 2)) < 0.9


def test_controls(generator):
    for name in patterns.FREQUENCIES:
        assert generator.finger(1, 0, Controls(pattern=name)).pattern == name
    shades = [generator.image(controls=Controls(pressure=p)).mean() for p in (-2, 0, 2)]
    assert shades == sorted(shades, reverse=True)
    hands = [generator.finger(n, 0, Controls(ten_fingers=True)) for n in range(30)]
    assert np.mean([f.size for f in hands[::5]]) > np.mean([f.size for f in hands[4::5]]) + 1


def test_pores_recur_in_a_fingers_impressions(generator):
    def dots(finger, number):
        placed = generator.impression(finger, number)
        drawn = next(generator.render(placed, ["live"], Controls(pressure=0)))
        found = pores.find(drawn.image / np.float32(255), placed.ridges) > 0.95
        return cv2.resize(placed.sources, None, None, 2, 2)[found]

    finger = generator.finger(4)
    same, other = (
        np.mean(KDTree(dots(f, 1)).query(dots(finger, 0))[0] < 2)
        for f in (finger, replace(finger, seed=1))
    )
    assert same > 2 * other


def test_nothing_is_drawn_around_the_finger(generator):
    drawn = next(generator.render(generator.impression(generator.finger(1), 0), ["live"]))
    assert drawn.image[cv2.resize(drawn.depth, (512, 512)) < -12].min() == 255


def test_ground_truth_agrees_with_mindtct(tmp_path):
    spoofkit.generate(tmp_path, 1, 1, ["live"], controls=Controls(pressure=0), ground_truth=True)
    ours = np.loadtxt(
        tmp_path / "truth/live/000000_0.minutiae.csv", delimiter=",", skiprows=1, usecols=(0, 1, 2)
    )
    (only,) = spoofkit.load(tmp_path)
    theirs = nbis.extract(only.read()).minutiae
    near = np.linalg.norm(ours[:, None, :2] - theirs[:, :2], axis=2) < 12
    aligned = np.cos(np.radians(ours[:, None, 2]) - theirs[:, 2]) > 0.8
    assert len(ours) > 15 and (near & aligned).any(1).mean() > 0.6


@settings(max_examples=10)
@given(st.floats(-30, 30), st.floats(-25, 25), st.floats(-25, 25))
def test_a_pose_is_clockwise_and_in_pixels_at_500_ppi(generator, turn, x, y):
    sources = generator.distortion.sources(Pose(turn, x, y), (512, 512))
    row, column = np.unravel_index(
        np.linalg.norm(sources - [355.5, 255.5], axis=2).argmin(), (256, 256)
    )
    expected = 256 + x + 1j * (256 + y) + 100 * np.exp(1j * np.radians(turn))
    assert abs(2 * column + 1 + 1j * (2 * row + 1) - expected) < 4


def test_pca_recovers_a_planted_mode():
    rng, pairs = np.random.default_rng(0), []
    for amount in rng.normal(0, 0.03, 200):
        points = rng.uniform(-150, 150, (30, 2))
        pairs.append(Correspondence(points, points + amount * points * [1, -1]))
    model = fit_distortion(pairs)
    assert model.shares[0] > 0.99
    assert np.allclose(np.abs(model.modes[0]), 0.03 * np.abs(NODES), rtol=0.15)


def test_mirroring_a_field_turns_its_directions():
    diagonal = np.array([[[0.0, 1.0]]])
    assert np.allclose(fields.turn(diagonal, np.diag([-1.0, 1])), -diagonal)


def test_bad_requests_write_nothing(tmp_path):
    out = tmp_path / "out"
    for call, message in [
        (lambda: spoofkit.generate(out, 1, 1, ["../cheese"]), "It has: live"),
        (lambda: spoofkit.generate(out, 0, 1), "at least one"),
        (lambda: spoofkit.generate(out, 10**9, 1), "limit"),
        (lambda: spoofkit.generate(out, 1, 1, model=tmp_path), "missing"),
        (lambda: Variation(sigma=float("nan")), "sigma"),
    ]:
        with pytest.raises(SpoofkitError, match=message):
            call()
    assert not out.exists()


def test_no_folder_is_overwritten_or_shared(small_folder, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for folder in (tmp_path, small_folder):
        before = contents(folder)
        with pytest.raises(SpoofkitError, match="holds"):
            spoofkit.generate(folder, 1, 1)
        assert contents(folder) == before
    with claim(tmp_path / "busy", 1), pytest.raises(SpoofkitError, match="Another run"):
        spoofkit.generate(tmp_path / "busy", 1, 1)


def test_damaged_and_newer_files_are_refused(tmp_path):
    storage.save(tmp_path / "a", "detector", {}, format=4)
    (tmp_path / "b").write_bytes((WEIGHTS / "master.safetensors").read_bytes()[:5000])
    for name, message in (("a", "Upgrade"), ("b", "damaged")):
        with pytest.raises(SpoofkitError, match=message):
            storage.load(tmp_path / name, "detector")


def test_a_finger_and_a_short_material_name_serve_in_every_call(generator):
    finger = generator.finger(3)
    drawn = next(generator.render(generator.impression(finger, 0), ["latex"])).image
    assert np.array_equal(generator.image(finger, 0, "latex"), drawn)
    assert np.array_equal(generator.image(3, 0, "simulated-latex"), drawn)
    assert np.asarray(generator.show(3)).size > drawn.size
