import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from browsing import browse

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.data import images
from spoofkit.evaluation import comparing, realism
from spoofkit.evaluation.telling import telling_apart
from spoofkit.runtime.presets import DetectorSchedule


@pytest.fixture(scope="module")
def sides(small):
    """Four fingers as the synthetic set, and six that stand in for real ones."""
    fingers = sorted(small.fingers)
    splits = dict(zip(fingers[4:], ["train", "test"] * 3, strict=True))
    real = (replace(p, split=splits[p.finger]) for p in small.where(finger=fingers[4:]))
    return small.where(finger=fingers[:4]), replace(small, prints=tuple(real))


def saved(prints, folder, change=np.asarray):
    """As another generator might: no manifest, and no class."""
    for number, item in enumerate(prints):
        images.write(folder / f"{item.finger}_{number}.png", change(item.read()), 500)
    return folder


def measures(made, real):
    sides = {("live", "synthetic"): made, ("live", "real"): real}
    tables = {key: pd.DataFrame({"NFIQ 2": values}, dtype=float) for key, values in sides.items()}
    return pd.concat(tables, names=["material", "side", "finger"])


@pytest.mark.parametrize(
    ("made", "words"),
    [
        ([44, 45, 46], "For live, NFIQ 2 is 25% too low: 45 against 60"),
        ([74, 75, 76], "25% too high"),
        ([56, 57, 58], "within 10%"),
        ([20, 45, 70], "too few fingers"),
        ([30, 60, 90], "too few fingers"),
        ([60], "too few fingers"),
        ([np.nan, np.nan], "could not be compared"),
    ],
)
def test_a_gap_is_put_in_words(made, words):
    found = realism.gaps(measures(made, [59, 60, 61]))
    assert words in realism.verdict(found) and "nan" not in realism.for_card(found, 3)


@pytest.mark.parametrize(
    ("alone", "both", "words"),
    [
        ((60, 30, 50), (-4, -1), ["not clearly beat a guess", "helps"]),
        ((30, 5, 20), (1, 4), ["teaches less", "does harm"]),
        ((12, -3, 3), (-1, 1), ["about as well", "no clear difference"]),
        ((12, np.nan, np.nan), (np.nan, np.nan), ["so few test fingers"]),
    ],
)
def test_usefulness_is_put_in_words(alone, both, words):
    rows = {"real": (9, np.nan, np.nan), "synthetic": alone, "both": (9, *both)}
    table = pd.DataFrame(rows.values(), list(rows), ["high", "change_low", "change_high"])
    said = " ".join(comparing._usefulness_in_words(table.assign(value=5.0, low=1.0)))
    assert all(part in said for part in words)


def test_the_report_of_a_full_set(sides, tmp_path):
    report = spoofkit.compare(*sides, folder := tmp_path / "report", "smoke")
    assert not report["not_measured"] and set(report["usefulness"]) == {"real", "synthetic", "both"}
    both, real = (report["usefulness"][name] for name in ("both", "real"))
    assert both["change"] == pytest.approx(both["value"] - real["value"])
    assert set(report["quality"]) == {"live", "simulated-paper"}
    for side in report["matching"].values():
        assert side["genuine median"] > 2 * side["impostor mean"]
    assert json.loads((folder / "report.json").read_text()) == report
    assert sides[1][0].path.stem not in (folder / "report.html").read_text("utf-8")
    with browse(folder) as (page, address):
        page.goto(address + "report.html")
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 3
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_small_live_prints_from_another_generator(sides, tmp_path, cli):
    made, real = (side.where(label="live") for side in sides)
    cropped = saved(made.each_finger(), tmp_path / "a", lambda x: x[176:336, 176:336].copy())
    words = "compare", cropped, saved(real, tmp_path / "b"), "--out", tmp_path / "report"
    report = json.loads(cli(*words, "--preset", "smoke", "--json"))
    assert report["usefulness"] is None and report["not_measured"][0].startswith("Usefulness")
    assert report["quality"]["live"]["minutiae"]["finding"] == "off"
    assert "too low" in report["summary"] and any("160x160" in note for note in report["notes"])
    assert (tmp_path / "report/map.png").exists()


def test_sets_with_nothing_in_common_get_no_figure(sides, tmp_path):
    made, real = sides[0].where(label="spoof"), sides[1].where(label="live").sample(1)
    report = spoofkit.compare(made, real, tmp_path, "smoke")
    assert report["summary"] == "Nothing could be measured."
    assert [report[name] for name in ("usefulness", "quality", "telling_apart")] == [None] * 3


def test_a_set_is_not_compared_with_itself(small, tmp_path):
    with pytest.raises(SpoofkitError, match="also in the real set"):
        spoofkit.compare(small, small, tmp_path, "smoke")


def test_the_classifier_finds_a_planted_difference(sides, tmp_path):
    made, real = (side.where(label="live") for side in sides)
    blocky = saved(made, tmp_path, lambda x: x[::2, ::2].repeat(2, 0).repeat(2, 1))
    parts = real.where(split="train"), real.where(split="test"), spoofkit.load(blocky)
    assert telling_apart(*parts, DetectorSchedule("cpu", 8, 60, 28))["AUC"].min() > 0.9


def test_fit_measures_its_model_without_the_test_split(sides, tmp_path):
    training = replace(sides[0], prints=sides[0].prints + sides[1].where(split="train").prints)
    training = [replace(p, split="train") for p in training]
    absent = [replace(p, path=tmp_path / "gone", content="?") for p in sides[1].where(split="test")]
    folder = spoofkit.fit(replace(sides[0], prints=(*training, *absent)), tmp_path / "m", "smoke")
    card = (folder / "README.md").read_text("utf-8")
    assert card.count("| NFIQ 2 |") == card.count("| minutiae |") == 2
    assert card.count("## Realism") == card.count("## Leakage checks") == 1
