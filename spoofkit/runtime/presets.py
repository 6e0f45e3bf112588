"""Named settings. The resolved ones are saved with whatever they train."""

from dataclasses import dataclass, replace
from typing import Literal

from spoofkit.runtime.errors import SpoofkitError

Design = Literal["cpu", "paper"]


@dataclass(frozen=True)
class Schedule:
    """A network's design and base channel count, and how long it trains."""

    design: Design
    width: int
    steps: int
    batch: int


@dataclass(frozen=True)
class TextureSchedule(Schedule):
    """In the paper's chain, `steps` go to each of pretraining, live and all spoofs together."""

    material_steps: int = 0


@dataclass(frozen=True)
class DetectorSchedule(Schedule):
    pretrained: bool = False  # whether it starts from the shipped network, whose width it must have


@dataclass(frozen=True)
class Sizes:
    """How much the book generates and compares."""

    stand_in_fingers: int
    synthetic_fingers: int
    impressions: int
    pairs: int
    stand_in_effort: float  # the share of the steps and synthetic fingers that a stand-in run gets


@dataclass(frozen=True)
class Preset:
    name: str
    master: Schedule
    texture: TextureSchedule
    detector: DetectorSchedule
    book: Sizes

    @property
    def trains_master(self) -> bool:
        """Whether `fit` trains BigGAN. Other presets keep a shipped master print model."""
        return self.master.design == "paper" and self.name != "paper-narrow"

    def shortened(self, share: float) -> Preset:
        """The same networks with this share of the steps."""

        def part(steps: int) -> int:
            return steps and max(1, round(steps * share))

        texture = self.texture
        return replace(
            self,
            master=replace(self.master, steps=part(self.master.steps)),
            texture=replace(
                texture,
                steps=part(texture.steps),
                material_steps=part(texture.material_steps),
            ),
            detector=replace(self.detector, steps=part(self.detector.steps)),
        )


_TINY = Sizes(stand_in_fingers=10, synthetic_fingers=4, impressions=2, pairs=30, stand_in_effort=1)
_SMALL = Sizes(50, 100, impressions=2, pairs=6000, stand_in_effort=0.25)
PRESETS = {
    preset.name: preset
    for preset in (
        Preset(
            "smoke",
            Schedule("cpu", 8, steps=6, batch=8),
            TextureSchedule("cpu", 96, steps=6, batch=8),
            DetectorSchedule("cpu", 8, steps=6, batch=14),
            _TINY,
        ),
        Preset(
            "cpu",
            Schedule("cpu", 32, steps=1200, batch=32),
            TextureSchedule("cpu", 96, steps=12_000, batch=64),
            DetectorSchedule("cpu", 16, steps=800, batch=112, pretrained=True),
            _SMALL,
        ),
        Preset(
            "paper",
            Schedule("paper", 48, steps=50_000, batch=8),
            TextureSchedule("paper", 48, steps=50_000, batch=4, material_steps=1500),
            DetectorSchedule("paper", 32, steps=200_000, batch=32),
            Sizes(200, 1500, impressions=3, pairs=200_000, stand_in_effort=1),
        ),
        Preset(
            "paper-narrow",
            Schedule("paper", 8, steps=200, batch=4),
            TextureSchedule("paper", 8, steps=200, batch=1, material_steps=40),
            DetectorSchedule("paper", 12, steps=200, batch=16),
            _SMALL,
        ),
        Preset(
            "paper-smoke",
            Schedule("paper", 4, steps=2, batch=2),
            TextureSchedule("paper", 4, steps=1, batch=1, material_steps=1),
            DetectorSchedule("paper", 4, steps=1, batch=4),
            _TINY,
        ),
    )
}


def preset(choice: str | Preset) -> Preset:
    if isinstance(choice, Preset):
        return choice
    if choice.lower() not in PRESETS:
        raise SpoofkitError(f"There is no preset {choice!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[choice.lower()]
