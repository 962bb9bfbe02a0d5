"""The folders depend on one another as "Contributing" says."""

import ast
import graphlib
import importlib.util
from pathlib import Path

import allocation as al

PACKAGE = Path(al.__file__).parent
TREES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
}


def imports(module):
    """List what a module imports, even inside a function or only for types."""
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            written = "." * node.level + (node.module or "")
            source = importlib.util.resolve_name(written, module.rpartition(".")[0])
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)


def importers(prefix):
    return {module for module in TREES if any(i.startswith(prefix) for i in imports(module))}


def folders(modules):
    return {module.split(".")[1] for module in modules} - {"__init__"}


def test_nothing_imports_in_a_circle():
    graph = {module: set(imports(module)) & set(TREES) for module in TREES}
    order = list(graphlib.TopologicalSorter(graph).static_order())
    assert order.index("allocation.core.linalg") < order.index("allocation.models.ols")


def test_each_folder_knows_only_those_beneath_it():
    assert folders(importers("allocation.models")) == {"models"}
    assert folders(importers("allocation.results")) == {"models", "results"}
    assert folders(importers("allocation.inputs")) == {"models", "results", "inputs"}
    assert "core" not in folders(importers("pandas"))


def test_formulaic_stays_on_the_way_in():
    assert folders(importers("formulaic")) == {"inputs"}


def test_only_its_owner_reads_a_private_field():
    reads = [
        f"{module}: {ast.unparse(node)}"
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and node.attr.startswith("_")
        and not node.attr.startswith("__")
        and node.attr not in ("_getframe", "_replace")
        and ast.unparse(node.value) != "self"
    ]
    assert reads == []
