import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from browsing import browse
from PIL import Image

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.detector.designs import train_detector
from spoofkit.runtime.presets import PRESETS

# Of twenty prints each, 0.5 rejects two live ones, and misses four of wax and none of glue.
SCORES = {"live": (0.1, 0.6, 2), "wax": (0.9, 0.4, 4), "glue": (0.8, 0.8, 0)}
ROWS = [
    (f"secret/{material}{n}.png", (odd if n < count else usual) + n / 1000)
    for material, (usual, odd, count) in SCORES.items()
    for n in range(20)
]
RATES = ("apcer", "bpcer", "d_eer", "ace", "bpcer_at_5_apcer", "tdr_at_0.2_fdr")


@pytest.fixture
def data(tmp_path):
    """A manifest alone, since a score file needs no image."""
    (folder := tmp_path / "hidden").mkdir()
    rows = [f"secret/{m}{n}.png,{m},{m}{n // 2},test" for m in SCORES for n in range(20)]
    rows += ["secret/old.png,live,old,train"]
    (folder / "manifest.csv").write_text("\n".join(["path,material,finger,split", *rows]))
    return folder


@pytest.fixture
def run(data, tmp_path):
    def evaluate(rows=ROWS, head="path,score", line="{},{}", **options):
        text = "\n".join([head, *(line.format(*row) for row in rows)])
        (tmp_path / "s.csv").write_text(text, "utf-8")
        shutil.rmtree(tmp_path / "report", ignore_errors=True)
        return spoofkit.evaluate(data, tmp_path / "report", scores=tmp_path / "s.csv", **options)

    return evaluate


def rates(report):
    return [report[name][end] for name in RATES for end in ("value", "low", "high")]


def test_the_report_of_a_score_file(run, tmp_path):
    report, folder = run([*ROWS, ("secret/old.png", 0.99)]), tmp_path / "report"
    values = [report[name]["value"] for name in RATES]
    assert values == pytest.approx([0.2, 0.1, 0.1, 0.1, 0.1, 0.9])
    assert report["worst_material"] == "wax" and report["apcer_by_material"]["glue"]["high"] > 0.2
    assert report["tdr_at_0.2_fdr"]["too_few"] and report["bpcer_at_1_apcer"]["too_few"]
    assert not report["bpcer_at_5_apcer"]["too_few"]
    assert json.loads((folder / "report.json").read_text()) == report
    assert {path.name for path in folder.glob("*.png")} == {"det.png", "scores.png"}
    for path in folder.glob("report.*"):
        assert not any(word in path.read_text("utf-8") for word in ("secret", "hidden", "s.csv"))
    with browse(folder) as (page, address):
        page.goto(address + "report.html")
        assert page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 2
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_file_as_people_save_it_gives_the_same_rates(run, data):
    plain = rates(run())
    commas = [(p.replace("/", "\\"), str(s).replace(".", ",")) for p, s in ROWS[::-1]]
    assert rates(run(commas, "\ufeffMy scores\n\nFile Name;SCORE", "{}; {}\r\n;")) == plain
    assert rates(run([(data / p, s) for p, s in ROWS * 2], "score\tpath", "{1}\t{0}")) == plain


def test_the_other_polarity_is_refused_until_it_is_named(run):
    flipped = [(path, 100 - 100 * score) for path, score in ROWS]
    with pytest.raises(SpoofkitError, match="--higher live"):
        run(flipped, threshold=50)
    assert rates(run(flipped, threshold=50, higher="Live")) == rates(run())
    assert "wrong way round" in run(flipped, threshold=50, higher="spoof")["notes"][0]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS[1:], {}, "live0.png, the row is missing"),
        ([(ROWS[0][0], "NaN"), *ROWS[1:]], {}, "empty or NaN"),
        ([(ROWS[0][0], ""), *ROWS[1:]], {}, "empty or NaN"),
        ([(ROWS[0][0], "inf"), *ROWS[1:]], {"missing": "skip"}, "line 2: the score is 'inf'"),
        ([(ROWS[0][0], "0,1"), *ROWS[1:]], {}, "line 2: more cells"),
        ([(ROWS[0][0], 0.7), *ROWS], {}, "already has another score"),
        ([(p[7:], s) for p, s in ROWS], {"missing": "unjudged"}, "No row"),
        ([(p, 9 * s) for p, s in ROWS], {}, "Give --threshold"),
        (ROWS[:20], {"missing": "skip"}, "needs spoof prints"),
        (ROWS, {"head": "path,liveness"}, "one column called 'score'"),
        (ROWS, {"threshold": np.nan}, "finite"),
        (ROWS, {"higher": "up"}, "spoof or live"),
        (ROWS, {"detector": "folder"}, "either"),
    ],
)
def test_a_doubtful_score_file_gives_no_number(run, tmp_path, rows, options, message):
    with pytest.raises(SpoofkitError, match=message):
        run(rows, **options)
    assert not (tmp_path / "report").exists()


