"""The paper's chain: pretrain; then one renderer for live prints and one for all spoofs; then each material's."""

from dataclasses import asdict
from pathlib import Path

import numpy as np

from spoofkit.data.sets import PrintSet
from spoofkit.nets.adversarial import PAPER_GAME
from spoofkit.ridges.maps import Maps
from spoofkit.runtime.cache import cached
from spoofkit.runtime.files import WEIGHTS, file_digest
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Task, train
from spoofkit.texture.looks import KNOTS, Material
from spoofkit.texture.model import FILE, TextureModel
from spoofkit.texture.paper import embedding, losses
from spoofkit.texture.paper.binariser import Binariser, BinariserTask
from spoofkit.texture.paper.losses import PaperTask
from spoofkit.texture.paper.network import PaperRenderer
from spoofkit.texture.sensor import Sensor


def fit_chain(
    found: Maps,
    sensor: Sensor,
    schedule: TextureSchedule,
    seed: int,
    pretrain: PrintSet | None = None,
    start: Path | None = None,
) -> TextureModel:
    """It first trains on `pretrain`, or else on all the prints together. Each link can resume.

    The first link starts from the live renderer of the model in `start`.
    """
    key = [found.prints.digest, pretrain and pretrain.digest, asdict(schedule), seed]
    weights = [WEIGHTS / embedding.FILE, *([start / FILE] if start else [])]
    key, history = [*key, file_digest(*weights)], {}
    with torch_stream(seed, "binariser"):
        binariser, embedder = Binariser(), embedding.Embedding.load().network

    def run(name: str, task: Task, steps: int) -> None:
        history[name] = train(task, steps, cached(__name__, "runs", key, name), seed, name)

    def link(
        name: str, maps: Maps, materials: list[str], before: PaperTask | None, steps: int
    ) -> PaperTask:
        numbers = [n for n, item in enumerate(maps.prints) if item.material in materials]
        with torch_stream(seed, "texture"):
            task = PaperTask(maps, numbers, schedule, binariser, embedder)
        if before:
            task.load_state_dict(before.state_dict())
            task.generator.load_state_dict(before.average.state_dict())
        elif start:
            task.generator.load_state_dict(TextureModel.load(start).renderers["live"].state_dict())
        run(f"renderer ({name})", task, steps)
        return task

    run(
        "binariser",
        BinariserTask(binariser, found),
        max(min(schedule.steps, 600), schedule.steps // 10),
    )
    source, names = Maps(pretrain) if pretrain else found, found.prints.materials
    base = link("pretraining", source, source.prints.materials, None, schedule.steps)
    if names == ["live"] and not pretrain:  # the first link was already the live one
        tasks = {"live": base}
    else:
        tasks = {m: link(m, found, [m], base, schedule.steps) for m in names if m == "live"}
    if spoofs := [material for material in names if material != "live"]:
        shared = link("all spoofs", found, spoofs, base, schedule.steps)
        tasks |= {m: link(m, found, [m], shared, schedule.material_steps) for m in spoofs}
    renderers = {m: task.average for m, task in tasks.items()}
    lambdas = {"identity": losses.IDENTITY_WEIGHT, "ridge": losses.RIDGE_WEIGHT}
    about = asdict(schedule) | {"loss weights": lambdas, "game": asdict(PAPER_GAME)}
    return TextureModel(sensor, renderers, {m: _normal(m) for m in tasks}, about, history)  # type: ignore[arg-type]


def _normal(network: str) -> Material:
    """The paper's look is the standard normal texture vector itself."""
    size = PaperRenderer.STYLE
    return Material(network, np.tile(KNOTS[:, None], (1, 1, size)), np.eye(size)[None], np.ones(1))
