"""Stage 3 as it is stored: a sensor, its renderers, and the materials that they draw."""

from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from spoofkit.data.images import Frame, to_bytes
from spoofkit.data.layouts import is_material_name
from spoofkit.runtime import devices, storage
from spoofkit.runtime.monitor import History
from spoofkit.runtime.seeds import digest
from spoofkit.texture.likelihood.sampling import PixelRenderer
from spoofkit.texture.looks import Material
from spoofkit.texture.paper.network import PaperRenderer
from spoofkit.texture.renderer import Renderer
from spoofkit.texture.sensor import Sensor
from spoofkit.texture.unet import UNetRenderer

FILE = "texture.safetensors"
KINDS: dict[str, type[Renderer]] = {r.kind: r for r in (PixelRenderer, PaperRenderer, UNetRenderer)}
ARRAYS = ("knots", "factor", "shares")


@dataclass
class TextureModel:
    sensor: Sensor
    renderers: dict[str, Renderer] = field(repr=False)
    materials: dict[str, Material] = field(repr=False)
    schedule: dict[str, Any]  # of the last fit, with its loss weights
    history: dict[str, History] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        for renderer in self.renderers.values():
            renderer.to(devices.device(), memory_format=devices.layout()).eval()  # type: ignore[call-overload]

    def extended(self, other: TextureModel) -> TextureModel:
        """With `other`'s materials and renderers too. Its own other materials stay as they are."""
        tag = f"after-{digest(sorted(self.renderers))[:6]}-"
        added = {
            m: replace(look, network=tag + look.network) for m, look in other.materials.items()
        }
        materials = self.materials | added
        renderers = self.renderers | {tag + name: r for name, r in other.renderers.items()}
        used = {look.network: renderers[look.network] for look in materials.values()}
        return replace(other, renderers=used, materials=materials)

    def save(self, folder: Path) -> None:
        tensors = {"background": torch.from_numpy(to_bytes(self.sensor.background))}
        for name, renderer in self.renderers.items():
            tensors |= storage.prefixed(f"network.{name}.", renderer.state_dict())
        for name, material in self.materials.items():
            tensors |= {f"{k}.{name}": torch.from_numpy(getattr(material, k)) for k in ARRAYS}
        storage.save(
            folder / FILE,
            "renderer",
            tensors,
            schedule=self.schedule,
            frame=asdict(self.sensor.frame),
            period=self.sensor.period,
            renderers={name: [r.kind, r.width] for name, r in self.renderers.items()},
            materials={name: material.network for name, material in self.materials.items()},
            history=self.history,
        )

    @classmethod
    def load(cls, folder: Path) -> TextureModel:
        with storage.opened(folder / FILE, "renderer") as (tensors, about):
            if not all(map(is_material_name, about["materials"])):  # they become folder names
                raise ValueError("a material's name is not plain letters and digits")
            if about["format"] == 1:
                _from_format_1(tensors, about)
            renderers = {name: KINDS[k](width) for name, (k, width) in about["renderers"].items()}
            for name, renderer in renderers.items():
                renderer.load_state_dict(storage.under(f"network.{name}.", tensors))
            materials = {
                m: Material(network, *(tensors[f"{k}.{m}"].numpy() for k in ARRAYS))
                for m, network in about["materials"].items()
            }
            background = tensors["background"].numpy() / np.float32(255)
            sensor = Sensor(Frame(**about["frame"]), background, about["period"])
            schedule, history = about["schedule"], about["history"]
        return cls(sensor, renderers, materials, schedule, history)


def _from_format_1(tensors: dict[str, torch.Tensor], about: dict[str, Any]) -> None:
    """It had one design for all its renderers, and one mode for each material."""
    kind = {"cpu": UNetRenderer.kind, "paper": PaperRenderer.kind}[about["schedule"]["design"]]
    width = about["schedule"]["width"]
    about["renderers"] = dict.fromkeys(about["materials"].values(), (kind, width))
    for name in about["materials"]:
        tensors |= {f"{k}.{name}": tensors[f"{k}.{name}"][None] for k in ("knots", "factor")}
        tensors[f"shares.{name}"] = torch.ones(1, dtype=torch.float64)
