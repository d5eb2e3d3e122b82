"""Supplies the names that an example uses and does not define."""

import ast
import builtins
import re
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from fencewalk.change.change import Change
from fencewalk.change.git import git
from fencewalk.languages.python.examples.snippets import Snippet, Step

MAX_BORROWED = 8


def complete(snippet: Snippet, earlier: Sequence[Snippet], change: Change | None) -> list[Step]:
    """The steps, after the set-up that they need. Empty if a name can't be found."""
    steps = list(snippet.steps)
    for other in reversed(earlier):
        imports = [
            step for step in other.steps if isinstance(step.code, ast.Import | ast.ImportFrom)
        ]
        setup = [step for step in other.steps if not (step.raises or step.wanted)]
        if other.exception or isinstance(other.steps[-1].code, ast.Expr):
            setup = [step for step in setup if step is not other.steps[-1]]
        missing = _unbound(steps)
        if missing & (_bound(setup) - _bound(imports)):
            steps[:0] = [Step(step.code) for step in setup]
        elif missing & {*_bound(imports)} or (missing and "*" in _bound(imports)):
            steps[:0] = [Step(step.code) for step in imports]
    missing = _unbound(steps)
    if "*" in _bound(steps):
        return steps
    if len(missing) > MAX_BORROWED:
        return []
    text = "\n".join(ast.unparse(step.code) for step in steps)
    borrowed = [_import_of(name, text, change) for name in sorted(missing)]
    if not all(borrowed):
        return []
    return [*(Step(ast.parse(line).body[0]) for line in borrowed), *steps]


def _nodes(steps: Iterable[Step]) -> list[ast.AST]:
    return [node for step in steps for node in ast.walk(step.code)]


def _bound(steps: Iterable[Step]) -> set[str]:
    names = set()
    for node in _nodes(steps):
        if isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.arg):
            names.add(node.arg)
        elif isinstance(name := getattr(node, "name", None), str):
            names.add(name)
    return names


def _unbound(steps: Sequence[Step]) -> set[str]:
    used = {node.id for node in _nodes(steps) if isinstance(node, ast.Name)}
    used |= {step.raises for step in steps if step.raises}
    return used - _bound(steps) - {*dir(builtins), "__file__"}


def _import_of(name: str, code: str, change: Change | None) -> str:
    """The way that the base most often imports it, or else the one place that defines it."""
    if change and name.isascii():
        if module := _own_module(name, code, change):
            return f"import {module}"
        lines = _grep(
            change, "-h", rf"^[ >]*(from [A-Za-z_][^ ]* )?import .*{name}", "*.py", "*.md", "*.rst"
        )
        found = Counter(statement for line in lines if (statement := _binding(line, name)))
        if found:
            return min(found, key=lambda statement: (-found[statement], statement))
        files = _grep(change, "-l", rf"^(async def|def|class) {name}[(:]", "*.py")
        if len(files) == 1:
            module = _module_of(files[0].partition(":")[2])
            if all(map(str.isidentifier, module.split("."))):
                return f"from {module} import {name}"
    return f"import {name}" if name in sys.stdlib_module_names or name == "pytest" else ""


def _own_module(name: str, code: str, change: Change) -> str:
    """The longest dotted path in the code, such as `name.ext.tools`, that is a module."""
    chains = [chain.split(".") for chain in re.findall(rf"(?<![\w.]){name}(?:\.\w+)+", code)]
    wanted = {".".join(chain[:end]) for chain in chains for end in range(1, len(chain))}
    modules = {_module_of(path) for path in change.paths if name in path and path.endswith(".py")}
    return max(sorted(wanted & modules), key=len, default="")


def _module_of(path: str) -> str:
    path = path.rpartition("src/")[2].removesuffix(".py").removesuffix("/__init__")
    return path.replace("/", ".")


def _grep(change: Change, mode: str, pattern: str, *globs: str) -> list[str]:
    arguments = ("grep", "--no-color", "--no-line-number", "--no-column", "-I", "-E", mode)
    output = git(change.checkout, *arguments, pattern, change.base, "--", *globs, check=False)
    return output.decode(errors="replace").splitlines()


def _binding(line: str, name: str) -> str:
    try:
        code = ast.parse(line.lstrip(" >")).body[0]
    except (SyntaxError, ValueError):
        return ""
    if not isinstance(code, ast.Import | ast.ImportFrom):
        return ""
    code.names = [alias for alias in code.names if (alias.asname or alias.name) == name]
    return ast.unparse(code) if code.names else ""
