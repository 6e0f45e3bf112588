"""A sensor's signature: the finest part of its spectrum, and the brightness of its glass.

Fingers and materials differ at the scale of ridges. Past that, optics and electronics set the shape.
"""

from collections.abc import Sequence

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from spoofkit.data.sets import Print, PrintSet
from spoofkit.detector.patches.handling import KINDS
from spoofkit.detector.patches.locating import SIDE, cut, locate
from spoofkit.runtime.devices import in_threads, one_core_each
from spoofkit.runtime.seeds import stream

BINS, FINEST = 6, 3.0  # bins along each axis of the spectrum, and the radius from which they count
FLOORS = [0.02] * 8 + [
    0.07
]  # the least spread of each term, and of the glass in hundreds of levels
GLASS_SPREADS, LEAST_LIMIT, MOST_PRINTS = 5.0, 1.6, 160
GENERATED_SLACK = 1.3  # real prints lie further from a generated set than its own do


def _matrices() -> tuple[np.ndarray, np.ndarray]:
    """One averages half a power spectrum over each bin. The other fits a smooth surface to the bins."""
    axis = np.minimum(2 * BINS * np.abs(np.fft.fftfreq(SIDE)) + 1e-6, BINS - 1).astype(int) + 0.5
    cells = (axis + 1j * axis[: SIDE // 2 + 1, None]).ravel()
    kept = np.unique(cells[abs(cells) > FINEST])
    members, r, (a, b) = cells[:, None] == kept, abs(kept), np.cos(np.outer([2, 4], np.angle(kept)))
    terms, triangle = np.linalg.qr(np.stack([r**0, r, r**2, r**3, a, r * a, b, r * b], 1))
    return members / members.sum(0), terms * np.sign(triangle.diagonal()) / len(kept) ** 0.5


class Signature(nn.Module):
    """One normal distribution for each kind of handling. A print need only fit one of them."""

    waves: Tensor
    bins: Tensor
    terms: Tensor
    means: Tensor
    whitening: Tensor
    glass: Tensor
    limit: Tensor

    def __init__(self) -> None:
        super().__init__()
        taper, (bins, terms) = np.hanning(SIDE + 2)[1:-1], _matrices()
        waves = np.fft.fft(np.eye(SIDE)) * taper / np.linalg.norm(taper)
        for name, array in (
            ("waves", np.stack([waves.real, waves.imag])),
            ("bins", bins),
            ("terms", terms),
        ):
            self.register_buffer(name, torch.tensor(array).float(), persistent=False)
        kinds, size = len(KINDS), terms.shape[1]
        self.register_buffer("means", torch.zeros(kinds, size + 1))
        self.register_buffer("whitening", torch.zeros(kinds, size, size))  # unfitted, it passes all
        self.register_buffer("glass", torch.zeros(kinds))
        self.register_buffer("limit", torch.ones(()))

    def describe(self, patches: Tensor) -> Tensor:
        """Of a print's patches, in levels: the shape of their log spectrum, and then the glass."""
        cos, sin = self.waves
        centred = patches[:, 0] - patches[:, 0].mean((1, 2), True)
        a, b = (wave[: SIDE // 2 + 1] @ centred for wave in (cos, sin))
        power = (a @ cos.T - b @ sin.T).square() + (a @ sin.T + b @ cos.T).square()
        spectrum = (power.flatten(1) @ self.bins + 0.05).log().mean(0) @ self.terms
        return torch.cat([spectrum, F.avg_pool2d(patches, 2).max()[None] / 100])

    def forward(self, described: Tensor, slack: Tensor | float = 1.0) -> Tensor:
        """How far a print lies from the sensor, where 1 is the limit. `slack` widens that."""
        apart = described - self.means
        spectrum = (self.whitening @ apart[:, :-1, None]).square().mean((1, 2)).sqrt()
        return torch.maximum(spectrum / (self.limit * slack), apart[:, -1].abs() * self.glass).min()

    def fit(self, kinds: Sequence[Tensor]) -> None:
        """From the training prints' descriptions after each kind of handling."""
        for number, rows in enumerate(kinds):
            spread = rows.T.double().cov(correction=0) + torch.tensor(FLOORS).square().diag()
            self.means[number] = rows.mean(0)
            self.whitening[number] = torch.linalg.cholesky(spread[:-1, :-1]).inverse()
            self.glass[number] = spread[-1, -1].rsqrt() / GLASS_SPREADS


def fit_signature(prints: PrintSet, folds: list[PrintSet]) -> Signature:
    """Of the real prints, if there are any. Its limit admits live ones of folds that it did not see."""
    signature, real = Signature(), prints.where(synthetic=False)
    some = (real or prints).each_class(MOST_PRINTS)

    def described(item: Print) -> Tensor:
        image, rng = item.read(), stream("signature", item.content)
        handled = (torch.from_numpy(change(image, rng)).float() for change in KINDS.values())
        return torch.stack([signature.describe(cut(x, locate(x)[0])) for x in handled])

    with one_core_each():
        rows = torch.stack(list(in_threads(described, some.prints, "signature")), 1)
    distances = []
    for fold in map(set, folds):
        held = np.array([item in fold for item in some])
        if not held.all():
            signature.fit(list(rows[:, ~held]))
            distances += [float(signature(row)) for row in rows[0, held & ~some.spoof]]
    signature.fit(list(rows))
    limit = max(LEAST_LIMIT, 1.1 * float(np.quantile(distances or [np.inf], 0.99, method="lower")))
    signature.limit.fill_(min(limit, 4) * (1 if real else GENERATED_SLACK))
    return signature
