import ast
import os
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from line_task import LineTask

from spoofkit import SpoofkitError
from spoofkit.runtime import cache, training
from spoofkit.runtime.files import PACKAGE, write_bytes

DAY = 86400
LIBRARY = {
    "spoofkit.a": 'from spoofkit import b\n"text"\ndef f():\n "Doc."\n import spoofkit.c\n return 1',
    "spoofkit.b": "from spoofkit.d import X\nfrom spoofkit.runtime.monitor import Y",
    "spoofkit.c": "import spoofkit.a\nC = 1",
    "spoofkit.d": '"Doc."\nclass X:\n "Doc."\n rate = 1',
    "spoofkit.other": "import spoofkit.a\nZ = 1",
    "spoofkit.runtime.monitor": "import spoofkit.other\nY = 1",
}


def digests(sources, *modules):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "_sources", lambda: {k: v.encode() for k, v in sources.items()})
        patch.setattr(cache, "_syntax", cache._syntax.__wrapped__)
        return [cache.code_digest.__wrapped__(module) for module in modules]


@pytest.mark.parametrize(
    ("module", "old", "new", "changes"),
    [
        ("a", "return 1", "return  (1)  # a comment\n\n", (False, False)),
        ("a", '"Doc."', "'''Other\nwords.'''", (False, False)),
        ("d", '"Doc."', "", (False, False)),
        ("a", "return 1", "return 1.0", (True, True)),
        ("c", "C = 1", "C = 2", (True, True)),  # imported inside a function
        ("d", "rate = 1", "rate = 2", (True, True)),  # imported by an import
        ("other", "Z = 1", "Z = 2", (False, True)),
        ("runtime.monitor", "Y = 1", "Y = 2", (False, True)),
    ],
)
def test_a_key_follows_the_code_that_can_run(module, old, new, changes):
    edited = LIBRARY | {f"spoofkit.{module}": LIBRARY[f"spoofkit.{module}"].replace(old, new)}
    before, after = (digests(s, "spoofkit.a", "spoofkit") for s in (LIBRARY, edited))
    assert edited != LIBRARY and (before[0] != after[0], before[1] != after[1]) == changes


def test_editing_the_detector_spares_the_generators_checkpoints():
    sources = {name: text.decode() for name, text in cache._sources().items()}
    edited = {k: v + "\nedit = 1" * k.startswith("spoofkit.detector") for k, v in sources.items()}
    stages = "spoofkit.synthesis.fitting", "spoofkit.detector.metrics"
    before, after = digests(sources, *stages), digests(edited, *stages)
    assert before[0] == after[0] and before[1] != after[1]


def test_no_import_hides_from_the_key():
    nodes = (n for path in PACKAGE.rglob("*.py") for n in ast.walk(ast.parse(path.read_text())))
    assert not any(isinstance(node, ast.ImportFrom) and node.level for node in nodes)


def entry(root, number, days, size=100, kind="maps"):
    path = root / kind / f"{number:024x}"
    write_bytes(path / "inner/part" if number % 2 else path, bytes(size))
    os.utime(path, (time.time() - days * DAY,) * 2)
    return path


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("SPOOFKIT_CACHE", str(tmp_path))
    return cache.cache_root()


@given(st.lists(st.integers(1, 50), max_size=8), st.integers(0, 200))
def test_trimming_keeps_the_newest_entries_that_fit(sizes, limit):
    with tempfile.TemporaryDirectory() as folder:
        paths = [entry(Path(folder), n, n + 1, size) for n, size in enumerate(sizes)]
        cache.trim(Path(folder), limit)
        assert [p.exists() for p in paths] == [
            sum(sizes[: n + 1]) <= limit for n in range(len(sizes))
        ]
        assert not list(Path(folder).glob("tmp*"))


def test_asking_for_an_entry_spares_it(root):
    write_bytes(path := cache.cached("spoofkit", "maps", 1), b"old")
    os.utime(path, (0, 0))
    other = entry(root, 2, days=1)
    cache.cached("spoofkit", "maps", 1)
    cache.trim(root, 0)
    assert path.exists() and not other.exists()


def test_what_a_running_process_used_stays_until_it_ends(root):
    code = "import time; now = time.time(); time.time = lambda: now - 3 * 86400\n"
    code += (
        "from spoofkit.runtime.cache import cache_root; print(cache_root(), flush=True); input()"
    )
    before, since = entry(root, 1, days=4), entry(root, 2, days=2)
    with subprocess.Popen([sys.executable, "-c", code], stdin=-1, stdout=-1) as process:
        process.stdout.readline()
        cache.trim(root, 0)
        assert since.exists() and not before.exists()
        process.kill()
    cache.trim(root, 0)
    assert not since.exists()


def test_an_unfinished_run_stays_with_the_runs_before_it(root, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    runs = [cache.cached("spoofkit", "runs", name) for name in ("pretraining", "live")]

    def left():
        for run in runs:
            os.utime(run, (0, 0))
        cache.trim(root, 0)
        return [(run / "checkpoint.safetensors").exists() for run in runs]

    training.train(LineTask(), 3, runs[0])
    with pytest.raises(SpoofkitError, match="diverged"):
        training.train(LineTask(fail_at=2), 4, runs[1])
    assert left() == [True, True]
    training.train(LineTask(), 4, runs[1])
    assert left() == [False, False]


def test_a_shared_folder_stays_as_it_was_and_the_cache_in_it_is_private(tmp_path):
    def use(gigabytes):
        code = "from spoofkit.runtime.cache import cache_root; cache_root()"
        given = {"SPOOFKIT_CACHE": str(tmp_path), "SPOOFKIT_CACHE_GB": gigabytes}
        command = [sys.executable, "-c", code]
        return subprocess.run(command, env=os.environ | given, capture_output=True, text=True)

    root = tmp_path / cache.FOLDER
    theirs, old, new = entry(tmp_path, 2, 9), entry(root, 2, 9), entry(root, 4, 8)
    for folder in (tmp_path, root):
        folder.chmod(0o755)
    assert "such as 20" in use("5 GB").stderr and old.exists()
    assert not use("0.00000015").stderr
    assert theirs.exists() and new.exists() and not old.exists()
    assert sorted(os.listdir(tmp_path)) == ["maps", cache.FOLDER]
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in (tmp_path, root)] == [0o755, 0o700]
