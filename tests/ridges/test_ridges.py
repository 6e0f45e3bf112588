import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spoofkit.data import images
from spoofkit.master import patterns
from spoofkit.ridges import analysis, nbis
from spoofkit.ridges.correspondence import correspond, pair_up
from spoofkit.texture.paper.embedding import Embedding


@pytest.mark.parametrize(("number", "score"), list(enumerate([54, 45, 53, 52, 57], 1)))
def test_nfiq2_gives_nists_scores(shared, number, score):
    image, _ = images.decode(shared / f"open/nfiq2-examples/SFinGe_Test0{number}.pgm")
    assert nbis.extract(image, quality=True).nfiq2 == score


@pytest.mark.parametrize("side", [9, 64, 300])
def test_nbis_survives_tiny_and_blank_images(side):
    found = nbis.extract(np.full((side, side), 255, np.uint8), quality=True)
    assert len(found.minutiae) == 0 and found.match(found) == 0


@settings(max_examples=10)
@given(st.floats(0, np.pi), st.floats(7, 12))
def test_direction_and_period_of_stripes(angle, period):
    y, x = np.indices((160, 160))
    across = y * np.cos(angle) - x * np.sin(angle)
    found = analysis.flow(images.to_bytes(0.5 + 0.4 * np.cos(2 * np.pi * across / period)))
    assert found.mask[80, 80] and np.cos(2 * (found.angle[80, 80] - angle)) > 0.99
    assert analysis.period(found)[80, 80] == pytest.approx(period, rel=0.1)


def test_noise_and_shading_hold_no_finger():
    noise = np.random.default_rng(0).integers(0, 256, (400, 400), np.uint8)
    for image in (
        noise,
        cv2.blur(noise, (3, 3)),
        np.tile(np.arange(256, dtype=np.uint8), (300, 1)),
    ):
        assert not analysis.has_finger(analysis.flow(image).mask)


@pytest.mark.parametrize(
    ("name", "cores", "deltas"),
    [
        ("arch", [], []),
        ("tented-arch", [16 + 12j], [16 + 19j]),
        ("left-loop", [15 + 12j], [24 + 22j]),
        ("right-loop", [17 + 12j], [8 + 22j]),
        ("whorl", [16 + 12j, 16 + 17j], [6 + 24j, 26 + 24j]),
    ],
)
def test_classes_of_textbook_fields(name, cores, deltas):
    y, x = np.indices((32, 32)) + 0.3
    z = x + 1j * y
    doubled = 0 * x + sum(np.angle(z - c) for c in cores) - sum(np.angle(z - d) for d in deltas)
    assert patterns.classify(np.dstack([np.cos(doubled), np.sin(doubled)]), x >= 0) == name


def test_correspondence_recovers_a_known_bend():
    rng = np.random.default_rng(0)
    a, other = (np.c_[rng.uniform(100, 400, (50, 2)), rng.uniform(0, 2 * np.pi, 50)] for _ in "ab")
    z = (a[:, 0] + 8 * ((a[:, 1] - 250) / 150) ** 2 + 1j * a[:, 1]) * np.exp(0.4j) + 30
    order = rng.permutation(50)[:40]
    b = np.c_[z.real, z.imag, a[:, 2] + 0.4][order]
    rows, columns = pair_up(a, b)
    assert len(rows) >= 38 and np.array_equal(order[columns], rows)
    assert 1 < correspond(a, b).distances.mean() < 4
    assert correspond(a, other) is None


def test_the_shipped_embedding_tells_fingers_apart(small):
    vectors = Embedding.load()(small.where(label="live"))
    nearest = (vectors[::2] @ vectors[1::2].T).argmax(1)
    assert (nearest == np.arange(10)).sum() >= 7
