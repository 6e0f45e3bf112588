import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.data import images
from spoofkit.data.sets import PrintSet
from spoofkit.leakage import copies, planting, screening, search, shortlist
from spoofkit.leakage.chance import against_chance
from spoofkit.leakage.search import Strangers
from spoofkit.master import fields
from spoofkit.ridges import nbis
from spoofkit.ridges.nbis import Template


@pytest.fixture(scope="module")
def live(small):
    return small.where(label="live")


def scattered(rng, count=60):
    return np.c_[rng.uniform(80, 420, (count, 2)), rng.uniform(0, 6.28, count), np.ones((count, 2))]


@settings(max_examples=10)
@given(st.integers(0, 999), st.floats(-np.pi, np.pi), st.integers(0, 149))
def test_the_shortlist_finds_half_a_print_at_any_angle(seed, turn, source):
    rng = np.random.default_rng(seed)
    gallery = [Template(scattered(rng, rng.integers(50, 90)), b"") for _ in range(150)]
    half = gallery[source].minutiae[gallery[source].minutiae[:, 0] < 250].copy()
    moved = (half[:, 0] + 1j * half[:, 1]) * np.exp(1j * turn) + 600 + 600j
    half[:, :3] = np.c_[moved.real, moved.imag, half[:, 2] + turn]
    half[:, :2] += rng.normal(0, 2, (len(half), 2))
    empty = Template(np.zeros((0, 5)), b"")
    lists = shortlist.shortlist([Template(half, b""), empty], [*gallery, empty], 5)
    assert lists[0, 0] == source and len(set(lists[1])) == 5


def test_a_shortlist_flags_what_an_exhaustive_search_does(live, monkeypatch):
    probes, gallery = (PrintSet("", live.prints[n::2]) for n in (0, 1))
    every = spoofkit.audit(probes, gallery, planted=0)
    monkeypatch.setattr(search, "SHORTLIST", 2)
    monkeypatch.setattr(search, "EXHAUSTIVE_UP_TO", 0)
    short = spoofkit.audit(probes, gallery, planted=0)
    assert len(every.flagged) >= 9 and short.flagged == every.flagged
    assert (short.scores >= 0).sum() == 20 and every.scores.min() >= 0
    assert np.array_equal(short.scores[short.scores >= 0], every.scores[short.scores >= 0])
    assert "Do not publish" in short.verdict


def test_the_command_flags_a_planted_finger_and_no_other(cli, small_folder, generator, tmp_path):
    for number in range(3):
        images.write(tmp_path / f"{number}.png", generator.image(number, seed=99))
    turn = cv2.getRotationMatrix2D((256, 256), 20, 1)
    leak = cv2.warpAffine(generator.image(2, 7, seed=5), turn, (512, 512), borderValue=255)
    images.write(tmp_path / "leak.png", leak)
    report = json.loads(cli("leakage", tmp_path, small_folder, "--json"))
    pairs = {(row["synthetic"], row["real"][-12:-6]) for row in report["flagged"]}
    assert pairs == {("leak.png", "000002")} and report["extrapolated"]
    assert len(report["planted"]) == 4 and all(r["found"] >= 8 for r in report["planted"].values())


def test_a_control_is_searched_but_never_flagged(live):
    seen, unseen = (live.filter(lambda p, k=k: int(p.finger) % 2 == k) for k in (0, 1))
    found = spoofkit.audit(unseen, seen, control=unseen, planted=0)
    assert not found.flagged and found.control.iloc[0]["unseen"] >= len(unseen)
    with pytest.raises(SpoofkitError, match="no control"):
        spoofkit.audit(unseen, seen, control=seen)


def test_the_threshold_grows_with_the_search_and_ignores_unnamed_repeats(small):
    fitted = Strangers(np.random.default_rng(0).exponential(3, 5000).astype(int))
    assert fitted.threshold(10) == 40 and fitted.threshold(10**9) == pytest.approx(71, abs=8)
    assert fitted.false_accepts(6) == (pytest.approx(np.exp(-2), abs=0.02), False)
    assert fitted.false_accepts(60)[1]
    unnamed = Strangers.among(nbis.templates(small), [item.name for item in small])
    assert len(unnamed.scores) >= search.FEWEST_PAIRS and unnamed.threshold(1000) < 80


def test_chance_covers_attractive_subjects_and_not_a_real_preference():
    rng, subjects = np.random.default_rng(0), np.repeat(np.arange(40), 3).astype(str)
    unseen = np.arange(120) >= 84

    def exceeds(weights):
        found = against_chance(rng.choice(120, 300, p=weights / weights.sum()), unseen, subjects)
        return found["seen"] > found["chance high"]

    assert sum(exceeds(np.repeat(rng.lognormal(0, 1, 40), 3)) for _ in range(100)) <= 6
    assert exceeds(np.where(unseen, 0.2, 1))
    one_sensor = against_chance(rng.integers(60, size=300), unseen, subjects, np.arange(120) < 60)
    assert one_sensor["seen"] == one_sensor["chance"] == 300


def test_an_overfitted_generator_is_caught(live):
    leaked = planting.overfitted(live.sample(4), 6)
    assert (search.search(leaked, nbis.templates(live)).scores.max(1) >= nbis.MATCH).sum() >= 4


def test_copied_flow_and_texture_are_traced_to_their_prints(live):
    prints, known = copies.measured_fields(live.each_finger())
    moved = np.array([fields.jitter(f, np.random.default_rng(n)) for n, f in enumerate(known)])
    assert np.mean(copies.flow_likeness(moved, known).argmax(1) == range(len(prints))) >= 0.8
    few = live.sample(3)
    likeness = copies.patch_likeness([p[:, ::-1] for p in copies.patches(few, 3)], few)
    assert likeness.diagonal().min() > 0.99 and likeness[~np.eye(3, dtype=bool)].max() < 0.9


def test_screening_redraws_a_match_and_tells_only_the_count(live, generator, tmp_path):
    real = live.where(finger="1")
    spoofkit.generate(tmp_path, 3, 1, ["live"], seed=5, screen=real)
    made, card = spoofkit.load(tmp_path), (tmp_path / "README.md").read_text()
    same = [np.array_equal(made[n].read(), generator.image(n, seed=5)) for n in range(3)]
    assert same == [True, False, True] and not spoofkit.audit(made, real, planted=0).flagged
    assert "Fingers redrawn: 1 |" in card and "| Seed | withheld" in card
    names = {path.name for path in tmp_path.iterdir() if path.name[0] != "."}
    assert names == {"README.md", "manifest.csv", "live"}


def test_a_screened_sets_default_seed_needs_the_real_prints(live, generator, tmp_path):
    firsts = [generator.image()]
    for finger in "12":
        spoofkit.generate(tmp_path / finger, 1, 1, ["live"], screen=live.where(finger=finger))
        firsts.append(spoofkit.load(tmp_path / finger)[0].read())
    assert len({image.tobytes() for image in firsts}) == 3


def test_screening_gives_up_on_a_model_that_always_matches(live):
    real = replace(live, prints=live.prints[:1])
    stuck = screening.Screen(real, lambda number, seed: [real[0].read()], 1, "stuck")
    with pytest.raises(SpoofkitError, match="memorised"):
        stuck.redrawn(range(1), 0)
