from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spoofkit.data.sets import PrintSet
from spoofkit.leakage import landmarks, planting, search, shortlist
from spoofkit.leakage.chance import Strangers, against_chance
from spoofkit.leakage.search import MINUTIAE, RIDGES, Gallery
from spoofkit.ridges import nbis
from spoofkit.ridges.nbis import Template


@pytest.fixture(scope="module")
def gallery(small):
    return Gallery.of(RIDGES, small.where(label="live").each_finger())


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
    lists = shortlist.shortlist(
        shortlist.descriptors, [Template(half, b""), empty], [*gallery, empty], 5
    )
    assert lists[0, 0] == source and len(set(lists[1])) == 5


@settings(max_examples=25)
@given(st.integers(0, 9), st.floats(0, 360), st.booleans(), st.sampled_from([160, 512]))
def test_ridges_trace_a_turned_mirrored_crop_to_its_print_alone(gallery, source, turn, flip, side):
    image = gallery.prints[source].read()
    y, x = np.argwhere(image < 128).mean(0)
    matrix = cv2.getRotationMatrix2D((x, y), turn, 1)
    matrix[:, 2] += side / 2 - x, side / 2 - y
    copy = cv2.warpAffine(image, matrix, (side, side), borderValue=255)
    probe = [landmarks.extract(copy[:, ::-1] if flip else copy)]
    assert [b for _, b, _ in gallery.search(probe).hits(nbis.MATCH)] == [source]
    assert shortlist.shortlist(landmarks.descriptors, probe, gallery.features, 3)[0, 0] == source


def test_a_print_without_ridges_or_at_half_its_size_cannot_be_compared(gallery):
    image, noise = gallery.prints[0].read(), np.random.default_rng(0).integers(0, 255, (200, 200))
    given = (
        image,
        cv2.resize(image, (256, 256), interpolation=cv2.INTER_AREA),
        noise,
        image[:64, :64],
    )
    marks = [landmarks.extract(each) for each in given]
    assert search.comparable(marks, nbis.MATCH).tolist() == [True, False, False, False]


def test_the_threshold_is_steady_and_the_range_covers_the_true_rate():
    rng, thresholds, covered = np.random.default_rng(0), [], 0
    for _ in range(30):
        fitted = Strangers(rng.geometric(0.3, 5000), rng.integers(0, 300, (5000, 2)))
        thresholds.append(fitted.threshold(57_000_000))
        low, high = fitted.false_accept_range(50)
        covered += low < 0.7**49 < high < 1000 * low
    assert np.abs(np.array(thresholds) - 62).max() <= 5 and covered >= 27
    assert fitted.threshold(10) == 40 and fitted.false_accepts(60)[1]
    assert fitted.false_accepts(6) == (pytest.approx(0.7**5, abs=0.02), False)


def test_unnamed_repeats_of_a_finger_do_not_raise_the_threshold(small):
    unnamed = PrintSet("", tuple(replace(item, finger=item.name) for item in small))
    for matcher in (MINUTIAE, RIDGES):
        strangers = Gallery.of(matcher, unnamed).strangers
        assert strangers.false_accept_range(40) and strangers.threshold(1000) < 60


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


def test_an_overfitted_generators_copies_are_caught(gallery):
    drawn = planting.overfitted(gallery.prints.sample(4), 8)
    fingers, flagged = planting.caught(drawn, [(gallery, nbis.MATCH)]).loc["copies of one print"]
    assert flagged == fingers >= 4
