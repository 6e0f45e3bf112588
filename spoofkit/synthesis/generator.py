"""The three stages together: from a seed and a number to a finger, and on to its images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from spoofkit.data.images import encode, to_working_ppi
from spoofkit.data.layouts import SIMULATED, material_name
from spoofkit.impression import contact
from spoofkit.impression.distortion import DistortionModel, Pose, Variation
from spoofkit.impression.placing import Finger, Impression
from spoofkit.master import hands, patterns
from spoofkit.master.designs import load_master
from spoofkit.master.model import MasterModel
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import model_folder
from spoofkit.runtime.seeds import stream
from spoofkit.texture import simulated
from spoofkit.texture.model import TextureModel
from spoofkit.texture.renderer import Drawn, Shot

BLEND = "+"
FINGER_SHARE = 0.6  # of a look's variance: what one finger's impressions have in common
LARGEST_Z = 2.5


@dataclass(frozen=True)
class Controls:
    """What the user fixes. Whatever is left as None varies as it does in real prints.

    >>> generator.image(controls=spoofkit.Controls(pattern="whorl", pressure=1.0))
    """

    pattern: str | None = None
    pressure: float | None = None  # standard deviations: -2 is light and dry, 2 firm and moist
    ten_fingers: bool = False
    variation: Variation = field(default_factory=Variation)

    def __post_init__(self) -> None:
        if self.pattern is not None and self.pattern not in patterns.FREQUENCIES:
            known = ", ".join(patterns.FREQUENCIES)
            raise SpoofkitError(f"There is no pattern {self.pattern!r}. Choose from: {known}.")
        if self.pressure is not None and not abs(self.pressure) <= 3:
            raise SpoofkitError(f"The pressure is {self.pressure}. It runs from -3 to 3.")


NATURAL = Controls()


@dataclass(frozen=True)
class Rendering:
    impression: Impression = field(repr=False)
    material: str
    image: np.ndarray = field(repr=False)  # 8-bit, in the sensor's frame
    depth: np.ndarray = field(repr=False)  # inside this print's outline, at 250 ppi

    def _repr_png_(self) -> bytes:
        return encode(self.image)


@dataclass(frozen=True)
class Generator:
    """Invents fingers, and draws them live and as spoofs.

    >>> generator = spoofkit.Generator.load()
    >>> generator.show(7, ["live", "latex"])  # a picture
    >>> generator.image(finger=7, material="latex")  # an array
    """

    master: MasterModel
    distortion: DistortionModel = field(repr=False)
    texture: TextureModel

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Generator:
        """The model that `fit` wrote to `folder`, or "paper-narrow", or else the shipped one."""
        path = model_folder(folder)
        return cls(load_master(path), DistortionModel.load(path), TextureModel.load(path))

    @property
    def materials(self) -> list[str]:
        """The learned materials, with the simulated ones if no spoof was learned."""
        learned = list(self.texture.materials)
        return learned + list(simulated.MATERIALS) if learned == ["live"] else learned

    def resolve(self, names: Sequence[str] | None) -> list[str]:
        """Materials by their full names. `a+b` is an even blend of two."""
        if names is None:
            return self.materials
        if isinstance(names, str):
            names = names.split(",")
        learned = self.texture.materials
        known = list(dict.fromkeys([*learned, *(simulated.MATERIALS if "live" in learned else ())]))

        def full(name: str) -> str:
            for candidate in (material_name(name), SIMULATED + material_name(name)):
                if candidate in known:
                    return candidate
            raise SpoofkitError(f"This model has no material {name!r}. It has: {', '.join(known)}.")

        blends = [sorted(set(map(full, name.split(BLEND)))) for name in names if name.strip()]
        for parts in (parts for parts in blends if len(parts) > 1):
            networks = {learned[m].network for m in parts if m in learned}
            if len(parts) > 2 or "live" in parts or len(networks) > 1:
                raise SpoofkitError(
                    f"Cannot blend {' and '.join(parts)}. A blend is of two spoof materials, and "
                    "if both are learned, one renderer must have learned them."
                )
        if not blends:
            raise SpoofkitError(f"Name at least one material: {', '.join(known)}.")
        return list(dict.fromkeys(BLEND.join(parts) for parts in blends))

    def finger(self, number: int, seed: int = 0, controls: Controls = NATURAL) -> Finger:
        controlled = all(renderer.controlled for renderer in self.texture.renderers.values())
        if not controlled and (controls.pressure is not None or controls.ten_fingers):
            raise SpoofkitError("The paper's renderer has no control of pressure or finger size.")
        rng = stream(seed, "finger", number, "master")
        master, found = self.master.sample(rng, _pattern(rng, number, controls))
        if controls.pattern not in (None, found):
            raise SpoofkitError(f"This model cannot draw a {controls.pattern}.")
        size = self._size(master.depth, number, seed, controls)
        return Finger(seed, number, master, found, size)

    def _size(self, depth: np.ndarray, number: int, seed: int, controls: Controls) -> float:
        if not controls.ten_fingers:
            return self.master.size(depth)
        subject = stream(seed, "subject", number // 10).standard_normal()
        return hands.size(hands.position(number), subject, self.master.size(depth))

    def fingers(self, count: int, seed: int = 0) -> Iterator[Finger]:
        """The first `count` fingers, drawn on all cores."""
        with one_core_each():
            yield from in_threads(lambda number: self.finger(number, seed), range(count), "fingers")

    @cached_property
    def zoom(self) -> float:
        """The scale that gives invented fingers the ridge period of the sensor's real ones."""
        return self.texture.sensor.period / self.master.period

    def impression(
        self, finger: Finger, number: int, controls: Controls = NATURAL, pose: Pose | None = None
    ) -> Impression:
        pose = pose or controls.variation.sample(finger.stream("impression", number, "pose"))
        sources = self.distortion.sources(pose, self.texture.sensor.size, self.zoom)
        return Impression(finger, number, pose, sources)

    def texture_vector(
        self, impression: Impression, material: str, controls: Controls = NATURAL
    ) -> np.ndarray:
        """The standard normal vector that sets an impression's look in a learned material."""
        length = self.texture.materials[material.split(BLEND)[0]].length
        own = impression.finger.stream("look", material).standard_normal(length)
        fresh = impression.stream("look", material).standard_normal(length)
        own[contact.AREA] = impression.finger.size
        z = FINGER_SHARE**0.5 * own + (1 - FINGER_SHARE) ** 0.5 * fresh
        z = np.clip(z, -LARGEST_Z, LARGEST_Z)
        if controls.pressure is not None:  # it picks the mode too, since they go by darkness
            z[[contact.LEVEL, -1]] = controls.pressure
        return z

    def shot(self, impression: Impression, material: str, z: np.ndarray) -> Shot:
        """The impression in a learned material or blend, with the texture vector `z`."""
        parts = [self.texture.materials[name] for name in material.split(BLEND)]
        look = np.mean([part.look(z) for part in parts], 0)
        firmness = look[contact.LEVEL] - parts[0].usual[contact.LEVEL]
        return Shot(impression, material, look, firmness)

    def draw(self, shots: Sequence[Shot]) -> list[Drawn]:
        """Each renderer takes all its shots at once, which a GPU draws as a batch."""
        names = [self.texture.materials[s.material.split(BLEND)[0]].network for s in shots]
        drawn = {}
        for name in dict.fromkeys(names):
            own = [shot for shot, network in zip(shots, names, strict=True) if network == name]
            drawn[name] = iter(self.texture.renderers[name].draw(own, self.texture.sensor))
        return [next(drawn[name]) for name in names]

    def render_all(
        self, wanted: Sequence[tuple[Impression, str]], controls: Controls = NATURAL
    ) -> Iterator[Rendering]:
        """Each impression in its material, which is named in full.

        A simulated material is cast from the live print, or from the learned one in its blend.
        """
        sensor, learned, keys, shots = self.texture.sensor, self.texture.materials, [], {}
        for placed, material in wanted:
            base = BLEND.join(m for m in material.split(BLEND) if m in learned) or "live"
            keys.append(key := (id(placed), base))
            shots[key] = self.shot(placed, base, self.texture_vector(placed, base, controls))
        drawn = dict(zip(shots, self.draw(list(shots.values())), strict=True))
        for (placed, material), key in zip(wanted, keys, strict=True):
            image, depth = drawn[key]
            if effects := [m for m in material.split(BLEND) if m not in learned]:
                casts = [
                    simulated.cast(m, image, sensor.background, depth, placed.stream(m))
                    for m in effects
                ]
                image = np.mean(casts + [image] * (material.count(BLEND) + 1 - len(casts)), 0)
            yield Rendering(placed, material, sensor.finish(image), depth)

    def render(
        self, impression: Impression, materials: Sequence[str], controls: Controls = NATURAL
    ) -> Iterator[Rendering]:
        return self.render_all([(impression, name) for name in self.resolve(materials)], controls)

    def working_images(
        self, number: int, seed: int, impressions: int, materials: Sequence[str], controls: Controls
    ) -> Iterator[np.ndarray]:
        """Each impression of a finger in each of `materials`, as reading its file would give it."""
        finger, ppi = self.finger(number, seed, controls), self.texture.sensor.frame.ppi
        for k in range(impressions):
            for drawn in self.render(self.impression(finger, k, controls), materials, controls):
                yield to_working_ppi(drawn.image, ppi)

    def image(
        self,
        finger: int | Finger = 0,
        impression: int = 0,
        material: str = "live",
        seed: int = 0,
        controls: Controls = NATURAL,
    ) -> np.ndarray:
        """One 8-bit image, the same as `generate` writes for these numbers."""
        with one_core_each():
            own = finger if isinstance(finger, Finger) else self.finger(finger, seed, controls)
            placed = self.impression(own, impression, controls)
            return next(self.render(placed, [material], controls)).image

    def show(
        self, finger: int | Finger = 0, materials: Sequence[str] | None = None, seed: int = 0
    ) -> Image.Image:
        """One finger in each material, side by side, as a picture that a notebook displays."""
        names = self.resolve(materials)
        return Image.fromarray(np.hstack([self.image(finger, 0, name, seed) for name in names]))


def _pattern(rng: np.random.Generator, number: int, controls: Controls) -> str:
    place = hands.position(number)
    shares = hands.frequencies(place) if controls.ten_fingers else patterns.FREQUENCIES
    usual = str(rng.choice(list(shares), p=list(shares.values())))  # always, to keep `rng` in step
    return controls.pattern or usual
