"""Generated prints stay known as such, and as the fingers that they are, wherever they are put."""

import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.data import images, overlap
from spoofkit.data.sets import PrintSet

OLD = Path(__file__).parents[1] / "stored/efc327a/set"  # from seed 3, with no identity column


def made(folder, seed, material="live", **options):
    return spoofkit.load(spoofkit.generate(folder, 1, 1, [material], seed, **options))


def test_a_manifest_is_heeded_from_above_and_below(tmp_path):
    made(tmp_path / "train", 0, ground_truth=True)
    (inside,), (whole,) = (spoofkit.load(tmp_path / part) for part in ("train/live", ""))
    assert inside.synthetic and whole.synthetic and inside.lineage == whole.lineage
    assert (whole.name, whole.split) == ("train/live/000000_0.png", "train")
    made(tmp_path / "test", 1)
    overlap.refuse_leaky_splits(prints := spoofkit.load(tmp_path))
    assert len(prints.fingers) == 2
    (tmp_path / "test/manifest.csv").unlink()
    with pytest.raises(SpoofkitError, match="no finished data set"):
        spoofkit.load(tmp_path)


def test_one_seed_gives_one_finger_in_any_material_or_pose(tmp_path):
    upright = spoofkit.Controls(variation=spoofkit.Variation(0, 0, 0))
    train, test = made(tmp_path / "train", 3, controls=upright), made(tmp_path / "test", 3, "paper")
    for others in (train, overlap.marks(train), spoofkit.load(OLD)):
        with pytest.raises(SpoofkitError, match="another --seed"):
            overlap.refuse_shared(test, others, "the other")
    with pytest.raises(SpoofkitError, match=r"test split.*training split"):
        overlap.refuse_leaky_splits(spoofkit.load(tmp_path))
    assert spoofkit.inspect(tmp_path)["problems"][0]["kind"] == "split overlap"
    overlap.refuse_shared(train, made(tmp_path / "other", 4, controls=upright), "the other")

    old = shutil.copytree(OLD, tmp_path / "old")
    assert overlap.marks(train) & overlap.marks(spoofkit.load(old))  # by the seed on its card
    (old / "README.md").unlink()
    assert overlap.marks(test) & overlap.marks(spoofkit.load(old))  # by its poses


@pytest.mark.parametrize("columns", [["path", "finger"], ["path", "finger", "origin"]])
def test_a_merged_manifest_keeps_each_prints_origin(small_folder, small, tmp_path, columns):
    images.write(tmp_path / "live/a.png", small[4].read())
    rows = [("live/a.png", 0, ""), (small_folder / small[1].name, 0, "Synthetic")]
    table = pd.DataFrame(rows, columns=["path", "finger", "origin"])
    table[columns].to_csv(tmp_path / "manifest.csv", index=False)
    real, invented = spoofkit.load(tmp_path)
    assert not real.synthetic and invented.synthetic and real.finger != invented.finger
    assert (invented.material, invented.lineage) == (small[1].material, small[1].lineage)


def test_unnamed_prints_are_grouped_by_finger(small, tmp_path):
    some = small.where(finger=["0", "1", "2", "3"])
    for number, item in enumerate(some):
        images.write(tmp_path / f"{item.label}/IMG{number:04}.png", item.read())
    prints = spoofkit.named(spoofkit.load(tmp_path))
    assert len({(p.finger, some[int(p.path.stem[3:])].finger) for p in prints}) == 4
    assert len(prints.fingers) == 4 and prints.with_validation_split().where(split="validation")
    assert spoofkit.named(small) == small and spoofkit.named(prints) == prints


def test_a_copy_under_another_name_is_the_same_finger(small):
    copy = replace(small[0], finger="x", subject="x", lineage=())
    assert spoofkit.named(small + PrintSet("", (copy,)))[-1].subject == small[0].subject
