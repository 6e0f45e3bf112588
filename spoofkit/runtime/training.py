"""The one training loop. It resumes exactly, and runs on one process or under `torchrun`."""

import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from spoofkit.runtime import devices, storage
from spoofkit.runtime.cache import unfinished
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.monitor import History, Monitor
from spoofkit.runtime.muon import Muon
from spoofkit.runtime.replay import WARM_UP, Replay
from spoofkit.runtime.seeds import stream, torch_stream

if TYPE_CHECKING:
    from lightning_fabric import Fabric

Batch = dict[str, Tensor]
Losses = dict[str, Tensor]
CHECKPOINT_SECONDS = 60
HISTORY_ROWS = 100


@dataclass
class Phase:
    """One optimiser step. `losses` names its terms; the one called `name` is minimised."""

    name: str
    network: nn.Module
    losses: Callable[[Batch], Losses]
    rate: float
    betas: tuple[float, float] = (0.9, 0.999)
    clip: float = np.inf  # the largest gradient norm
    matrices: Sequence[nn.Parameter] = ()  # weights that Muon trains, in place of Adam
    matrix_rate: float = 0.02


class Task(nn.Module):
    """What a training run learns. Its whole state is in its submodules."""

    step = 0
    steady = False  # whether every step runs the same kernels, so that one GPU can replay them

    def phases(self) -> list[Phase]:
        raise NotImplementedError

    def batch(self, rng: np.random.Generator) -> Batch:
        raise NotImplementedError

    def rate_factor(self, done: float) -> float:
        """The share of each learning rate to use once the share `done` of the steps is over."""
        return min(1.0, 0.05 + 50 * done, 2.5 * (1 - done))

    def after_step(self) -> None:
        """Runs after the last phase of each step."""

    def preview(self) -> np.ndarray | None:
        """A grid of samples, as an 8-bit image."""
        return None


class _Objective(nn.Module):
    """A phase as one forward pass, which is the unit that data parallelism synchronises."""

    def __init__(self, phase: Phase) -> None:
        super().__init__()
        self.network, self.losses = phase.network, phase.losses

    def forward(self, batch: Batch) -> Losses:
        with devices.autocast():
            return self.losses(batch)


@cache
def engine() -> Fabric:
    """Lightning Fabric, joined to the other processes when `torchrun` started this one."""
    from lightning_fabric import Fabric
    from lightning_fabric.plugins.environments import LightningEnvironment, TorchElasticEnvironment

    world = devices.world()
    local = int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    fabric = Fabric(
        accelerator=devices.device().type,
        devices=local,
        num_nodes=world // local,
        strategy="ddp" if world > 1 else "auto",
        plugins=[TorchElasticEnvironment() if world > 1 else LightningEnvironment()],
    )
    fabric.launch()
    return fabric


