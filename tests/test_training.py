import copy
import subprocess
import sys
import time
from dataclasses import replace

import line_task
import numpy as np
import pytest
import torch
from line_task import LineTask
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from spoofkit import SpoofkitError
from spoofkit.evaluation import metrics
from spoofkit.evaluation.detector import train_detector
from spoofkit.ridges.binariser import Binariser, BinariserTask
from spoofkit.ridges.branches import InceptionBranch
from spoofkit.ridges.embedding import train_embedding
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import storage, training
from spoofkit.runtime.presets import PRESETS, Schedule, TextureSchedule
from spoofkit.runtime.seeds import stream, torch_stream
from spoofkit.runtime.training import Trainer
from spoofkit.stages.biggan import BigGenerator
from spoofkit.stages.master import MasterTask
from spoofkit.stages.sensor import fit_sensor
from spoofkit.stages.teacher import train_teacher
from spoofkit.stages.texture_examples import Examples
from spoofkit.stages.texture_losses import TextureTask, spectrum_loss
from spoofkit.stages.texture_training import fit_texture


def fall(history, name):
    """The loss over the last fifth of a run, as a share of that over its first tenth."""
    values = [row[name] for row in history]
    return np.mean(values[-len(values) // 5 :]) / np.mean(values[: len(values) // 10 + 1])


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


def test_the_flow_gan_moves_towards_its_data(small, tmp_path):
    with torch_stream(0):
        task = MasterTask(small.where(label="live"), schedule := Schedule("cpu", 16, 500, 8))
        batches = [task.batch(stream(n)) for n in range(16)]
    z, real = (torch.cat([batch[name] for batch in batches]) for name in ("z", "real"))

    @torch.no_grad()
    def gap():  # of the running average, which is what is kept: the generator itself oscillates
        return (task.average.train()(z).mean(0) - real.mean(0)).abs().mean()

    before = gap()
    training.train(task, schedule.steps, tmp_path)
    assert gap() < 0.9 * before


def test_each_side_of_biggan_learns_while_the_other_stands_still(small, tmp_path):
    """The game itself takes hundreds of steps to show progress."""
    with torch_stream(0):
        task = MasterTask(small.where(label="live"), Schedule("paper", 4, 15, 2))
    for name, rates in (("discriminator", (0, 3e-3)), ("generator", (3e-3, 0))):
        task.rates, task.step = rates, 0
        assert fall(training.train(task, 15, tmp_path / name), name) < 0.7


def test_the_renderer_and_its_binariser_learn(small, tmp_path):
    maps = Maps(small.where(label="live"))
    with torch_stream(0):
        binariser, schedule = Binariser(), TextureSchedule("cpu", 16, steps=100, batch=6)
        task = TextureTask(Examples(maps, fit_sensor(maps)), ["live"], schedule, binariser, None)
        batches = [task.batch(stream(n)) for n in range(6)]
    history = training.train(BinariserTask(binariser, maps), 40, tmp_path / "binariser")
    assert fall(history, "pixel error") < 0.7

    @torch.no_grad()
    def gap():
        drawn = (task.drawn(task.generator.train(), batch)[0].clamp(0, 1) for batch in batches)
        return sum(map(spectrum_loss, drawn, (batch["real"] for batch in batches)))

    before = gap()
    training.train(task, schedule.steps, tmp_path / "renderer")
    assert gap() < 0.85 * before


def test_the_papers_renderer_learns_the_ridges(small):
    schedule = replace(PRESETS["paper-smoke"].texture, steps=40, chain=False)
    history = fit_texture(small.where(label="live"), schedule).model.history["all"]
    assert fall(history, "ridge") < 0.9 and history[0]["identity"] > 0


def test_a_teacher_needs_both_classes_and_stays_frozen(small):
    assert train_teacher(small.where(label="live"), 2, 0) is None
    teacher, few = train_teacher(small, 2, 0), small.share(0.2)
    before, maps = copy.deepcopy(teacher.state_dict()), Maps(few)
    examples, schedule = Examples(maps, fit_sensor(maps)), PRESETS["smoke"].texture
    task = TextureTask(examples, few.materials, schedule, Binariser(), None, teacher)
    assert Trainer(task.train(), 1, 0).advance()["teacher"] > 0
    assert all(torch.equal(before[name], value) for name, value in teacher.state_dict().items())


def test_the_embedding_learns(small):
    assert fall(train_embedding([small.where(label="live")], 30).history, "contrastive") < 0.7


@pytest.mark.parametrize(
    "schedule", [Schedule("cpu", 8, 60, 16), Schedule("paper", 4, 50, 16)], ids=str
)
def test_a_detector_learns(small, schedule):
    prints = small.with_validation_split()
    detector = train_detector([prints.where(split="train")], schedule)
    unseen = prints.where(split="validation")
    scores = detector.scores(unseen)
    assert np.allclose(scores["score"], 0.2 * scores["whole"] + 0.8 * scores["patch"])
    assert fall(detector.history["patch"], "cross-entropy") < 0.8
    assert metrics.auc(scores["score"][~unseen.spoof], scores["score"][unseen.spoof]) > 0.9


def test_the_papers_networks_have_their_published_sizes():
    with torch.device("meta"):
        inception, biggan = InceptionBranch(PRESETS["paper"].detector.width), BigGenerator(48)
    assert sum(p.numel() for p in inception.body.parameters()) == 21_785_568
    assert biggan.start.out_features == 16 * 48 * 4 * 4
