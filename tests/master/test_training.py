from dataclasses import replace

import torch
from histories import fall

from spoofkit.detector.branches.networks import InceptionBranch
from spoofkit.master.biggan import BigGenerator, BigTask
from spoofkit.master.flow_gan import FlowTask
from spoofkit.runtime import training
from spoofkit.runtime.presets import PRESETS, Schedule
from spoofkit.runtime.seeds import stream, torch_stream


def test_the_flow_gan_moves_towards_its_data(small, tmp_path):
    with torch_stream(0):
        task = FlowTask(small.where(label="live"), schedule := Schedule("cpu", 16, 500, 8))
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
        task = BigTask(small.where(label="live"), Schedule("paper", 4, 15, 2))
    for name, rates in (("discriminator", (0, 3e-3)), ("generator", (3e-3, 0))):
        task.game, task.step = replace(task.game, rates=rates), 0
        assert fall(training.train(task, 15, tmp_path / name), name) < 0.7


def test_the_papers_networks_have_their_published_sizes():
    with torch.device("meta"):
        inception, biggan = InceptionBranch(PRESETS["paper"].detector.width), BigGenerator(48)
    assert sum(p.numel() for p in inception.body.parameters()) == 21_785_568
    assert biggan.start.out_features == 16 * 48 * 4 * 4
