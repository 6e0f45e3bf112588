"""Work survives interruptions, other runs and later releases."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import safetensors.torch
import torch
from folders import contents
from stopping import on_a_full_disk, present, stop

import spoofkit
from spoofkit import SpoofkitError
from spoofkit.ridges import nbis
from spoofkit.runtime import devices, storage
from spoofkit.runtime.cache import cache_root
from spoofkit.runtime.files import WEIGHTS, claim
from spoofkit.synthesis.writing import model_digest

SMALL = ["--fingers", "10", "--impressions", "2", "--materials", "live,paper", "--seed", "5"]


def test_generation_resumes_after_each_kind_of_stop(small_folder, tmp_path):
    words = ["generate", tmp_path, *SMALL]
    on_a_full_disk(words, 20_000)
    assert not list(tmp_path.rglob("*.png"))
    for how, count in ((signal.SIGKILL, 1), (signal.SIGINT, 6)):
        said = stop(words, lambda n=count: present(tmp_path, "live/*.png") >= n, how)
        assert "Traceback" not in said
        with pytest.raises(SpoofkitError, match="no finished data set"):
            spoofkit.load(tmp_path)
    spoofkit.generate(tmp_path, 10, 2, ["live", "paper"], seed=5)
    assert contents(tmp_path) == contents(small_folder)


def test_a_fit_resumes_after_each_kind_of_stop(cli, small_folder, tmp_path, monkeypatch):
    cli("fit", small_folder, "--out", tmp_path / "unbroken", "--preset", "smoke")
    monkeypatch.setenv("SPOOFKIT_CACHE", str(tmp_path / "cache"))
    cache = cache_root()
    words = ["fit", small_folder, "--out", tmp_path / "model", "--preset", "smoke"]
    stop(words, lambda: present(cache, "maps/*"), signal.SIGINT)
    stop(words, lambda: present(cache, "runs/*/checkpoint.*"), signal.SIGKILL)
    on_a_full_disk(words, 2_000_000)
    with pytest.raises(SpoofkitError, match="missing"):
        spoofkit.Generator.load(tmp_path / "model")
    cli(*words)
    assert model_digest(tmp_path / "model") == model_digest(tmp_path / "unbroken")


def test_shards_under_torchrun_give_the_same_set(small_folder, tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    words = [*launch, "--master-port=29517", "-m", "spoofkit", "generate", tmp_path, *SMALL]
    subprocess.run([sys.executable, *words], check=True, timeout=180)
    assert contents(tmp_path) == contents(small_folder)


def test_shards_in_separate_folders_merge(small_folder, tmp_path, monkeypatch):
    def write(folder, number):
        return spoofkit.generate(tmp_path / folder, 10, 2, ["live", "paper"], 5, shard=(number, 3))

    monkeypatch.setattr(devices, "cores", lambda: 1)
    assert not any(write(folder, number).exists() for number, folder in enumerate("aab", 1))
    shutil.copytree(tmp_path / "b", tmp_path / "a", dirs_exist_ok=True)
    assert write("a", 0).exists() and contents(tmp_path / "a") == contents(small_folder)
    with pytest.raises(SpoofkitError, match="no shard 4/3"):
        write("c", 4)


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_finger_is_the_same_in_any_precision(small, monkeypatch, precision):
    monkeypatch.setattr(devices, "precision", lambda: precision)
    image, usual = spoofkit.Generator.load().image(0, seed=5), small[0].read()
    assert nbis.extract(image).match(nbis.extract(usual)) > 2 * nbis.MATCH


def test_a_run_that_wrote_nothing_does_not_keep_its_folder(tmp_path):
    with pytest.raises(SpoofkitError, match="bad input"), claim(tmp_path, "first"):
        raise SpoofkitError("bad input")
    with claim(tmp_path, "corrected"):
        (tmp_path / "model").touch()
    with pytest.raises(SpoofkitError, match="output of a run"), claim(tmp_path, "first"):
        pass


def test_apples_gpu_is_used_only_on_request(monkeypatch):
    monkeypatch.setattr(torch.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.delenv("SPOOFKIT_DEVICE")
    assert devices.device.__wrapped__().type == "cpu"
    monkeypatch.setenv("SPOOFKIT_DEVICE", "mps")
    assert devices.device.__wrapped__().type == "mps"
    monkeypatch.setenv("SPOOFKIT_DEVICE", "cuda")
    with pytest.raises(SpoofkitError, match="finds none"):
        devices.device.__wrapped__()


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_bars_show_only_in_a_terminal(monkeypatch, terminal):
    monkeypatch.delenv("SPOOFKIT_QUIET")
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys, "stderr", log := io.StringIO())
    log.isatty = lambda: terminal
    assert devices.progress([], "work", 0).disable != terminal


@pytest.mark.parametrize("change", [{"materials": {"../../out": "all"}}, {"frame": 3}])
def test_an_edited_model_is_refused_before_anything_is_written(tmp_path, change):
    model = Path(shutil.copytree(WEIGHTS, tmp_path / "model"))
    tensors, about = storage.load(model / "texture.safetensors", "renderer")
    tensors |= {f"{k}.../../out": tensors[f"{k}.live"].clone() for k in ("knots", "factor")}
    header = {"spoofkit": json.dumps(about | change)}
    safetensors.torch.save_file(tensors, model / "texture.safetensors", header)
    with pytest.raises(SpoofkitError, match="damaged"):
        spoofkit.generate(tmp_path / "deep/set", 1, 1, model=model)
    assert os.listdir(tmp_path) == ["model"]


def test_a_pickle_is_never_opened(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(Trap(), tmp_path / "detector.safetensors")
    with pytest.raises(SpoofkitError, match="damaged"):
        spoofkit.Detector.load(tmp_path)
    assert not (tmp_path / "ran").exists()
