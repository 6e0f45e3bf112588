"""The leakage audit as a command."""

import json
import textwrap
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import spoofkit
from spoofkit.cli.options import Data, Json, Ppi, Sensor

app = typer.Typer()


@app.command()
def leakage(
    synthetic: Data,
    real: Data,
    as_json: Json = False,
    threshold: Annotated[
        int | None, Option(help="Flag from this score. Default: calibrated.")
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
    """Look for real fingers in a synthetic set."""
    made, prints = (spoofkit.load(path, sensor, ppi) for path in (synthetic, real))
    unseen = spoofkit.load(control, sensor, ppi) if control else None
    found = spoofkit.audit(made, prints, threshold, unseen, exhaustive)
    if as_json:
        return print(json.dumps(found.summary(), indent=2))
    for row in found.flagged:
        print(f"{row['score']:4}  {row['synthetic']}  {row['real']}")
    if not found.control.empty:
        print(found.control.round(1).to_string(), end="\n\n")
    print("\n\n".join(textwrap.fill(part, 100) for part in found.verdict.split("\n\n")))
