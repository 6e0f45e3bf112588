from dataclasses import replace

import torch
from histories import fall
from spoofkit.texture.examples import Examples
from spoofkit.texture.training import fit_texture

from spoofkit.ridges.maps import Maps
from spoofkit.runtime import training
from spoofkit.runtime.presets import PRESETS, TextureSchedule
from spoofkit.runtime.seeds import stream, torch_stream
from spoofkit.texture.paper.binariser import Binariser, BinariserTask
from spoofkit.texture.paper.embedding import train_embedding
from spoofkit.texture.paper.losses import TextureTask, spectrum_loss
from spoofkit.texture.sensor import fit_sensor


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


def test_the_embedding_learns(small):
    assert fall(train_embedding([small.where(label="live")], 30).history, "contrastive") < 0.7
