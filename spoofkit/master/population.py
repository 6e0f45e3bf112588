"""The shipped design of stage 1: a few ways in which fields vary, and a Gaussian for each class.

A model leans towards its training fingers by about the share of them that it could store. A GAN has
room for all of a few hundred. Here every direction is shared by all the fingers, and the detail that
makes a drawn field its own comes from a random warp.
"""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import nn

from spoofkit.data.sets import PrintSet
from spoofkit.master import fields, patterns
from spoofkit.master.drawing import FieldMaster, class_of, training_fields
from spoofkit.master.fields import FIELD
from spoofkit.ridges.filters import blur, noise, remap
from spoofkit.runtime.errors import SpoofkitError
from spoofkit.runtime.presets import Schedule
from spoofkit.runtime.seeds import stream, torch_stream

PARTS = (
    (slice(0, 2), 12),
    (slice(2, 3), 8),
    (slice(3, 4), 4),
)  # components of flow, period, outline
COPIES = 8  # jittered fields of each finger
PRIOR = 30  # fingers' worth of the pooled covariance in each class's, since arches are few
WARP = 0.6  # cells
RIPPLE = 0.25  # of the period channel: about what its components leave out
CLASSES = list(patterns.FREQUENCIES)


class Population(nn.Module):
    """A field is `mean` plus `basis` times its coordinates. Two more coordinates place its core."""

    def __init__(self, components: int) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(FIELD, FIELD, 4))
        self.basis = nn.Buffer(torch.zeros(FIELD, FIELD, 4, components))
        self.centres = nn.Buffer(torch.zeros(len(CLASSES), components + 2))
        self.factors = nn.Buffer(torch.zeros(len(CLASSES), components + 2, components + 2))


class PopulationMaster(FieldMaster):
    network: Population

    def candidates(self, rng: np.random.Generator, pattern: str | None) -> np.ndarray:
        mean, basis, centres, factors = (part.numpy() for part in self.network.buffers())
        kind = CLASSES.index(pattern or patterns.at_random(rng))
        drawn = centres[kind] + factors[kind] @ rng.standard_normal(centres.shape[1], np.float32)
        coarse = WARP * rng.standard_normal((4, 4, 2), np.float32)
        warp = blur(cv2.resize(coarse, (FIELD, FIELD), interpolation=cv2.INTER_CUBIC), 2)
        field = mean + np.einsum("yxck,k->yxc", basis, drawn[:-2])
        field[..., 2] += RIPPLE * noise(rng, (FIELD, FIELD), 4)
        return _moved(field, drawn[-2:] + warp)[None]

    def output(self, z: np.ndarray) -> np.ndarray:
        """One field for each row of `z`, which only seeds it."""
        return np.array([self.field(stream(*row)) for row in z])


def _moved(field: np.ndarray, by: np.ndarray) -> np.ndarray:
    """With its flow and period moved `by` (x, y) cells, which may vary. The outline stays."""
    at = (np.indices((FIELD, FIELD)).T - by).astype(np.float32)
    moved = remap(field, at, extend=True)
    (xy, xx), (yy, yx) = np.gradient(at[..., 0]), np.gradient(at[..., 1])
    flow = fields.turn(moved[..., :2], np.array([[yy, -xy], [-yx, xx]]))
    return np.dstack([flow, moved[..., 2], field[..., 3]])


def _core(field: np.ndarray) -> np.ndarray:
    """The (x, y) of its cores' middle, from the field's. An arch has none, and stays where it is."""
    cores = patterns.singularities(field[..., :2], field[..., 3] > 0.05)[0]
    place = cores.mean() - (FIELD - 1) / 2 * (1 + 1j) if len(cores) else 0j
    return np.array([place.real, place.imag])


def _components(centred: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each field's principal coordinates, of unit variance, and the basis that they multiply."""
    scores, basis = [], []
    for channels, kept in PARTS:
        part = np.zeros_like(centred)
        part[..., channels] = centred[..., channels]
        with torch_stream("population"):
            left = torch.svd_lowrank(torch.from_numpy(part * weight).flatten(1), 4 * kept, 4)[0]
        scores.append(left[:, :kept].numpy() * len(part) ** 0.5)
        basis.append(np.tensordot(part, scores[-1], (0, 0)) / len(part))
    return np.hstack(scores), np.concatenate(basis, -1)


def population(fingers: Sequence[Sequence[np.ndarray]]) -> PopulationMaster:
    """The model of these fingers, each given as the fields of its prints."""
    rng = stream("population")
    copies = [fields.jitter(own[n % len(own)], rng) for own in fingers for n in range(COPIES)]
    names = np.array([str(class_of(field)) for field in copies])
    if missing := [name for name in CLASSES if name not in names]:
        raise SpoofkitError(f"No clear print is of the class {missing[0]}. Give more fingers.")
    copies = [field for field, name in zip(copies, names, strict=True) if name in CLASSES]
    cores, names = np.array([_core(field) for field in copies]), names[names != "None"]
    aligned = np.array([_moved(field, -core) for field, core in zip(copies, cores, strict=True)])
    mean, inside = aligned.mean(0), (aligned[..., 3:] > -0.15).mean(0, dtype=np.float32)
    scores, basis = _components(aligned - mean, np.sqrt(inside.clip(0.05)))
    groups = [np.c_[scores, cores][names == name] for name in CLASSES]
    scatters = [len(group) * np.cov(group.T, ddof=0) for group in groups]
    prior, counts = PRIOR * COPIES, np.array([len(group) for group in groups])[:, None, None]
    covariances = (scatters + prior * np.sum(scatters, 0) / len(names)) / (counts + prior)
    parts = mean, basis, np.array([g.mean(0) for g in groups]), np.linalg.cholesky(covariances)
    network = Population(basis.shape[-1])
    for buffer, values in zip(network.buffers(), parts, strict=True):
        buffer.copy_(torch.from_numpy(values))
    return PopulationMaster(network, Schedule("cpu", basis.shape[-1], steps=0, batch=0))


def fit_population(prints: PrintSet) -> PopulationMaster:
    """The model of the live prints, calibrated. It needs a few hundred fingers."""
    model = population(training_fields(prints.where(label="live")))
    model.calibrate(300)
    return model
