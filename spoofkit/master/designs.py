"""Where the design of stage 1 is chosen: on loading a model, and on training one."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from spoofkit.data.sets import PrintSet
from spoofkit.master.biggan import BigGenerator, BigMaster, BigTask
from spoofkit.master.flow_gan import FlowGenerator, FlowMaster, FlowTask
from spoofkit.master.model import FILE, MasterModel, MasterTask
from spoofkit.master.population import Population, PopulationMaster
from spoofkit.master.pretraining import PretrainingTask, invented
from spoofkit.runtime import storage
from spoofkit.runtime.cache import cached
from spoofkit.runtime.files import WEIGHTS, file_digest
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import train

MOST_INVENTED = 5000
MODELS = {
    "population": (PopulationMaster, Population),
    "cpu": (FlowMaster, FlowGenerator),
    "paper": (BigMaster, BigGenerator),
}
TASKS: dict[str, Callable[[PrintSet, Schedule], MasterTask]] = {"cpu": FlowTask, "paper": BigTask}


def load_master(folder: Path) -> MasterModel:
    """It stays on the CPU in float32, so that a seed gives the same finger on every device."""
    with storage.opened(folder / FILE, "master print GAN") as (tensors, about):
        schedule = Schedule(**about["schedule"])
        model, architecture = MODELS["population" if "centres" in tensors else schedule.design]
        network = architecture(schedule.width).eval()
        network.load_state_dict(tensors)
        return model(network, schedule, about["history"], about["period"], tuple(about["log_area"]))


def train_master(prints: PrintSet, schedule: Schedule, seed: int = 0) -> MasterModel:
    """Train a GAN on the live prints, or take up the same run where the cache has it."""
    prints.require("live", purpose="The master print GAN")
    live = prints.where(label="live")
    with torch_stream(seed, "master"):
        task = TASKS[schedule.design](live, schedule)
    return _trained(task, seed, live.digest)


def pretrain_biggan(schedule: Schedule, seed: int = 0) -> MasterModel:
    """BigGAN, taught by the shipped master print model. It sees no real print."""
    prints = invented(load_master(WEIGHTS), min(MOST_INVENTED, schedule.steps * schedule.batch))
    with torch_stream(seed, "master"):
        task = PretrainingTask(prints, schedule)
    return _trained(task, seed, file_digest(WEIGHTS / FILE))


def _trained(task: MasterTask, seed: int, source: str) -> MasterModel:
    model, schedule = task.model, task.model.schedule
    folder = cached(__name__, "runs", source, asdict(schedule), seed)
    model.history = train(task, schedule.steps, folder, seed, "master print GAN")
    model.network.to("cpu", memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    model.calibrate(int(np.clip(schedule.steps // 20, 4, 300)))
    return model
