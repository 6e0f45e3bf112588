"""The GPU's batched path, run with PyTorch on the CPU."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import islice

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from test_generation import contents, rows_of
from torch.overrides import TorchFunctionMode

import spoofkit
from spoofkit import Controls
from spoofkit.data.images import Frame
from spoofkit.ridges import analysis, gabor, nbis, pixels
from spoofkit.runtime import devices
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.stacks import Stack, each, together
from spoofkit.stages import texture
from spoofkit.stages.generator import NATURAL
from spoofkit.stages.looks import Material
from spoofkit.stages.sensor import Sensor

OPERATIONS = {
    "blur": lambda x, rng: gabor.blur(x, 1.3) + gabor.blur(x, 7),
    "halve": lambda x, rng: analysis.halve(x),
    "double": lambda x, rng: analysis.double(x),
    "noise": lambda x, rng: gabor.noise(rng, x.shape, 2.5) * rng.uniform(0, 1),
    "erode": lambda x, rng: pixels.erode(x, analysis.disc(2)) - pixels.dilate(x, analysis.disc(4)),
    "pad": lambda x, rng: pixels.pad(pixels.merge([x, -x]), [(2, 30), (0, 3)], "reflect"),
    "paste": lambda x, rng: pixels.paste(x, np.s_[1:4, 2:4], x[:3, :2] > 0.5),
    "remap": lambda x, rng: pixels.remap(x, pixels.merge([40 * x - 4, 40 * x * x - 4])),
    "extend": lambda x, rng: pixels.remap(x, pixels.merge([40 * x - 4, 9 * x]), extend=True),
    "nearest": lambda x, rng: pixels.remap(x, pixels.merge([9 * x, 20 * x]), nearest=True),
    "numpy": lambda x, rng: np.where(x > 0.3, np.clip(x, 0.4, 0.6) ** 2, np.roll(x, 3, (-1,))),
}


@pytest.fixture
def in_twos(monkeypatch):
    monkeypatch.setattr(devices, "batch_size", lambda: 2)


@pytest.mark.parametrize("name", OPERATIONS)
@given(st.integers(0, 1000), st.integers(10, 40), st.integers(10, 40))
def test_a_stack_gives_what_each_member_would(name, seed, height, width):
    images = list(np.random.default_rng(seed).random((3, height, width), np.float32))
    work, rngs = OPERATIONS[name], each(np.random.default_rng)(Stack([0, 1, 2]))
    for number, found in enumerate(work(Stack(images), rngs).members):
        assert np.allclose(found, work(images[number], np.random.default_rng(number)), atol=1e-4)


def test_a_batched_set_has_the_same_fingers(small_folder, small, tmp_path, in_twos):
    spoofkit.generate(tmp_path, 3, 2, ["live", "paper"], seed=5, ground_truth=True)
    assert rows_of(tmp_path) == rows_of(small_folder)[:12]
    for item in spoofkit.load(tmp_path):
        usual = nbis.extract(small.where(name=item.name)[0].read())
        assert nbis.extract(item.read()).match(usual) > 2 * nbis.MATCH
    assert len(list(tmp_path.glob("truth/**/*.minutiae.csv"))) == 12


def test_a_finger_does_not_depend_on_its_stack(generator, small, tmp_path, in_twos):
    spoofkit.generate(tmp_path, 3, 1, ["clay"], seed=6, screen=small.sample(4))
    before, prints = contents(tmp_path), spoofkit.load(tmp_path)
    assert np.array_equal(generator.image(1, 0, "clay", 6), prints[1].read())
    streamed = islice(spoofkit.PrintStream(1, ["clay"], 6, start=1), 2)
    for number, (image, _) in enumerate(streamed, 1):
        assert torch.equal(image, spoofkit.PrintDataset(prints)[number][0])
    prints[1].path.unlink()
    spoofkit.generate(tmp_path, 3, 1, ["clay"], seed=6, screen=small.sample(4))
    assert contents(tmp_path) == before


@pytest.mark.parametrize("design", ["cpu", "paper"])
def test_an_uncropped_frame_differs_only_by_rounding(generator, monkeypatch, design):
    monkeypatch.setattr(devices, "precision", lambda: "float32")
    sensor = Sensor(Frame(331, 403, 569), np.full((354, 290), 0.8, np.float32), 9.0)
    model, controls = replace(generator.texture, sensor=sensor), Controls("whorl", 1.0, True)
    if design == "paper":
        schedule, live = replace(model.schedule, design="paper", width=2), model.materials["live"]
        look = Material("all", live.knots[:, :9], live.factor[:9, :9])
        with torch_stream("paper"):
            networks = {"all": texture.renderer(schedule)}
        materials = {"live": look.with_normal_style(np.zeros(128))}
        model, controls = texture.TextureModel(schedule, sensor, networks, materials), NATURAL
    draw = partial(replace(generator, texture=model).image, 4, 1, controls=controls)
    alone = draw()
    monkeypatch.setattr(devices, "batch_size", lambda: 2)
    assert alone.std() > 5 and cv2.absdiff(draw(), alone).mean() < 0.5


class OneDevice(TorchFunctionMode):
    """Fails where CUDA would: on a call that mixes the device's tensors with the CPU's."""

    def __torch_function__(self, function, types, values=(), options=None):
        flat = [v for value in values for v in (value if type(value) in (list, tuple) else [value])]
        assert len({v.device for v in flat if isinstance(v, torch.Tensor)}) < 2, function
        return function(*values, **(options or {}))


def test_pixels_stay_on_the_device_until_they_are_bytes(monkeypatch, in_twos):
    """PyTorch's `meta` device has shapes and no values, so whatever comes back from it is ones."""
    fetched = []

    def fetch(tensor):
        if not tensor.is_meta:
            return tensor
        fetched.append((tensor.dtype, tensor.shape[1:]))
        return torch.ones_like(tensor, device="cpu")

    monkeypatch.setattr(torch.Tensor, "cpu", fetch)
    monkeypatch.setattr(devices, "device", lambda: torch.device("meta"))
    monkeypatch.setattr(devices, "autocast", nullcontext)
    monkeypatch.setattr(pixels, "_matrix", pixels._matrix.__wrapped__)
    generator = spoofkit.Generator.load()
    with OneDevice():
        together(
            lambda n: list(generator.working_images(n, 0, 1, generator.materials, NATURAL)), [0]
        )
    assert fetched.count((torch.uint8, (512, 512))) == 7
    assert (torch.float32, (512, 512)) not in fetched
