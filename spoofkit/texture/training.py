"""Fitting the renderer to a set: its sensor, the binariser, the networks and the materials."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spoofkit.data.sets import PrintSet
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges.maps import Maps
from spoofkit.runtime import storage
from spoofkit.runtime.cache import cached
from spoofkit.runtime.files import WEIGHTS, file_digest
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.runtime.seeds import stream, torch_stream
from spoofkit.runtime.training import train
from spoofkit.texture import embedding
from spoofkit.texture.binariser import Binariser, BinariserTask
from spoofkit.texture.examples import Examples
from spoofkit.texture.looks import Material, fit_material
from spoofkit.texture.losses import TextureTask, class_vector, style_patches
from spoofkit.texture.model import TextureModel
from spoofkit.texture.sensor import Sensor, fit_sensor

FILE = "texture-training.safetensors"
State = dict[str, Tensor]


@dataclass
class FittedTexture:
    """The model, and the other networks' weights, from which a later fit starts."""

    model: TextureModel
    state: State

    def save(self, folder: Path) -> None:
        self.model.save(folder)
        storage.save(folder / FILE, "renderer's training state", self.state)


def fit_texture(
    prints: PrintSet,
    schedule: TextureSchedule,
    seed: int = 0,
    start: Path | None = WEIGHTS,
    pretrain: PrintSet | None = None,
    sensor: Sensor | None = None,
) -> FittedTexture:
    """Fit to every print given, from the weights in `start` where their design is the same.

    A chain first trains on `pretrain`, or else on all of `prints` together.
    """
    maps = Maps(prints)
    examples = Examples(maps, sensor or fit_sensor(maps))
    run = _Run(maps, examples, schedule, seed, start)
    materials = maps.prints.materials
    if schedule.chain:
        tasks = run.chain(materials, pretrain)
    else:
        tasks = dict.fromkeys(
            materials, ("all", run.stage("all", materials, run.first, schedule.steps))
        )
    networks = {name: task.average.get_submodule("renderer") for name, task in tasks.values()}
    looks = {m: _material(name, task, m) for m, (name, task) in tasks.items()}
    model = TextureModel(schedule, examples.sensor, networks, looks, run.history)
    state = _handover(tasks[materials[0]][1]) if schedule.design == "cpu" else {}
    return FittedTexture(model, state | storage.prefixed("binariser.", run.binariser.state_dict()))


class _Run:
    """The trainings of one fit. Each has its own checkpoint, so the fit resumes anywhere."""

    def __init__(
        self,
        maps: Maps,
        examples: Examples,
        schedule: TextureSchedule,
        seed: int,
        start: Path | None,
    ) -> None:
        self.examples, self.schedule, self.seed = examples, schedule, seed
        files = [start / FILE] if start else []
        self.first = storage.load(files[0], "renderer's training state")[0] if start else {}
        self.embedder = None
        if schedule.identity_weight:
            self.embedder = embedding.Embedding.load().network
            files.append(WEIGHTS / embedding.FILE)
        scene = examples.paths[0].name
        self.key = [maps.prints.digest, scene, asdict(schedule), seed, file_digest(*files)]
        with torch_stream(seed, "binariser"):
            self.binariser = Binariser()
        if self.first:
            self.binariser.load_state_dict(storage.under("binariser.", self.first))
        task, steps = BinariserTask(self.binariser, maps), max(1, schedule.steps // 10)
        self.history = {
            "binariser": train(task, steps, self.folder("binariser"), seed, "binariser")
        }
        if start and not _same_network(TextureModel.load(start).schedule, schedule):
            self.first = {}

    def folder(self, name: str) -> Path:
        return cached(__name__, "runs", "texture", self.key, name)

    def stage(
        self, name: str, materials: list[str], state: State, steps: int, on: Examples | None = None
    ) -> TextureTask:
        with torch_stream(self.seed, "texture"):
            task = TextureTask(
                on or self.examples,
                materials,
                self.schedule,
                self.binariser,
                self.embedder,
            )
        if generator := storage.under("generator.", state):
            task.generator.load_state_dict(generator)
            task.average.load_state_dict(generator)
            task.critic.load_state_dict(task.critic.state_dict() | storage.under("critic.", state))
        self.history[name] = train(task, steps, self.folder(name), self.seed, f"renderer ({name})")
        return task

    def chain(
        self, materials: list[str], pretrain: PrintSet | None
    ) -> dict[str, tuple[str, TextureTask]]:
        """The paper's order: pretrain; then live, and all spoofs; then each material."""
        steps, source = self.schedule.steps, self.examples
        if pretrain:
            self.key.append(pretrain.digest)
            maps = Maps(pretrain)
            source = Examples(maps, fit_sensor(maps))
        base = _handover(
            self.stage("pretraining", source.prints.materials, self.first, steps, source)
        )
        tasks = {m: (m, self.stage(m, [m], base, steps)) for m in materials if m == "live"}
        if spoofs := [material for material in materials if material != "live"]:
            shared = _handover(self.stage("all spoofs", spoofs, base, steps))
            for m in spoofs:
                tasks[m] = m, self.stage(m, [m], shared, self.schedule.material_steps)
        return tasks


def _same_network(a: TextureSchedule, b: TextureSchedule) -> bool:
    return (a.design, a.width) == (b.design, b.width)


def _handover(task: TextureTask) -> State:
    """What the next training starts from. Class embeddings stay behind with their classes."""
    critic = {k: v for k, v in task.critic.state_dict().items() if not k.startswith("classes.")}
    return storage.prefixed("generator.", task.average.state_dict()) | storage.prefixed(
        "critic.", critic
    )


def _material(network: str, task: TextureTask, material: str) -> Material:
    examples, numbers = task.examples, task.examples.numbers(material)
    looks = examples.descriptions[numbers]
    if task.paper:
        offset = class_vector(material) * (not task.schedule.chain)
        return fit_material(network, looks).with_normal_style(offset)
    encoder = task.average.get_submodule("encoder")
    styles = [_style(encoder, examples.layers(number)) for number in numbers]
    return fit_material(network, np.c_[looks, styles])


@torch.no_grad()
def _style(encoder: nn.Module, layers: np.ndarray) -> np.ndarray:
    patches = to_tensor([style_patches(layers, 6, stream("style"))])
    return encoder(patches.to(next(encoder.parameters()).device))[0].cpu().numpy()
