from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoofkit import SpoofkitError
from spoofkit.data.sets import Print, PrintSet

ROWS = st.lists(
    st.tuples(st.integers(0, 12), st.sampled_from(["live", "woodglue", "clay"])), min_size=2
)


def made(rows, **fields):
    labels = {"live": "live"}
    items = (
        Print(Path(), str(n), "", "unsplit", labels.get(m, "spoof"), m, str(s), f"{s}_{n % 2}")
        for n, (s, m) in enumerate(rows)
    )
    return PrintSet("made", tuple(replace(item, **fields) for item in items))


@given(ROWS, st.integers(2, 5))
def test_folds_part_the_subjects_and_leave_both_classes_to_train_on(rows, count):
    folds = (prints := made(rows)).folds(count)
    unit = "subject" if len({p.subject for p in prints}) > 1 else "finger"
    groups = [{getattr(p, unit) for p in fold} for fold in folds]
    assert sorted(p.name for fold in folds for p in fold) == sorted(p.name for p in prints)
    assert sum(map(len, groups)) == len(everyone := set().union(*groups))
    assert all(folds) and len(folds) == min(count, len(everyone))
    for label in ("live", "spoof"):
        if len({getattr(p, unit) for p in prints.where(label=label)}) > 1:
            assert sum(bool(fold.where(label=label)) for fold in folds) > 1
    backwards = PrintSet("", prints.prints[::-1]).folds(count)
    assert list(map(set, backwards)) == list(map(set, folds))


def test_selection_takes_any_spelling_and_refuses_what_cannot_exist():
    prints = made([(1, "live"), (2, "woodglue"), (2, "clay")], split="train")
    assert len(prints.where(label="Live")) == len(prints.where(material="Wood Glue")) == 1
    assert len(prints.where(label="FAKE", split="Training", subject=2)) == 2
    assert len(prints.where(material=["clay", "live"])) == 2 and not prints.where(split="test")
    for wrong in ({"label": 1}, {"label": "liev"}, {"split": "tset"}, {"lable": "live"}):
        with pytest.raises(SpoofkitError, match=" no "):
            prints.where(**wrong)


@pytest.mark.parametrize(
    "split", [PrintSet.with_test_split, PrintSet.with_validation_split, lambda s: s.folds(2)]
)
def test_prints_of_unknown_fingers_are_split_only_by_a_known_subject(split):
    prints = made([(n, "live") for n in range(6)], named=False)
    assert split(prints)
    with pytest.raises(SpoofkitError, match="do not tell the finger"):
        split(PrintSet("", tuple(replace(p, subject=p.finger) for p in prints)))
