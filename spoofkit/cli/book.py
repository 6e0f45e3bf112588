"""The commands that run notebooks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from spoofkit.cli.options import Ppi, Preset, Seed, Sensor, names_in
from spoofkit.runtime.errors import SpoofkitError

app = typer.Typer()


@contextmanager
def _book_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise SpoofkitError(
            f"The book needs {error.name}: install spoofkit's `book` extra."
        ) from None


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
    with _book_extra():
        from spoofkit.book.run import Run
        from spoofkit.book.runner import build
    run = Run(
        str(data.expanduser().resolve()) if data else None, preset, sensor, ppi, seed, show_real
    )
    print(f"Wrote {build(run, out, record) / 'index.html'}")


@app.command()
def studies(
    data: Annotated[
        Path | None, Argument(help="A folder that holds the data sets. Default: tiny stand-ins.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(help="Which to run, such as shipped,detection. Default: all.")
    ] = None,
    out: Annotated[Path, Option(help="The folder to record in.")] = Path("results"),
    preset: Preset = "cpu",
) -> None:
    """Run the studies, and record their results."""
    with _book_extra():
        from spoofkit.book.runner import record_studies
    record_studies(data, list(filter(None, names_in(",".join(only or ())))), preset, out)
    print(f"Recorded in {out}")
