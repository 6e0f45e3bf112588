from dataclasses import replace

import numpy as np
import pytest
import torch
from histories import fall

from spoofkit.nets.adversarial import critic_loss, generator_loss
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import training
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.seeds import torch_stream
from spoofkit.texture.paper.binariser import Binariser, BinariserTask
from spoofkit.texture.paper.embedding import Embedding, train_embedding
from spoofkit.texture.paper.losses import PaperTask, identity_loss, ridge_loss


def test_equation_1_worked_by_hand():
    real, fake = torch.tensor([0.9, 0.5]).logit(), torch.tensor([0.2, 0.5]).logit()
    assert critic_loss(real, fake) == pytest.approx(-np.log(0.9 * 0.5 * 0.8 * 0.5) / 2)
    assert generator_loss(fake) == pytest.approx(-np.log(0.2 * 0.5) / 2)


def test_equation_4_worked_by_hand():
    made, wanted = torch.tensor([[1.0, 0], [0.6, 0.8]]), torch.tensor([[0.0, 1], [1, 0]])
    assert identity_loss(made, wanted) == pytest.approx((2 / 2 + (0.16 + 0.64) / 2) / 2)


def test_equation_5_worked_by_hand():
    read_back, binary, inside = torch.tensor([[0.5, 1, 0.2, 0.9], [1, 1, 0, 0], [1, 1, 1, 0]])
    assert ridge_loss(read_back, binary, inside) == pytest.approx((0.25 + 0 + 0.04) / 3 / 2)


def test_the_binariser_learns_and_then_the_renderer_learns_the_ridges(small, tmp_path):
    maps, schedule = (
        Maps(small.where(label="live")),
        replace(PRESETS["paper-smoke"].texture, steps=30),
    )
    with torch_stream(0):
        binariser = Binariser()
        task = PaperTask(
            maps, list(range(len(maps))), schedule, binariser, Embedding.load().network
        )
    assert (
        fall(training.train(BinariserTask(binariser, maps), 40, tmp_path / "a"), "pixel error")
        < 0.7
    )
    history = training.train(task, schedule.steps, tmp_path / "b")
    first = history[0]
    assert fall(history, "ridge") < 0.9 and first["identity"] > 0
    total = first["adversarial"] + 2 * first["identity"] + 10 * first["ridge"]
    assert first["generator"] == pytest.approx(total, rel=1e-4)  # equation 6


def test_the_embedding_learns(small):
    assert fall(train_embedding([small.where(label="live")], 30).history, "contrastive") < 0.7
