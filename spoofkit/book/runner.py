"""Execute the chapters and studies with papermill, and have MyST build the site from them."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch
from zipfile import ZIP_DEFLATED, ZipFile

import jupytext
import nbformat
import papermill
import yaml
from filelock import FileLock
from jupyter_client import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from spoofkit.book import SOURCE, notebooks, results
from spoofkit.book.run import RECORDED, Run
from spoofkit.book.study import Study
from spoofkit.evaluation.duration import warn_if_slow
from spoofkit.runtime.cache import cache_root, cached
from spoofkit.runtime.devices import hardware
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import (
    MARKER,
    PACKAGE,
    WEIGHTS,
    claim,
    file_digest,
    write_bytes,
    write_text,
)
from spoofkit.runtime.monitor import UNWATCHED

PARTS = ("myst.yml", "references.bib", "data_cards", "docs", "results", "theme")
TOP = [
    *("README.md", "LICENSE", "CHANGELOG.md", "CITATION.cff", "Makefile", "environment.yml"),
    ".python-version",
    *("pyproject.toml", "notebooks/jupytext.toml", "benchmarks", "tests"),
]
FITS, DETECTORS = 1, 2  # that the chapters train, in units of `fit` and `detector train`
SITE_FILES = ".spoofkit-files"
PROGRAMS = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])


class _Kernels(AsyncKernelManager):
    """Kernels talk over sockets in the private cache, where the system has such sockets."""

    def __init__(self, **options: Any) -> None:
        super().__init__(
            **options, **({"transport": "ipc", "ip": "kernel"} if os.name == "posix" else {})
        )


def _listed() -> list[Path]:
    """The notebooks' text files, in the order of `myst.yml`."""

    def files(entries: list[dict]) -> list[str]:
        return [f for e in entries for f in [e.get("file", ""), *files(e.get("children", []))]]

    toc = yaml.safe_load((SOURCE / "myst.yml").read_text(encoding="utf-8"))["project"]["toc"]
    return [(SOURCE / name).with_suffix(".py") for name in files(toc) if name.endswith(".ipynb")]


def chapters() -> list[Path]:
    return [path for path in _listed() if path.parent.name != "studies"]


def studies() -> list[Path]:
    return [path for path in _listed() if path.parent.name == "studies"]


def execute(chapter: Path, parameters: dict[str, object], out: Path) -> None:
    """Run a chapter, with `parameters` if it has a parameters cell."""
    notebook = jupytext.read(chapter)
    kernel = {UNWATCHED: "1", "JUPYTER_PREFER_ENV_PATH": "1"}
    kernel["SPOOFKIT_CACHE"] = str(cache_root().parent)  # in full, since the kernel runs elsewhere
    with tempfile.TemporaryDirectory(dir=cache_root()) as folder, patch.dict(os.environ, kernel):
        plain, done = Path(folder, "chapter.ipynb"), Path(folder, "done.ipynb")
        nbformat.write(notebook, plain)
        try:
            papermill.execute_notebook(
                plain,
                done,
                parameters if _takes_parameters(chapter) else {},
                progress_bar=sys.stderr.isatty(),
                request_save_on_cell_execute=False,
                cwd=folder,
                kernel_manager_class=_Kernels,
                extra_arguments=["--log-level=CRITICAL"],  # or it logs its own shutdown as an error
                stderr_file=sys.stderr,
            )
        except papermill.PapermillExecutionError as error:
            raise SpoofkitError(f"{chapter.name} failed:\n{error}") from None
        except DeadKernelError:
            raise SpoofkitError(
                f"{chapter.name} was stopped, or ran out of memory. The same command resumes."
            ) from None
        write_bytes(out, done.read_bytes())


def _takes_parameters(chapter: Path) -> bool:
    return any(
        "parameters" in cell.metadata.get("tags", []) for cell in jupytext.read(chapter).cells
    )


def executed(chapter: Path, run: Run) -> Path:
    """The chapter's outputs. They do not depend on its prose, so an edit to that runs nothing."""
    code = [cell.source for cell in jupytext.read(chapter).cells if cell.cell_type == "code"]
    inputs = file_digest(
        *sorted(WEIGHTS.glob("*.safetensors")), *sorted(results.FOLDER.glob("*.*"))
    )
    given = [run.key, run.side, run.show_real] if _takes_parameters(chapter) else []
    path = cached("spoofkit", "chapters", given, code, inputs)
    if not path.exists():
        print(f"Running {chapter.stem}", flush=True)
        execute(chapter, asdict(run) | {"data": run.data and str(run.data)}, path)
    return path


def publishable(chapter: Path, outputs: Path, machine: str) -> nbformat.NotebookNode:
    """The chapter's text with its outputs, less parameters and warnings, which can hold paths."""
    notebook, done = jupytext.read(chapter), nbformat.read(outputs, 4)
    ran = (c for c in done.cells if "injected-parameters" not in c.metadata["tags"])
    sides = ([c for c in cells if c.cell_type == "code"] for cells in (notebook.cells, ran))
    for cell, result in zip(*sides, strict=True):
        cell.execution_count = result.execution_count
        cell.outputs = [output for output in result.outputs if output.get("name") != "stderr"]
    notebook.metadata = {name: done.metadata[name] for name in ("kernelspec", "language_info")}
    if _takes_parameters(chapter):
        footer = (
            f"---\n\n*This page ran in {done.metadata.papermill['duration']:.0f} s, apart from any "
            f"work already in the cache, with spoofkit {version('spoofkit')} and PyTorch "
            f"{version('torch')}, on {machine}.*"
        )
        notebook.cells.append(nbformat.v4.new_markdown_cell(footer))
    return notebook


