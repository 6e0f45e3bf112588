"""The commands that run notebooks."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from spoofkit.cli.options import Ppi, Preset, Seed, Sensor
from spoofkit.runtime.errors import SpoofkitError

app = typer.Typer()


@app.command()
def book(
    data: Annotated[Path | None, Option(help="Your prints. Default: a generated stand-in.")] = None,
    preset: Preset = "cpu",
    out: Annotated[Path | None, Option(help="Where the site goes. Default: _build/html.")] = None,
    seed: Seed = 0,
    show_real: Annotated[
        bool, Option("--show-real", help="Show real prints, in a private site.")
    ] = False,
    record: Annotated[Path | None, Option(help="Also record the figures in this folder.")] = None,
    sensor: Sensor = None,
    ppi: Ppi = None,
) -> None:
    """Execute the chapters and build the site."""
    try:
        from spoofkit.book.run import Run
        from spoofkit.book.runner import build
    except ModuleNotFoundError as error:
        raise SpoofkitError(
            f"The book needs {error.name}: install spoofkit's `book` extra."
        ) from None
    run = Run(
        str(data.expanduser().resolve()) if data else None, preset, sensor, ppi, seed, show_real
    )
    print(f"Wrote {build(run, out, record) / 'index.html'}")
