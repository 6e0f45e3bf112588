import os
import re
import shutil
import subprocess
import sys
from signal import SIGKILL
from zipfile import ZipFile

import nbformat
import pytest
from browsing import browse
from stopping import present, stop

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.book import SOURCE, runner
from spoofkit.book.run import Run
from spoofkit.book.sliders import sliders
from spoofkit.runtime.cache import cache_root

SMOKE = Run(preset="smoke")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Built by a command that was killed in its second chapter, and then run again."""
    folder, cache = tmp_path_factory.mktemp("served") / "book", cache_root()
    words = ["book", "--preset", "smoke", "--out", folder]
    stop(words, lambda: present(cache, "chapters/*") and present(cache, "tmp*/kernel*"), SIGKILL)
    return runner.build(SMOKE, folder)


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
    pages = {path.name: path.read_text() for path in site.glob("*.html")}
    assert "<math" in pages["master-prints.html"] and "scatter3d" in pages["quality.html"]
    assert "(2.1)</div>" in pages["master-prints.html"] and "(2.1)</a>" in pages["texture.html"]
    assert all("stand-in" in pages[f"{name}.html"] for name in ("data", "texture", "detection"))
    assert "halves apart (%)</th>" in pages["shipped.html"] and "<img" in pages["shipped.html"]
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


@pytest.mark.parametrize(
    ("cell", "message"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(9)", "was stopped")]
)
def test_a_broken_cell_fails_the_build(tmp_path, cell, message):
    header = runner.chapters()[0].read_text().partition("# %%")[0]
    (tmp_path / "broken.py").write_text(f"{header}# %%\n{cell}\n")
    with pytest.raises(SpoofkitError, match=message):
        runner.execute(tmp_path / "broken.py", {}, tmp_path / "out.ipynb")
    assert not (tmp_path / "out.ipynb").exists()


@pytest.mark.parametrize(
    "text", ["{cite:p}`grosz2022`", "[](#nowhere)", "[a](no.md)", "{cite:p}`nobody`"]
)
def test_a_broken_reference_or_citation_fails_the_build(tmp_path, text):
    shutil.copytree(SOURCE / "theme", tmp_path / "theme")
    shutil.copy(SOURCE / "references.bib", tmp_path)
    config = re.sub(r"(?s)    - title: Chapters.*site:", "site:", (SOURCE / "myst.yml").read_text())
    (tmp_path / "myst.yml").write_text(
        config.replace("notebooks/00_introduction.ipynb", "index.md")
    )
    (tmp_path / "index.md").write_text(f"# Title\n\n{text}\n")
    if "grosz" in text:
        assert "Grosz" in (runner.render(tmp_path) / "index.html").read_text()
    else:
        with pytest.raises(SpoofkitError, match="could not build"):
            runner.render(tmp_path)


def test_a_prose_edit_runs_nothing_and_a_code_edit_does(executed, tmp_path):
    chapter, edited = SOURCE / "notebooks/01_data.py", tmp_path / "01_data.py"
    outputs = runner.executed(chapter, SMOKE)
    edited.write_text(chapter.read_text() + "# - A new sentence.\n")
    assert runner.executed(edited, SMOKE) == outputs
    page = nbformat.writes(runner.publishable(edited, outputs, "a machine"))
    assert "A new sentence" in page and "live test images resolve" in page
    assert '"smoke"' not in page.replace('\\"', '"')
    edited.write_text(chapter.read_text().replace("images resolve", "images can resolve"))
    assert "images can resolve steps" in runner.executed(edited, SMOKE).read_text()


def test_a_sweep_with_plain_papermill(executed, tmp_path):
    def papermill(name, *parameters):
        words = [executed / "03_distortion.ipynb", tmp_path / name, "-p", "preset", "smoke"]
        command = [sys.executable, "-m", "papermill", *words, "-p", *parameters]
        return subprocess.run(command, capture_output=True, text=True).stderr

    for sigma in ("0.3", "1.2"):
        papermill(f"{sigma}.ipynb", "sigma", sigma)
    table = spoofkit.gather(tmp_path, "displacement").set_index(["row", "sigma"])["median (mm)"]
    assert table["shipped", 1.2] > 2 * table["shipped", 0.3]
    assert "no parameter 'sigam'" in papermill("typo.ipynb", "sigam", "1")
    with pytest.raises(SpoofkitError, match="did not run to its end"):
        spoofkit.gather(tmp_path, "displacement")
    with pytest.raises(SpoofkitError, match="True or False"):
        Run(show_real="false")


def test_a_notebook_edit_syncs_to_its_text_and_changes_nothing_else(tmp_path):
    def sync():
        command = [sys.executable, "-m", "jupytext", "--sync", *copies]
        subprocess.run(command, check=True, capture_output=True)

    folder, listed = tmp_path / "notebooks", [*runner.chapters(), *runner.studies()]
    copies = [tmp_path / path.relative_to(SOURCE) for path in listed]
    shutil.copytree(SOURCE / "notebooks", folder, ignore=shutil.ignore_patterns("*.ipynb"))
    sync()
    for path in folder.rglob("*.ipynb"):
        notebook = nbformat.read(path, 4)
        notebook.cells[-1].source += "\nedited"
        nbformat.write(notebook, path)
    sync()
    for original, copy in zip(listed, copies, strict=True):
        *kept, added = copy.read_text().splitlines()
        assert kept == original.read_text().splitlines() and added.endswith("edited")


def test_make_refuses_a_mistyped_setting():
    done = subprocess.run(
        ["make", "-n", "book", "DAT=x"], cwd=SOURCE, capture_output=True, text=True
    )
    assert done.returncode and "DAT is no setting" in done.stderr


def test_make_checks_and_pairs_the_listed_notebooks_alone():
    listed = {str(path.relative_to(SOURCE)) for path in (*runner.chapters(), *runner.studies())}
    done = subprocess.run(["make", "-n", "test", "lab"], cwd=SOURCE, capture_output=True, text=True)
    lines = [line for line in done.stdout.splitlines() if re.search("/(ruff|jupytext) ", line)]
    assert [set(re.findall(r"notebooks/\S+", line)) for line in lines] == [listed] * 3


def test_the_site_works_in_a_browser_under_a_sub_path(site):
    with browse(site) as (page, address):
        for path in sorted(site.glob("*.html")):
            page.goto(address + path.name)
            assert page.evaluate("[...document.images].every(i => i.naturalWidth && i.alt)"), path
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path
        page.goto(address + "master-prints.html")
        assert page.locator(".equation math").first.bounding_box()["height"] > 10
        assert page.evaluate("document.fonts.ready.then(f => [...f][0].status)") == "loaded"
        page.click("#fold")
        assert not page.locator("details[open]").count()
        page.click("#mode")
        page.fill("#search", "Bozorth3 shortlist")
        page.locator("#found a", has_text="6. Leakage").click()
        page.wait_for_url(address + "leakage.html*")
        assert page.evaluate("getComputedStyle(document.documentElement).colorScheme") == "dark"
        page.click("#menu")
        page.locator("nav a", has_text="Quality").click()
        page.wait_for_selector(".plotly-figure canvas")
        with page.expect_download() as download:
            page.get_by_text("Download this notebook").click()
        assert nbformat.read(download.value.path(), 4).cells


def test_search_finds_only_real_words_and_obeys_the_keyboard_with_storage_denied(site):
    with browse(site) as (page, address):
        page.add_init_script("Object.defineProperty(window, 'localStorage', {get() {throw 0}})")
        page.goto(address + "index.html")
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.className") == "skip"
        page.fill("#search", "xylophone")
        page.get_by_text("Nothing found.").wait_for()
        page.fill("#search", "finger")
        page.locator("#found a").nth(9).wait_for()
        page.keyboard.press("ArrowDown")
        assert page.evaluate("!!document.activeElement.closest('#found')")
        page.keyboard.press("Escape")
        assert not page.locator("#found a").count()
        page.fill("#search", "license")
        page.locator("#found a").first.wait_for()
        with page.expect_navigation():
            page.keyboard.press("Enter")
        assert "licence" in page.inner_text("article").lower()


def test_folded_code_stays_folded_and_a_cut_table_says_so(site):
    with browse(site) as (page, address):
        page.goto(address + "master-prints.html")
        page.click("#fold")
        page.goto(address + "quality.html")
        assert not page.locator("details.cell[open]").count()
        page.locator(".table.cut").first.wait_for()


def test_every_table_of_results_has_a_caption(executed):
    outputs = (
        output.get("data", {}).get("text/html", "")
        for path in executed.glob("*.ipynb")
        for cell in nbformat.read(path, 4).cells
        for output in cell.get("outputs", [])
    )
    tables = [html for html in outputs if "<table" in html]
    assert len(tables) > 30 and all(re.search(r"<caption>\w", html) for html in tables)


def test_the_source_download_holds_what_make_needs(site):
    names = {
        name.removeprefix("spoofkit/") for name in ZipFile(site / "spoofkit-source.zip").namelist()
    }
    notebooks = {p.relative_to(SOURCE).as_posix() for p in (*runner.chapters(), *runner.studies())}
    assert (
        notebooks | {"Makefile", "pyproject.toml", "spoofkit/weights/texture.safetensors"} <= names
    )
    assert not any(name.endswith(".ipynb") for name in names)


def test_a_relative_path_starts_where_make_lab_did(small_folder, monkeypatch):
    monkeypatch.setenv("SPOOFKIT_START", str(small_folder.parent))
    assert Run(small_folder.name, "smoke").train
    with pytest.raises(SpoofkitError, match=r"typo does not exist\. Set `data`") as caught:
        Run("typo").notice()
    assert len(caught.value._render_traceback_()) == 1


def test_a_set_without_spoofs_gets_simulated_ones(small_folder):
    run = Run(str(small_folder / "live"), "smoke")
    assert all(name.startswith("simulated-") for name in run.real.materials[1:])
    assert run.test.spoof.any() and "simulated" in run.notice().data and not run.may_show


def test_sliders_redraw_the_print(generator):
    controls, picture = sliders(generator).children
    before = bytes(picture.value)
    next(w for w in controls.children if w.description == "pressure").value = 2
    assert bytes(picture.value) != before
