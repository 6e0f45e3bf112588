from dataclasses import replace

import numpy as np
import pytest
import torch
from folders import contents
from hypothesis import given
from hypothesis import strategies as st

import spoofkit
from spoofkit.data.images import Frame, to_working_ppi
from spoofkit.impression import skin
from spoofkit.master.fields import CANVAS
from spoofkit.ridges.filters import enlarge
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import devices, storage
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.texture.likelihood import network, planes, sampling, wavefront
from spoofkit.texture.likelihood.training import fit_likelihood
from spoofkit.texture.looks import fit_material
from spoofkit.texture.sensor import Sensor, fit_sensor

SMALL = Sensor(Frame(96, 112, 500), np.ones((112, 96), np.float32), 9.0)


def shot(generator, finger=0):
    placed = generator.impression(generator.finger(finger), 0)
    return generator.shot(placed, "live", generator.texture_vector(placed, "live"))


@pytest.fixture(scope="module")
def tiny(generator):
    return replace(generator, texture=replace(generator.texture, sensor=SMALL))


@given(st.integers(0, 1000))
def test_a_pixels_probabilities_sum_to_one(seed):
    rng = np.random.default_rng(seed)
    mixture = rng.normal(size=4), rng.uniform(-40, 300, 4), rng.uniform(-3, 5, 4)
    bits = network.bits(torch.arange(256), *map(torch.from_numpy, mixture))
    assert (2**-bits).sum() == pytest.approx(1, abs=1e-5)


def test_sampling_follows_the_likelihood():
    mixture = torch.tensor([[0.0, 1, -1, 0], [-2, 100, 110, 254], [1, 0, 1.5, 0.5]])[:, None]
    draws = torch.from_numpy(np.random.default_rng(0).random((200_000, 2), np.float32))
    draws[:, 1] = draws[:, 1].logit()
    counts = network.choose(draws, *mixture.expand(-1, len(draws), -1)).bincount(minlength=256)
    assert (
        counts / len(draws) - 2 ** -network.bits(torch.arange(256), *mixture)
    ).abs().max() < 3e-3


def test_a_pixel_reads_only_earlier_fronts_and_stays_in_the_margin():
    y, x, _ = network.TAPS[network.TAPS[:, 2] == planes.GREY].T
    assert (x + network.SLOPE * y < 0).all() and np.abs(network.TAPS[:, :2]).max() <= planes.MARGIN
    order, starts = wavefront.fronts(np.eye(5, dtype=bool)[::-1])
    assert order.tolist() == [4, 8, 12, 16, 20] and starts[-1] == 5


def test_the_compiled_sampler_draws_what_the_trained_network_would(generator):
    """Given the same earlier pixels and draws, both choose the same level, but for rounding."""
    net, canvas = (
        generator.texture.renderers["all"].network,
        sampling.Canvas(shot(generator), generator.texture.sensor),
    )
    sampling.draw_one(net, canvas)
    at, flat = canvas.order * canvas.planes.shape[2], canvas.planes.ravel()
    taps = torch.from_numpy(flat[at[:, None] + network.offsets(canvas.planes.shape[1])])
    chosen = network.choose(torch.from_numpy(canvas.draws), *net(taps[None], canvas.style))[0]
    assert flat[at].std() > 30 and np.mean(chosen.numpy() == flat[at]) > 0.999


def test_a_gpus_batch_draws_the_same_prints_whatever_shares_it(tiny, tmp_path, monkeypatch):
    shots = [shot(tiny, finger) for finger in range(3)]
    alone = [image for image, _ in tiny.draw(shots)]
    monkeypatch.setattr(devices, "batch_size", lambda: 2)
    batched = [image for image, _ in tiny.draw(shots)]
    assert all(np.abs(a - b).mean() < 0.01 < a.std() for a, b in zip(alone, batched, strict=True))
    assert np.array_equal(tiny.draw(shots[1:2])[0][0], batched[1])
    for stage in (tiny.master, tiny.distortion, tiny.texture):
        stage.save(tmp_path / "model")
    for name in "ab":
        spoofkit.generate(tmp_path / name, 3, 1, ["live"], model=tmp_path / "model")
        monkeypatch.setattr(devices, "batch_size", lambda: 1)
    first, second = (contents(tmp_path / name) for name in "ab")
    assert first.keys() == second.keys() and first["manifest.csv"] == second["manifest.csv"]


