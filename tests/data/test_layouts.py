"""Folders and manifests as users have them: each is read rightly, or refused with its cause."""

import itertools
import re

import numpy as np
import pytest

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.data import images, reading

PIXELS = np.random.default_rng(0).integers(0, 256, (103, 96), np.uint8)


@pytest.fixture
def tree(tmp_path):
    """Makes the images of patterns such as `{a,b}/1_1`, each with its own pixels."""

    def make(*patterns):
        for pattern in patterns:
            choices = [part.split(",") for part in re.split("[{}]", pattern)]
            for name in map("".join, itertools.product(*choices)):
                images.write(tmp_path / f"set/{name}.png", np.roll(PIXELS, next(shifts)))
        return tmp_path / "set"

    shifts = itertools.count()
    return make


def told(prints, *fields):
    return {p.name[:-4]: " ".join(str(getattr(p, f)) for f in fields) for p in prints}


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("Training/BiometrikaTrain/Spoof/Wood Glue/10_1", "biometrika train woodglue train_10"),
        ("Testing/ItaldataTest/Spoof/Gelatin/020.2TrrRthbItd", "italdata test gelatine 020_rthb"),
        ("Training/DigitalTrain/Live/12_2011_x_R2_3_a", "digitalpersona train live 12_r2"),
        ("GreenBit/19_53_0/Live/FLAT_THUMB_LEFT_5", "greenbit unsplit live 19_53_0_thumb_left"),
        (
            "testGreenBit/7_2_0/Fake/pres_A_01/FLAT_RING_LEFT",
            "greenbit test unknown 7_2_0_ring_left",
        ),
        (
            "trainOrcathus/5_3_0/FakeBodyDouble/RING_LEFT",
            "orcanthus train bodydouble 5_3_0_ring_left",
        ),
        ("TESTACME/5_3_0/Fake_Wax/RING_LEFT", "acme test wax 5_3_0_ring_left"),
        ("DS_WithCooperation/u01/fake/u01_f_fo_li_01", "atvsoptical unsplit unknown u01_li"),
        ("Training/IdentixTrain/Identix/Alive/s4/R1_2/0s", "identix train live s4_R1"),
        ("SPOOF/Pâte à bois/1_2", "unknown unsplit pâteàbois 1"),
        ("Fake/Liquid Ecoflex/1_2", "unknown unsplit liquidecoflex 1"),
        ("live/subject07/left_index/IMG_1", "unknown unsplit live subject07_leftindex"),
        ("Real/1__M_Left_index_finger", "socofing unsplit live 1_left_index"),
    ],
)
def test_layouts(tree, path, expected):
    prints, _ = reading.index(tree(path))
    assert told(prints, "sensor", "split", "material", "finger") == {path: expected}


@pytest.mark.parametrize(
    ("live", "spoof"),
    [
        ("Live Fingers/a", "Spoof Fingers/a"),
        ("live_images/a", "spoof_images/a"),
        ("LIVEIMAGES/a", "FAKEIMAGES/a"),
        ("01-Bona Fide/a", "02-Presentation Attacks/a"),
        ("real/live/a", "real/latex/a"),
        ("real/a", "latex/a"),
        ("real_data/a", "fake_data/a"),
        ("non_spoof/a", "spoof/original/a"),
        ("live/a", "not live/a"),
        ("spoof_dataset/real/a", "spoof_dataset/fake/a"),
        ("Anti-Spoofing/genuine/a", "Anti-Spoofing/silicone casts/a"),
        ("s1/live/a", "s1/gelatin/a"),
        ("live_001", "fake_001"),
        ("001_real", "001_WoodGlue"),
    ],
)
def test_classes_in_other_words(tree, live, spoof, caplog):
    assert told(spoofkit.load(tree(live, spoof)), "label") == {live: "live", spoof: "spoof"}
    assert not caplog.text


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{0,1}/{a,b}", "0, 1 could be classes"),
        ("{0,1,2}/a", "could be classes"),
        ("{train,test}/{class_1,class_2,class_3}/a", "could be classes"),
        ("{L,S}/a", "could be classes"),
        ("spoof/wax/{DB1,DB2}/101_1", "--sensor: db1, db2"),
        ("{echt,falsch}/a", "could be classes"),
        ("{s01,s02,s03}/{0,1}/a", "could be classes"),
        ("{001,002,003}/{pos,neg}/a", "could be classes"),
        ("{echt,wachs,leim}/{1_1_1,2_1_1}", "could be classes"),
        ("{apprentissage,essai}/{live,spoof}/a", "splits"),
        ("{futronic,secugen,zk}/101_1", "sensors"),
        ("{DB1_B,DB2_B}/101_1", "--sensor: db1b, db2b"),
        ("{train,test}{Acme,Zed}/live/1_1", "--sensor: acme, zed"),
        ("real/{live,wax}/{a,b}", "No class"),
        ("{vivo,latex}/{a,b}", "No class"),
        ("{live,spoof}/latex/a", "inside a live one"),
        ("{train,unseen}/live/{a,b}", "No split"),
        ("Real/1__M_Left_index_finger", "170 ppi.*never captured"),
    ],
)
def test_what_is_unclear_is_refused(tree, pattern, cause):
    with pytest.raises(SpoofkitError, match=cause):
        spoofkit.load(tree(pattern), ppi=500)


