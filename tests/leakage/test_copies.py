from dataclasses import replace

import numpy as np
import pytest

import spoofkit
from spoofkit import workflows
from spoofkit.data import images
from spoofkit.data.open_sets import load_open
from spoofkit.data.sets import PrintSet
from spoofkit.leakage import copies
from spoofkit.leakage.verdict import FLOW, LEAN, PATCHES, Checks
from spoofkit.master import fields, patterns
from spoofkit.runtime.seeds import stream


@pytest.fixture(scope="module")
def live(small):
    return small.where(label="live").each_finger()


def invented(generator, count):
    rng = stream("invented")
    return [generator.master.field(rng, patterns.at_random(rng)) for _ in range(count)]


def test_memorised_flow_is_a_leak_and_invented_flow_is_clear(live, generator):
    known = copies.measured_fields(live)[1]
    memorised = [fields.jitter(known[n % len(known)], stream(n)) for n in range(60)]
    assert Checks(copies.flow_check(memorised, live)).outcome == "leak"
    assert Checks(copies.flow_check(invented(generator, 60), live)).outcome == "clear"
    assert Checks(copies.flow_check([None], live)).outcome == "cannot tell"


def test_a_lean_shows_among_many_subjects_and_cannot_among_few(live):
    rng = np.random.default_rng(0)

    def outcome(subjects, favour):
        prints = [replace(live[0], subject=str(n % subjects)) for n in range(200)]
        seen, unseen = (
            PrintSet("", tuple(p for p in prints if (int(p.subject) < 0.7 * subjects) == side))
            for side in (True, False)
        )
        ours, planted = (
            rng.random((400, 200)) + n * (np.arange(200) < len(seen)) for n in (favour, 1)
        )
        return copies.leaning(ours, planted, seen, unseen)["outcome"]

    assert [outcome(40, 0), outcome(40, 0.005), outcome(4, 1)] == ["clear", "leak", "cannot tell"]
    rows = {name: copies.NOT_RUN | {"outcome": "clear"} for name in (FLOW, PATCHES)}
    assert Checks(rows | {LEAN: copies.NOT_RUN}).outcome == "clear"


def test_a_collage_of_real_patches_is_a_leak(live, tmp_path):
    seen = live.sample(5)
    tiles = [
        item.read()[y : y + 48, x : x + 48]
        for y in range(184, 328, 48)
        for x in range(184, 328, 48)
        for item in seen
    ]
    for n in range(3):
        order = stream(n).permutation(len(tiles))[:36].reshape(6, 6)
        images.write(tmp_path / f"{n}.png", np.block([[tiles[k] for k in row] for row in order]))
    row = copies.patch_check(spoofkit.load(tmp_path), seen, 40)[PATCHES]
    assert row["outcome"] == "leak" and row["planted and found"] >= 36
    others = live.filter(lambda item: item not in seen.prints)
    assert copies.patch_check(others, seen, 20)[PATCHES]["outcome"] == "clear"


def test_fit_writes_its_checks_once_into_the_card(small, tmp_path):
    for _ in range(2):
        card = (workflows.fit(small, tmp_path, "smoke") / "README.md").read_text()
    assert card.count("## Leakage checks") == 1 and "Copied patches: " in card
    assert "Copied flow" not in card and str(small[0].path.parent) not in card
    assert FLOW in workflows.check_model(tmp_path, small, True, 6).rows


def test_the_shipped_flow_lies_within_chance(shared, generator):
    prints = load_open(shared / "open").each_finger()
    sides = (prints.where(split=split).sample(n) for split, n in (("train", 120), ("test", 50)))
    rows = copies.flow_check(invented(generator, 300), *sides)
    assert [rows[name]["outcome"] for name in (FLOW, LEAN)] == ["clear", "clear"]
