"""Imports point one way."""

import ast
from graphlib import TopologicalSorter

from project import ROOT

SOURCE = ROOT / "python_models"
# Each may import only from those before it.
LAYERS = ["core", "estimators", "estimation", "checks", "status", "analysis", "decisions", "result"]


def import_graph():
    """Imports anywhere in a file count, those inside functions and for typing too."""
    files = {
        ".".join(path.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): path
        for path in (SOURCE / "regularized_iv").rglob("*.py")
    }

    def imported(node):
        if isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            return {name if name in files else node.module for name in names}
        return {alias.name for alias in node.names} if isinstance(node, ast.Import) else set()

    return {
        module: set().union(*map(imported, ast.walk(ast.parse(path.read_text())))) & files.keys()
        for module, path in files.items()
    }


def test_no_imports_form_a_circle():
    graph = import_graph()
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph) > 50


def test_no_layer_imports_from_a_later_one():
    def layer(module):
        part = [*module.split("."), ""][1]
        return LAYERS.index(part) if part in LAYERS else float("nan")

    graph = import_graph()
    assert [(a, b) for a in graph for b in graph[a] if layer(a) < layer(b)] == []