def render(project: Path) -> Path:
    """Build the MyST project in `project`. A broken reference or citation is an error."""
    done = subprocess.run(
        [shutil.which("myst", path=PROGRAMS) or "myst", "build", "--html", "--strict", "--ci"],
        cwd=project,
        env=os.environ | {"PATH": PROGRAMS},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode or not (project / "_build/html/index.html").exists():
        raise SpoofkitError(f"MyST could not build the site:\n{done.stdout}")
    return project / "_build/html"


def _archive(path: Path) -> None:
    """The project's own files, and so no notebook's outputs and nothing that the user added beside them."""
    named = {SOURCE / part for part in (*PARTS, *TOP)}
    files = [*_listed(), *named, *(p for folder in named for p in folder.rglob("*"))]
    names = {p.relative_to(SOURCE): p for p in files}
    names |= {p.relative_to(PACKAGE.parent): p for p in PACKAGE.rglob("*")}
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, file in sorted(names.items()):
            if file.is_file() and not {"__pycache__", "source"} & set(name.parts):
                archive.write(file, "spoofkit" / name)


def _publish(site: Path, out: Path) -> None:
    """Replace the files of an earlier site, and no others."""
    listing = out / SITE_FILES
    names = sorted(p.relative_to(site).as_posix() for p in site.rglob("*") if p.is_file())
    earlier = set(listing.read_text().splitlines()) if listing.exists() else set()
    if taken := [name for name in names if name not in earlier and (out / name).exists()]:
        raise SpoofkitError(
            f"The site would overwrite {out / taken[0]}, which spoofkit did not make."
        )
    write_text(listing, "\n".join(sorted({*earlier, *names})))
    for path in list(out.rglob("*")):
        if path.relative_to(out).as_posix() in earlier - {*names, MARKER}:
            path.unlink()
    for name in names:
        write_bytes(out / name, (site / name).read_bytes())
    write_text(listing, "\n".join(names))


def record_chapters(run: Run, folder: Path) -> dict[Path, Path]:
    """Write the chapters' tables under the name of the run's data, and return their outputs."""
    if not run.data:
        raise SpoofkitError("Only results on real data are recorded. Give --data.")
    name, start, commit = run.real.name, time.monotonic(), results.commit()
    results.check_replaceable(folder / f"{name}.json")
    done = {c: executed(c, run) for c in chapters() if _takes_parameters(c)}
    reports = (notebooks.reported(nbformat.read(path, 4)) for path in done.values())
    options = {"preset": run.preset, "sensor": run.sensor, "ppi": run.ppi, "seed": run.seed}
    words = "".join(f" --{option} {value}" for option, value in options.items() if value)
    results.record(
        folder / f"{name}.json",
        {title: table for tables in reports for title, table in tables.items()},
        data=name,
        command=f"spoofkit book --data <{name}>{words} --record results",
        commit=commit,
        seed=run.seed,
        minutes=round((time.monotonic() - start) / 60, 1),
    )
    return done


def record_studies(data: Path | None, only: Sequence[str], preset: str, out: Path) -> None:
    """Run the studies named in `only`, or else all, and then the chapters on the recorded set."""
    known = {path.stem: path for path in studies()}
    names = [*known, RECORDED]
    chosen = {name.lower().replace("-", "_") for name in only} or set(names)
    if unknown := chosen - set(names):
        raise SpoofkitError(f"There is no study {min(unknown)!r}. Choose from: {', '.join(names)}.")
    given: dict[str, object] = {"data": data and str(data.expanduser().resolve()), "preset": preset}
    book = Study(RECORDED, data, preset, out)  # what it refuses, it refuses before any long work
    folder = book.folder(RECORDED) if data and RECORDED in chosen else None
    if only and RECORDED in chosen and not data:
        raise SpoofkitError(
            f"The chapters are recorded only on real data. Give the folder of {RECORDED}."
        )
    for name in (name for name in known if name in chosen):
        print(f"Running the study {name}", flush=True)
        execute(known[name], given | {"out": str(book.out)}, cached("spoofkit", "studies", name))
    if folder and book.out:
        record_chapters(Run(str(folder), preset), book.out)


def build(run: Run, out: Path | None = None, record: Path | None = None) -> Path:
    """Write the site and return its folder. With `record`, write the figures there as well."""
    if not shutil.which("node", path=PROGRAMS):
        raise SpoofkitError(
            "Building the site needs Node.js 26 or later, with npm: see nodejs.org."
        )
    if run.show_real and out:
        raise SpoofkitError("A site that shows real prints stays in the private cache. Drop --out.")
    out = cache_root() / "site-with-real-prints" if run.show_real else out or Path("_build/html")
    with claim(out, "site"), FileLock(cache_root() / f"{run.key}.lock"):
        warn_if_slow(run.real, run.settings, FITS, DETECTORS, say=print)
        # Recording changes `results/`, which would make these chapters run a second time.
        done = record_chapters(run, record) if record else {}
        machine = hardware()
        pages = {c: publishable(c, done.get(c) or executed(c, run), machine) for c in chapters()}
        pages |= {study: notebooks.as_recorded(study) for study in studies()}
        with tempfile.TemporaryDirectory(dir=cache_root()) as folder:
            project = Path(folder)
            for part in PARTS:
                copy = shutil.copytree if (SOURCE / part).is_dir() else shutil.copy
                copy(SOURCE / part, project / part)
            for path, page in pages.items():
                name = path.relative_to(SOURCE).with_suffix(".ipynb")
                write_text(project / name, nbformat.writes(page))
            site = render(project)
            _archive(site / "spoofkit-source.zip")
            _publish(site, out)
    return out