@pytest.mark.parametrize(
    ("pattern", "subjects"),
    [
        ("{a,b}", 2),
        ("{s01,s02}/{a,b}", 2),
        ("{001,002}/{1_1,2_1}", 2),
        ("{ann,bob,cy}/{left,right}/{1_1,2_1}", 3),
        ("images/{0,1,2,3}/session{1,2}/a", 4),
    ],
)
def test_an_all_live_set_loads_and_says_so(tree, pattern, subjects, caplog):
    prints = spoofkit.load(tree(pattern))
    assert prints.materials == ["live"] and len({p.subject for p in prints}) == subjects
    assert "as live" in caplog.text


def test_folders_of_people_are_no_materials(tree):
    prints = spoofkit.load(tree("{live,spoof}/{ann,bob}/1_1", "spoof/wax/bob/1_2"))
    assert prints.materials == ["live", "unknown", "wax"] and prints.fingers == {"ann_1", "bob_1"}


@pytest.mark.parametrize(
    ("train", "test"),
    [
        ("training_data", "test_data"),
        ("Train Set", "Held-out"),
        ("trainOrcathus", "testOrcathus"),
        ("acmetrain", "acmetest"),
        ("train_full", "test_unseen"),
        ("1_trainval", "2_evaluation"),
    ],
)
def test_splits_in_other_words(tree, train, test):
    root = tree(f"{{{train},{test}}}/live/1_1")
    assert told(spoofkit.load(root), "split", "finger") == {
        f"{train}/live/1_1": "train train_1",
        f"{test}/live/1_1": "test test_1",
    }


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ("test_data", "test spoof"),
        ("test_data/Spoof Fingers", "test spoof"),
        ("test_data/Spoof Fingers/wax", "test spoof"),
        ("training_data/live/ann", "train live"),
        ("training_data/live/ann/a.png", "train live"),
    ],
)
def test_a_part_of_a_set_is_read_as_in_the_whole(tree, part, expected):
    root = tree("test_data/Spoof Fingers/wax/a", "training_data/live/ann/a")
    assert list(told(spoofkit.load(root / part), "split", "label").values()) == [expected]


@pytest.mark.parametrize("stem", ["1000001_R1", "101_1", "3_4_1", "7_R2_1", "a001_02", "IMG0001"])
def test_copies_and_repeats_are_one_finger(tree, stem):
    root = tree(stem + "{, (2),(1), - Copy, - Kopie (3),_2, 2,-retake,.1}")
    assert len(spoofkit.load(root).fingers) == 1


def test_a_copy_is_known_without_its_original(tree):
    assert len(spoofkit.load(tree("{Copy of 101_1,101_2 (3),101_3b}")).fingers) == 1


def test_strays_are_left_out_by_name(tree, caplog):
    root = tree("{live,spoof}/{1_1,2_1}", "preview", "live/1_1.mask", "masks/1_1")
    assert len(spoofkit.load(root)) == 4 and len(caplog.records) == 3


@pytest.mark.parametrize(
    ("column", "live", "spoof"),
    [
        ("class", "Live", "Spoof"),
        ("type", "real", "latex"),
        ("is_spoof", "0", "1"),
        ("isLive", "TRUE", "FALSE"),
        ("Fake?", "no", "yes"),
        ("spoof", "0.0", "1.0"),
        ("Klasse", "bona fide", "attack"),
        ("PAI species", "skin", "wax"),
    ],
)
def test_a_class_column_under_another_name(tree, column, live, spoof):
    rows = f"File Name,{column},Subset,Subject ID\na.png,{live},train,1\nb.png,{spoof},test,2\n"
    ((root := tree("{a,b}")) / "manifest.csv").write_text(rows)
    found = told(spoofkit.load(root), "label", "split", "subject")
    assert found == {"a": "live train 1", "b": "spoof test 2"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("manifest.csv", "path,class\na.png,0\nb.png,1", "'class' could hold the class"),
        ("manifest.csv", "path,art\na.png,echt\nb.png,falsch", "'art' could hold the class"),
        ("manifest.csv", "path,type\na.png,live\nb.png,wax", "line 3.*'wax'"),
        ("manifest.csv", "path,is_spoof\na.png,1\nb.png,", "line 3"),
        ("labels.csv", "id,label\na,0\nb,1", "labels.csv"),
    ],
)
def test_an_unclear_class_column_is_refused(tree, name, text, cause):
    ((root := tree("{a,b}")) / name).write_text(text)
    with pytest.raises(SpoofkitError, match=cause):
        spoofkit.load(root)


def test_too_coarse_a_resolution_is_explained(tree):
    with pytest.raises(SpoofkitError, match="never captured"):
        spoofkit.load(tree("a"), ppi=170)


def test_white_ridges_on_black_are_refused(small, tmp_path):
    for item in small.sample(3):
        images.write(tmp_path / item.name, 255 - item.read())
    with pytest.raises(SpoofkitError, match="White ridges on black"):
        spoofkit.load(tmp_path)
    assert spoofkit.inspect(tmp_path)["problems"][0]["kind"] == "white ridges on black"


def test_grey_glass_is_told_from_its_negative(shared, tmp_path):
    prints = spoofkit.load(shared / "restricted/livdet2011/Training/BiometrikaTrain/Live")
    assert len(prints) > 199
    for item in prints.sample(20):
        images.write(tmp_path / item.name, 255 - item.read())
    with pytest.raises(SpoofkitError, match="White ridges on black"):
        spoofkit.load(tmp_path)
