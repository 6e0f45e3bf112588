"""What every design of detector offers."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

OK, NO_FINGER = "ok", "no finger found"


@dataclass(frozen=True)
class Finding:
    """Where there is a finger there is a score, even if the status says not to trust it."""

    status: str
    score: float = np.nan
    whole: float = np.nan
    patch: float = np.nan
    features: np.ndarray | None = None


class Judge(nn.Module):
    """Images are 8-bit grey at 500 ppi. Calling a judge runs the graph that is exported."""

    kind: ClassVar[str]  # its name in a stored detector
    inputs: ClassVar[tuple[str, ...]]
    outputs: ClassVar[tuple[str, ...]]
    threshold: float = 0.5

    def __init__(self, **settings: Any) -> None:
        super().__init__()
        self.settings = settings

    def look(self, image: np.ndarray) -> Finding:
        raise NotImplementedError

    def points(self, image: np.ndarray) -> np.ndarray:
        """The (x, y) at which it takes its patches."""
        raise NotImplementedError

    def patch_scores(self, image: np.ndarray, points: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def tensor(self, array: np.ndarray | Tensor) -> Tensor:
        weight = next(self.parameters())
        return (array if isinstance(array, Tensor) else weight.new_tensor(array)).to(weight.device)
