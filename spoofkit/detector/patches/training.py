"""Training our detector's network."""

import tempfile
from dataclasses import asdict
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import nn

from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector.patches import handling, outliers
from spoofkit.detector.patches.handling import Rng
from spoofkit.detector.patches.locating import SIDE, SPARE, locate
from spoofkit.detector.patches.network import DAMAGED, FOREIGN, SPOOF, PatchNetwork
from spoofkit.nets.layers import to_tensor
from spoofkit.runtime import storage
from spoofkit.runtime.cache import cache_root, cached
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.files import WEIGHTS, file_digest
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import DetectorSchedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Batch, Losses, Phase, Task, train

PRETRAINED, PRETRAINED_KIND = "detector/pretrained.safetensors", "pretrained patch network"
LIVE = -1
ROLES = (*(LIVE, SPOOF) * 5, *(DAMAGED, FOREIGN) * 2)  # the shares of a batch
USUAL_PRINTS = 400  # the preset's steps are for so many, and grow with the square root of more
MIXED_SHARE = 0.4  # of the steps, after which real prints alone finish the job if they can
SMOOTHING = 0.02  # of the labels, since a patch of a spoof can look quite live
WSQ_PRINTS, PLACES = 100, 100  # copies of each class; for each print


class Pool:
    """Prints of one class and origin, in a scratch file so that memory does not grow with them."""

    def __init__(self, prints: PrintSet) -> None:
        def prepare(item: Print) -> tuple[np.ndarray, np.ndarray]:
            image = item.read()
            return image, locate(torch.from_numpy(image).float(), PLACES)[0].short().numpy()

        self.count, self.entries = len(prints), []
        with tempfile.TemporaryFile(dir=cache_root()) as file, one_core_each():
            for some, change in ((prints, np.asarray), (prints.sample(WSQ_PRINTS), handling.wsq)):
                for image, corners in in_threads(prepare, some.prints, "patches"):
                    self.entries.append((file.tell(), image.shape, corners + SIDE // 2))
                    file.write(change(image).tobytes())
            file.flush()
            self.pixels = np.asarray(np.memmap(file, np.uint8, "r"))

    def draw(self, rng: Rng, zoom: float = 1.0) -> np.ndarray:
        """A patch with a margin, perhaps from a WSQ copy, and perhaps at the wrong scale."""
        packed, scaled, which, size, place, *shift = rng.random(7)
        first, last = (self.count, len(self.entries)) if packed < 0.15 else (0, self.count)
        start, shape, centres = self.entries[first + int(which * (last - first))]
        image = self.pixels[start : start + shape[0] * shape[1]].reshape(shape)
        wanted = SIDE + SPARE
        side = min(
            round(wanted * (1.3 ** (2 * size - 1) if scaled < 0.35 and zoom == 1 else zoom)), *shape
        )
        top, left = (
            min(max(int(at + 24 * (step - 0.5)) - side // 2, 0), length - side)
            for at, step, length in zip(
                centres[int(place * PLACES)].tolist(), shift, shape, strict=True
            )
        )
        patch = image[top : top + side, left : left + side]
        return patch if side == wanted else handling.resized(patch, (wanted, wanted), rng)


def example(pool: Pool, role: int, rng: Rng, live_only: bool = False) -> np.ndarray:
    misscaled = role == FOREIGN and rng.random() < 0.2
    patch = pool.draw(rng, rng.uniform(1.55, 2.3) ** rng.choice([-1, 1]) if misscaled else 1)
    top, left, turn, tone = rng.integers(8, size=4)
    patch = outliers.some_of(outliers.DAMAGE, patch, rng) if role == DAMAGED else patch
    patch = outliers.cast(patch, rng) if role == SPOOF and live_only else patch
    patch = handling.toned(patch, rng) if tone < 6 else patch
    patch = handling.roughly(
        outliers.foreign(patch, rng) if role == FOREIGN and not misscaled else patch, rng
    )
    return placed(patch, top, left, turn)


def placed(patch: np.ndarray, top: int, left: int, turn: int) -> np.ndarray:
    """Without its margin, in one of the eight turns and mirror images."""
    patch = patch[top : top + SIDE, left : left + SIDE]
    return (patch.T if turn & 4 else patch)[:: 1 - (turn & 2), :: 1 - 2 * (turn & 1)]


class NetworkTask(Task):
    """How the patch network is optimised, whatever it learns."""

    network: PatchNetwork
    loss: ClassVar[str]  # the term that is minimised

    def losses(self, batch: Batch) -> Losses:
        raise NotImplementedError

    def trained(self) -> nn.Module:
        return self.network

    def phases(self) -> list[Phase]:
        matrices = [weight for weight in self.network.body[1:].parameters() if weight.ndim == 4]
        return [Phase(self.loss, self.trained(), self.losses, 0.005, matrices=matrices)]

    def rate_factor(self, done: float) -> float:
        return min(1.0, 0.05 + 50 * done, 1.5 * (1 - done))


class PatchTask(NetworkTask):
    """Live and spoof have equal parts of a batch, and within each, so have real and generated."""

    loss = "cross-entropy"

    def __init__(self, prints: PrintSet, schedule: DetectorSchedule) -> None:
        super().__init__()
        self.prints, self.network = prints, PatchNetwork(schedule.width)
        most = max(len(prints.where(synthetic=origin)) for origin in (False, True))
        self.steps = round(schedule.steps * max(1, most / USUAL_PRINTS) ** 0.5)
        self.roles = np.resize(ROLES, schedule.batch)

    @cached_property
    def pools(self) -> list[dict[bool, Pool]]:
        """For live, and for spoof if there is any, by whether they are generated."""
        sides = (self.prints.where(label=label) for label in ("live", "spoof"))
        return [
            {made: Pool(part) for made in (False, True) if (part := side.where(synthetic=made))}
            for side in sides
            if side
        ]

    def sources(self) -> list[list[Pool]]:
        finishing = self.step >= MIXED_SHARE * self.steps and all(False in s for s in self.pools)
        return [[side[False]] if finishing else list(side.values()) for side in self.pools]

    def batch(self, rng: Rng) -> Batch:
        sides, patches = self.sources(), []
        for role, (chance, origin) in zip(
            self.roles.tolist(), rng.random((len(self.roles), 2)), strict=True
        ):
            side = sides[-1 if role == SPOOF or (role == FOREIGN and chance < 0.5) else 0]
            patches.append(example(side[int(origin * len(side))], role, rng, len(sides) == 1))
        return {"patches": to_tensor(patches), "role": torch.from_numpy(self.roles)}

    def losses(self, batch: Batch) -> Losses:
        """Spoofs and damaged patches are each told from live ones, and foreign from all real ones."""
        logits, role, terms = self.network(batch["patches"])[0], batch["role"], {}
        for name, head in (("spoof", SPOOF), ("damaged", DAMAGED), ("foreign", FOREIGN)):
            used = role != DAMAGED if head == FOREIGN else (role == head) | (role == LIVE)
            target = SMOOTHING + (1 - 2 * SMOOTHING) * (role[used] == head)
            terms[name] = F.binary_cross_entropy_with_logits(logits[used, head], target)
        return {self.loss: torch.stack(list(terms.values())).sum()} | terms


def train_network(
    prints: PrintSet, schedule: DetectorSchedule, seed: int
) -> tuple[PatchNetwork, History]:
    with torch_stream(seed, "detector"):
        task = PatchTask(prints, schedule)
    if start := schedule.pretrained and WEIGHTS / PRETRAINED:
        task.network.body.load_state_dict(storage.load(start, PRETRAINED_KIND)[0])
    origins = [item.synthetic for item in prints]
    key = prints.digest, origins, asdict(schedule), seed, start and file_digest(start)
    return task.network, train(task, task.steps, cached(__name__, "runs", key), seed, "detector")
