"""What passes into and out of a notebook: its parameters, its tables, and a study's record."""

import ast
import base64
import json
import re
from pathlib import Path

import jupytext
import nbformat
import pandas as pd
from IPython import get_ipython
from IPython.display import display

from spoofkit.book import results
from spoofkit.book.tables import Captioned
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
                f"This notebook has no parameter {min(unknown)!r}. It has: {', '.join(sorted(known))}."
            )


def report(name: str, table: pd.DataFrame, shown: object) -> None:
    """Display `shown`, and store `table` with it, as text since a notebook sorts its keys."""
    display(shown, metadata={KEY: {"name": name, "table": json.dumps(results.to_json(table))}})


def titled(name: str, table: pd.DataFrame) -> Captioned:
    """A study's table under its name."""
    small = table.select_dtypes("number").abs().max(axis=None) <= 1  # AUCs and likenesses
    return Captioned(f"Recorded: {name}.", table, 3 if small else 2)


def reported(notebook: nbformat.NotebookNode) -> dict[str, pd.DataFrame]:
    """The tables that an executed chapter stored."""
    outputs = (o for cell in notebook.cells for o in cell.get("outputs", []))
    stored = filter(None, (output.get("metadata", {}).get(KEY) for output in outputs))
    return {entry["name"]: results.from_json(json.loads(entry["table"])) for entry in stored}


def gather(folder: str | Path, name: str) -> pd.DataFrame:
    """The table `name` of every notebook that papermill wrote to `folder`, beside its parameters.

    >>> spoofkit.gather("sweep", "displacement")
    """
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


def _named(source: str, method: str) -> list[str]:
    """Patterns for the names that a cell passes to `study.<method>`. A field fits any text."""
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    names = (a for c in calls if ast.unparse(c.func) == f"study.{method}" for a in c.args[:1])
    parts = (getattr(name, "values", [name]) for name in names)  # those of an f-string
    return [
        "".join(re.escape(str(p.value)) if isinstance(p, ast.Constant) else ".+" for p in part)
        for part in parts
    ]


def as_recorded(study: Path) -> nbformat.NotebookNode:
    """A study, not run, with each recorded table and picture under the cell that makes it."""
    notebook, name = jupytext.read(study), study.stem.replace("_", "-")
    about = results.read(name) if (results.FOLDER / f"{name}.json").exists() else None
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    makers = [(pattern, cell) for cell in code for pattern in _named(cell.source, "report")]
    makers.sort(key=lambda maker: -len(maker[0].replace(".+", "")))  # the closest fit first

    def show(cell: nbformat.NotebookNode, content: dict[str, str]) -> None:
        cell.outputs.append(nbformat.v4.new_output("display_data", content))

    for title, rows in about["tables"].items() if about else ():
        cell = next((cell for pattern, cell in makers if re.fullmatch(pattern, title)), code[-1])
        table = titled(title, results.from_json(rows))
        show(cell, {"text/html": table._repr_html_(), "text/plain": repr(table)})
    for cell in code:
        for title in (pattern.replace("\\", "") for pattern in _named(cell.source, "picture")):
            if (path := results.picture_path(title)).exists():
                png = base64.b64encode(path.read_bytes()).decode()
                show(cell, {"image/png": png, "text/plain": "Invented fingers, as recorded."})
    notice = "This study has **not been recorded** yet, so the page shows its code alone."
    if about:
        notice = (
            "The book does not run this page. Its results were **recorded** on {date} at commit "
            "`{commit}`, with `{command}`. Data: {data}. Seed: {seed}. Hardware: {hardware}."
        ).format(**about)
    notebook.cells.insert(1, nbformat.v4.new_markdown_cell(f"> {notice}"))
    notebook.metadata = {"kernelspec": notebook.metadata.kernelspec}
    return notebook
