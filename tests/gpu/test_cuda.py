"""Every check that needs a GPU. Most hold CUDA to what the CPU does."""

import copy
from contextlib import contextmanager

import numpy as np
import onnxruntime
import pytest
import torch
from torch.utils.data import DataLoader

import spoofkit
from spoofkit.detector.branches.training import BranchTask
from spoofkit.detector.designs import train_detector
from spoofkit.detector.patches.training import PatchTask
from spoofkit.master.biggan import BigTask
from spoofkit.master.flow_gan import FlowTask
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import devices, training
from spoofkit.runtime.presets import DetectorSchedule, Schedule, TextureSchedule
from spoofkit.runtime.seeds import stream, torch_stream
from spoofkit.texture.paper.binariser import Binariser, BinariserTask
from spoofkit.texture.paper.embedding import Embedding
from spoofkit.texture.paper.losses import PaperTask

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU with CUDA")
TASKS = {
    "flow GAN": lambda prints: FlowTask(prints.where(label="live"), Schedule("cpu", 8, 9, 4)),
    "BigGAN": lambda prints: BigTask(prints, Schedule("paper", 8, 9, 4)),
    "binariser": lambda prints: BinariserTask(Binariser(), Maps(prints)),
    "renderer": lambda prints: PaperTask(
        Maps(prints),
        [0, 1],
        TextureSchedule("paper", 8, 9, 2),
        Binariser(),
        Embedding.load().network,
    ),
    "our detector": lambda prints: PatchTask(prints, DetectorSchedule("cpu", 8, 9, 14)),
    "Inception": lambda prints: BranchTask("patch", prints, Schedule("paper", 16, 9, 8)),
}


@contextmanager
def on(device, precision=""):
    def forget():
        for choice in (devices.device, devices.precision, training.engine):
            choice.cache_clear()

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPOOFKIT_DEVICE", device)
        patch.setenv("SPOOFKIT_PRECISION", precision)
        forget()
        try:
            yield
        finally:
            forget()


def made(name, prints):
    with torch_stream(0):
        task = TASKS[name](prints)
    for module in task.modules():
        if isinstance(module, torch.nn.Dropout):  # each device has its own random numbers
            module.p = 0
    return task


@pytest.mark.parametrize("name", TASKS)
def test_gradients_are_those_of_the_cpu(small, name):
    def gradients(device):
        with on(device, "float32"), devices.full_precision():
            trainer = training.Trainer(made(name, small).train(), 9, 0)
            with torch_stream(0):
                batch = training.engine().to_device(trainer.task.batch(stream(0)))
            for phase in trainer.phases:
                weights = list(phase.network.parameters())
                slopes = torch.autograd.grad(phase.losses(batch)[phase.name], weights)
                yield torch.cat([slope.flatten().cpu() for slope in slopes])

    for right, found in zip(list(gradients("cpu")), list(gradients("cuda")), strict=True):
        assert (found - right).norm() < 0.05 * right.norm()


@pytest.mark.parametrize("name", ["BigGAN", "renderer"])
def test_replayed_steps_train_as_plain_ones_do_and_resume(small, name, tmp_path):
    def weights(task):
        # A bias before a normalisation has no gradient but rounding, which Adam magnifies.
        return torch.cat([w.flatten().cpu() for w in task.generator.parameters() if w.ndim > 1])

    plain, replayed, resumed = (made(name, small) for _ in range(3))
    plain.steady, start = False, weights(plain)
    with on("cuda", "float32"), devices.full_precision():
        training.train(plain, 12, tmp_path / "plain")
        training.train(replayed, 12, tmp_path / "replayed")
        training.train(copy.deepcopy(resumed), 6, tmp_path / "resumed")
        training.train(resumed, 12, tmp_path / "resumed")
    for task in (replayed, resumed):
        assert (weights(task) - weights(plain)).norm() < 0.3 * (weights(plain) - start).norm()


def test_a_set_has_the_cpus_fingers_and_look_and_does_not_depend_on_its_size(tmp_path):
    def images(device, fingers):
        with on(device):
            spoofkit.generate(folder := tmp_path / f"{device}{fingers}", fingers, 2, ["live"])
        return np.array([item.read() for item in spoofkit.load(folder)], float)

    right, found, fewer = images("cpu", 4), images("cuda", 4), images("cuda", 1)
    assert np.abs(found - right).mean() < 0.05 * right.std()
    assert np.array_equal(fewer, found[:2])


@pytest.mark.parametrize("preset", ["smoke", "paper-smoke"])
def test_a_model_that_was_fitted_on_a_gpu_draws_on_a_cpu(small, preset, tmp_path):
    with on("cuda"):
        spoofkit.fit(small, tmp_path, preset)
        found = spoofkit.Generator.load(tmp_path).image().astype(float)
    with on("cpu"):
        right = spoofkit.Generator.load(tmp_path).image()
    assert np.abs(found - right).mean() < 0.2 * right.std()


@pytest.mark.parametrize(
    "schedule", [DetectorSchedule("cpu", 8, 60, 28), DetectorSchedule("paper", 8, 30, 8)]
)
def test_a_detector_from_a_gpu_gives_the_same_scores_on_a_cpu(small, schedule, tmp_path):
    with on("cuda"):
        train_detector([small], schedule).save(tmp_path)
        found = spoofkit.Detector.load(tmp_path).scores(small)
    with on("cpu"):
        right = spoofkit.Detector.load(tmp_path).scores(small)
    assert right.std() > 0.001 and found == pytest.approx(right, abs=1e-4)


def test_a_detector_is_trained_and_exported_on_a_gpu(small, tmp_path):
    image = small[0].read()
    with on("cuda"):
        spoofkit.make_detector([small], tmp_path / "detector", "smoke")
        spoofkit.export_onnx(tmp_path / "detector", tmp_path / "detector.onnx")
        right = spoofkit.Detector.load(tmp_path / "detector").score(image)
    session = onnxruntime.InferenceSession(tmp_path / "detector.onnx")
    assert session.run(None, {"image": image})[0] == pytest.approx(float(right), abs=1e-4)


def test_a_loaders_workers_draw_on_a_gpu():
    with on("cuda"):
        prints = spoofkit.PrintStream(materials=["live", "latex"])
        loader = DataLoader(prints, 2, num_workers=1)
        images, _ = next(iter(loader))
    assert images.shape == (2, 1, 512, 512) and images.std() > 0.1
