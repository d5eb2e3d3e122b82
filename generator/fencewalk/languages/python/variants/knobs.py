"""The values in a script that the search may replace, and those that it may add."""

import ast
import re
from collections.abc import Iterator

from fencewalk.languages.python.source import last_name
from fencewalk.languages.python.variants.code import EXPECT, Code, bound, literal, used
from fencewalk.languages.python.variants.facts import Facts, Parameter
from fencewalk.languages.variants import IT, Knob, Value

MAX_ITEMS = 5
# Methods whose own string is the input.
_OF_TEXT = ("format", "encode", "decode", "split", "splitlines", "strip", "lstrip", "replace")
_TYPICAL: dict[str, tuple[Value, ...]] = {
    "bool": (True, False),
    "int": (1, 2, 0, 10),
    "float": (0.5, 2.0),
    "str": ("a", ""),
    "bytes": (b"a", b""),
    "list|sequence|iterable|collection": (["a"], [], [1, 2]),
    "tuple": (("a",), ()),
    "dict|mapping": ({"a": "b"}, {}),
}
_PLAIN_TYPES = {"Any", "None", "NoneType", "Optional", "Union", "Hashable", "Text", "AnyStr"}
_PLAIN_TYPES |= {"List", "Dict", "Tuple", "Set", "Sequence", "Iterable", "Mapping", "Collection"}


def typical(annotation: str) -> tuple[Value, ...]:
    """Values of a type, by the words in its annotation; the outermost type's first."""
    if "Literal[" in annotation:
        return tuple(re.findall(r"""['"]([\w -]+)['"]""", annotation.partition("Literal[")[2]))
    # A plain value is no stand-in for an object inside a container.
    if _names_a_class(annotation.partition("[")[2]):
        annotation = re.sub(r"\b(?!Optional|Union)\w+\[[^\]]*\]", "", annotation)
    places = {
        found.start(): values
        for words, values in _TYPICAL.items()
        if (found := re.search(rf"\b({words})\b", annotation, re.IGNORECASE))
        if annotation[: found.start()].count("[") <= len(re.findall("Optional|Union", annotation))
    }
    return tuple(value for place in sorted(places) for value in places[place])


def _names_a_class(annotation: str) -> bool:
    return bool(set(re.findall(r"\b[A-Z]\w+", annotation)) - _PLAIN_TYPES)


def named_values(tree: ast.AST, facts: Facts) -> Iterator[tuple[str, ast.expr]]:
    """The arguments and the assigned values within one node, with the names that take them."""
    match tree:
        case ast.Call(func, arguments, keywords):
            signature = facts.signature(func) or []
            names = [one["name"] for one in signature]
            yield from zip([*names, *[""] * len(arguments)], arguments, strict=False)
            yield from ((one.arg or "", one.value) for one in keywords)
            if isinstance(func, ast.Attribute) and func.attr in _OF_TEXT and literal(func.value):
                yield "", func.value
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            yield last_name(target), value
        case ast.AugAssign(_, _, value):
            yield "", value
        case ast.BinOp(left, _, right):
            yield from (("", left), ("", right))
        case ast.Subscript(_, ast.Constant(str()) as key, ast.Load()):
            yield "", key


def with_parts(name: str, node: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    yield name, node
    if isinstance(node, ast.List | ast.Tuple | ast.Set):
        for item in node.elts[:MAX_ITEMS]:
            yield from with_parts(name, item)
    elif isinstance(node, ast.Dict):
        for key, item in list(zip(node.keys, node.values, strict=True))[: 2 * MAX_ITEMS]:
            yield from with_parts(str(key.value) if isinstance(key, ast.Constant) else "", item)


def knobs(code: Code, facts: Facts) -> list[Knob]:
    found: list[Knob] = []
    set_here = {
        last_name(node.targets[0])
        for node in code.inputs()
        if isinstance(node, ast.Assign) and literal(node.value)
    }
    readers = (one for one in code.inputs() if isinstance(one, ast.Name | ast.JoinedStr))
    # A variable that only a helper's expected value reads is no input.
    expected = used(code.tree).difference(*map(used, readers)) if EXPECT in code.text else set()
    for node in code.inputs():
        is_expected = isinstance(node, ast.Assign) and bound(node) & expected
        if isinstance(node, ast.JoinedStr) or is_expected:
            continue
        for name, value in (p for one in named_values(node, facts) for p in with_parts(*one)):
            own = literal(value)
            if not own and last_name(value) not in set_here and _is_data(value, code):
                own = literal(facts.values.get(ast.unparse(value)))
            if isinstance(value, ast.JoinedStr):
                found.append(Knob(*code.span(value), _template(value), name, "f{}"))
            elif not _is_dedented(node):
                found += [Knob(*code.span(value), one, name) for one in own]
        if isinstance(node, ast.Call):
            found += _left_out(code, node, facts)
    return [*found, *_attributes(code, facts)]


def _template(node: ast.JoinedStr) -> str:
    """An f-string's text, with its fields in their braces."""
    return "".join(
        re.sub(r"[{}]", r"\g<0>\g<0>", str(part.value))
        if isinstance(part, ast.Constant)
        else ast.unparse(part)
        for part in node.values
    )


def _is_data(node: ast.expr, code: Code) -> bool:
    """It names a value that was made elsewhere, or it only tidies a literal."""
    if isinstance(node, ast.Name | ast.Attribute):
        return ast.unparse(node).partition(".")[0] not in bound(code.tree)
    return _is_dedented(node) or isinstance(node, ast.BinOp)


def _is_dedented(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and last_name(node.func) in ("dedent", "cleandoc")


def unused_parameters(call: ast.Call, facts: Facts) -> list[Parameter]:
    signature = facts.signature(call.func) or []
    given = {one.arg for one in call.keywords}
    return [
        one
        for place, one in enumerate(signature)
        if one["is_optional"] and one["name"] not in given and one["name"][0] != "_"
        if one["kind"] == "KEYWORD_ONLY"
        or (one["kind"] == "POSITIONAL_OR_KEYWORD" and place >= len(call.args))
    ]


def _left_out(code: Code, call: ast.Call, facts: Facts) -> Iterator[Knob]:
    end, comma = code.span(call)[1] - 1, ", " * bool(call.args or call.keywords)
    for one in unused_parameters(call, facts):
        [default] = literal(one["default"]) or [None]
        name = one["name"]
        likely = typical(one["annotation"])
        wants_object = default is None and not likely and _names_a_class(one["annotation"])
        if not (one["members"] or wants_object):
            yield Knob(end, end, default, name, f"{comma}{name}={{}}", likely)


def _attributes(code: Code, facts: Facts) -> Iterator[Knob]:
    start = code.span(code.last)[0]
    for owner, attributes in facts.attributes.items():
        if owner != IT and re.search(rf"\b{re.escape(owner)}\b", code.text[start:]):
            for name, spelled in attributes.items():
                for value in literal(spelled):
                    yield Knob(start, start, value, name, f"{owner}.{name} = {{}}{code.line_break}")
