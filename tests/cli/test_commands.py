import csv
import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

import spoofkit
from spoofkit.cli import app
from spoofkit.data import images
from spoofkit.ridges.maps import Maps
from spoofkit.runtime.files import WEIGHTS
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.synthesis.fitting import seen_by_fit
from spoofkit.synthesis.writing import model_digest
from spoofkit.texture.likelihood.training import fit_likelihood
from spoofkit.texture.sensor import fit_sensor


@pytest.fixture(scope="module")
def sensor_set(small, tmp_path_factory):
    """Invented prints posing as a user's: a small frame with a shaded background, in two splits."""
    folder = tmp_path_factory.mktemp("private-name")
    shade = np.linspace(0.6, 0.9, 400, dtype=np.float32)
    for item in small:
        split = "test" if int(item.finger) >= 8 else "train"
        kind = "live" if item.label == "live" else "spoof/Wood Glue"
        pixels = item.read()[40:-40, 56:-56] / 255 * shade
        images.write(folder / split / kind / f"1{item.path.name}", images.to_bytes(pixels))
    return folder


def test_inspect(cli, small_folder):
    report = json.loads(cli("inspect", small_folder, "--json"))
    assert report["images"] == 40 and report["problems"] == []
    assert [(row["material"], row["images"], row["fingers"]) for row in report["counts"]] == [
        ("live", 20, 10),
        ("simulated-paper", 20, 10),
    ]
    assert "does not exist" in cli("inspect", small_folder / "nothing", ok=False)


def test_the_version_and_the_public_names(cli):
    assert cli("--version") == f"spoofkit {spoofkit.__version__}\n"
    assert {"load", "PrintStream", "__version__"} <= set(dir(spoofkit))


def test_generate_prints_its_seed_and_inspect_says_what_it_assumed(cli, tmp_path):
    said = cli("generate", tmp_path / "a", "--fingers=1", "--impressions=1", "--materials=live")
    assert "Seed: 0." in said
    (tmp_path / "b").mkdir()
    (tmp_path / "a/live/000000_0.png").rename(tmp_path / "b/IMG1.png")
    assert "do not tell their finger" in cli("inspect", tmp_path / "b")


@pytest.mark.parametrize(("options", "ppi"), [([], 500), (["--pretrain-ppi=600"], 600)])
def test_ppi_reaches_the_prints_for_pretraining(small, tmp_path, monkeypatch, options, ppi):
    images.write(tmp_path / "live/1_1.png", small[0].read(), 96)
    monkeypatch.setattr("spoofkit.evaluation.duration.warn_if_slow", lambda *_, **__: None)
    calls = []
    monkeypatch.setitem(vars(spoofkit), "fit", lambda *given: calls.append(given))
    words = ["fit", tmp_path, "--out=unused", "--preset=paper", "--pretrain", tmp_path, "--ppi=500"]
    app([*map(str, words), *options], standalone_mode=False)
    assert [prints.frame.ppi for prints in calls[0][::4]] == [500, ppi]


def test_a_fitted_model_writes_its_sensors_frame_and_materials(cli, sensor_set, tmp_path):
    cli("fit", sensor_set, "--out", tmp_path / "model", "--preset", "smoke")
    cli(
        "generate",
        tmp_path / "set",
        "--fingers",
        1,
        "--impressions",
        1,
        "--model",
        tmp_path / "model",
    )
    made = spoofkit.load(tmp_path / "set")
    assert made.materials == ["live", "woodglue"] and made.frame == images.Frame(400, 432, 500)
    background = spoofkit.Generator.load(tmp_path / "model").texture.sensor.background
    assert np.abs(background - np.linspace(0.6, 0.9, 400)).mean() < 0.03
    files = [p for name in ("model", "set") for p in (tmp_path / name).rglob("*") if p.is_file()]
    assert not any(b"private-name" in path.read_bytes() for path in files)


def test_a_short_fit_learns_to_draw_a_shaded_background(sensor_set, generator):
    maps = Maps(spoofkit.load(sensor_set).where(split="train", label="live"))
    schedule = TextureSchedule("cpu", 96, steps=400, batch=32)
    texture = fit_likelihood(maps, fit_sensor(maps), schedule, 0, WEIGHTS)
    drawn = replace(generator, texture=texture).image() / 255
    edges = [np.median(drawn[:, :8]), np.median(drawn[:, -8:])]
    assert edges == pytest.approx([0.6, 0.9], abs=0.06)


