from dataclasses import replace

import numpy as np
import pytest

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.data import images
from spoofkit.leakage import screening


@pytest.fixture(scope="module")
def live(small):
    return small.where(label="live")


def test_screening_redraws_a_match_and_tells_only_the_count(live, generator, tmp_path):
    real = live.where(finger="1")
    spoofkit.generate(tmp_path, 3, 1, ["live"], seed=5, screen=real)
    made, card = spoofkit.load(tmp_path), (tmp_path / "README.md").read_text()
    same = [np.array_equal(made[n].read(), generator.image(n, seed=5)) for n in range(3)]
    assert (
        same == [True, False, True] and not spoofkit.audit(made, real, planted=0, sample=0).flagged
    )
    assert "Fingers redrawn: 1 |" in card and "| Seed | withheld" in card
    names = {path.name for path in tmp_path.iterdir() if path.name[0] != "."}
    assert names == {"README.md", "manifest.csv", "live"}


def test_a_screened_sets_default_seed_needs_the_real_prints(live, generator, tmp_path):
    firsts = [generator.image()]
    for finger in "12":
        spoofkit.generate(tmp_path / finger, 1, 1, ["live"], screen=live.where(finger=finger))
        firsts.append(spoofkit.load(tmp_path / finger)[0].read())
    assert len({image.tobytes() for image in firsts}) == 3


@pytest.mark.parametrize(
    "change", [np.copy, np.fliplr, lambda x: x[176:336, 176:336], np.zeros_like]
)
def test_screening_keeps_no_copy_and_nothing_that_it_cannot_compare(live, change, request):
    real = replace(live, prints=live.prints[:1])
    stuck = screening.Screen(real, lambda *_: [change(real[0].read())], 1, request.node.name)
    with pytest.raises(SpoofkitError, match="memorised"):
        stuck.redrawn(range(1), 0)


def test_screening_refuses_when_it_would_be_blind(live, small_folder, tmp_path):
    for number, item in enumerate(live.sample(4)):
        images.write(tmp_path / f"tiny/{number}.png", item.read()[224:288, 216:296])
    for real in (spoofkit.load(tmp_path / "tiny"), spoofkit.load(tmp_path / "tiny", ppi=400)):
        with pytest.raises(SpoofkitError, match="would be blind"):
            spoofkit.generate(tmp_path / "out", 1, 1, ["live"], screen=real)
    assert not (tmp_path / "out").exists()
    with pytest.raises(SpoofkitError, match="planted copies"):
        screening.Screen(live.sample(3), list, 1, "small").require_sight(images.Frame(80, 64, 500))