def test_prints_without_a_score_are_counted_apart_or_left_out(run):
    apart, skipped = (run(ROWS[2:], missing=choice) for choice in ("unjudged", "skip"))
    assert (apart["bpnrr"]["value"], skipped["bpnrr"]["value"]) == (pytest.approx(0.1), 0)
    assert apart["tdr_at_0.2_fdr"]["value"] == skipped["tdr_at_0.2_fdr"]["value"] == 1
    assert any("left out" in note for note in skipped["notes"])
    silent = run(ROWS[20:], missing="unjudged")
    assert [silent[name]["value"] for name in ("bpnrr", "bpcer", "d_eer")] == [1, None, None]


def test_a_materials_name_stays_text(small, tmp_path):
    name = "<script>$\\x$"
    prints = [p if p.label == "live" else replace(p, material=name) for p in small]
    rows = [f"{p.name},{int(p.label == 'spoof')}" for p in prints]
    (tmp_path / "s.csv").write_text("\n".join(["path,score", *rows]))
    spoofkit.evaluate(replace(small, prints=prints), tmp_path / "r", scores=tmp_path / "s.csv")
    page = (tmp_path / "r/report.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_a_detector_and_its_score_file_agree(small, small_folder, tmp_path, cli):
    seen = small.where(finger=sorted(small.fingers)[:5])
    detector = train_detector([seen], PRESETS["smoke"].detector)
    detector.threshold = np.median(detector.scores(small))
    detector.save(tmp_path / "detector")
    with pytest.raises(SpoofkitError, match="the detector trained on"):
        spoofkit.evaluate(small_folder, tmp_path / "leaky", tmp_path / "detector")
    data = tmp_path / "data"
    for item in small:
        place = data / ("train" if item in seen.prints else "test") / item.name
        place.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(item.path, place)
    Image.new("L", (300, 300), 255).save(data / "test/live/77_0.png", dpi=(500, 500))
    (data / "test/live/78_0.png").write_bytes(b"damaged")
    spoofkit.score_files(detector, data, tmp_path / "s.csv", foreign=True)
    direct = spoofkit.evaluate(data, tmp_path / "a", tmp_path / "detector", foreign=True)
    words = "evaluate", data, "--scores", tmp_path / "s.csv", "--out", tmp_path / "b"
    assert rates(json.loads(cli(*words, "--json"))) == rates(direct)
    assert direct["bpnrr"]["value"] == pytest.approx(2 / 12)


def test_prints_whose_names_hide_their_fingers_are_grouped_or_warned_of(small, tmp_path):
    some, rows = small.where(finger=sorted(small.fingers)[:2]), ["path,score"]
    for letter, item in zip("abcdefgh", some, strict=True):
        (tmp_path / "data" / item.label).mkdir(parents=True, exist_ok=True)
        shutil.copy(item.path, tmp_path / "data" / (name := f"{item.label}/{letter * 3}.png"))
        rows.append(f"{name},{int(item.label == 'spoof')}")
    (scores := tmp_path / "s.csv").write_text("\n".join(rows))
    grouped = spoofkit.evaluate(tmp_path / "data", tmp_path / "a", scores=scores)
    assert grouped["counts"]["live"]["fingers"] == 2
    for path in tmp_path.glob("data/*/*.png"):
        path.write_bytes(b"")
    unread = spoofkit.evaluate(tmp_path / "data", tmp_path / "b", scores=scores)
    assert any("too narrow" in note for note in unread["notes"])
