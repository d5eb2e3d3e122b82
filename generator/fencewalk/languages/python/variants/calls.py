"""Calls a changed function outright, where a script reaches it only indirectly or not at all."""

import ast
import contextlib
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from keyword import iskeyword

from fencewalk.languages.python.source import last_name
from fencewalk.languages.python.variants.code import Code, bound, is_script, literal, used
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import (
    Definition,
    Surroundings,
    defaults,
    parameters,
)
from fencewalk.languages.python.variants.knobs import typical
from fencewalk.languages.variants import IT, NEW_CALL, OLD_CALL, Function, Rewrite, Value

MAX_CALLS = 6
# The costs of an input from the project's own code or docs, a guessed one, and a guessed object.
SEEN, GUESSED, GUESSED_OBJECT = 0.8, 1.5, 1.0
# And that of an object which a script has only as the attribute of another.
PART = 0.2
_CALLBACK = re.compile(r"(\w+_)?(callback|func|function|fn|f|handler|hook|receiver|listener)")
_USUAL_TYPES = {
    "tuple": r"args",
    "dict": r"kwargs|options",
    "str": r"(\w+_)?(text|string|name|path|url|key|prefix|suffix|word|line)",
    "int": r"n|(\w+_)?(count|size|index|width|length|limit)",
}
# For a parameter that is written to. It gets a variable, so that what it holds can be checked.
_STREAM = "io.StringIO()"
# How code uses a parameter, written `@`, of each type.
_USES = {
    "dict": r"@\.(items|keys|values|get|setdefault|update)\(|\*\*@\b|@\[['\"]",
    "str": r"@\.(lower|upper|[lr]?strip|r?split|(starts|ends)with|encode|replace|partition)\(",
    "bytes": r"@\.decode\(",
    "list": r"for [^:]* in (enumerate\()?@[):]|@\.(append|extend|sort)\(|\.join\(@\)",
    "int": r"range\(@\)|@ ([-+*/%]|[<>]=?) \d",
}
_BINARY = {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "add": "+",
    "sub": "-",
    "mul": "*",
    "truediv": "/",
    "or": "|",
    "and": "&",
    "xor": "^",
}
_BUILT_IN = ("repr", "str", "bytes", "len", "bool", "int", "float", "next")
_SPECIAL = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in _BINARY.items()},
    **{f"r{name}": f"{{1}} {sign} {{0}}" for name, sign in _BINARY.items()},
    **{name: f"{name}({{0}})" for name in _BUILT_IN},
    "iter": "list({0})",
    "reversed": "list(reversed({0}))",
    "neg": "-{0}",
    "hash": "{0} in {{{0}}}",
    "call": "{0}({1})",
    "getitem": "{0}[{1}]",
    "contains": "{1} in {0}",
}


@dataclass(frozen=True)
class Callee:
    """A changed function, and how a test can come by it."""

    function: Function
    around: Surroundings
    # The statement that imports it, or its class; empty if it is private. And its module's name.
    statement: str
    module: str
    # What the project's tests give to a parameter, by its name.
    known: Mapping[str, Sequence[Value]]
    # Keyword arguments that they give to calls which take any.
    passed_on: Mapping[str, str]
    # The plain arguments, spelled, of the calls that it got as one script ran.
    seen: Sequence[Mapping[str, str]] = field(default_factory=list)
    # By name: code from the script's own file that makes an object.
    objects: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @property
    def node(self) -> Definition:
        return self.around.node

    @property
    def owner(self) -> str:
        return self.function.name.rpartition(".")[0]

    @property
    def marks(self) -> set[str]:
        return {last_name(one) for one in self.node.decorator_list}


def calls_to(code: Code, facts: Facts, callee: Callee, names: set[str]) -> Iterator[Rewrite]:
    """`names` are those that the test's file has."""
    name = callee.node.name
    if name in ("__getattr__", "__getattribute__"):
        yield from _lookups(code, facts, callee, names)
    elif name[0] != "_" or name.endswith("__"):
        called = callee.owner if name == "__init__" else name
        if not re.search(rf"\b{called}(\(| = )", code.text):
            yield from _calls(code, facts, callee, names, callee.node, NEW_CALL)
            yield from _documented_steps(callee, names)
        if (old := callee.around.before) and _required(old) != _required(callee.node):
            yield from _calls(code, facts, callee, names, old, OLD_CALL)


