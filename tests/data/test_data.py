import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.data import images, layouts, manifest, reading
from spoofkit.data.open_sets import load_open
from spoofkit.data.sets import Print, PrintSet

PIXELS = np.random.default_rng(0).integers(0, 256, (100, 80), np.uint8)


def save(path, pixels=PIXELS, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


@pytest.mark.parametrize("listing", ["livdet2013.txt", "livdet2015-testing.txt"])
def test_real_path_lists_are_counted_exactly(shared, tmp_path, listing):
    names = (shared / "layouts" / listing).read_text().splitlines()
    for name in names:
        path = tmp_path / (name if name.endswith((".png", ".bmp")) else name + ".png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    prints, _ = reading.index(tmp_path)
    found = Counter((p.sensor, p.split, p.material) for p in prints)
    folders = Counter(name.rpartition("/")[0] for name in names)
    assert sorted(found.values()) == sorted(folders.values())
    assert not any(p.problem or not p.named or "unknown" in (p.sensor, p.material) for p in prints)
    with pytest.raises(SpoofkitError, match=r"--sensor: .*crossmatch"):
        spoofkit.load(tmp_path)


def test_reserved_subjects_never_train(shared):
    prints = load_open(shared / "open", ["neurotech-crossmatch"])
    assert {p.name[:3] for p in prints.where(split="test")} == {"022", "076"}
    assert not {p.name[:3] for p in prints.where(split="train")} & {"022", "076"}


@pytest.mark.parametrize("name", ["a.BMP", "a.tif", "a.pgm", "a.jp2", "é b.png"])
def test_formats_give_the_same_pixels(tmp_path, name):
    save(tmp_path / name)
    assert np.array_equal(spoofkit.load(tmp_path, ppi=500)[0].read(), PIXELS)


@pytest.mark.parametrize(
    "pixels",
    [
        PIXELS.astype(np.uint16) * 257,
        np.rint(PIXELS / 255 * 4095).astype(np.uint16),
        np.dstack([PIXELS] * 3),
        np.dstack([0 * PIXELS, 255 - PIXELS]),
    ],
    ids=["16-bit", "12-bit", "rgb", "alpha"],
)
def test_depths_give_the_same_pixels(tmp_path, pixels):
    save(tmp_path / "a.png", pixels)
    assert np.array_equal(images.decode(tmp_path / "a.png")[0], PIXELS)


@pytest.mark.parametrize("name", ["a.wsq", "a.JPG", "palette.tif"])
def test_lossy_and_palette_files_give_the_same_print(tmp_path, small, name):
    image = Image.fromarray(pixels := small[0].read())
    (image.convert("RGB").quantize(256) if "palette" in name else image).save(tmp_path / name)
    assert np.abs(spoofkit.load(tmp_path, ppi=500)[0].read() - pixels.astype(int)).mean() < 6
    assert images.decode(tmp_path / name)[1] == (500 if "wsq" in name else None)


def test_an_accent_is_one_spelling_however_it_is_encoded():
    assert layouts.material_name("Pa\u0302te") == layouts.material_name("p\u00e2te") == "pâte"


def test_limits_are_refused(tmp_path, monkeypatch):
    save(tmp_path / "a.png", np.tile(PIXELS, (1, 30)))
    assert spoofkit.inspect(tmp_path, ppi=250)["problems"][0]["kind"] == "too large"
    save(tmp_path / "b.png")
    monkeypatch.setattr(reading, "MOST_IMAGES", 1)
    with pytest.raises(SpoofkitError, match="limit of 1"):
        spoofkit.inspect(tmp_path)


def test_names_stay_text_in_a_notebook(tmp_path):
    (tmp_path / "<img src=x>.png").write_text("no image")
    assert "&lt;img src=x&gt;" in spoofkit.inspect(tmp_path)._repr_html_()


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 30))
def test_a_sample_covers_as_many_fingers_as_it_can(fingers, most):
    items = (Print(Path(), str(n), "", "", "", "", "", str(f)) for n, f in enumerate(fingers))
    some = (prints := PrintSet("", tuple(items))).sample(most)
    assert len(some) == min(most, len(prints)) and set(some) <= set(prints)
    assert len(some.fingers) == min(most, len(prints.fingers))


