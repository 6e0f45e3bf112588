"""The private cache: whatever is derived from real prints, and the checkpoints of each run."""

import ast
import atexit
import os
import re
import stat
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import PACKAGE, write_text
from spoofkit.runtime.seeds import digest

# These only find, choose or show things, and whatever they decide is among a key's inputs.
UNCOUNTED = re.compile(
    r"spoofkit\.(data\.(reading|layouts|manifest|inspection|overlap)"
    r"|runtime\.(monitor|cache|errors|presets))"
)
FOLDER, UNFINISHED = "spoofkit-private", "unfinished"
GIGABYTES, TRIM_SECONDS, CLOCK_SLACK = 5, 600, 60
_trained: list[str] = []  # the runs of this process


def cache_root() -> Path:
    """A folder that its owner alone can read. The one around it may be anybody's, and is left so."""
    named = os.environ.get("SPOOFKIT_CACHE") or platformdirs.user_cache_path("spoofkit")
    root = Path(named).expanduser().resolve() / FOLDER
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    if root.stat().st_mode & 0o077:
        root.chmod(0o700)
    if not (root / ".gitignore").exists():
        write_text(root / ".gitignore", "*\n")
    _join(root)
    return root


def cached(module: str, kind: str, *inputs: object) -> Path:
    """The cache path of what the code of `module` makes from `inputs`. Asking counts as a use."""
    path = cache_root() / kind / digest(code_digest(module), *inputs)
    with suppress(FileNotFoundError):
        os.utime(path)
    return path


@cache
def code_digest(module: str) -> str:
    """Changes with the code that `module` can run. "spoofkit" stands for the whole library."""
    if module == "spoofkit" or module not in _sources():
        return digest(module, {name: _syntax(name)[0] for name in _sources()})
    found, waiting = {}, {module}
    while waiting:
        name = waiting.pop()
        found[name], imports = _syntax(name)
        waiting |= {other for other in imports - found.keys() if not UNCOUNTED.fullmatch(other)}
    return digest(module, found)


@cache
def _sources() -> dict[str, bytes]:
    """Read all at once, so that an edit during a run does not change the run's later keys."""
    names = {p: ".".join(p.relative_to(PACKAGE.parent).parts) for p in PACKAGE.rglob("*.py")}
    return {
        name.removesuffix(".py").removesuffix(".__init__"): path.read_bytes()
        for path, name in names.items()
        if not name.startswith("spoofkit.book.source.")  # a wheel's notebooks
    }


@cache
def _syntax(module: str) -> tuple[str, set[str]]:
    """A digest of the module's statements less its docstrings, and the modules that it imports."""
    tree, imports = ast.parse(_sources()[module]), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imports |= {str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node, clean=False) is not None :]
    return digest(ast.dump(tree)), imports & _sources().keys()


@contextmanager
def unfinished(run: Path) -> Iterator[None]:
    """Until the block finishes, trimming spares `run`, and the earlier runs that led up to it."""
    _trained.append(run.name)
    write_text(run / UNFINISHED, "\n".join(_trained))
    yield
    (run / UNFINISHED).unlink(missing_ok=True)


def _limit() -> float:
    text = os.environ.get("SPOOFKIT_CACHE_GB", "").strip() or str(GIGABYTES)
    if not re.fullmatch(r"\d*\.?\d+", text):
        raise SpoofkitError(f"SPOOFKIT_CACHE_GB is {text!r}. Give a number, such as 20 or 0.5.")
    return float(text) * 1e9


@cache
def _join(root: Path) -> FileLock:
    """Hold a lock, named after the time, for as long as this process lives. Then trim."""
    atexit.register(_leave, root, _limit())
    lock = FileLock(root / "users" / f"{time.time():.0f}-{uuid.uuid4().hex}", thread_local=False)
    with FileLock(root / "trim.lock"):
        lock.acquire()
    return lock


def _leave(root: Path, limit: float) -> None:
    stamp = root / "trimmed"
    with suppress(OSError):  # the cache was deleted or changed meanwhile: a later process trims it
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > TRIM_SECONDS:
            stamp.touch()
            trim(root, limit)


def _starts(root: Path) -> Iterator[int]:
    """When each process that is still running began to use the cache."""
    for path in root.glob("users/*-*"):
        try:
            FileLock(path).acquire(blocking=False).lock.release()
            path.unlink(missing_ok=True)
        except Timeout:
            yield int(path.name.partition("-")[0])


def _measure(entry: Path) -> tuple[float, int]:
    """When an entry was last used, and its bytes. One that is changing counts as in use."""
    try:
        found = [path.lstat() for path in (entry, *entry.rglob("*"))]
    except FileNotFoundError:
        return time.time(), 0
    return found[0].st_mtime, sum(part.st_size for part in found if stat.S_ISREG(part.st_mode))


def trim(root: Path, limit: float) -> None:
    """Delete the least recently used entries until `limit` bytes are left, or the rest are needed."""
    with FileLock(root / "trim.lock"), tempfile.TemporaryDirectory(dir=root) as bin_:
        horizon = min(_starts(root), default=time.time()) - CLOCK_SLACK
        needed = {n for p in root.glob(f"runs/*/{UNFINISHED}") for n in p.read_text().split()}
        entries = [p for p in root.glob("*/" + "[0-9a-f]" * 24) if p.parent.name[:3] != "tmp"]
        entries += root.glob("tmp*")  # the scratch folders of killed runs
        measured = sorted((*_measure(entry), entry) for entry in entries)
        excess = sum(size for _, size, _ in measured) - limit
        for used, size, entry in measured:
            idle = excess > 0 and used < horizon and entry.name not in needed
            if idle and entry.lstat().st_mtime == used:  # and nobody has asked for it since
                entry.rename(Path(bin_, uuid.uuid4().hex))  # at once, so that none is left in part
                excess -= size
