"""Stage 3: a trained renderer, with its sensor and its materials."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from spoofkit.data.images import Frame, to_bytes
from spoofkit.data.layouts import is_material_name
from spoofkit.master.fields import CANVAS
from spoofkit.nets.layers import to_tensor
from spoofkit.ridges.filters import enlarge
from spoofkit.runtime import devices, storage
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import TextureSchedule
from spoofkit.runtime.seeds import digest
from spoofkit.texture.looks import Material
from spoofkit.texture.renderers import DEPTH, DEPTH_UNIT, NOISE, PaperRenderer, PatchRenderer
from spoofkit.texture.sensor import Sensor

FILE = "texture.safetensors"
REACH = 8  # pixels at 500 ppi beyond the outline over which ink fades out


def renderer(schedule: TextureSchedule) -> nn.Module:
    return (PaperRenderer if schedule.design == "paper" else PatchRenderer)(schedule.width)


@dataclass
class TextureModel:
    schedule: TextureSchedule
    sensor: Sensor
    networks: dict[str, nn.Module] = field(repr=False)
    materials: dict[str, Material] = field(repr=False)
    history: dict[str, History] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for network in self.networks.values():
            network.to(devices.device(), memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @torch.no_grad()
    def draw(
        self, name: str, given: np.ndarray, style: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """The frame as network `name` draws it, from 0 to 1 at 500 ppi."""
        (top, bottom), (left, right) = box = self._box(given)
        height, width = given.shape[:2]
        noise = rng.standard_normal((height, width, NOISE), np.float32)
        inner = np.s_[max(top, 0) : min(bottom, height), max(left, 0) : min(right, width)]
        past = [(max(-a, 0), max(b - n, 0)) for (a, b), n in zip(box, (height, width), strict=True)]
        mode: Any = "constant" if self.schedule.design == "paper" else "reflect"
        inputs = [to_tensor([np.pad(x[inner], [*past, (0, 0)], mode)]) for x in (given, noise)]
        with devices.autocast():
            drawn = self.networks[name](inputs[0], torch.tensor(style).float()[None], inputs[1])
        rows, columns = (slice(2 * part.start, 2 * part.stop) for part in inner)
        glass = self.sensor.background[rows, columns]
        drawn = drawn[:, 0, 2 * past[0][0] :, 2 * past[1][0] :].clamp(0, 1)
        drawn = drawn[:, : glass.shape[0], : glass.shape[1]]
        patch = drawn[0].cpu().numpy()
        if self.sensor.plain and self.schedule.design == "cpu":
            patch = glass + enlarge(_near(given[inner])) * (patch - glass)
        image = self.sensor.background.copy()
        image[rows, columns] = patch
        return image

    def _box(self, given: np.ndarray) -> list[tuple[int, int]]:
        """The rows and columns to render, which may reach past the frame."""
        if self.schedule.design == "paper":
            return [((n - CANVAS // 2) // 2, (n + CANVAS // 2) // 2) for n in given.shape[:2]]
        near = _near(given) > 0 if self.sensor.plain else np.ones(given.shape[:2], bool)
        spans = [np.flatnonzero(near.any(axis)) for axis in (1, 0)]
        spans = [span if len(span) else np.zeros(1, int) for span in spans]
        # Few distinct sizes, because each new one has to be planned by the convolution library.
        return [(s[0] - 4, s[0] - 4 + (s[-1] - s[0] + 8 + 16) // 16 * 16) for s in spans]

    def extended(self, other: "TextureModel") -> "TextureModel":
        """With `other`'s materials and networks too. Its own other materials stay as they are."""
        tag = f"after-{digest(sorted(self.networks))[:6]}-"
        added = {
            m: replace(look, network=tag + look.network) for m, look in other.materials.items()
        }
        materials = self.materials | added
        networks = self.networks | {tag + name: network for name, network in other.networks.items()}
        used = {look.network: networks[look.network] for look in materials.values()}
        return replace(self, networks=used, materials=materials, history=other.history)

    def save(self, folder: Path) -> None:
        tensors = {"background": torch.from_numpy(to_bytes(self.sensor.background))}
        for name, network in self.networks.items():
            tensors |= storage.prefixed(f"network.{name}.", network.state_dict())
        for name, material in self.materials.items():
            tensors[f"knots.{name}"] = torch.from_numpy(material.knots)
            tensors[f"factor.{name}"] = torch.from_numpy(material.factor)
        storage.save(
            folder / FILE,
            "renderer",
            tensors,
            schedule=asdict(self.schedule),
            frame=asdict(self.sensor.frame),
            period=self.sensor.period,
            materials={name: material.network for name, material in self.materials.items()},
            history=self.history,
        )

    @classmethod
    def load(cls, folder: Path) -> "TextureModel":
        with storage.opened(folder / FILE, "renderer") as (tensors, about):
            if not all(map(is_material_name, about["materials"])):  # they become folder names
                raise ValueError("a material's name is not plain letters and digits")
            schedule = TextureSchedule(**about["schedule"])
            networks = {name: renderer(schedule) for name in about["materials"].values()}
            for name, network in networks.items():
                network.load_state_dict(storage.under(f"network.{name}.", tensors))
            materials = {
                m: Material(network, *(tensors[f"{k}.{m}"].numpy() for k in ("knots", "factor")))
                for m, network in about["materials"].items()
            }
            background = tensors["background"].numpy() / np.float32(255)
            sensor, history = (
                Sensor(Frame(**about["frame"]), background, about["period"]),
                about["history"],
            )
        return cls(schedule, sensor, networks, materials, history)


def _near(given: np.ndarray) -> np.ndarray:
    return np.clip(1 + given[..., DEPTH] * np.float32(DEPTH_UNIT / REACH), 0, 1)
