"""Cores, deltas and the pattern class of an upright print, from its ridge directions."""

import numpy as np

# Each class's share of fingers in the population, rounded.
FREQUENCIES = {
    "arch": 0.04,
    "tented-arch": 0.03,
    "left-loop": 0.33,
    "right-loop": 0.32,
    "whorl": 0.28,
}


def singularities(doubled: np.ndarray, inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cores and deltas as x + iy, by the Poincaré index of each square of four cells."""
    z = doubled[..., 0] + 1j * doubled[..., 1]
    ring = [z[:-1, :-1], z[:-1, 1:], z[1:, 1:], z[1:, :-1]]
    turn = np.sum([np.angle(ring[(n + 1) % 4] * ring[n].conj()) for n in range(4)], 0)
    index = np.rint(turn / (2 * np.pi)) * inside[:-1, :-1]
    cores, deltas = (np.argwhere(index == sign) @ [1j, 1] + (0.5 + 0.5j) for sign in (1, -1))
    return cores, deltas


def classify(doubled: np.ndarray, inside: np.ndarray) -> str | None:
    """The class of a field of 0.8 mm cells, or None if no finger has such cores and deltas."""
    cores, deltas = singularities(doubled, inside)
    if len(cores) > 2 or len(deltas) > len(cores):
        return None
    if len(cores) != 1:
        return "whorl" if len(cores) else "arch"
    y, x = np.indices(inside.shape)
    offset = x + 1j * y - cores[0]
    # Around a core the doubled angle is the bearing plus that of the loop's open end.
    phase = (doubled[..., 0] + 1j * doubled[..., 1]) * offset.conj() / np.abs(offset)
    opening = phase[np.abs(offset) < 4].sum()
    if opening.imag < 0:
        return None
    if len(deltas):
        aside = ((deltas[0] - cores[0]) * opening.conj() / abs(opening)).imag
        if abs(aside) < 1.2 and abs(opening.real) < 0.3 * abs(opening):
            return "tented-arch"
        return "left-loop" if aside < 0 else "right-loop"
    return "left-loop" if opening.real < 0 else "right-loop"


def at_random(rng: np.random.Generator) -> str:
    """A class, at its natural frequency."""
    return str(rng.choice(list(FREQUENCIES), p=list(FREQUENCIES.values())))
