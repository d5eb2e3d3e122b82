"""Break a statement that is too long for a line, as a formatter would."""

import ast

from fencewalk.languages.python.witness.guest.literals import quote
from fencewalk.languages.python.witness.guest.syntax import Source, indent, parse

WIDTH = 88


def wrap(step: str, margin: int) -> str:
    source = parse(step)
    node = source.tree.body[0]
    value = getattr(node, "value", None)
    if isinstance(node, ast.Assert) and isinstance(node.test, ast.Compare):
        value = node.test.comparators[-1]
    if value is None or "\n" in step or margin + len(step) <= WIDTH:
        return step
    return source.edit((value, _broken(source, value, margin)))


def _broken(source: Source, node: ast.expr, margin: int) -> str:
    def item(child: ast.expr, prefix: str = "") -> str:
        fits = margin + 5 + len(prefix + source.of(child)) <= WIDTH
        return prefix + (source.of(child) if fits else _broken(source, child, margin + 4))

    if isinstance(node, ast.Constant) and isinstance(node.value, str) and "\n" in node.value[:-1]:
        return "(\n" + indent("\n".join(map(quote, node.value.splitlines(keepends=True)))) + "\n)"
    if isinstance(node, ast.List | ast.Tuple | ast.Set) and node.elts:
        opening, closing = tuple({ast.List: "[]", ast.Tuple: "()", ast.Set: "{}"}[type(node)])
        items = [item(child) for child in node.elts]
    elif isinstance(node, ast.Dict) and node.keys:
        opening, closing = "{", "}"
        pairs = zip(node.keys, node.values, strict=True)
        items = [item(value, f"{source.of(key)}: " if key else "**") for key, value in pairs]
    elif isinstance(node, ast.Call) and (node.args or node.keywords):
        opening, closing = f"{source.of(node.func)}(", ")"
        items = [item(child) for child in node.args]
        items += [item(one.value, f"{one.arg}=" if one.arg else "**") for one in node.keywords]
    else:
        return source.of(node)
    together = ", ".join(items)
    fits = "\n" not in together and margin + 4 + len(together) <= WIDTH and len(items) > 1
    inside = together if fits else "\n".join(f"{one}," for one in items)
    return f"{opening}\n{indent(inside)}\n{closing}"