def _calls(
    code: Code, facts: Facts, callee: Callee, names: set[str], node: Definition, technique: str
) -> Iterator[Rewrite]:
    """By the signature of `node`."""
    owner, marks = callee.owner, callee.marks
    skipped = bool(owner) and "staticmethod" not in marks
    choices = [
        *_documented_arguments(node, callee),
        *_seen_arguments(node, callee, skipped),
        *_arguments(code, node, callee, skipped),
    ]
    if owner and node.name != "__init__" and not marks & {"classmethod", "staticmethod"}:
        for before, receiver, extra in _receivers(code, facts, callee, names):
            # Its like is made as it was, so that either can then be varied.
            made = re.findall(rf"(?m)^ *{re.escape(receiver)} = (.*\))$", before)[-1:] or [receiver]
            with_its_like = [((made[0],), SEEN)] * (node.name.strip("_") in _BINARY)
            others = [one for one in choices if receiver not in one[0]]
            for arguments, cost in [*with_its_like, *others]:
                if call := _on(receiver, ", ".join(arguments), callee, before):
                    yield Rewrite(_joined(before, call), technique, "", cost + extra)
    elif callee.statement:
        path = owner if node.name == "__init__" else callee.function.name
        for arguments, cost in choices:
            call = _finished(f"{path}({', '.join(arguments)})", callee)
            yield Rewrite(_joined(_opening(code, call, callee, names), call), technique, "", cost)


def _joined(before: str, call: str) -> str:
    if _STREAM not in call:
        return before + call
    indent = before.rpartition("\n")[2]
    return f"import io\n{before}stream = {_STREAM}\n{indent}{call.replace(_STREAM, 'stream')}"


def _documented_steps(callee: Callee, names: set[str]) -> Iterator[Rewrite]:
    """Its docstring's examples, each with the statements before it that make something."""
    if not callee.statement:
        return
    made = [callee.statement] * (callee.function.name.partition(".")[0] not in names)
    for source in _examples(callee.node)[:MAX_CALLS]:
        match ast.parse(source).body:
            case [ast.Expr(ast.Call(ast.Name("print"), [value]) | value)]:
                yield Rewrite("\n".join([*made, ast.unparse(value)]), NEW_CALL, "", SEEN)
            case statements:
                made += map(ast.unparse, statements)


@functools.lru_cache(maxsize=128)
def _examples(node: Definition) -> list[str]:
    import doctest  # It loads a debugger, which most commands have no use for.

    with contextlib.suppress(ValueError):
        examples = doctest.DocTestParser().get_examples(ast.get_docstring(node) or "")
        return [one.source for one in examples if _is_code(one.source)]
    return []


def _is_code(source: str) -> bool:
    """An example may only import, which no script does."""
    return is_script(f"{source}\nNone")


def _on(receiver: str, arguments: str, callee: Callee, before: str) -> str:
    """Empty for a method that no test would call."""
    name, marks = callee.node.name, callee.marks
    if name.endswith("__"):
        return _SPECIAL.get(name.strip("_"), "").format(receiver, arguments)
    if "setter" in marks:
        indent = before.rpartition("\n")[2]
        return f"{receiver}.{name} = {arguments}\n{indent}{receiver}.{name}"
    if any(mark.endswith("property") for mark in marks):
        return f"{receiver}.{name}"
    return "" if "deleter" in marks else _finished(f"{receiver}.{name}({arguments})", callee)


