"""The shipped copy of the paper's networks."""

import shutil

import pytest

import spoofkit
from spoofkit.evaluation import quality
from spoofkit.runtime.files import NARROW, WEIGHTS, model_folder
from spoofkit.runtime.presets import PRESETS
from spoofkit.synthesis import retraining


def test_the_weights_are_small_and_suit_their_recipe_and_preset():
    assert sum(path.stat().st_size for path in NARROW.iterdir()) < 8e6
    model, preset = spoofkit.Generator.load("paper-narrow"), PRESETS["paper-narrow"]
    master, texture = retraining.NARROW
    assert model.master.schedule == master and model.texture.schedule["steps"] == texture.steps
    assert model.texture.schedule["width"] == texture.width == preset.texture.width


def test_its_fingers_match_themselves_and_not_each_other(cli, tmp_path):
    options = "--fingers", 8, "--impressions", 2, "--materials", "live"
    cli("generate", tmp_path, "--model", "paper-narrow", *options)
    found = quality.overview(spoofkit.load(tmp_path), 8)
    assert found["genuine ≥ 40 (%)"] >= 75 and found["impostor ≥ 40 (%)"] <= 5


@pytest.mark.parametrize("name", ["paper-narrow", "Paper-Narrow"])
def test_a_users_folder_of_that_name_comes_first(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert model_folder(name) == NARROW
    shutil.copytree(WEIGHTS, name)
    assert model_folder(name).resolve() == tmp_path.resolve() / name