def test_resolution_is_never_guessed(tmp_path):
    big = np.tile(PIXELS, (10, 13))[:, :1000]
    save(tmp_path / "a.png", big, dpi=(96, 96))
    with pytest.raises(SpoofkitError, match="--ppi"):
        spoofkit.load(tmp_path)
    assert spoofkit.load(tmp_path, sensor="Hi_Scan")[0].read().shape == (500, 500)
    save(tmp_path / "a.png", big, dpi=(1000, 1000))
    assert spoofkit.load(tmp_path)[0].read().shape == (500, 500)
    assert spoofkit.load(tmp_path, ppi=500)[0].read().shape == (1000, 1000)


def test_bad_images_are_reported_and_strays_passed_over(tmp_path, caplog):
    for name in ("train/live/1_1_1.png", "test/live/1_1_2.png", "train/live/._1.png"):
        save(tmp_path / name, dpi=(500, 500))
    live = tmp_path / "train/live"
    save(live / "blank.png", 0 * PIXELS)
    save(live / "tiny.png", PIXELS[:9, :9])
    save(live / "huge.png", np.zeros((64, 5000), np.uint8))
    (live / "cut.png").write_bytes((live / "1_1_1.png").read_bytes()[:900])
    (live / "Thumbs.db").write_text("x")
    report = spoofkit.inspect(tmp_path)
    kinds = {"blank", "too small", "too large", "unreadable", "duplicate", "split overlap"}
    assert report["images"] == 6 and {p["kind"] for p in report["problems"]} == kinds
    assert len(spoofkit.load(tmp_path)) == 2 and len(caplog.records) == 4


def test_a_size_that_gives_away_the_class_is_reported(tmp_path):
    for n in range(3):
        save(tmp_path / f"live/{n}.png", PIXELS + n)
        save(tmp_path / f"spoof/{n}.png", PIXELS[:90] + n)
    assert [p["kind"] for p in spoofkit.inspect(tmp_path, ppi=500)["problems"]] == ["shortcut"]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace(",", ";").replace(".", ",").replace(",png", ".png"),
        lambda text: "My prints\n\n" + text.replace(",", "\t").replace("\n", "\n\t\t\n"),
        lambda text: (
            text.replace("/", "\\")
            .replace("path,finger", " Path ,FINGER")
            .replace(",live,", ",Live,")
        ),
    ],
)
def test_manifests_as_spreadsheets_save_them(small_folder, small, tmp_path, change):
    copy = Path(shutil.copytree(small_folder, tmp_path / "copy"))
    (copy / "manifest.csv").write_text(change((copy / "manifest.csv").read_text()), "utf-8")
    assert spoofkit.load(copy).digest == small.digest


@pytest.mark.parametrize("typed", ["1000", "1,000", "1.000", "1\xa0000", "1000,0", "1,000.00"])
def test_a_resolution_with_a_thousands_separator(tmp_path, typed):
    (tmp_path / "manifest.csv").write_text(f"path;ppi\na.png;{typed}\n", "utf-8")
    assert next(manifest.read(tmp_path / "manifest.csv"))["ppi"] == "1000"


def test_an_ambiguous_label_names_its_line(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,label\na.png,live\nb.png,1\n")
    with pytest.raises(SpoofkitError, match=r"line 3.*'1'"):
        spoofkit.load(tmp_path)


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    manifest.write(tmp_path / "a.csv", ["path", "x"], [{"path": "=SUM(1).png", "x": -1.5}])
    assert (tmp_path / "a.csv").read_text().splitlines()[1] == "./=SUM(1).png,-1.5"


@given(st.text())
def test_a_material_name_is_safe_and_stable(text):
    name = layouts.material_name(text)
    assert name.replace("-", "").isalnum() and layouts.material_name(name) == name


@given(
    st.lists(st.tuples(st.integers(0, 12), st.sampled_from(["live", "latex", "clay"])), min_size=2)
)
def test_splits_share_no_subject_and_leave_every_material_to_train_on(rows):
    blank = Print(Path(), "", "", "unsplit", "", "", "", "")
    items = [
        replace(
            blank,
            subject=str(s),
            finger=f"{s}_0",
            material=m,
            label="live" if m == "live" else "spoof",
        )
        for s, m in rows
    ]
    prints, backwards = (
        PrintSet("", tuple(x)).with_test_split().with_validation_split()
        for x in (items, items[::-1])
    )
    assert len({(p.subject, p.split) for p in prints}) == len({p.subject for p in prints})
    assert prints.where(split="train").materials == prints.materials
    assert prints.prints == backwards.prints[::-1]
    assert set(prints.share(0.25)) <= set(prints.share(0.5)) <= set(prints.share(1)) == set(prints)
