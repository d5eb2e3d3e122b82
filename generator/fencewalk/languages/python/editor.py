"""Places, checks and writes new tests for a Python project."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from fencewalk.change.change import Change
from fencewalk.languages.formatters import configured_width, format_job, settings_around
from fencewalk.languages.host import Host
from fencewalk.languages.interface import (
    Example,
    Inspection,
    TestEditor,
)
from fencewalk.languages.python.compiler import Compiler, unparse
from fencewalk.languages.python.host import PythonHost
from fencewalk.languages.python.inspection import inspect_test
from fencewalk.languages.python.layout import import_name
from fencewalk.languages.python.runners.guest import GuestRunner
from fencewalk.languages.python.source import parse
from fencewalk.paths import relative
from fencewalk.record.base import file_of
from fencewalk.sandbox.interface import Job

_CODING_LINE = re.compile(r"\A((?:#.*\n)?#.*?coding[:=][ \t]*)[-\w.]+")
_SETTINGS = (
    "pyproject.toml", "ruff.toml", ".ruff.toml", "setup.cfg", ".flake8", "tox.ini", "noxfile.py",
    "Makefile", "justfile", ".pre-commit-config.yaml",
)  # fmt: skip
# Many projects have ruff only lint, so its settings alone are no sign.
_FORMATTERS = {
    "ruff": (re.compile(r"""ruff["', .-]+format|(?m:^\[format\])"""), ("format", "--no-cache")),
    "black": (re.compile(r"""\[tool\.black|id: black|(?m:^\s+(-m )?black )"""), ()),
}


class PythonEditor(TestEditor):
    def __init__(self, runner: GuestRunner, compiler: Compiler) -> None:
        self._compiler = compiler
        self._runner = runner
        self._change = runner.change

    def new_test_path(self, near: str | None, name: str) -> str:
        return self._runner.new_test_path(near, name)

    def importable_names(self, path: str, source: bytes) -> list[str]:
        with self._compiler.in_use():
            return importable_names(self._change, path, source)

    def inspect_test(self, path: str, source: str, beside: str = "") -> Inspection:
        with self._compiler.in_use():
            return inspect_test(self._change, source, beside)

    def host(self, beside: str, data: bytes) -> Host:
        width = configured_width(settings_around(self._change, file_of(beside), _SETTINGS))
        return PythonHost(beside, data, width, self._compiler)

    def format_job(self, path: str, code: str) -> Job | None:
        settings, python = settings_around(self._change, path, _SETTINGS), self._runner.python
        texts = "\n".join([*settings, *settings.values()])
        for package, (sign, arguments) in _FORMATTERS.items():
            if sign.search(texts) and (python.path.parent / package).is_file():
                folder = self._runner.root
                name = f"--stdin-filename={relative(path, folder)}"
                argv = (str(python.path), "-m", package, *arguments, "--quiet", name, "-")
                return format_job(argv, folder, code, python.env)
        return None

    def fit_test(self, source: str) -> str:
        source = _CODING_LINE.sub(r"\1utf-8", source)
        with self._compiler.in_use():
            return self._runner.in_own_style(source) or source

    def issue_examples(self, issue: str) -> list[Example]:
        from fencewalk.languages.python.examples import issue_examples

        with self._compiler.in_use():
            return [
                replace(example, source=source)
                for example in issue_examples(issue, self._change)
                if (source := self._runner.in_own_style(example.source))
            ]


def importable_names(change: Change, path: str, source: bytes) -> list[str]:
    """One import statement a name, through the outermost package that offers it."""
    start, module = import_name(change, path)
    tree = parse(source)
    homes = {name: module for name in _defined(tree.body) if not name.startswith("_")}
    if path.endswith("__init__.py"):
        homes |= dict.fromkeys(_declared(tree), module)
    package = module.rpartition(".")[0]
    while package:
        init = PurePosixPath(start, *package.split("."), "__init__.py")
        for origin, name in _passed_on(parse(change.read(str(init))), package):
            for found in list(homes) if name == "*" else [name]:
                hidden = name == "*" and _declared(tree) and found not in _declared(tree)
                if found in homes and origin in (module, homes[found]) and not hidden:
                    homes[found] = package
        package = package.rpartition(".")[0]
    return [f"from {home} import {name}" for name, home in homes.items()]


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    for node in body:
        if isinstance(node, ast.If):
            test = unparse(node.test)
            runs = "TYPE_CHECKING" not in test and "__main__" not in test
            yield from _top_level((node.body if runs else []) + node.orelse)
        elif isinstance(node, ast.Try):
            yield from _top_level(node.body + node.orelse)
        else:
            yield node


def _defined(body: list[ast.stmt]) -> Iterator[str]:
    for node in _top_level(body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
        elif isinstance(node, ast.Assign):
            yield from (target.id for target in node.targets if isinstance(target, ast.Name))
        elif isinstance(node, ast.AnnAssign) and node.value and isinstance(node.target, ast.Name):
            yield node.target.id


def _declared(tree: ast.Module) -> list[str]:
    """The names in `__all__`."""
    return [
        item.value
        for node in tree.body
        if isinstance(node, ast.Assign) and unparse(node.targets[0]) == "__all__"
        for item in getattr(node.value, "elts", [])
        if isinstance(item, ast.Constant) and isinstance(item.value, str)
    ]


def _passed_on(tree: ast.Module, package: str) -> Iterator[tuple[str, str]]:
    """What a package's `__init__.py` imports under its own name, and from which module."""
    for node in _top_level(tree.body):
        if isinstance(node, ast.ImportFrom):
            parts = package.split(".")
            above = parts[: len(parts) - node.level + 1] if node.level else []
            origin = ".".join([*above, *filter(None, [node.module])])
            yield from ((origin, a.name) for a in node.names if a.asname in (None, a.name))
