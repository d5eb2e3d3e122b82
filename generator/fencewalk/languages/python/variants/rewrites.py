"""Edits of a script that are more than a new value: other arguments, and other calls."""

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from keyword import iskeyword

from fencewalk.languages.python.source import last_name
from fencewalk.languages.python.variants.code import (
    EXPECT,
    Code,
    bound,
    is_script,
    literal,
    read,
    used,
)
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import Definition, defaults, parameters
from fencewalk.languages.python.variants.knobs import (
    named_values,
    signature_of,
    typical,
    unused_parameters,
)
from fencewalk.languages.variants import IT, NEW_CALL, Function, Rewrite, Value

MAX_CALLS = 6
_COPYING = re.compile(r"return (\w*\.?(deep)?copy|list|dict|set)\(|\.copy\(\)|\[:\]")
_OPERATORS = {
    "__repr__": "repr({})",
    "__str__": "str({})",
    "__len__": "len({})",
    "__bool__": "bool({})",
    "__iter__": "list({})",
    "__reversed__": "list(reversed({}))",
    "__next__": "next({})",
    "__call__": "{}({})",
    "__getitem__": "{}[{}]",
    "__contains__": "{1} in {0}",
    "__eq__": "{} == {}",
    "__ne__": "{} != {}",
    "__lt__": "{} < {}",
    "__add__": "{} + {}",
    "__sub__": "{} - {}",
    "__or__": "{} | {}",
}


@dataclass(frozen=True)
class Callee:
    """A changed function, and how a test can come by it."""

    function: Function
    node: Definition
    # The statement that imports it, or its class. Empty if it is private.
    statement: str
    # What the project's tests give to a parameter, by its name.
    known: Mapping[str, Sequence[Value]]
    # Keyword arguments that they give to calls which take any.
    passed_on: Mapping[str, str]

    @property
    def owner(self) -> str:
        return self.function.name.rpartition(".")[0]


def rewrites(code: Code, facts: Facts, imported: Callable[[str], str]) -> Iterator[Rewrite]:
    """`imported` puts before some code the imports that it needs."""
    for node in code.inputs():
        if isinstance(node, ast.Call):
            yield from _other_arguments(code, node, facts, imported)
        elif isinstance(node, ast.List | ast.Tuple) and isinstance(node.ctx, ast.Load):
            yield from () if literal(node) else _other_items(code, node)
    yield from _other_steps(code)


def _other_arguments(
    code: Code, call: ast.Call, facts: Facts, imported: Callable[[str], str]
) -> Iterator[Rewrite]:
    def given(arguments: list[ast.expr], keywords: list[ast.keyword]) -> str:
        return imported(code.replaced(call, ast.unparse(ast.Call(call.func, arguments, keywords))))

    for name, value in named_values(call, facts):
        for member in facts.others.get(ast.unparse(value), ()):
            words = f"{member.rpartition('.')[2]} {name}"
            yield Rewrite(imported(code.replaced(value, member)), "another member", words, 1)
        if not literal(value) and re.fullmatch(r"\w+s|data", name) and EXPECT not in used(value):
            yield Rewrite(code.replaced(value, "[]"), "other data", f"no {name}", 1.5)
    for parameter in unused_parameters(call, facts):
        for member in parameter["members"]:
            more = [*call.keywords, ast.keyword(parameter["name"], ast.Name(member))]
            words = f"{member.rpartition('.')[2]} {parameter['name']}"
            yield Rewrite(given(call.args, more), "an optional argument", words, 1.2)
    signature = signature_of(call.func, facts)
    required = {one["name"] for one in signature if not one["is_optional"]}
    for keyword in call.keywords if signature else ():
        if keyword.arg and keyword.arg not in required:
            rest = [one for one in call.keywords if one is not keyword]
            yield Rewrite(
                given(call.args, rest), "an optional argument", f"default {keyword.arg}", 0.8
            )
    if 0 < len(call.args) <= len(signature) and signature[len(call.args) - 1]["is_optional"]:
        words = f"default {signature[len(call.args) - 1]['name']}"
        yield Rewrite(given(call.args[:-1], call.keywords), "an optional argument", words, 0.8)


