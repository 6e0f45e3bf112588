"""Whole-or-nothing writes, claimed output folders and the private cache."""

import hashlib
import io
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from spoofkit.runtime.devices import rank
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.seeds import digest

PACKAGE = Path(__file__).parents[1]
WEIGHTS = PACKAGE / "weights"
NARROW = WEIGHTS / "paper-narrow"
MARKER, LOCK, PARTIAL = ".spoofkit.json", ".spoofkit.lock", ".spoofkit-partial"


def model_folder(model: str | Path | None) -> Path:
    """The shipped model, the paper's narrow one by its name, or the user's own, which comes first."""
    if model and str(model).lower() == NARROW.name and not Path(model).exists():
        return NARROW
    return Path(model or WEIGHTS)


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


def write_bytes(path: Path, content: bytes) -> None:
    with whole(path) as scratch:
        scratch.write_bytes(content)


def write_array(path: Path, array: np.ndarray) -> None:
    """Through memory, since NumPy's own writing can miss a full disk."""
    np.save(buffer := io.BytesIO(), array)
    write_bytes(path, buffer.getvalue())


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def file_digest(*paths: Path) -> str:
    return digest([hashlib.sha256(path.read_bytes()).hexdigest() for path in paths])


def _holds_nothing(folder: Path) -> bool:
    names = (entry.name for entry in folder.iterdir())
    return all(name in (MARKER, LOCK, ".DS_Store") or name.endswith(PARTIAL) for name in names)


@contextmanager
def hold(folder: Path, job: object, wait: float = 0) -> Iterator[None]:
    """Lock `folder` for one job. It must be new, empty, or left by the same job, which resumes."""
    marker, name = folder / MARKER, digest(job)
    if folder.exists() and not folder.is_dir():
        raise SpoofkitError(f"{folder} is a file. Name a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    if not _holds_nothing(folder) and not marker.exists():
        raise SpoofkitError(f"{folder} already holds other files. Name a new or empty folder.")
    try:
        lock = FileLock(folder / LOCK).acquire(timeout=wait)
    except Timeout:
        raise SpoofkitError(f"Another run is writing to {folder}.") from None
    with lock:
        if _holds_nothing(folder):  # also after a run that failed before it wrote anything
            write_text(marker, json.dumps({"format": 1, "job": name}))
        if name not in marker.read_text():
            raise SpoofkitError(
                f"{folder} holds the output of a run with other data or settings. "
                "Name another folder, or delete this one."
            )
        yield


def sweep(folder: Path) -> None:
    """Delete the scratch files that a killed run left."""
    for inner, _, names in os.walk(folder):
        for name in (name for name in names if name.endswith(PARTIAL)):
            Path(inner, name).unlink()


@contextmanager
def claim(folder: Path, job: object) -> Iterator[None]:
    """`hold` a folder that, under `torchrun`, the first process alone writes."""
    if rank() > 0:
        yield
        return
    with hold(folder, job):
        sweep(folder)
        yield
