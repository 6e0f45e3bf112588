import json
import shutil

import numpy as np
import pandas as pd
import pytest

from spoofkit import SpoofkitError
from spoofkit.book import notebooks, results, runner
from spoofkit.book.run import Run
from spoofkit.book.study import Study, find
from spoofkit.data import images
from spoofkit.runtime.cache import cache_root

HEADER = runner.chapters()[0].read_text().partition("# %%")[0]
TABLE = pd.DataFrame({"rate": [1 / 3, np.nan], "rate low": 0.1, "rate high": 0.5}, ["z", "<b>"])


def shown(page):
    """For each code cell, its source and what the page shows under it."""
    cells = (cell for cell in page.cells if cell.cell_type == "code")
    return [(cell.source, [output.data for output in cell.outputs]) for cell in cells]


@pytest.fixture
def data(tmp_path):
    """A user's folder, with one set some way down."""
    folder = tmp_path / "my data"
    shutil.copytree(Study("any").folder("livdet2011"), folder / "restricted/livdet2011")
    return folder


@pytest.mark.parametrize("study", runner.studies(), ids=lambda path: path.stem)
def test_a_study_runs_and_its_page_shows_what_it_recorded(study, tmp_path, monkeypatch):
    runner.record_studies(None, [study.stem], "smoke", tmp_path)
    text = (tmp_path / f"{study.stem.replace('_', '-')}.json").read_text()
    about = json.loads(text)
    assert about["data"].startswith("generated") and all(about["tables"].values())
    assert str(cache_root()) not in text and str(tmp_path) not in text
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    cells = shown(notebooks.as_recorded(study))
    under = [source for source, outputs in cells for output in outputs if "text/html" in output]
    assert len(under) == len(about["tables"]) > 0 and all("study.report(" in s for s in under)


def test_a_record_names_its_sets_and_no_path(data, tmp_path):
    study = Study("my_study", data, "cpu", out := tmp_path / "out")
    assert not study.load("livdet2011", test=False).where(split="test")
    study.report("rates", TABLE)
    study.picture("sheet", picture := study.load("livdet2011", test=False)[0].read())
    assert not out.exists()
    study.record(seed=3)
    text = (out / "my-study.json").read_text()
    about = json.loads(text)
    assert (about["format"], about["data"], about["seed"]) == (1, "livdet2011 (training split)", 3)
    assert about["command"] == "spoofkit studies <data> --only my_study --preset cpu"
    assert about["commit"] == results.commit() and about["hardware"] and about["minutes"] >= 0
    assert "my data" not in text
    pd.testing.assert_frame_equal(results.from_json(about["tables"]["rates"]), TABLE.round(4))
    assert np.array_equal(images.decode(out / "sheet.png")[0], picture)


def test_only_a_full_run_on_real_data_reaches_the_projects_results(data):
    for given, preset in ((None, "cpu"), (data, "smoke")):
        with pytest.raises(SpoofkitError, match="only full runs on real data"):
            runner.record_studies(given, [], preset, results.FOLDER / "../results")
    assert Study("shipped", data, "cpu", results.FOLDER).out == results.FOLDER.resolve()


def test_recording_replaces_results_and_nothing_else(small_folder, tmp_path):
    (tmp_path / f"{small_folder.name}.json").write_text("{}")
    with pytest.raises(SpoofkitError, match="no recorded results"):
        runner.record_chapters(Run(small_folder, "smoke"), tmp_path)
    with pytest.raises(SpoofkitError, match="no recorded results"):
        Study(small_folder.name, out=tmp_path)


def test_the_chapters_are_recorded_on_the_set_that_they_quote(data, tmp_path, monkeypatch):
    (chapter := tmp_path / "chapter.py").write_text(
        f'{HEADER}# %% tags=["parameters"]\n'
        "data = preset = sensor = ppi = seed = show_real = None\n"
        "# %%\nimport pandas as pd\nfrom spoofkit.book.run import Run\nrun = Run(data, preset)\n"
        'run.report("counted", pd.DataFrame({"prints": [len(run.test)]}, ["test"]), "Prints.")\n'
    )
    monkeypatch.setattr(runner, "chapters", lambda: [chapter])
    runner.record_studies(data, ["LivDet2011"], "smoke", out := tmp_path / "out")
    (path,) = out.iterdir()
    about = json.loads(path.read_text())
    assert path.name == "livdet2011.json" and "my data" not in path.read_text()
    assert about["tables"] == {
        "counted": {"test": {"prints": len(list(data.rglob("Testing/*/*/*")))}}
    }


def test_a_page_puts_each_table_under_its_cell_and_loses_none(tmp_path, monkeypatch):
    cells = 'study.report(f"{a} rates", t)', 'study.report("all rates", t)', "study.record(0)"
    (study := tmp_path / "some_study.py").write_text(
        HEADER + "".join(f"# %%\n{c}\n" for c in cells)
    )
    monkeypatch.setattr(results, "FOLDER", tmp_path)
    assert "not been recorded" in notebooks.as_recorded(study).cells[1].source
    names = "all rates", "some rates", "older"
    about = {"data": "d", "command": "c", "commit": "abc123", "seed": 0}
    results.record(tmp_path / "some-study.json", dict.fromkeys(names, TABLE), **about)
    page = notebooks.as_recorded(study)
    assert "abc123" in page.cells[1].source
    for (_, (output,)), name in zip(shown(page), ("some rates", "all rates", "older"), strict=True):
        assert all(text in output["text/html"] for text in (name, "0.3 (0.1 to 0.5)", "&lt;b&gt;"))


def test_a_wrong_name_or_folder_is_explained(cli, tmp_path):
    assert "Choose from: " in cli("studies", tmp_path, "--only", "shiped", ok=False)
    for copy in "ab":
        (tmp_path / copy / "livdet2011").mkdir(parents=True)
    assert find(tmp_path / "a/livdet2011", "livdet2011") == find(tmp_path / "a", "livdet2011")
    for folder, name, message in (
        (tmp_path, "livdet2011", "same name"),
        (tmp_path, "minex3", "no folder called minex3"),
        (tmp_path / "c", "minex3", "is no folder"),
    ):
        with pytest.raises(SpoofkitError, match=message):
            find(folder, name)


def test_the_stand_ins_have_the_shape_of_the_real_sets():
    study = Study("any", preset="smoke")
    sensors = study.load("livdet2011"), study.load("livdet2015")
    for prints in sensors:
        train, test = (prints.where(split=split) for split in ("train", "test"))
        assert train.has_both_classes and test.has_both_classes
        assert not {p.subject for p in train} & {p.subject for p in test}
    assert sensors[0][0].read()[:8, :8].mean() < sensors[1][0].read()[:8, :8].mean() - 50
    assert study.load("livdet2013-biometrika-woodglue").frame == sensors[0].frame
    assert {p.sensor for p in study.open_sets().where(split="test")} == {
        "minex3",
        "neurotech-crossmatch",
    }
    assert not any(p.synthetic for p in sensors[0] + study.open_sets())
