import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

import spoofkit

ROOT = Path(__file__).parents[1]
settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPOOFKIT_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SPOOFKIT_QUIET", "1")
        patch.setenv("SPOOFKIT_DEVICE", "cpu")
        yield


@pytest.fixture(scope="session")
def shared():
    folder = ROOT.parent / "shared/data"
    if not folder.is_dir():
        pytest.skip("needs the real prints and path lists in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def generator():
    return spoofkit.Generator.load()


@pytest.fixture(scope="session")
def small_folder(tmp_path_factory):
    """Ten invented fingers, twice each, live and as simulated paper."""
    folder = tmp_path_factory.mktemp("small")
    spoofkit.generate(folder, 10, 2, ["live", "paper"], seed=5)
    return folder


@pytest.fixture(scope="session")
def small(small_folder):
    return spoofkit.load(small_folder)


@pytest.fixture(scope="session")
def cli():
    def run(*words, ok=True, **environment):
        command = [sys.executable, "-m", "spoofkit", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
        assert (done.returncode == 0) == ok, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout if ok else done.stderr

    return run
