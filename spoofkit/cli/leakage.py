"""The leakage audit as a command."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import spoofkit
from spoofkit.cli.options import Data, Json, Ppi, Sensor

app = typer.Typer()
EXIT_CODES = {"clear": 0, "leak": 3, "cannot tell": 4}  # 1 is an error, and 2 a wrong option


@app.command()
def leakage(
    synthetic: Data,
    real: Data,
    as_json: Json = False,
    threshold: Annotated[
        int | None, Option(help="Flag from this Bozorth3 score. Default: calibrated.")
    ] = None,
    control: Annotated[
        Path | None,
        Option(
            help="Real prints that the generator never saw. Default: those that `fit` holds out."
        ),
    ] = None,
    exhaustive: Annotated[bool, Option("--exhaustive", help="Use no shortlist.")] = False,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Look for real fingers in a synthetic set. Exits with 0 only if it clears the set."""
    from spoofkit.leakage.files import real_side, synthetic_side

    prints = real_side(real, sensor, ppi)
    unseen = spoofkit.load(control, sensor, ppi) if control else None
    made = synthetic_side(synthetic, prints, ppi)
    found = spoofkit.audit(made, prints, threshold, unseen, exhaustive)
    print(json.dumps(found.summary(), indent=2) if as_json else "\n".join(_lines(found)))
    raise typer.Exit(EXIT_CODES[found.outcome])


def _lines(found: Any) -> Iterator[str]:
    for row in found.flagged:
        yield f"{row['score']:4} {row['ridge_score']:4}  {row['synthetic']}  {row['real']}"
    for side, reasons in found.not_compared.items():
        yield from (f"Not compared, {side}: {name} ({why})" for name, why in reasons.items())
    if not found.control.empty:
        yield found.control.round(1).to_string() + "\n"
    yield "\n\n".join(textwrap.fill(part, 100) for part in found.verdict.split("\n\n"))
