"""Write a witness as a test file that stands alone, with only what it needs of its seed's file."""

import ast
import builtins
import sys
from collections.abc import Iterable, Sequence

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.witness.found import Steps
from fencewalk.languages.python.witness.guest.syntax import (
    FUNCTIONS,
    IMPORTS,
    Source,
    binds,
    indent,
    is_autouse,
    last_name,
    mentions,
    parameters,
    parse,
    reads,
    statement,
)
from fencewalk.languages.python.witness.wrapping import wrap

# pytest and unittest look these up by name.
_HOOKS = {
    "pytestmark", "setup_module", "teardown_module", "setup_function", "teardown_function",
    "setUpModule", "tearDownModule", "setup", "teardown", "setup_method", "teardown_method",
    "setup_class", "teardown_class", "setUp", "tearDown", "setUpClass", "tearDownClass",
    "asyncSetUp", "asyncTearDown", "setUpTestData",
}  # fmt: skip
_DEFINITIONS = ("@", "def ", "async def ", "class ")


def write_test(test: Steps, name: str, seed_file: str, own_packages: set[str]) -> str:
    seed, frame = parse(seed_file), test.frame
    imports = [step for step in test.steps if isinstance(statement(step), IMPORTS)]
    steps = [step for step in test.steps if step not in imports]
    used = reads(parse(f"async def test():\n{indent(chr(10).join(steps))}").tree)
    classes = [node for node in seed.tree.body if isinstance(node, ast.ClassDef)]
    owner = next((node for node in classes if node.name == frame.class_name), None)
    fixtures = [one for one in dict.fromkeys([*frame.fixtures, "capsys"]) if one in used]
    members = (
        _needed(owner.body, {*fixtures, *_on_self(parse("\n".join(steps)).tree)}) if owner else []
    )
    if owner and "self" not in used and not members:
        owner = None
    margin = 8 if owner else 4
    header = f"def {name}({', '.join([*(['self'] if owner else []), *frame.injected, *fixtures])}):"
    lines = [f"@{decorator}" for decorator in (*frame.drivers, *frame.decorators)]
    lines += [f"async {header}" if frame.is_async else header]
    code = "\n".join([*lines, indent(_body([wrap(step, margin) for step in steps]))])
    if owner:
        bases = f"({', '.join(map(seed.of, owner.bases))})" if owner.bases else ""
        code = f"class {owner.name}{bases}:\n" + indent("\n\n".join([*map(seed.of, members), code]))
    return _with_context(code, imports, seed, own_packages)


def _body(steps: list[str]) -> str:
    """Blank lines go before a longer test's check, between checks, and around definitions."""
    checks = [n for n, step in enumerate(steps[:-1]) if step.startswith("assert ")]
    gaps = [n + 1 for n in checks if not steps[n + 1].startswith("assert ")]
    if not checks and len(steps) > 2:
        gaps = [len(steps) - 1]
    defining = [n for n, step in enumerate(steps) if step.startswith(_DEFINITIONS)]
    gaps += [place for n in defining for place in (n, n + 1) if place]
    return "\n".join("\n" * (n in gaps) + step for n, step in enumerate(steps))


def _on_self(node: ast.AST) -> set[str]:
    found = [child for child in ast.walk(node) if isinstance(child, ast.Attribute)]
    return {child.attr for child in found if last_name(child.value) in ("self", "cls")}


def _wants(node: ast.AST) -> set[str]:
    """The names that code reads, and the fixtures that it asks for."""
    wanted = reads(node)
    for child in ast.walk(node):
        if isinstance(child, FUNCTIONS) and (
            child.name.startswith("test") or "fixture" in map(last_name, child.decorator_list)
        ):
            wanted |= set(parameters(child))
        if isinstance(child, ast.Call) and last_name(child) == "usefixtures":
            wanted |= {
                given.value
                for given in child.args
                if isinstance(given, ast.Constant) and isinstance(given.value, str)
            }
    return wanted


