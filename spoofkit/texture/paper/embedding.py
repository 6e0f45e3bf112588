"""A fixed-length description of a finger. It stands in for DeepPrint in equation 4."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.data.images import window
from spoofkit.data.sets import Print, PrintSet
from spoofkit.nets.layers import block, even_contrast, to_tensor
from spoofkit.ridges import analysis
from spoofkit.runtime import devices, storage
from spoofkit.runtime.cache import cached
from spoofkit.runtime.devices import in_threads
from spoofkit.runtime.files import WEIGHTS
from spoofkit.runtime.monitor import History
from spoofkit.runtime.seeds import torch_stream
from spoofkit.runtime.training import Batch, Losses, Phase, Task, train

FILE = "embedding.safetensors"
SIZE, VIEW, FINGERS_IN_BATCH, TEMPERATURE = 192, 192, 32, 0.07


class Embedder(nn.Module):
    """From a print of any size at 250 ppi to a unit vector."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(block(1, 16, 2, 6), block(16, 48, 2), block(48, 48), block(48, 96, 2)),
            *(block(96, 96), block(96, 128, 2), block(128, 128), block(128, 384, 1, 1)),
        )
        self.head = nn.Linear(384, SIZE)

    def forward(self, image: Tensor) -> Tensor:
        features = self.body(even_contrast(image, 4).contiguous(memory_format=devices.layout()))
        return F.normalize(self.head(features.mean((2, 3))).float())


def centred(item: Print) -> np.ndarray:
    """256x256 at 250 ppi around the finger."""
    image = item.read()
    mask = analysis.flow(image).mask
    y, x = np.argwhere(mask).mean(0) if mask.any() else np.divide(image.shape, 2)
    return analysis.halve(window(image, x, y, 512, fill=int(np.percentile(image, 90))))


@dataclass
class Embedding:
    network: Embedder
    history: History = field(default_factory=list, repr=False)

    @torch.no_grad()
    def __call__(self, prints: PrintSet) -> np.ndarray:
        """One row for each print. The dot product of two rows is their similarity."""
        views = (window(v, 128, 128, VIEW) for v in in_threads(centred, prints.prints, "embedding"))
        return np.stack([self.network(to_tensor([view]))[0].numpy() for view in views])

    def save(self, folder: Path) -> None:
        storage.save(folder / FILE, "embedding", self.network.state_dict(), history=self.history)

    @classmethod
    def load(cls, folder: Path = WEIGHTS) -> Embedding:
        tensors, about = storage.load(folder / FILE, "embedding")
        network = Embedder()
        network.load_state_dict(tensors)
        return cls(network.eval(), about["history"])


class EmbeddingTask(Task):
    """Tell which two views in a batch show one finger. Nothing is stored about any finger."""

    def __init__(self, sets: list[PrintSet]) -> None:
        super().__init__()
        self.network = Embedder()
        self.sets: list[list[list[np.ndarray]]] = []
        for prints in sets:
            fingers: dict[str, list[np.ndarray]] = {}
            for item, view in zip(prints, in_threads(centred, prints.prints, "views"), strict=True):
                fingers.setdefault(item.finger, []).append(view)
            self.sets.append(list(fingers.values()))

    def batch(self, rng: np.random.Generator) -> Batch:
        views = []
        for fingers in self.sets:
            count = min(len(fingers), FINGERS_IN_BATCH // len(self.sets))
            for number in rng.choice(len(fingers), count, replace=False):
                # Mirrored or rescaled alike, a pair is as good as a new finger.
                prints, mirror, zoom = fingers[number], rng.choice([-1, 1]), rng.uniform(0.9, 1.1)
                chosen = rng.choice(len(prints), 2, replace=len(prints) < 2)
                views += [_disturbed(prints[n][:, ::mirror], zoom, rng) for n in chosen]
        return {"views": to_tensor(views)}

    def losses(self, batch: Batch) -> Losses:
        vectors = self.network(batch["views"])
        with torch.autocast(vectors.device.type, enabled=False):
            similarity = (vectors @ vectors.T / TEMPERATURE).fill_diagonal_(-1e4)
        partner = torch.arange(len(vectors), device=vectors.device) ^ 1
        return {"contrastive": F.cross_entropy(similarity, partner)}

    def phases(self) -> list[Phase]:
        return [Phase("contrastive", self.network, self.losses, 2e-3)]


def _disturbed(view: np.ndarray, zoom: float, rng: np.random.Generator) -> np.ndarray:
    matrix = np.array(cv2.getRotationMatrix2D((128, 128), rng.uniform(-15, 15), zoom), float)
    matrix[:, :2] += rng.normal(0, 0.015, (2, 2))
    matrix[:, 2] += rng.uniform(-14, 14, 2) - (256 - VIEW) / 2
    moved = cv2.warpAffine(view, matrix, (VIEW, VIEW), None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)
    edge, reach = rng.uniform(0, 2 * np.pi), rng.uniform(150, 230)  # lose one side of the print
    centre = (int(VIEW / 2 + reach * np.cos(edge)), int(VIEW / 2 + reach * np.sin(edge)))
    cv2.circle(moved, centre, 120, [int(moved.max())], cv2.FILLED)
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.normal(0, 0.4))
    return cv2.LUT(moved, curve.astype(np.uint8))


def train_embedding(sets: list[PrintSet], steps: int, seed: int = 0) -> Embedding:
    """Each set fills an equal part of every batch."""
    with torch_stream(seed, "embedding"):
        task = EmbeddingTask(sets)
    folder = cached(__name__, "runs", "embedding", [s.digest for s in sets], steps, seed)
    history = train(task, steps, folder, seed, "embedding")
    return Embedding(task.network.cpu(), history)
