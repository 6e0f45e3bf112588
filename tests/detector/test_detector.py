import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.data import images
from spoofkit.detector import calibration, metrics, validation
from spoofkit.detector.designs import train_detector
from spoofkit.detector.patches import handling, locating, outliers
from spoofkit.detector.patches.training import PatchTask
from spoofkit.detector.recipe import gain
from spoofkit.runtime.presets import PRESETS, DetectorSchedule

QUICK = replace(PRESETS["smoke"], detector=DetectorSchedule("cpu", 8, 400, 28))
NOISE = np.random.default_rng(0).normal(0, 1, (400, 400))


def posing_as_real(prints):
    names = {"simulated-paper": "paper", "live": "live"}
    real = (replace(p, synthetic=False, material=names[p.material]) for p in prints)
    return replace(prints, prints=tuple(real))


@pytest.fixture(scope="module")
def folder(small, tmp_path_factory):
    spoofkit.make_detector([posing_as_real(small)], folder := tmp_path_factory.mktemp("d"), QUICK)
    return folder


@pytest.fixture(scope="module")
def detector(folder):
    return spoofkit.Detector.load(folder)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    spoofkit.generate(folder := tmp_path_factory.mktemp("unseen"), 5, 1, ["live", "paper"], seed=6)
    return posing_as_real(spoofkit.load(folder))


@pytest.fixture(scope="module")
def strangers(unseen, generator):
    live, stripes = unseen[0].read(), np.sin(np.indices((400, 400))[1] * 0.7)
    return {
        "another sensor": (live * 0.6).astype(np.uint8),
        "negative": 255 - live,
        "blurred": handling.blurred(live, 3),
        "master print": generator.finger(0).master.picture.repeat(2, 0).repeat(2, 1),
        "bars": images.to_bytes(stripes > 0),
        "noisy stripes": images.to_bytes(0.6 + 0.3 * stripes + 0.05 * NOISE),
        "noisy glass": images.to_bytes(0.7 + 0.03 * NOISE),
        "blank": np.full((64, 64), 255, np.uint8),
    }


def test_it_learns_from_every_subject_and_its_card_says_from_what(detector, folder, small, unseen):
    assert {item.content for item in small} <= set(detector.marks)
    assert [detector.score(item.read()).decision for item in unseen] == [p.label for p in unseen]
    card = (folder / "README.md").read_text()
    assert "512x512 at 500 ppi" in card and "live (20), paper (20); 10 fingers" in card
    assert "of 20 live prints" in card and len(detector.validation) == 10


@pytest.mark.parametrize("kind", handling.KINDS)
def test_ordinary_handling_leaves_the_verdict(detector, unseen, kind):
    rng = np.random.default_rng(0)
    said = [detector.score(handling.KINDS[kind](item.read(), rng)).decision for item in unseen]
    assert sum(a != item.label for a, item in zip(said, unseen, strict=True)) <= 1


def test_what_is_unlike_its_training_prints_gets_no_decision(detector, strangers):
    for name, image in strangers.items():
        score = detector.score(image)
        assert (score, score.decision, score.judged) == (1, None, False) and score.status != "ok", (
            name
        )
    anyway = detector.score(strangers["another sensor"], foreign=True)
    assert anyway.judged and anyway < 1 and "unlike" in anyway.status
    assert not detector.score(strangers["blank"], foreign=True).judged


def test_an_image_in_memory_scores_as_its_file_in_any_form(detector, unseen):
    pixels, wanted = unseen[0].read(), detector.judge(unseen)["score"][0]
    forms = (
        pixels / 255,
        pixels.astype("u2") * 257,
        np.dstack([pixels] * 3),
        Image.fromarray(pixels),
    )
    for image in (pixels, np.asfortranarray(pixels), pixels[None], *forms):
        assert detector.score(image) == pytest.approx(wanted, abs=1e-5)
    assert detector.score(pixels.repeat(2, 0).repeat(2, 1), 1000) == pytest.approx(wanted, abs=1e-5)
    for bad in (
        (pixels[:20],),
        (pixels, 72),
        (np.full((99, 99), np.nan),),
        ("a.png",),
        (pixels[0],),
    ):
        with pytest.raises(SpoofkitError):
            detector.score(*bad)


def test_onnx_gives_the_same_verdicts_without_spoofkit(
    detector, folder, unseen, strangers, tmp_path
):
    spoofkit.export_onnx(folder, path := tmp_path / "detector.onnx")
    session, live = onnxruntime.InferenceSession(path), unseen[0].read()
    crops = live[100:401, 180:331], live[200:264, 200:264]
    for image in (*(item.read() for item in unseen), *crops, *strangers.values()):
        (score, judged), wanted = (
            session.run(["score", "judged"], {"image": image}),
            detector.score(image),
        )
        assert judged == wanted.judged and score == (
            pytest.approx(wanted, abs=1e-4) if judged else 1
        )
    assert b"/spoofkit/" not in path.read_bytes()
    with pytest.raises(SpoofkitError, match="exists"):
        spoofkit.export_onnx(folder, path)
    page = (Path(__file__).parents[2] / "docs/detector.md").read_text()
    example = re.search(r"```python\n(import numpy as np\nimport onnxruntime.*?)```", page, re.S)[1]
    np.save(tmp_path / "print.npy", live)
    alone = "import sys; sys.modules.update(spoofkit=None, torch=None, cv2=None)\n" + example
    assert (
        subprocess.check_output([sys.executable, "-c", alone], cwd=tmp_path, text=True) == "live\n"
    )


