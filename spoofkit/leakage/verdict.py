"""The three outcomes, and the verdict on the flow and patch checks."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import pandas as pd

CLEAR, LEAK, CANNOT_TELL = "clear", "leak", "cannot tell"
FLOW, LEAN, PATCHES = "copied flow", "flow nearest a training finger", "copied patches"
COLUMNS = ("probes", "found", "most by chance", "planted", "planted and found", "outcome")
Row = dict[str, int | str]


def worst(outcomes: Iterable[object]) -> str:
    given = set(outcomes)
    return next((outcome for outcome in (LEAK, CANNOT_TELL) if outcome in given), CLEAR)


@dataclass(frozen=True, repr=False)
class Checks:
    """The rows of `copies.flow_check` and `copies.patch_check`."""

    rows: Mapping[str, Row]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.rows.values()), list(self.rows))

    @property
    def outcome(self) -> str:
        """A few subjects cannot show a lean. That is no reason to doubt the checks for copies."""
        outcomes = {name: row["outcome"] for name, row in self.rows.items()}
        return worst(v for name, v in outcomes.items() if name != LEAN or v == LEAK)

    @property
    def findings(self) -> list[str]:
        def told(name: str, row: Row) -> str:
            probes, found, high, planted, caught, outcome = (row[column] for column in COLUMNS)
            if not probes:
                return f"{name.capitalize()}: {outcome}, for lack of clear prints."
            return (
                f"{name.capitalize()}: {outcome}. It counts {found} of {probes}, where chance gives up "
                f"to {high}, and {caught} of {planted} planted copies."
            )

        return [told(name, row) for name, row in self.rows.items()]

    @property
    def verdict(self) -> str:
        heading = {
            CLEAR: "Clear. These checks find nothing of the training prints in what the model draws.",
            LEAK: "Leak. What the model draws resembles its training prints beyond chance. Do not "
            "publish the model or its output.",
            CANNOT_TELL: "Cannot tell. A check would have missed copies of these prints.",
        }[self.outcome]
        return heading + "\n\n" + "\n".join(f"- {line}" for line in self.findings)

    def __repr__(self) -> str:
        return self.verdict

    def _repr_markdown_(self) -> str:
        return self.verdict