def _lookups(code: Code, facts: Facts, callee: Callee, names: set[str]) -> Iterator[Rewrite]:
    """The attributes that it names, and one that it does not."""
    words = [one for one in callee.function.constants if isinstance(one, str)]
    words = [one for one in words if one.isidentifier() and one[0] != "_"][:MAX_CALLS]
    owners = [(f"import {callee.module}\n", callee.module, 0.0)]
    for before, owner, extra in _receivers(code, facts, callee, names) if callee.owner else owners:
        for word in (*words, "unknown"):
            yield Rewrite(f"{before}{owner}.{word}", NEW_CALL, word, SEEN + extra)


def _finished(call: str, callee: Callee) -> str:
    """Awaited, or read to its end: until then, a generator has done nothing."""
    if isinstance(callee.node, ast.AsyncFunctionDef):
        return f"await {call}"
    inner = [one for one in callee.node.body if not isinstance(one, Definition)]
    is_generator = any(isinstance(n, ast.Yield | ast.YieldFrom) for s in inner for n in ast.walk(s))
    return f"list({call})" if is_generator and not callee.marks else call


def _opening(code: Code, call: str, callee: Callee, names: set[str]) -> str:
    """What goes before a call that needs no object: its import, and the script if it needs that."""
    is_known = callee.function.name.partition(".")[0] in names
    needs_script = is_script(call) and bool(used(ast.parse(call)) & bound(code.tree))
    script = code.text[: code.span(code.last)[0]]
    return f"{callee.statement}\n" * (not is_known) + script * needs_script


def _receivers(
    code: Code, facts: Facts, callee: Callee, names: set[str]
) -> list[tuple[str, str, float]]:
    """Objects of its class: the code before a call on one, its name, and what it costs."""
    opening, found = code.text[: code.span(code.last)[0]], []
    for path, classes in facts.classes.items():
        if callee.owner.rpartition(".")[2] not in classes:
            continue
        root = min((one for one in facts.classes if f"{path}.".startswith(f"{one}.")), key=len)
        cost = PART * (root != path)
        if root == IT and isinstance(code.subject, ast.Call):
            name = _variable_for(facts.classes[IT][0], code)
            made = f"{opening}{name} = {ast.unparse(code.subject)}{code.line_break}"
            found.append((made, path.replace(IT, name), cost))
        elif root != IT and re.search(rf"\b{re.escape(root)}\b", code.text):
            found.append((opening if code.subject else code.text + code.line_break, path, cost))
    if found or not callee.statement:
        return found
    name, constructor = _variable_for(callee.owner, code), callee.around.constructor
    choices = _arguments(code, constructor, callee, True) if constructor else [((), 0.0)]
    for arguments, _ in itertools.islice(choices, 2):
        call = f"{callee.owner}({', '.join(arguments)})"
        before = _opening(code, call, callee, names)
        indent = before.rpartition("\n")[2]
        found.append((f"{before}{name} = {call}\n{indent}", name, GUESSED_OBJECT))
    return found


def _variable_for(kind: str, code: Code) -> str:
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|\.", "_", kind).lower().rpartition("_")[2]
    return "made" if name in used(code.tree) or iskeyword(name) else name


def _required(node: Definition) -> list[str]:
    return [one.arg for one in parameters(node) if one.arg not in defaults(node)]


def _given(node: Definition, name: str, text: str) -> str:
    is_named = name in defaults(node) or any(one.arg == name for one in node.args.kwonlyargs)
    return f"{name}={text}" if is_named else text


def _documented_arguments(
    node: Definition, callee: Callee
) -> Iterator[tuple[tuple[str, ...], float]]:
    """The literal ones of the examples in its docstring."""
    name = callee.owner if node.name == "__init__" else node.name
    nodes = [one for text in _examples(node) for one in ast.walk(ast.parse(text))]
    for call in [one for one in nodes if isinstance(one, ast.Call) and last_name(one.func) == name]:
        if all(map(literal, [*call.args, *(one.value for one in call.keywords)])):
            yield tuple(ast.unparse(one) for one in (*call.args, *call.keywords)), SEEN


