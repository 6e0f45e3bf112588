"""What passes between a chapter and papermill: its parameters going in, and its tables coming out."""

import ast
import json
from pathlib import Path

import nbformat
import pandas as pd
from IPython import get_ipython
from IPython.display import display

from spoofkit.book import results
from spoofkit.runtime.errors import SpoofkitError

KEY = "spoofkit"


def refuse_unknown_parameters() -> None:
    """papermill only warns of one. It sets them in a cell that follows the chapter's defaults."""

    def assigned(cell: str) -> set[str]:
        names = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Store)}

    cells = shell.user_ns["In"] if (shell := get_ipython()) else []
    if len(cells) > 2 and cells[2].startswith("# Parameters\n"):  # the first is IPython's blank
        known = assigned(cells[1])
        if unknown := assigned(cells[2]) - known:
            raise SpoofkitError(
                f"This chapter has no parameter {min(unknown)!r}. It has: {', '.join(sorted(known))}."
            )


def report(name: str, table: pd.DataFrame, shown: pd.DataFrame) -> None:
    """Display `shown`, and store `table` with it, as text since a notebook sorts its keys."""
    display(shown, metadata={KEY: {"name": name, "table": json.dumps(results.to_json(table))}})


def reported(notebook: nbformat.NotebookNode) -> dict[str, pd.DataFrame]:
    """The tables that an executed chapter stored."""
    outputs = (o for cell in notebook.cells for o in cell.get("outputs", []))
    stored = filter(None, (output.get("metadata", {}).get(KEY) for output in outputs))
    return {entry["name"]: results.from_json(json.loads(entry["table"])) for entry in stored}


def gather(folder: str | Path, name: str) -> pd.DataFrame:
    """The table `name` of every notebook that papermill wrote to `folder`, beside its parameters."""
    parts = []
    for path in sorted(Path(folder).glob("*.ipynb")):
        notebook = nbformat.read(path, 4)
        run, tables = notebook.metadata.get("papermill", {}), reported(notebook)
        if run.get("exception") or not run.get("end_time"):
            raise SpoofkitError(f"{path} did not run to its end.")
        if name not in tables:
            raise SpoofkitError(f"{path} has no table {name!r}. It has: {', '.join(tables)}.")
        rows = tables[name].reset_index(names="row")
        parts.append(pd.DataFrame([run["parameters"]] * len(rows)).join(rows))
    if not parts:
        raise SpoofkitError(f"{folder} holds no notebooks.")
    return pd.concat(parts, ignore_index=True)