class Trainer:
    """A task with its optimisers."""

    def __init__(self, task: Task, steps: int, seed: int) -> None:
        self.task, self.steps, self.seed = task, steps, seed
        task.to(engine().device, memory_format=devices.layout())  # type: ignore[call-overload]
        self.phases = task.phases()
        self.optimisers, self.objectives = [], []
        replayed = task.steady and engine().device.type == "cuda" and engine().world_size == 1
        self.turns = Replay(self._turns) if replayed else self._turns
        for phase in self.phases:
            weights = phase.network.requires_grad_(True).parameters()
            rest = [w for w in weights if all(w is not matrix for matrix in phase.matrices)]
            adam = torch.optim.Adam(rest, phase.rate, phase.betas, foreach=True)
            if replayed:  # the graph reads the rate from the GPU
                rate = torch.zeros((), device=engine().device)
                adam.param_groups[0].update(lr=rate, capturable=True, fused=True, foreach=False)
            muon = [Muon(phase.matrices, phase.matrix_rate)] if phase.matrices else []
            self.optimisers.append([adam, *muon])
            self.objectives.append(engine().setup_module(_Objective(phase)))

    def _turns(self, batch: Batch) -> Losses:
        terms: Losses = {}
        for phase, optimisers, objective in zip(
            self.phases, self.optimisers, self.objectives, strict=True
        ):
            self.task.requires_grad_(False)
            phase.network.requires_grad_(True)
            losses = objective(batch)
            engine().backward(losses[phase.name])
            nn.utils.clip_grad_norm_(phase.network.parameters(), phase.clip)
            for optimiser in optimisers:
                optimiser.step()
                optimiser.zero_grad()
            terms |= {name: value.detach() for name, value in losses.items()}
        return terms

    def advance(self) -> dict[str, float]:
        """One step of every phase. Its randomness depends on the seed, step and process alone."""
        task, fabric = self.task, engine()
        for optimiser in chain(*self.optimisers):
            group = optimiser.param_groups[0]
            rate = optimiser.defaults["lr"] * task.rate_factor(task.step / self.steps)
            group["lr"] = group["lr"].fill_(rate) if torch.is_tensor(group["lr"]) else rate
        names = (self.seed, "step", task.step, fabric.global_rank)
        with torch_stream(*names):
            terms = self.turns(fabric.to_device(task.batch(stream(*names))))
        task.after_step()
        task.step += 1
        return {name: value.item() for name, value in terms.items()}

    def save(self, path: Path, history: History) -> None:
        tensors = storage.prefixed("task.", self.task.state_dict())
        for number, optimiser in enumerate(chain(*self.optimisers)):
            for index, moments in optimiser.state_dict()["state"].items():
                tensors |= storage.prefixed(f"optimiser.{number}.{index}.", moments)
        storage.save(path, "checkpoint", tensors, step=self.task.step, history=history)

    def restore(self, path: Path) -> History:
        tensors, about = storage.load(path, "checkpoint")
        self.task.load_state_dict(storage.under("task.", tensors))
        self.task.step = about["step"]
        for number, optimiser in enumerate(chain(*self.optimisers)):
            state = optimiser.state_dict()
            for name, value in storage.under(f"optimiser.{number}.", tensors).items():
                index, moment = name.split(".")
                state["state"].setdefault(int(index), {})[moment] = value
            optimiser.load_state_dict(state)
        return list(about["history"])

    def sound(self, terms: dict[str, float], history: History) -> bool:
        """Whether the weights are numbers and no loss has exploded, in every process."""
        sums = [value.detach().sum().item() for value in self.task.parameters()]
        usual = {k: np.median([row[k] for row in history]) if history else np.inf for k in terms}
        sound = np.isfinite(sums).all() and all(terms[k] < 25 * max(usual[k], 1) for k in terms)
        return bool(engine().all_reduce(torch.tensor(float(not sound))) == 0)


def train(task: Task, steps: int, folder: Path, seed: int = 0, label: str = "training") -> History:
    """Train `task` to `steps`, from the checkpoint in `folder` if there is one.

    Returns up to 100 rows of mean losses. The task is left in evaluation mode.
    """
    trainer, fabric = Trainer(task.train(), steps, seed), engine()
    checkpoint = folder / "checkpoint.safetensors"
    history = trainer.restore(checkpoint) if checkpoint.exists() else []
    fabric.barrier()
    every, recent, saved = -(-steps // HISTORY_ROWS), [], time.monotonic()
    with unfinished(folder), Monitor(folder, label) as monitor:
        for _ in devices.progress(range(task.step, steps), label, steps, task.step):
            recent.append(trainer.advance())
            if task.step % every and task.step < steps:
                continue
            terms = {name: float(np.mean([row[name] for row in recent])) for name in recent[0]}
            if not trainer.sound(terms, history if every >= 10 else []):  # single steps can spike
                raise SpoofkitError(
                    f"The {label} diverged by step {task.step}. "
                    f"Its last good checkpoint, if it reached one, is in {folder}."
                )
            history.append({"step": task.step} | terms)
            recent.clear()
            if fabric.is_global_zero:
                monitor.report(history, task.preview, final=task.step == steps)
                if task.step == steps or time.monotonic() - saved > CHECKPOINT_SECONDS:
                    trainer.save(checkpoint, history)
                    saved = time.monotonic()
    if fabric.world_size > 1:
        # Gradients are shared, but each process keeps its own running statistics.
        for value in task.state_dict().values():
            value.copy_(fabric.broadcast(value.cpu()))
    task.eval().requires_grad_(False)
    return history


def seconds_per_step(task: Task, steps: int = 2) -> float:
    """The measured time of a step, once it has warmed up. It changes the task's weights."""
    first = WARM_UP + 1 if devices.device().type == "cuda" else 1
    trainer = Trainer(task.train(), first + steps, seed=0)
    for _ in range(first):
        trainer.advance()
    start = time.perf_counter()
    for _ in range(steps):
        trainer.advance()
    return (time.perf_counter() - start) / steps