def _needed(body: Sequence[ast.stmt], wanted: set[str]) -> list[ast.stmt]:
    """The statements that define the wanted names, and what those need in turn."""
    kept: list[ast.stmt] = []
    wanted = wanted | _HOOKS
    while more := [
        node
        for node in body
        if node not in kept and (binds(node) & wanted or is_autouse(node) or _sets_up_imports(node))
    ]:
        kept += more
        wanted = wanted.union(*map(_wants, more), *map(_on_self, more))
    return [node for node in body if node in kept]


def _sets_up_imports(node: ast.stmt) -> bool:
    is_call = isinstance(node, ast.Expr) and isinstance(node.value, ast.Call)
    return is_call and {"sys", "path"} <= mentions(node)


def _with_context(code: str, imports: list[str], seed: Source, own_packages: set[str]) -> str:
    test = statement(code)
    top = [node for node in seed.tree.body if binds(node) != binds(test)]
    defined = {name for node in top for name in binds(node)}
    added = [statement(line) for line in imports if not binds(statement(line)) <= defined]
    kept = _needed(top, _wants(test) - {name for node in added for name in binds(node)})
    wanted = _wants(test).union(*map(_wants, kept))
    others = [node for node in kept if not isinstance(node, IMPORTS)]
    known = defined | {name for node in added for name in binds(node)} | set(dir(builtins))
    unknown = sorted(reads(test).union(*map(reads, others)) - known)
    stars = [node for node in top if "*" in binds(node) and unknown]
    if len(stars) == 1:
        stars = [statement(seed.of(stars[0]).replace("*", ", ".join(unknown)))]
    future = [node for node in top if getattr(node, "module", "") == "__future__" and others]
    nodes = [*future, *(node for node in kept if isinstance(node, IMPORTS)), *stars, *added]
    lines = _import_block(nodes, wanted | {"*", "annotations"}, own_packages)
    parts = [lines, *map(seed.of, others), code]
    if any(map(_sets_up_imports, others)):
        # The project can only be imported after these.
        early = [node for node in nodes if _package(node) in sys.stdlib_module_names]
        last = max(index for index, node in enumerate(others) if _sets_up_imports(node)) + 1
        parts = [
            _import_block(early, wanted, own_packages),
            "\n".join(map(seed.of, others[:last])),
            _import_block(
                [node for node in nodes if node not in early], wanted | {"*"}, own_packages
            ),
            *map(seed.of, others[last:]),
            code,
        ]
    return "\n\n\n".join(filter(None, parts)) + "\n"


def _package(node: ast.stmt) -> str:
    if isinstance(node, ast.ImportFrom):
        return "." if node.level else (node.module or "").partition(".")[0]
    return node.names[0].name.partition(".")[0] if isinstance(node, ast.Import) else ""


def _import_block(nodes: Iterable[ast.stmt], wanted: set[str], own_packages: set[str]) -> str:
    """Only the wanted names: the standard library, then other packages, then the project."""
    names: dict[tuple[int, bool, str], set[str]] = {}
    for node in nodes:
        package = _package(node)
        section = (
            3 if package in {".", *own_packages} else 1 if package in sys.stdlib_module_names else 2
        )
        section = 0 if package == "__future__" else section
        for alias in getattr(node, "names", ()):
            if (alias.asname or alias.name).partition(".")[0] not in wanted:
                continue
            written = unparse(alias)
            if isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                names.setdefault((section, True, module), set()).add(written)
            else:
                names[section, False, written] = set()
    sections: dict[int, list[str]] = {}
    for (section, is_from, module), taken in sorted(names.items()):
        listed = "*" if "*" in taken else ", ".join(sorted(taken))
        line = f"from {module} import {listed}" if is_from else f"import {module}"
        sections.setdefault(section, []).append(line)
    return "\n\n".join("\n".join(lines) for lines in sections.values())