def test_nothing_edits_the_pixels_after_sampling(generator):
    canvas = sampling.Canvas(shot(generator), generator.texture.sensor)
    sampling.draw_one(generator.texture.renderers["all"].network, canvas)
    assert np.array_equal(canvas.image, generator.image())


@pytest.mark.parametrize(
    "frame", [Frame(355, 391, 500), Frame(600, 600, 1000), Frame(341, 398, 569)]
)
def test_reading_a_sensors_frame_gives_the_sampled_pixels_back(generator, frame):
    width, height = frame.working_size
    drawn = generator.image()[100 : 100 + height + height % 2, 80 : 80 + width + width % 2]
    drawn = (40 + 0.7 * drawn).astype(np.uint8)
    saved = Sensor(frame, drawn, 9.0).finish(drawn / np.float32(255))
    error = np.abs(to_working_ppi(saved, frame.ppi) - drawn[:height, :width].astype(int)).mean()
    assert saved.shape == (frame.height, frame.width) and error <= (frame.ppi > 500)


def test_a_crease_is_drawn_and_found(generator, monkeypatch):
    def across(rng):
        line = np.zeros((CANVAS, CANVAS), np.float32)
        line[CANVAS // 2 - 2 : CANVAS // 2 + 2] = 1
        return line

    darkness, found = [], []
    for creases in (lambda rng: 0 * across(rng), across):
        monkeypatch.setattr(skin, "creases", creases)
        darkness.append(1 - generator.image() / np.float32(255))
        placed = shot(generator).impression
        found.append(skin.find_creases(darkness[-1], placed.ridges, 99 + darkness[-1]))
    under = (placed.creases > 0.9) & (enlarge(shot(generator).touch()[0]) > 30)
    assert darkness[1][under].mean() < 0.5 * darkness[0][under].mean()
    assert found[1][under].mean() > 0.3 + found[0][under].mean()


def test_the_renderer_learns_and_stores_nothing_for_each_print(small, tmp_path):
    maps = Maps(small.sample(7))
    model = fit_likelihood(maps, fit_sensor(maps), TextureSchedule("cpu", 96, 80, 16), 0, None)
    bits = [row["bits a pixel"] for row in model.history["renderer"]]
    assert np.mean(bits[-10:]) < 0.7 * bits[0]
    model.save(tmp_path)
    tensors, about = storage.load(tmp_path / "texture.safetensors", "renderer")
    assert not any(len(maps) in tensor.shape for tensor in tensors.values())
    assert about["schedule"]["loss weights"]["style pull"] > 0


@given(st.integers(0, 1000), st.integers(3, 80))
def test_a_material_holds_no_prints_own_look_and_darkens_with_pressure(seed, count):
    rng = np.random.default_rng(seed)
    looks = rng.lognormal(size=(count, 5))
    material, z = fit_material("all", looks), rng.standard_normal(6)
    assert not np.isin(material.knots, looks).any() and material.shares.sum() == pytest.approx(1)
    assert (looks.min(0) < material.usual).all() and (material.usual < looks.max(0)).all()
    assert material.look(z + np.eye(6)[0])[0] >= material.look(z)[0]


def test_a_material_with_two_looks_draws_both_and_nothing_between():
    rng = np.random.default_rng(0)
    material = fit_material(
        "all", rng.normal(np.repeat([0, 10], [20, 9 * 2])[:, None], 0.5, (38, 4))
    )
    drawn = np.array([material.look(z) for z in rng.standard_normal((400, 5))])
    assert np.ptp(drawn, axis=1).max() < 5 and np.mean(drawn > 5) == pytest.approx(
        18 / 38, abs=0.08
    )
