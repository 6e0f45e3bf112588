"""How size and pattern class differ between the ten fingers of a subject.

The numbers are plausible settings, not measurements: thumbs are large and little fingers small,
most loops open towards the little finger, and arches gather on the index.
"""

import numpy as np

from spoofkit.master.patterns import FREQUENCIES

# Size in standard deviations; then arch, tented arch, ulnar loop, radial loop and whorl.
_FINGERS = (
    (1.2, 0.04, 0.01, 0.53, 0.01, 0.41),  # thumb
    (0.0, 0.06, 0.09, 0.36, 0.18, 0.31),  # index
    (0.2, 0.05, 0.03, 0.73, 0.02, 0.17),  # middle
    (-0.1, 0.02, 0.01, 0.56, 0.01, 0.40),  # ring
    (-1.3, 0.02, 0.01, 0.84, 0.00, 0.13),  # little
)


def position(number: int) -> int:
    """1 to 5 are the right hand from the thumb, and 6 to 10 the left, as in ISO/IEC 19794."""
    return number % 10 + 1


def frequencies(place: int) -> dict[str, float]:
    _, arch, tented, ulnar, radial, whorl = _FINGERS[(place - 1) % 5]
    left, right = (radial, ulnar) if place <= 5 else (ulnar, radial)
    return dict(zip(FREQUENCIES, (arch, tented, left, right, whorl), strict=True))


def size(place: int, subject: float, own: float) -> float:
    """A finger's size, from two standard normal numbers: its subject's and its own."""
    return float(np.dot([0.85, 0.5, 0.3], [_FINGERS[(place - 1) % 5][0], subject, own]))