def _other_items(code: Code, node: ast.List | ast.Tuple) -> Iterator[Rewrite]:
    items = node.elts
    for words, others in (
        ("no items", []),
        ("one item", items[:1]),
        ("repeated item", [*items, items[0]]),
        ("reversed items", items[::-1]),
    ):
        yield Rewrite(
            code.replaced(node, ast.unparse(type(node)(others))), "other data", words, 1.5
        )


def _other_steps(code: Code) -> Iterator[Rewrite]:
    for node in code.inputs():
        match node:
            case ast.Expr(ast.Call(func) as call) | ast.Assign(_, ast.Call(func) as call):
                if EXPECT in used(call) or not isinstance(func, ast.Attribute):
                    continue
                again = f"{ast.unparse(call)}\n{' ' * node.col_offset}{ast.unparse(node)}"
                yield Rewrite(
                    code.replaced(node, again), "a repeated call", f"{func.attr} twice", 1.5
                )
                if isinstance(node, ast.Expr) and node is not code.last:
                    words = f"without {func.attr}"
                    yield Rewrite(code.replaced(node, "pass"), "a dropped call", words, 1)


def sharing(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """Shows what a call does to a container that it is given, and whether it gives out its own."""
    if not isinstance(call := code.subject, ast.Call):
        return
    for name, value in named_values(call, facts):
        if isinstance(value, ast.List | ast.Dict | ast.Set) and name.isidentifier():
            edited = read(code.replaced(value, name))
            opening = f"{name} = {ast.unparse(value)}{code.line_break}"
            if name not in used(code.tree):
                text = edited.replaced(edited.last, opening + ast.unparse(edited.last))
                yield Rewrite(text, "a named argument", f"effect on {name}", 0.6)
    if _COPYING.search(ast.unparse(callee.node)):
        again = f"{ast.unparse(call)}.clear(){code.line_break}{ast.unparse(call)}"
        yield Rewrite(code.replaced(code.last, again), "a later change", "gives a copy", 1.2)


def passing_on(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """The function's options, given to calls that pass on whatever they get."""
    options = defaults(callee.node)
    for call in code.inputs():
        if not isinstance(call, ast.Call):
            continue
        signature = signature_of(call.func, facts)
        if not any(one["kind"] == "VAR_KEYWORD" for one in signature):
            continue
        for one in parameters(callee.node):
            if one.arg not in options or any(one.arg == other.arg for other in call.keywords):
                continue
            for text in _guesses(one, options[one.arg], callee)[:3]:
                more = [*call.keywords, ast.keyword(one.arg, ast.Name(text))]
                edited = code.replaced(call, ast.unparse(ast.Call(call.func, call.args, more)))
                cost = 1 if one.arg in callee.function.new_parameters else 2
                yield Rewrite(edited, "an optional argument", f"with {one.arg}", cost)
        for name, text in callee.passed_on.items() if callee.node.args.kwarg else ():
            if all(name != other.arg for other in call.keywords):
                more = [*call.keywords, ast.keyword(name, ast.Name(text))]
                edited = code.replaced(call, ast.unparse(ast.Call(call.func, call.args, more)))
                yield Rewrite(edited, "an optional argument", f"with {name}", 1.3)


def open_keywords(code: Code, facts: Facts) -> dict[str, str]:
    """The literal keyword arguments that it gives to calls which take any."""
    return {
        keyword.arg: ast.unparse(keyword.value)
        for call in code.inputs()
        if isinstance(call, ast.Call)
        if any(one["kind"] == "VAR_KEYWORD" for one in signature_of(call.func, facts))
        for keyword in call.keywords
        if keyword.arg and literal(keyword.value)
    }


def calls_to(code: Code, facts: Facts, callee: Callee, names: set[str]) -> Iterator[Rewrite]:
    """The function called outright. `names` are those that the test's file has."""
    name, owner = callee.node.name, callee.owner
    if re.search(rf"\b{name}(\(| = )", code.text) or (name[0] == "_" and not name.endswith("__")):
        return
    marks = {last_name(one) for one in callee.node.decorator_list}
    is_bound = bool(owner) and name != "__init__" and not marks & {"classmethod", "staticmethod"}
    for before, receiver in _receivers(code, facts, owner) if is_bound else ():
        for arguments in _arguments(code, callee, skipped=1):
            if template := _OPERATORS.get(name):
                call = template.format(receiver, ", ".join(arguments))
            elif name.endswith("__") or "deleter" in marks:
                continue
            elif "setter" in marks:
                call = (
                    f"{receiver}.{name} = {', '.join(arguments)}{code.line_break}{receiver}.{name}"
                )
            elif any(mark.endswith("property") for mark in marks):
                call = f"{receiver}.{name}"
            else:
                call = f"{receiver}.{name}({', '.join(arguments)})"
            yield Rewrite(before + _awaited(call, callee), NEW_CALL, "", 1.5)
    if not is_bound and callee.statement:
        path = owner if name == "__init__" else callee.function.name
        opening = "" if path.partition(".")[0] in names else f"{callee.statement}\n"
        for arguments in _arguments(code, callee, bool(owner) and "staticmethod" not in marks):
            call = _awaited(f"{path}({', '.join(arguments)})", callee)
            needs_script = is_script(call) and bool(used(ast.parse(call)) & bound(code.tree))
            body = code.replaced(code.last, call) if needs_script else call
            yield Rewrite(opening + body, NEW_CALL, "", 1.5)


def _awaited(call: str, callee: Callee) -> str:
    return f"await {call}" if isinstance(callee.node, ast.AsyncFunctionDef) else call


def _receivers(code: Code, facts: Facts, owner: str) -> Iterator[tuple[str, str]]:
    """Objects of that class, each with the code that goes before a call on it."""
    opening = code.text[: code.span(code.last)[0]]
    for root, classes in facts.classes.items():
        if owner.rpartition(".")[2] not in classes:
            continue
        if root == IT and isinstance(code.subject, ast.Call):
            name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", classes[0]).lower().rpartition("_")[2]
            name = "made" if name in used(code.tree) or iskeyword(name) else name
            yield f"{opening}{name} = {ast.unparse(code.subject)}{code.line_break}", name
        elif root != IT and re.search(rf"\b{re.escape(root)}\b", code.text):
            yield opening if code.subject else code.text + code.line_break, root


def _arguments(code: Code, callee: Callee, skipped: int) -> Iterator[tuple[str, ...]]:
    """For the parameters that must be given: what the script has, and else a guess."""
    options, variables = defaults(callee.node), bound(code.tree) | used(code.tree)
    nearby = [
        ast.unparse(one)
        for node in code.inputs()
        if isinstance(node, ast.Call)
        for one in node.args
        if not isinstance(one, ast.Starred) and EXPECT not in used(one)
    ]
    choices = []
    for one in parameters(callee.node)[skipped:]:
        if one.arg not in options:
            texts = [one.arg] * (one.arg in variables) + _guesses(one, None, callee)[:2]
            texts = list(dict.fromkeys([*texts, *nearby[:2], "'a'", "1"]))[:4]
            is_named = one in callee.node.args.kwonlyargs
            choices.append([f"{one.arg}={text}" if is_named else text for text in texts])
    combinations = itertools.islice(itertools.product(*map(enumerate, choices)), 256)
    for chosen in sorted(combinations, key=lambda one: sum(rank for rank, _ in one))[:MAX_CALLS]:
        yield tuple(text for _, text in chosen)


def _guesses(parameter: ast.arg, default: ast.expr | None, callee: Callee) -> list[str]:
    usual = literal(default)
    annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
    values = [
        *callee.known.get(parameter.arg, ())[:2],
        *typical(annotation or " ".join(type(one).__name__ for one in usual)),
    ]
    return [repr(value) for value in values if repr(value) not in map(repr, usual)]
