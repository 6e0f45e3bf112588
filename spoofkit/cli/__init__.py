"""The command line: a thin layer over the library, which each command imports as it runs."""

import logging
import sys
from typing import Annotated

import typer

import spoofkit
from spoofkit.cli import book, data, detector, evaluation, leakage, synthesis
from spoofkit.runtime.errors import SpoofkitError

app = typer.Typer(
    help=spoofkit.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for group in (synthesis, data, evaluation, leakage, book):
    app.add_typer(group.app)
app.add_typer(detector.app, name="detector")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"spoofkit {spoofkit.__version__}")
        raise typer.Exit


_VERSION = typer.Option("--version", callback=_show_version, help="Print the version and exit.")


@app.callback()
def _options(version: Annotated[bool, _VERSION] = False) -> None:
    pass


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(message)s")
    try:
        app(prog_name="spoofkit")
    except (SpoofkitError, OSError) as error:
        sys.exit(f"Error: {error}")
