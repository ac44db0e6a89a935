"""Imports follow the layers, and commands load only the heavy libraries that they need."""

import ast
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "e2tui"
LAYERS = [
    ["errors"],
    ["system", "validation"],
    ["options"],
    ["puzzle"],
    ["search"],
    ["rendering", "similarity"],
    ["analysis", "io", "lab"],
    ["storage"],
    ["runtime"],
    ["batch", "benchmark", "tui", "tuning"],
    ["cluster", "count", "report"],
    ["cli"],
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


@cache
def list_declarations(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return [node for node in nodes if isinstance(node, ast.Import | ast.ImportFrom | ast.ClassDef)]


def list_imports(path):
    for node in list_declarations(path):
        if isinstance(node, ast.ImportFrom):
            yield node.module
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def list_loaded_modules(code):
    script = f"import sys, atexit\natexit.register(lambda: print(*sys.modules))\n{code}"
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(process.stdout.splitlines()[-1].split())


def test_packages_import_only_those_below_them():
    upward = [
        f"{path.relative_to(PACKAGE)} imports {module}"
        for path in PACKAGE.glob("*/**/*.py")
        for package in [path.relative_to(PACKAGE).parts[0]]
        for module in list_imports(path)
        if module.startswith("e2tui.") and module.split(".")[1] != package
        if LEVEL[module.split(".")[1]] >= LEVEL[package]
    ]
    assert upward == []


@pytest.mark.parametrize(
    ("arguments", "forbidden"),
    [
        (["--help"], {"numba", "numpy", "textual"}),
        (["info", "official"], {"numba", "textual"}),
        (["run", "4x4", "--rounds", "1"], {"textual", "distributed"}),
    ],
)
def test_commands_load_only_what_they_need(arguments, forbidden):
    loaded = list_loaded_modules(
        f"sys.argv[1:] = {arguments}\nfrom e2tui.cli.app import main\nmain()"
    )
    assert "typer" in loaded
    assert not loaded & forbidden


def test_the_screens_never_load_numba():
    loaded = list_loaded_modules(
        "import e2tui.tui.app, e2tui.tui.screens.lab, e2tui.cli.execution.background"
    )
    assert "textual" in loaded
    assert "numba" not in loaded


def test_each_class_name_is_defined_once():
    names = Counter(
        node.name.lstrip("_")
        for path in PACKAGE.rglob("*.py")
        for node in list_declarations(path)
        if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []


def test_compiled_code_lies_in_the_directories_that_the_cache_key_covers():
    compiled = {
        path
        for path in PACKAGE.rglob("*.py")
        if "e2tui.search.kernels.jit" in list_imports(path) or "numba" in list_imports(path)
    }
    assert compiled
    assert compiled <= set(PACKAGE.glob("**/kernels/*.py"))
