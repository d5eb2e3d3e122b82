"""Rewrites a test file in pytest's style as a `TestCase`, for projects that have no pytest."""

import ast
import re
from collections.abc import Iterator
from textwrap import dedent

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.source import Source, dotted_name

_Function = ast.FunctionDef | ast.AsyncFunctionDef
# A span of the source's bytes, and its new text.
_Edit = tuple[int, int, str]
_COMPARISONS = {
    ast.Eq: "assertEqual",
    ast.NotEq: "assertNotEqual",
    ast.Is: "assertIs",
    ast.IsNot: "assertIsNot",
    ast.In: "assertIn",
    ast.NotIn: "assertNotIn",
}
_PRINTED = dedent("""
    def printed(stream):
        text = stream.getvalue()
        stream.seek(0)
        stream.truncate()
        return text
""")
_WIDTH = 88


def as_test_case(text: str, module: str) -> str | None:
    """`module` gives the base class. None if the file needs more of pytest than can be replaced."""
    try:
        source = Source(text.encode(errors="replace"))
        text = _apply(source, list(_checks(source)))
        text = _in_classes(Source(text.encode()), module)
        tree = Source(text.encode()).tree
    except SyntaxError:
        return None
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return None if names & {"pytest", "capsys"} else text


def _tests(body: list[ast.stmt]) -> Iterator[_Function]:
    for node in body:
        if isinstance(node, _Function) and node.name.startswith("test"):
            yield node
        elif isinstance(node, ast.ClassDef) and node.bases:
            yield from _tests(node.body)


def _checks(source: Source) -> Iterator[_Edit]:
    """A bare `assert` would fail there without showing the values."""
    for test in _tests(source.tree.body):
        # A nested class has its own `self`.
        inner = [node for node in ast.walk(test) if isinstance(node, ast.ClassDef)]
        skipped = {node for owner in inner for node in ast.walk(owner)}
        for node in ast.walk(test):
            if isinstance(node, ast.Assert) and not node.msg and node not in skipped:
                yield *source.span(node), _assertion(source, node)
            elif isinstance(node, ast.Call) and dotted_name(node.func) == "pytest.raises":
                yield from [] if node.keywords else [(*source.span(node.func), "self.assertRaises")]


def _assertion(source: Source, node: ast.Assert) -> str:
    test = node.test
    method, operands = "assertTrue", [source.segment(test)]
    if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
        method, operands = "assertFalse", [source.segment(test.operand)]
    elif isinstance(test, ast.Compare) and not test.ops[1:] and type(test.ops[0]) in _COMPARISONS:
        [right] = test.comparators
        method = _COMPARISONS[type(test.ops[0])]
        operands = [source.segment(test.left), source.segment(right)]
        if method in ("assertIs", "assertIsNot") and operands[1] == "None":
            method, operands = f"{method}None", operands[:1]
        elif method == "assertEqual" and (number := _approximated(right)) is not None:
            delta = f"delta={max(abs(number) * 1e-6, 1e-12):.0e}"
            method, operands = "assertAlmostEqual", [operands[0], repr(number), delta]
    line = f"self.{method}({', '.join(operands)})"
    margin = " " * node.col_offset
    if len(margin + line) + 4 <= _WIDTH or "\n" in line:
        return line
    return "".join(
        [f"self.{method}(", *(f"\n{margin}    {one}," for one in operands), f"\n{margin})"]
    )


def _approximated(node: ast.expr) -> float | None:
    if isinstance(node, ast.Call) and dotted_name(node.func) == "pytest.approx" and node.args:
        text = unparse(node.args[0])
        if not node.keywords and re.fullmatch(r"-?\d+(\.\d+)?(e[-+]\d+)?", text):
            return float(text)
    return None


def _in_classes(source: Source, module: str) -> str:
    body = source.tree.body
    edits: list[_Edit] = []
    imports: list[str] = []
    for test in _tests(body):
        code, needs = _method(source, test, is_plain=test in body)
        imports += needs
        if test in body:
            is_async = isinstance(test, ast.AsyncFunctionDef) and module == "unittest"
            base = "IsolatedAsyncioTestCase" if is_async else "TestCase"
            imports.append(f"from {module} import {base}")
            name = "".join(word.title() for word in test.name.split("_")[1:])
            code = f"class Test{name}({base}):\n{_indented(code)}"
        edits.append((source.start_of(test), source.span(test)[1], code))
    for node in body:
        if isinstance(node, ast.Import) and source.segment(node) == "import pytest":
            edits.append((source.span(node)[0], source.span(node)[1] + 1, ""))
    text = _apply(source, edits)
    helper = f"\n{_PRINTED}" if "import io" in imports else ""
    return _with_imports(text.lstrip("\n"), imports) + helper


def _method(source: Source, test: _Function, *, is_plain: bool) -> tuple[str, list[str]]:
    """The test's text with `self`, and the imports that it then needs."""
    code = source.data[source.start_of(test) : source.span(test)[1]].decode()
    if is_plain:
        opening = rf"(?m)^((?:async )?def {test.name}\()"
        code = re.sub(opening, r"\1self, " if test.args.args else r"\1self", code, count=1)
    if "capsys" not in [one.arg for one in test.args.args[-1:]]:
        return code, []
    code = code.replace("capsys.readouterr().out", "printed(stdout)").replace("capsys", "stdout", 1)
    patch = '@mock.patch("sys.stdout", new_callable=io.StringIO)'
    return f"{patch}\n{' ' * test.col_offset}{code}", ["import io", "from unittest import mock"]


def _indented(code: str) -> str:
    """But for the lines inside a string, whose spaces are its value."""
    strings = [
        range(node.lineno + 1, (node.end_lineno or 0) + 1)
        for node in ast.walk(Source(code.encode()).tree)
        if isinstance(node, ast.Constant | ast.JoinedStr)
    ]
    return "\n".join(
        f"    {line}" if line and not any(number in lines for lines in strings) else line
        for number, line in enumerate(code.split("\n"), 1)
    )


def _with_imports(text: str, imports: list[str]) -> str:
    """Ahead of the others, but after a docstring and `__future__`."""
    source = Source(text.encode())
    new = sorted(
        {*imports} - {*text.split("\n")}, key=lambda one: ("django" in one, "from" in one, one)
    )
    first = next(
        (
            node
            for node in source.tree.body
            if not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
            and getattr(node, "module", "") != "__future__"
        ),
        None,
    )
    if not new or first is None:
        return text
    gap = "\n\n" if isinstance(first, ast.Import | ast.ImportFrom) else "\n\n\n"
    start = source.start_of(first)
    return re.sub(
        r"\n{4,}(?=class )", "\n\n\n", _apply(source, [(start, start, "\n".join(new) + gap)])
    )


def _apply(source: Source, edits: list[_Edit]) -> str:
    data = source.data
    for start, end, text in sorted(edits, reverse=True):
        data = data[:start] + text.encode() + data[end:]
    return data.decode()
