import ast

import spoofkit
from spoofkit.runtime.files import PACKAGE

ORDER = "runtime data ridges nets master impression texture synthesis detector evaluation leakage"
ORDER = [*ORDER.split(), "workflows", "book", "cli"]


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{name.name}".split(".") for name in node.names)
        elif isinstance(node, ast.Import):
            yield from (name.name.split(".") for name in node.names)


def test_each_folder_imports_only_from_those_above_it():
    paths = [path.relative_to(PACKAGE) for path in PACKAGE.rglob("*.py")]
    layers = {path: path.with_suffix("").parts[0] for path in paths if str(path)[0] != "_"}
    assert set(layers.values()) == set(ORDER)
    for path, layer in layers.items():
        used = {name[1] for name in imported(PACKAGE / path) if name[0] == "spoofkit" and name[1:]}
        assert used <= set(ORDER[: ORDER.index(layer) + 1]), path


def test_ridge_analysis_holds_no_network():
    assert not any(n[0] == "torch" for path in PACKAGE.glob("ridges/*.py") for n in imported(path))


def test_every_public_name_completes_and_shows_an_example():
    assert {"Generator", "evaluate"} <= set(dir(spoofkit)) and "Any" not in dir(spoofkit)
    names = set(spoofkit.__all__) - {"SpoofkitError"}
    assert [name for name in names if ">>>" not in getattr(spoofkit, name).__doc__] == []