def _seen_arguments(
    node: Definition, callee: Callee, skipped: int
) -> Iterator[tuple[tuple[str, ...], float]]:
    """Those that the project's own code gave it: with none of the options, with one, with all."""
    required, options = _required(node)[skipped:], defaults(node)
    for seen in callee.seen:
        if all(name in seen for name in required):
            unusual = [
                _given(node, name, seen[name])
                for name, default in options.items()
                if name in seen and seen[name] != ast.unparse(default)
            ]
            for more in dict.fromkeys([(), *((one,) for one in unusual), tuple(unusual)]):
                given = (*(_given(node, name, seen[name]) for name in required), *more)
                yield given, SEEN + 0.2 * len(more)


def _arguments(
    code: Code, node: Definition, callee: Callee, skipped: int
) -> Iterator[tuple[tuple[str, ...], float]]:
    """For the parameters that must be given: what the script has, and else a guess."""
    variables, required = bound(code.tree) | used(code.tree), _required(node)
    nearby = [
        ast.unparse(one)
        for call in code.inputs()
        if isinstance(call, ast.Call)
        for one in call.args
        if isinstance(one, ast.Name | ast.Attribute) or literal(one)
    ]
    choices = []
    for one in parameters(node)[skipped:]:
        if one.arg in required:
            texts = [one.arg] * (one.arg in variables)
            if _CALLBACK.fullmatch(one.arg) or re.search(rf"[ (]{one.arg}\(", callee.around.text):
                texts += [*callee.objects.get(one.arg, ()), "lambda *args, **kwargs: None"]
            elif re.search(rf"\b{one.arg}\.write\(|\bfile={one.arg}\b", callee.around.text):
                texts.append(_STREAM)
            else:
                guessed = [seen[one.arg] for seen in callee.seen if one.arg in seen][:1]
                guessed += guesses(one, None, callee)[:2]
                kinds = {type(value) for text in guessed for value in literal(text)}
                # With no clue to its type, any literal may do for a function's only argument.
                is_free = not (kinds or one.annotation) and len(required[skipped:]) == 1
                texts += guessed + [
                    text
                    for text in (*nearby[:2], "'a'", "1")
                    if all(is_free or type(value) in kinds for value in literal(text))
                ]
            choices.append([_given(node, one.arg, text) for text in [*dict.fromkeys(texts)][:4]])
    combinations = itertools.islice(itertools.product(*map(enumerate, choices)), 256)
    for chosen in sorted(combinations, key=lambda one: sum(rank for rank, _ in one))[:MAX_CALLS]:
        yield tuple(text for _, text in chosen), GUESSED if chosen else SEEN


def guesses(parameter: ast.arg, default: ast.expr | None, callee: Callee) -> list[str]:
    """Values for it, spelled, other than its default."""
    usual = literal(default)
    # A docstring may give the type, as in `size : int`, `size (int):` or `:type size: int`.
    told = re.search(rf"\b{parameter.arg} ?[:(] ?(\w+)", ast.get_docstring(callee.node) or "")
    annotation = ast.unparse(parameter.annotation) if parameter.annotation else ""
    annotation = annotation or (told[1] if told else _type_by_use(parameter.arg, callee))
    values = [
        *callee.known.get(parameter.arg, ())[:2],
        *(one for one in callee.function.expected.get(parameter.arg, ()) if one is not None),
        *(typical(annotation) or typical(" ".join(type(one).__name__ for one in usual))),
    ]
    values[1:1] = [None] * bool(re.search(rf"\b{parameter.arg} or ", callee.around.text))
    texts = [repr(value) for value in values if repr(value) not in map(repr, usual)]
    return [*texts[:1], *callee.objects.get(parameter.arg, ()), *texts[1:]]


def _type_by_use(name: str, callee: Callee) -> str:
    text = re.sub(rf"\({name} or [^()]*\)", name, callee.around.text)
    used_as = (
        kind for kind, use in _USES.items() if re.search(use.replace("@", rf"\b{name}"), text)
    )
    named_as = (kind for kind, usual in _USUAL_TYPES.items() if re.fullmatch(usual, name))
    return next(itertools.chain(used_as, named_as), "")
