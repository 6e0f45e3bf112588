import shutil
from dataclasses import replace

import pytest

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.book.stand_ins import stand_in
from spoofkit.data.open_sets import RESERVED, load_open
from spoofkit.data.sets import PrintSet
from spoofkit.runtime.files import WEIGHTS
from spoofkit.runtime.presets import PRESETS
from spoofkit.synthesis import retraining


@pytest.fixture(autouse=True)
def tiny_schedules(monkeypatch):
    monkeypatch.setattr(retraining, "TEXTURE", replace(retraining.TEXTURE, steps=2, batch=2))
    monkeypatch.setattr(retraining, "EMBEDDING_STEPS", 1)
    monkeypatch.setattr(retraining, "EMBEDDING_FINGERS", 2)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Generated prints, laid out as the open sets."""
    root = tmp_path_factory.mktemp("open")
    for name in RESERVED:
        shutil.copytree(stand_in(name), root / name)
    return root


def changed(out):
    shipped = sorted(WEIGHTS.glob("*.safetensors"))
    return {path.stem for path in shipped if path.read_bytes() != (out / path.name).read_bytes()}


def test_every_stage_trains_without_opening_a_reserved_print(folder, tmp_path):
    prints = load_open(folder)
    assert len({item.subject for item in prints.where(split="test")}) == 3
    lost = {"path": tmp_path / "missing.png", "content": "in no cache"}
    items = tuple(replace(item, **lost) if item.split == "test" else item for item in prints)
    for seed, rare in enumerate(("arch", "tented-arch")):  # a few fingers may lack these classes
        controls = spoofkit.Controls(rare, variation=spoofkit.Variation(rotation=0))
        more = spoofkit.generate(folder.parent / rare, 5, 1, ["live"], seed, controls=controls)
        items += tuple(replace(p, split="train") for p in spoofkit.load(more).scoped(rare))
    retraining.retrain(PrintSet(prints.name, items), list(retraining.STAGES), tmp_path)
    assert changed(tmp_path) == {path.stem for path in WEIGHTS.glob("*.safetensors")}
    generator = spoofkit.Generator.load(tmp_path)
    assert list(generator.texture.materials) == ["live"] and generator.image().shape == (512, 512)


def test_the_papers_networks_train_without_opening_a_reserved_print(folder, tmp_path, monkeypatch):
    tiny = PRESETS["paper-smoke"]
    monkeypatch.setattr(retraining, "NARROW", (replace(tiny.master, steps=4), tiny.texture))
    lost = {"path": tmp_path / "missing.png", "content": "in no cache"}
    items = (replace(item, **lost) if item.split == "test" else item for item in load_open(folder))
    retraining.papers_networks(PrintSet("open sets", tuple(items)), tmp_path)
    generator = spoofkit.Generator.load(tmp_path)
    assert generator.image().shape == (512, 512)
    assert generator.master.history[0]["flow"] > 0


def test_the_command_copies_the_stages_that_it_does_not_train(cli, folder, tmp_path):
    cli("retrain", folder, "--out", tmp_path, "--stages", "distortion", "--sets", "fvc2004-db1-b")
    assert changed(tmp_path) == {"distortion"}
    with pytest.raises(SpoofkitError, match="other data or settings"):
        retraining.retrain(load_open(folder), ["distortion"], tmp_path)


@pytest.mark.parametrize(
    ("sets", "stage", "message"),
    [
        ("minex3", "texture", "optical sets"),
        ("minex3", "textur", "no stage"),
        ("minex", "", "no open"),
    ],
)
def test_a_wrong_choice_is_explained(folder, tmp_path, sets, stage, message):
    with pytest.raises(SpoofkitError, match=message):
        retraining.retrain(load_open(folder, [sets]), [stage], tmp_path)
