import subprocess
import sys
import time

import line_task
import numpy as np
import pytest
from line_task import LineTask
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from spoofkit import SpoofkitError
from spoofkit.runtime import storage, training


def test_a_killed_run_ends_as_an_unbroken_one(tmp_path):
    process = subprocess.Popen([sys.executable, line_task.__file__, tmp_path, "1500"])
    while not (tmp_path / "checkpoint.safetensors").exists() and process.poll() is None:
        time.sleep(0.002)
    process.kill()
    process.wait()
    resumed, unbroken = LineTask(), LineTask()
    history = training.train(resumed, 1500, tmp_path)
    assert history == training.train(unbroken, 1500, tmp_path / "unbroken")
    assert 0 < len(resumed.seen) < 1500 and np.array_equal(resumed.weights(), unbroken.weights())
    logged = EventAccumulator(str(tmp_path / "unbroken")).Reload().Tags()
    assert logged["scalars"] == ["training/error"] and logged["images"] == ["training"]


def test_divergence_stops_and_keeps_the_last_good_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    with pytest.raises(SpoofkitError, match="diverged"):
        training.train(LineTask(fail_at=7), 20, tmp_path)
    tensors, about = storage.load(tmp_path / "checkpoint.safetensors", "checkpoint")
    assert about["step"] == 7 and all(value.isfinite().all() for value in tensors.values())


def test_two_processes_see_different_samples_and_end_with_equal_weights(tmp_path):
    launch = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    subprocess.run(
        [sys.executable, *launch, line_task.__file__, tmp_path, "60"], check=True, timeout=180
    )
    first, second = (np.load(tmp_path / f"{rank}.npz") for rank in (0, 1))
    assert not set(first["seen"]) & set(second["seen"])
    assert np.array_equal(first["weights"], second["weights"])
    alone = LineTask()
    training.train(alone, 60, tmp_path / "alone")
    assert alone.seen == list(first["seen"]) and not np.allclose(
        alone.weights(), first["weights"], atol=1e-3
    )
