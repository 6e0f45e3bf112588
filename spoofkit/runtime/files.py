"""Whole-or-nothing writes, claimed output folders and the private cache."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from spoofkit.runtime.devices import rank
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.seeds import digest

PACKAGE = Path(__file__).parents[1]
WEIGHTS = PACKAGE / "weights"
LAYERS = ("runtime", "data", "ridges", "stages", "evaluation", "book")
MARKER, LOCK, PARTIAL = ".spoofkit.json", ".spoofkit.lock", ".spoofkit-partial"


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(uuid.uuid4().hex + PARTIAL)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with whole(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def file_digest(*paths: Path) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])


@contextmanager
def claim(folder: Path, job: object) -> Iterator[None]:
    """Hold `folder` for one job. It must be new, empty, or left by the same job, which resumes."""
    if rank() > 0:  # under `torchrun`, the first process alone writes
        yield
        return
    marker, name = folder / MARKER, digest(job)
    if folder.exists() and not folder.is_dir():
        raise SpoofkitError(f"{folder} is a file. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    ours = (entry.name == LOCK or entry.name.endswith(PARTIAL) for entry in folder.iterdir())
    if not marker.exists() and not all(ours):
        raise SpoofkitError(f"{folder} already holds other files. Name a new or empty folder.")
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=0)
    except Timeout:
        raise SpoofkitError(f"Another run is writing to {folder}.") from None
    with lock:
        if marker.exists() and json.loads(marker.read_text())["job"] != name:
            raise SpoofkitError(
                f"{folder} holds the output of a run with other data or settings. "
                "Name another folder, or delete this one."
            )
        for leftover in folder.rglob("*" + PARTIAL):
            leftover.unlink()
        write_text(marker, json.dumps({"format": 1, "job": name}))
        yield


def cache_root() -> Path:
    """Where everything derived from real prints is kept, readable by its owner alone."""
    root = Path(os.environ.get("SPOOFKIT_CACHE") or platformdirs.user_cache_path("spoofkit"))
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (root / ".gitignore").exists():
        write_text(root / ".gitignore", "*\n")
    return root.resolve()


@cache
def code_digest(layer: str) -> str:
    """Changes with the source of `layer` or of any layer that it may import."""
    below = LAYERS[: LAYERS.index(layer) + 1]
    return file_digest(*(path for name in below for path in sorted((PACKAGE / name).glob("*.py"))))


def cached(layer: str, kind: str, *inputs: object) -> Path:
    """The cache path of what the code of `layer` makes from `inputs`."""
    return cache_root() / kind / digest(code_digest(layer), *inputs)
