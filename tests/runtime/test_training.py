import subprocess
import sys
import time
from unittest.mock import Mock

import IPython.display
import line_task
import numpy as np
import pytest
from line_task import LineTask
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from spoofkit import SpoofkitError
from spoofkit.master.designs import train_master
from spoofkit.runtime import monitor, storage, training
from spoofkit.runtime.presets import Schedule

AT_IMPORT = monitor.Monitor.show_samples  # before another test's run of the book can change it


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


@pytest.mark.parametrize("design", ["cpu", "paper"])
def test_a_live_plot_shows_samples_only_when_asked(small, monkeypatch, design):
    monkeypatch.setitem(sys.modules, "ipykernel", Mock())
    monkeypatch.delenv("SPOOFKIT_QUIET")
    monkeypatch.setattr(IPython.display, "display", display := Mock())

    def shows_losses_alone(seed):
        history = train_master(small.sample(4), Schedule(design, 4, 1, 2), seed).history
        (plot,) = display.return_value.update.call_args.args
        label = plot["text/plain"]
        return plot == monitor.picture(monitor.loss_figure(history, label), label)

    monkeypatch.setattr(monitor.Monitor, "show_samples", AT_IMPORT)
    assert shows_losses_alone(seed=1)
    monkeypatch.setattr(monitor.Monitor, "show_samples", True)
    assert not shows_losses_alone(seed=2)