@settings(max_examples=15)
@given(st.integers(64, 200), st.integers(64, 200), st.integers(0, 99))
def test_patches_lie_within_any_image_and_handling_keeps_it_usable(height, width, seed):
    image = (rng := np.random.default_rng(seed)).integers(0, 256, (height, width), np.uint8)
    for change in handling.KINDS.values():
        handled = change(image, rng)
        corners = locating.locate(torch.from_numpy(handled).float())[0].numpy()
        assert corners.min() >= 0 and (corners + locating.SIDE <= handled.shape).all()


def test_patches_lie_on_the_finger(detector, unseen):
    x, y = detector.points(image := unseen[0].read()).astype(int).T
    assert handling.blurred(image, 8)[y, x].max() < 245 and np.ptp(y) > 150


def test_real_live_prints_with_only_simulated_spoofs_are_refused(small, unseen, tmp_path):
    with pytest.raises(SpoofkitError, match="only spoofs are simulated"):
        spoofkit.make_detector([unseen.where(label="live"), small], tmp_path / "d", "smoke")
    assert not (tmp_path / "d").exists()
    assert "no rate is given" in spoofkit.make_detector([small], tmp_path / "d", "smoke")


def test_live_prints_alone_train_on_casts_for_a_study_and_are_refused_to_users(
    small, unseen, tmp_path
):
    live, rng = posing_as_real(small).where(label="live"), np.random.default_rng(0)
    detector = train_detector([live], replace(QUICK.detector, steps=160))
    for image in (item.read() for item in unseen.where(label="live")):
        cast = outliers.cast(image, rng)
        assert detector.score(cast, foreign=True) > detector.score(image, foreign=True)
    with pytest.raises(SpoofkitError, match="needs spoof prints"):
        spoofkit.make_detector([live], tmp_path / "d", "smoke")
    with pytest.raises(SpoofkitError, match="needs spoof prints"):
        train_detector([live], PRESETS["paper-smoke"].detector)


def test_effort_grows_with_the_data_and_real_prints_finish_the_job(small, unseen):
    schedule = DetectorSchedule("cpu", 8, 100, 14)
    assert [
        PatchTask(replace(small, prints=small.prints * n), schedule).steps for n in (1, 1000)
    ] == [100, 1000]
    for real, late in ((unseen, [1, 1]), (unseen.where(label="live"), [2, 1])):
        task = PatchTask(real + small.sample(40), schedule)
        assert len(task.sources()[0]) == 2
        task.step = 99
        assert list(map(len, task.sources())) == late


def test_cross_validation_never_scores_a_subject_that_trained(small, monkeypatch):
    def spy(sources, schedule, seed):
        known = {item.subject for item in sources[0]}
        scores = staticmethod(lambda prints: np.array([item.subject in known for item in prints]))
        return type("Spy", (), {"scores": scores})

    monkeypatch.setattr(validation, "train_detector", spy)
    found = validation.cross_validate(small, QUICK.detector, 0)
    assert set(found.prints) == set(small) and not found.scores.any()


def test_generated_prints_are_used_only_for_a_clear_gain(small):
    noise = np.random.default_rng(0).random(len(small))
    nudged = noise + (np.arange(len(small)) == small.spoof.argmax())  # better on one print alone
    good, bad, other = (
        validation.Validation(small, s) for s in (small.spoof + noise, noise, nudged)
    )
    assert gain(good, bad)[0] and not any(
        gain(*p)[0] for p in ((bad, good), (good, good), (other, bad))
    )


@given(st.integers(1, 3000), st.sampled_from([0.002, 0.01, 0.05, 0.2]))
def test_calibration_rejects_as_many_as_the_sample_supports(count, rate):
    most, bound = calibration.allowed(count, rate), metrics.upper_bound
    assert (most >= 0) == (count >= calibration.needed(rate))
    assert bound(most + 1, count) > rate and (most < 0 or bound(most, count) <= rate)


def test_calibrating_moves_the_threshold_alone(cli, detector, folder, small, unseen, tmp_path):
    said = " ".join(
        cli("detector", "calibrate", folder, "--bpcer", "1 %", "--out", tmp_path / "a").split()
    )
    strict = spoofkit.Detector.load(tmp_path / "a")
    assert "short of the request" in said and "at least 299 prints" in said
    assert strict.threshold == np.concatenate(detector.validation).max()
    assert np.array_equal(strict.scores(unseen), detector.scores(unseen))
    spoofkit.calibrate(folder, tmp_path / "b", 0.46, unseen)
    assert (
        spoofkit.Detector.load(tmp_path / "b").threshold
        == detector.scores(unseen)[~unseen.spoof].max()
    )
    for rate, prints, message in (
        (1, None, "as in 1%"),
        (0.01, posing_as_real(small), "training set"),
    ):
        with pytest.raises(SpoofkitError, match=message):
            spoofkit.calibrate(folder, tmp_path / "c", rate, prints)
