import json
import shutil
from functools import partial

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.cli import app
from spoofkit.data import images
from spoofkit.data.sets import PrintSet
from spoofkit.leakage import search
from spoofkit.leakage.audit import audit


@pytest.fixture(scope="module")
def live(small):
    return small.where(label="live")


@pytest.fixture
def leakage(monkeypatch):
    """The command's report, with fewer controls than by default."""
    monkeypatch.setattr(spoofkit, "audit", partial(audit, planted=2, sample=0), raising=False)

    def run(*words):
        done = CliRunner().invoke(
            app, ["leakage", *map(str, words), "--json"], catch_exceptions=False
        )
        report = json.loads(done.stdout)
        assert done.exit_code == {"clear": 0, "leak": 3, "cannot tell": 4}[report["outcome"]]
        assert report["verdict"].lower().startswith(report["outcome"])
        return report | {"names": {row["synthetic"] for row in report["flagged"]}}

    return run


@pytest.fixture(scope="module")
def innocent(tmp_path_factory):
    return spoofkit.generate(tmp_path_factory.mktemp("innocent"), 3, 1, ["live"], seed=99).parent


def saved(folder, prints, change, ppi=500):
    for number, item in enumerate(prints):
        images.write(folder / f"x{number}x.png", np.ascontiguousarray(change(item.read())), ppi)
    return folder


def doubled(image):
    return images.resize(image, (1024, 1024))


def test_the_command_clears_an_innocent_set_in_words(cli, innocent, small_folder):
    text = " ".join(cli("leakage", innocent, small_folder / "live").split())
    assert "Clear. No synthetic finger" in text and "a mirrored copy, 10 of 10" in text
    assert "Copied patches: " in text and "Copied flow: " in text


def test_leaks_of_each_kind_are_flagged_though_no_manifest_lists_them(
    leakage, innocent, live, small_folder, generator, tmp_path
):
    shutil.copytree(innocent, tmp_path, dirs_exist_ok=True)
    turn, prints = cv2.getRotationMatrix2D((256, 256), 20, 1), live.each_finger()
    leaks = {
        "mirror.png": prints[0].read()[:, ::-1].copy(),
        "live/crop.png": prints[1].read()[176:336, 176:336].copy(),
        "again.png": cv2.warpAffine(
            generator.image(2, 7, seed=5), turn, (512, 512), borderValue=255
        ),
    }
    for name, image in leaks.items():
        images.write(tmp_path / name, image)
    report = leakage(tmp_path, small_folder / "live")
    pairs = {(row["synthetic"], row["real"][-12:-6]) for row in report["flagged"]}
    assert pairs == {(name, f"{number:06}") for number, name in enumerate(leaks)}


def test_ppi_rescales_the_real_side_and_its_files_alone(leakage, innocent, live, tmp_path):
    """The real files' tags are false. One leak is at the generator's scale, and one is a real file."""
    real, made = saved(tmp_path / "real", live.sample(4), doubled, 500), tmp_path / "made"
    shutil.copytree(innocent / "live", made)
    assert leakage(made, real, "--ppi", 1000)["outcome"] == "clear"
    assert leakage(made, real)["outcome"] == "cannot tell"
    images.write(made / "small.png", live.sample(4)[0].read())
    shutil.copy(real / "x1x.png", made)
    assert leakage(made, real, "--ppi", 1000)["names"] == {"small.png", "x1x.png"}


def test_a_set_at_the_wrong_scale_is_never_cleared(innocent, live, tmp_path):
    for ppi in (1000, 700):
        made = spoofkit.load(saved(tmp_path, spoofkit.load(innocent), np.copy), ppi=ppi)
        assert audit(made, live.sample(4), planted=1, sample=0).outcome == "cannot tell"


@pytest.mark.parametrize("cut", [np.s_[176:336, 176:336], np.s_[224:288, 216:296]])
def test_small_unnamed_prints_match_themselves(leakage, live, tmp_path, cut):
    folder = saved(tmp_path, live.sample(5), lambda image: image[cut])
    report = leakage(folder, folder)
    assert len(report["names"]) == len(report["flagged"]) == 5 and not report["control"]


def test_what_could_not_be_compared_is_named_and_never_cleared(leakage, innocent, live, tmp_path):
    real, made = saved(tmp_path / "real", live.sample(4), np.copy), tmp_path / "made"
    shutil.copytree(innocent, made)
    images.write(made / "blank.png", np.full((99, 99), 255, np.uint8))
    assert "no negative control" in (report := leakage(made, real))["verdict"]
    assert report["outcome"] == "clear"
    (real / "damaged.png").write_text("no image")
    assert "1 of 5 real prints" in leakage(made, real)["verdict"]
    (real / "damaged.png").rename(made / "damaged.png")
    images.write(made / "tiny.png", live[0].read()[224:288, 216:296].copy())
    report = leakage(made, real)
    assert set(report["not_compared"]["synthetic"]) <= {"damaged.png", "tiny.png"}
    assert "damaged.png" in report["not_compared"]["synthetic"] and report["outcome"] != "clear"


def test_an_audit_that_misses_its_planted_copies_cannot_tell(innocent, live, monkeypatch):
    made = spoofkit.load(innocent)
    assert audit(made, live, planted=0, sample=0).outcome == "cannot tell"
    monkeypatch.setattr(search.Gallery, "scores", lambda _, __, pairs: np.zeros(len(pairs), int))
    assert "only 0 of 5 planted" in audit(made, live, planted=1, sample=0).verdict


def test_a_shortlist_flags_what_an_exhaustive_search_does(live, monkeypatch):
    probes, gallery = (PrintSet("", live.prints[n::2]) for n in (0, 1))
    every = spoofkit.audit(probes, gallery, planted=0, sample=0)
    monkeypatch.setattr(search, "SHORTLIST", 2)
    monkeypatch.setattr(search, "EXHAUSTIVE_UP_TO", 0)
    short = spoofkit.audit(probes, gallery, planted=0, sample=0)
    assert len(every.flagged) >= 9 and short.flagged == every.flagged
    assert (short.scores >= 0).sum() == 20 and every.scores.min() >= 0
    assert np.array_equal(short.scores[short.scores >= 0], every.scores[short.scores >= 0])
    assert "Do not publish" in short.verdict


def test_a_control_is_searched_but_never_flagged(live):
    seen, unseen = (live.filter(lambda p, k=k: int(p.finger) % 2 == k) for k in (0, 1))
    found = spoofkit.audit(unseen, seen, control=unseen, planted=0, sample=0)
    assert not found.flagged and found.control.iloc[0]["unseen"] >= len(unseen)
    with pytest.raises(SpoofkitError, match="no control"):
        spoofkit.audit(unseen, seen, control=seen)
