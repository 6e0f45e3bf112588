import ast
import os
import re
import shutil
import subprocess
import sys

import nbformat
import pytest

from spoofkit import SpoofkitError
from spoofkit.book import SOURCE, runner
from spoofkit.book.run import Run
from spoofkit.book.sliders import sliders
from spoofkit.runtime.files import LAYERS, PACKAGE

SMOKE = Run(preset="smoke")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return runner.build(SMOKE, tmp_path_factory.mktemp("site"))


@pytest.fixture(scope="module")
def executed(site, tmp_path_factory):
    """papermill's output of each chapter."""
    folder = tmp_path_factory.mktemp("executed")
    for chapter in runner.chapters():
        shutil.copy(runner.executed(chapter, SMOKE), folder / f"{chapter.stem}.ipynb")
    return folder


def nbval(path, cache):
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q", path]
    environment = os.environ | {"SPOOFKIT_CACHE": str(cache)}
    return subprocess.run(command, cwd=cache, env=environment, capture_output=True, text=True)


def test_the_site_is_whole_and_private(site):
    assert set(runner.chapters()) == set((SOURCE / "notebooks").glob("*.py"))
    pages = {path.name: path.read_text() for path in site.glob("*.html")}
    assert "<math" in pages["master-prints.html"] and "scatter3d" in pages["quality.html"]
    assert all("stand-in" in pages[f"{name}.html"] for name in ("data", "texture", "detection"))
    for name, text in pages.items():
        for target, anchor in re.findall(r'(?:href|src)="(?!https:|data:)([^"#]*)#?([^"]*)"', text):
            assert (site / (target or name)).is_file(), (name, target)
            assert not anchor or f'id="{anchor}"' in pages[target or name], (name, anchor)
        assert 'src="http' not in text
    private = os.environ["SPOOFKIT_CACHE"].encode()
    assert not any(private in path.read_bytes() for path in site.rglob("*") if path.is_file())


def test_nbval_reproduces_every_number_from_a_cold_cache(executed, tmp_path):
    done = nbval(executed, tmp_path)
    assert done.returncode == 0, done.stdout
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 60


def test_nbval_fails_on_a_changed_number(executed, tmp_path):
    text = (executed / "01_data.ipynb").read_text()
    changed, count = re.subn(r'"(\d+) live test images', r'"1\1 live test images', text)
    (tmp_path / "changed.ipynb").write_text(changed)
    assert count == 1 and "1 failed" in nbval(tmp_path / "changed.ipynb", tmp_path).stdout


def test_every_chapter_runs_on_the_papers_networks(tmp_path, capsys):
    site = runner.build(Run(preset="paper-smoke"), tmp_path)
    assert "Estimated duration" in capsys.readouterr().out
    assert all(
        stage in (site / "texture.html").read_text() for stage in ("pretraining", "all spoofs")
    )


def test_a_broken_cell_fails_the_build(tmp_path):
    header = runner.chapters()[0].read_text().partition("# %%")[0]
    (tmp_path / "broken.py").write_text(header + "# %%\n1 / 0\n")
    with pytest.raises(SpoofkitError, match="ZeroDivisionError"):
        runner.execute(tmp_path / "broken.py", {}, tmp_path / "out.ipynb")
    assert not (tmp_path / "out.ipynb").exists()


@pytest.mark.parametrize(
    "text", ["{cite:p}`grosz2022`", "[](#nowhere)", "[a](no.md)", "{cite:p}`nobody`"]
)
def test_a_broken_reference_or_citation_fails_the_build(tmp_path, text):
    shutil.copytree(SOURCE / "theme", tmp_path / "theme")
    shutil.copy(SOURCE / "references.bib", tmp_path)
    config = re.sub(r"(?s)    - title: Chapters.*site:", "site:", (SOURCE / "myst.yml").read_text())
    (tmp_path / "myst.yml").write_text(config)
    (tmp_path / "index.md").write_text(f"# Title\n\n{text}\n")
    if "grosz" in text:
        assert "Grosz" in (runner.render(tmp_path) / "index.html").read_text()
    else:
        with pytest.raises(SpoofkitError, match="could not build"):
            runner.render(tmp_path)


def test_published_notebooks_hold_no_parameters(executed):
    notebook = runner.publishable(executed / "01_data.ipynb", "a machine")
    assert '"smoke"' not in nbformat.writes(notebook).replace('\\"', '"')


def test_a_set_without_spoofs_gets_simulated_ones(small_folder):
    run = Run(str(small_folder / "live"), "smoke")
    assert all(name.startswith("simulated-") for name in run.real.materials[1:])
    assert run.test.spoof.any() and "simulated" in run.notice().data and not run.may_show


def test_sliders_redraw_the_print(generator):
    controls, picture = sliders(generator).children
    before = bytes(picture.value)
    next(w for w in controls.children if w.description == "pressure").value = 2
    assert bytes(picture.value) != before


def test_imports_run_one_way():
    for rank, layer in enumerate(LAYERS):
        for path in (PACKAGE / layer).glob("*.py"):
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("spoofkit"):
                    assert node.module.split(".")[1] in LAYERS[: rank + 1], path
