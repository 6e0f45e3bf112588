"""A detector's two branches: one sees the whole print, and one sees patches around minutiae."""

from collections import deque
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.data.images import window
from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector.centres import at_minutiae
from spoofkit.nets.layers import block, to_tensor
from spoofkit.ridges import analysis, nbis
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.files import write_bytes
from spoofkit.runtime.monitor import History
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Batch, Losses, Phase, Task, train

WEIGHTS = {"whole": 0.2, "patch": 0.8}
SIDES = {"whole": 448, "patch": 96}  # pixels at 500 ppi
TRAINING_SIDES = {"whole": 192, "patch": 64}  # the small branches learn from parts of their view
MIXED_SHARE = 0.4  # of the small branches' steps, after which real prints alone finish the job
INCEPTION_WIDTH, INCEPTION_SIDE = 32, 299


def grain(image: Tensor) -> Tensor:
    """Each pixel against its neighbours, squashed so that faint texture weighs as much as an edge."""
    return torch.tanh(60 * (image - F.avg_pool2d(image, 3, 1, 1, count_include_pad=False)))


class SmallBranch(nn.Module):
    """Six convolutions on the image's grain, averaged over an input of any size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        a, b, c = width, 2 * width, 4 * width
        self.body = nn.Sequential(
            *(block(1, a, 2, 4), block(a, b), block(b, b, 2)),
            *(block(b, c, 2), block(c, c), block(c, c, 2)),
        )
        self.head = nn.Linear(c, 1)

    def forward(self, image: Tensor) -> Tensor:
        return self.body(grain(image).contiguous(memory_format=torch.channels_last)).mean((2, 3))


class InceptionBranch(nn.Module):
    """torchvision's Inception v3. Below width 32, its channels and input shrink in proportion."""

    def __init__(self, width: int) -> None:
        from torchvision.models import inception

        def conv(inputs: int, outputs: int, **options: object) -> nn.Module:
            inputs, outputs = (
                n if n == 3 else n * width // INCEPTION_WIDTH for n in (inputs, outputs)
            )
            return inception.BasicConv2d(inputs, outputs, **options)

        super().__init__()
        mixed = [partial(getattr(inception, f"Inception{k}"), conv_block=conv) for k in "ABCDE"]
        blocks = [conv, *mixed, inception.InceptionAux]
        self.body = inception.Inception3(1, False, inception_blocks=blocks, init_weights=False)
        self.body.fc = nn.Identity()
        self.head = nn.Linear(2048 * width // INCEPTION_WIDTH, 1)
        self.side = max(75, INCEPTION_SIDE * width // INCEPTION_WIDTH)

    def forward(self, image: Tensor) -> Tensor:
        x = F.interpolate(2 * image - 1, self.side, mode="bilinear").expand(-1, 3, -1, -1)
        return self.body(x.contiguous(memory_format=torch.channels_last))


def branch(schedule: Schedule) -> SmallBranch | InceptionBranch:
    """Calling a branch gives features, and its `head` turns them into the logit of "spoof"."""
    return (InceptionBranch if schedule.design == "paper" else SmallBranch)(schedule.width)


def halved(name: str, design: str) -> bool:
    """The small whole-print branch works at 250 ppi."""
    return (name, design) == ("whole", "cpu")


def view(
    name: str, image: np.ndarray, centre: np.ndarray, design: str, side: int | None = None
) -> np.ndarray:
    """A branch's input."""
    square = window(image, centre[0], centre[1], side or SIDES[name])
    return analysis.halve(square) if halved(name, design) else square


class Pool:
    """Training prints of one class and one source, decoded into the cache, with their minutiae."""

    def __init__(self, prints: PrintSet) -> None:
        def prepare(item: Print) -> None:
            pixels, points = self._paths(item)
            if not (pixels.exists() and points.exists()):
                image = item.read()
                write_bytes(pixels, image.tobytes())
                write_bytes(points, at_minutiae(image, nbis.template(image)).tobytes())

        self.prints, self.synthetic = prints, prints[0].synthetic
        self.folders = cached(__name__, "pixels"), cached(__name__, "points")
        deque(in_threads(prepare, prints.prints, "minutiae"), maxlen=0)

    def _paths(self, item: Print) -> list[Path]:
        assert item.frame
        return [f / f"{item.content}-{item.frame.width}-{item.frame.ppi}" for f in self.folders]

    def draw(self, name: str, design: str, rng: np.random.Generator) -> np.ndarray:
        item = self.prints[int(rng.integers(len(self.prints)))]
        assert item.frame
        (path, listed), shape = self._paths(item), item.frame.working_size[::-1]
        points = np.frombuffer(listed.read_bytes()).reshape(-1, 2)
        side = TRAINING_SIDES[name] if design == "cpu" else SIDES[name]
        centre = points.mean(0) if side == SIDES["whole"] else points[rng.integers(len(points))]
        image = np.asarray(np.memmap(str(path), np.uint8, "r", shape=shape))
        seen = view(name, image, centre + rng.uniform(-16, 16, 2), design, side)
        curve = 255 * (np.arange(256) / 255) ** np.exp(rng.normal(0, 0.15)) + 0.5
        seen = cv2.LUT(seen, curve.astype(np.uint8))[:, :: 1 - 2 * int(rng.integers(2))]
        return np.rot90(seen, int(rng.integers(4))) if name == "patch" else seen


class BranchTask(Task):
    """Half of each batch is live and half spoof. Within a class, each source has an equal part."""

    def __init__(self, name: str, pools: Sequence[Sequence[Pool]], schedule: Schedule) -> None:
        super().__init__()
        self.name, self.pools, self.schedule = name, pools, schedule
        self.network, self.paper = branch(schedule), schedule.design == "paper"
        # The small whole-print branch has a fifth of the say, so it gets half the steps and batch.
        part = 2 if halved(name, schedule.design) else 1
        self.steps, self.size = max(1, schedule.steps // part), schedule.batch // part

    def sources(self) -> Sequence[Sequence[Pool]]:
        """This step's live pools and spoof pools."""
        real = [[pool for pool in side if not pool.synthetic] for side in self.pools]
        finishing = not self.paper and self.step >= MIXED_SHARE * self.steps
        return real if finishing and all(real) else self.pools

    def batch(self, rng: np.random.Generator) -> Batch:
        labels, sides = np.arange(self.size) % 2, self.sources()
        pools = (sides[k][n // 2 % len(sides[k])] for n, k in enumerate(labels.tolist()))
        views = [pool.draw(self.name, self.schedule.design, rng) for pool in pools]
        return {"image": to_tensor(views), "spoof": torch.from_numpy(labels).float()}

    def losses(self, batch: Batch) -> Losses:
        logits = self.network.head(self.network(batch["image"]))[:, 0].float()
        target = batch["spoof"] if self.paper else 0.02 + 0.96 * batch["spoof"]
        return {"cross-entropy": F.binary_cross_entropy_with_logits(logits, target)}

    def phases(self) -> list[Phase]:
        return [Phase("cross-entropy", self.network, self.losses, 0.01 if self.paper else 0.003)]

    def rate_factor(self, done: float) -> float:
        """The paper does not give its step decay. This one halves the rate nine times."""
        return 0.5 ** int(10 * done) if self.paper else super().rate_factor(done)


def pools(sources: Sequence[PrintSet]) -> list[list[Pool]]:
    """The live pools and the spoof pools."""
    if any(source.where(split="test") for source in sources):
        raise SpoofkitError("Test images never train a detector.")
    found = []
    for label in ("live", "spoof"):
        if not (parts := [part for source in sources if (part := source.where(label=label))]):
            raise SpoofkitError(f"A detector needs {label} prints to train on, and there are none.")
        found.append([Pool(part) for part in parts])
    return found


def train_branch(
    name: str, sources: Sequence[PrintSet], schedule: Schedule, seed: int
) -> tuple[SmallBranch | InceptionBranch, History]:
    with torch_stream(seed, "detector", name):
        task = BranchTask(name, pools(sources), schedule)
    key = [(s.digest, s[0].synthetic) for s in sources if s], asdict(schedule), seed
    folder = cached(__name__, "runs", "detector", key, name)
    return task.network, train(task, task.steps, folder, seed, f"detector ({name})")