def test_adding_a_material_leaves_the_others_as_they_were(cli, sensor_set, small, tmp_path):
    first = spoofkit.fit(spoofkit.load(sensor_set), tmp_path / "first", "smoke")
    shutil.copytree(sensor_set / "train/spoof/Wood Glue", tmp_path / "new/spoof/wax")
    cli(
        "fit", tmp_path / "new", "--out", tmp_path / "second", "--model", first, "--preset", "smoke"
    )
    before, after = (spoofkit.Generator.load(tmp_path / name) for name in ("first", "second"))
    assert after.materials == [*before.materials, "wax"]
    assert all(
        np.array_equal(before.image(material=m), after.image(material=m)) for m in before.materials
    )
    wax, mixed = (after.image(material=name) for name in ("wax", "wax+paper"))
    assert 1 < np.abs(mixed - wax.astype(float)).mean() < 50
    assert after.image(material="wax").shape == before.image().shape
    with pytest.raises(spoofkit.SpoofkitError, match="another sensor"):
        spoofkit.fit(small, tmp_path / "third", "smoke", model=first)


def test_test_images_have_no_say_in_a_fit(sensor_set, tmp_path, monkeypatch):
    copy = shutil.copytree(sensor_set, tmp_path / "copy")
    for item in spoofkit.load(copy):
        if item.split == "test":
            images.write(item.path, item.read()[::-1] // 2)
    digests = []
    for name, data in (("a", sensor_set), ("b", copy)):
        monkeypatch.setenv("SPOOFKIT_CACHE", str(tmp_path / f"cache-{name}"))
        digests.append(model_digest(spoofkit.fit(spoofkit.load(data), tmp_path / name, "smoke")))
    assert digests[0] == digests[1]
    with pytest.raises(spoofkit.SpoofkitError, match="test images never train"):
        spoofkit.load(sensor_set / "test", test=False)


def test_detector_train_and_score(cli, sensor_set, small_folder, tmp_path):
    said = cli(
        "detector", "train", sensor_set, small_folder, "--out", tmp_path / "d", "--preset", "smoke"
    )
    assert "**Generated prints.** Left out" in said and "live (16), woodglue (16)" in said
    folder = shutil.copytree(sensor_set / "test", tmp_path / "images")
    images.write(folder / "tiny.png", np.eye(9, dtype=np.uint8))
    (folder / "=broken.png").write_text("no image")
    (folder / "noise.png").write_bytes(images.encode(np.tile(np.arange(99, dtype="u1"), (99, 1))))
    said = cli(
        "detector", "score", tmp_path / "d", folder, "--out", tmp_path / "scores.csv", "--foreign"
    )
    assert "Judged 8 of 11 images" in said and "Not judged: 1 (no finger found)" in said
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text().splitlines()))
    judged = [row for row in rows if row["path"].startswith(("live/", "spoof/"))]
    assert len(rows) == 11 and len(judged) == 8 and all(0 <= float(r["score"]) <= 1 for r in judged)
    assert {(r["score"], r["decision"]) for r in rows if r not in judged} == {("", "")}
    with pytest.raises(spoofkit.SpoofkitError, match="not a score file"):
        spoofkit.score_files(spoofkit.Detector.load(tmp_path / "d"), folder, folder / "noise.png")


def test_an_image_with_no_finger_is_named_when_it_is_left_out(small, tmp_path, caplog):
    images.write(tmp_path / "noise.png", np.random.default_rng(0).integers(0, 256, (99, 99), "u1"))
    assert len(Maps(small.sample(1) + spoofkit.load(tmp_path))) == 1
    assert "noise.png: no finger" in caplog.text


def test_a_print_left_on_the_glass_stays_out_of_the_background(small, generator, tmp_path):
    ghost = 1 - 0.12 * (1 - generator.image(0, seed=77)[156:356, 156:356] / 255)
    for item in small.where(label="live").each_finger():
        pixels = np.pad(item.read() / 255, [(0, 0), (0, 260)], constant_values=1) * 0.8
        pixels[150:350, 540:740] *= ghost
        images.write(tmp_path / item.path.name, images.to_bytes(pixels))
    background = fit_sensor(Maps(spoofkit.load(tmp_path))).background[150:350, 540:740]
    kept, planted = (x - cv2.GaussianBlur(x, (0, 0), 4) for x in (background, 0.8 * ghost))
    assert (kept * planted).sum() / np.square(planted).sum() < 0.1


def test_fit_holds_subjects_out_only_when_it_has_plenty(small):
    def subjects(count):
        items = (
            replace(small[0], subject=str(n), finger=str(n), content=str(n), lineage=())
            for n in range(count)
        )
        return len(seen_by_fit(replace(small, prints=tuple(items))))

    assert (subjects(3), subjects(99), subjects(100)) == (3, 99, 80)
