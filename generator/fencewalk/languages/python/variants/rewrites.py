"""Edits of a script that are more than a new value: other arguments, steps and types."""

import ast
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

from fencewalk.languages.python.source import last_name
from fencewalk.languages.python.variants.calls import Callee, guesses
from fencewalk.languages.python.variants.clues import names_in, tested_types
from fencewalk.languages.python.variants.code import (
    EXPECT,
    Code,
    bound,
    last_block,
    literal,
    read,
    used,
    with_keyword,
)
from fencewalk.languages.python.variants.facts import Facts
from fencewalk.languages.python.variants.functions import Definition, defaults, parameters
from fencewalk.languages.python.variants.knobs import named_values, unused_parameters
from fencewalk.languages.python.variants.seeds import Step
from fencewalk.languages.variants import IT, SAME_INPUTS, Rewrite, Value

MAX_STEPS = 10
MAX_CALLBACKS = 2
# So many letters make `attach` and `attachments` one word.
STEM = 5
_CALLABLES = ("str", "lambda *args: True", "lambda *args: False")
_MISSING = r"(drop|fill|is|not)?(nan?|null)"
_COPYING = re.compile(r"return (\w*\.?(deep)?copy|list|dict|set)\(|\.copy\(\)|\[:\]")
_PRINTING = re.compile(r"\bprint\(|\bsys\.stdout\.write\(")
_MAKING = re.compile(r"__(init|new|getattr|(deep)?copy|reduce(_ex)?|[gs]etstate)__")
# Two parameters that take the same kind of thing.
_PEERS = re.compile(
    r"a b|x y|first second|left right|lhs rhs|old new|before after|start (end|stop)|lo hi|low high"
    r"|(\w+)(1|_a) \2(2|_b)"
)
_CONVERSIONS: dict[type, dict[str, str]] = {
    str: {"bytes": "{}.encode()", "list": "[{}]", "tuple": "({},)"},
    bytes: {"str": "{}.decode()", "bytearray": "bytearray({})"},
    int: {"str": "'{}'", "float": "{}.0"},
    list: {"tuple": "tuple({})", "set": "set({})", "iter": "iter({})"},
    tuple: {"list": "list({})", "iter": "iter({})"},
    dict: {"list": "list({}.items())"},
}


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
            edited = imported(with_keyword(code, call, parameter["name"], member))
            words = f"{member.rpartition('.')[2]} {parameter['name']}"
            yield Rewrite(edited, "an optional argument", words, 1.2)
    signature = facts.signature(call.func) or []
    pair = [one["name"] for one in signature[:2]]
    if len(call.args) > 1 and _PEERS.fullmatch(" ".join(pair)):
        swapped = given([call.args[1], call.args[0], *call.args[2:]], call.keywords)
        cue = rf"_?({'|'.join(pair)})(_\w+)?"
        yield Rewrite(swapped, "swapped arguments", "swapped arguments", 0.9, cue)
    required = {one["name"] for one in signature if not one["is_optional"]}
    for keyword in call.keywords if signature else ():
        if keyword.arg and keyword.arg not in required:
            rest = [one for one in call.keywords if one is not keyword]
            yield Rewrite(
                given(call.args, rest), "an optional argument", f"default {keyword.arg}", 0.8
            )
    for place, parameter in enumerate(signature[: len(call.args)]):
        if parameter["is_optional"]:
            fewer, words = given(call.args[:place], call.keywords), f"default {parameter['name']}"
            yield Rewrite(fewer, "an optional argument", words, 0.8)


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
                # Without its mocks, a test would depend on the machine.
                if used(call) & {EXPECT, "monkeypatch", "mocker"} or not isinstance(
                    func, ast.Attribute
                ):
                    continue
                again = f"{ast.unparse(call)}\n{' ' * node.col_offset}{ast.unparse(node)}"
                yield Rewrite(
                    code.replaced(node, again), "a repeated call", f"{func.attr} twice", 1.5
                )
                if isinstance(node, ast.Expr) and node is not code.last:
                    words = f"without {func.attr}"
                    yield Rewrite(code.replaced(node, "pass"), "a dropped call", words, 1)


def own_results(code: Code, callee: Callee) -> Iterator[Rewrite]:
    """The script ends at a call to the function, whose result it had dropped or passed on."""
    block = last_block(code.tree.body)
    places = [
        (statement, call)
        for statement in [*code.tree.body, *block]
        if isinstance(statement, ast.Expr | ast.Assign)
        for call in ast.walk(statement)
        if isinstance(call, ast.Call) and last_name(call.func) == callee.node.name
    ]
    for statement, call in places[-1:]:
        is_awaited = isinstance(callee.node, ast.AsyncFunctionDef)
        ending = "await " * is_awaited + ast.unparse(call)
        if ending != ast.unparse(code.last) and not (statement is code.last and bound(statement)):
            yield Rewrite(code.text[: code.span(statement)[0]] + ending, SAME_INPUTS, "", 0.1)


def printed(code: Code, callee: Callee) -> Iterator[Rewrite]:
    """What the last call prints, where the function prints and the test does not catch that."""
    is_caught = re.search(r"capsys|capfd|stdout\b(?!=)", code.text) or "output" in used(code.tree)
    if code.subject and _PRINTING.search(callee.around.text) and not is_caught:
        step = f"with redirect_stdout(io.StringIO()) as output:\n    {ast.unparse(code.subject)}"
        edited = code.replaced(
            code.last, f"{step}\noutput.getvalue()".replace("\n", code.line_break)
        )
        opening = "import io\nfrom contextlib import redirect_stdout\n"
        yield Rewrite(opening + edited, SAME_INPUTS, "", 0.3)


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
    if _COPYING.search(callee.around.text):
        again = f"{ast.unparse(call)}.clear(){code.line_break}{ast.unparse(call)}"
        yield Rewrite(code.replaced(code.last, again), "a later change", "gives a copy", 1.2)


def passing_on(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """The function's options, given to calls that pass on whatever they get."""
    options = defaults(callee.node)
    for call in code.inputs():
        if not (isinstance(call, ast.Call) and facts.takes_any(call)):
            continue
        for one in parameters(callee.node):
            if one.arg not in options or any(one.arg == other.arg for other in call.keywords):
                continue
            for text in guesses(one, options[one.arg], callee)[:3]:
                edited = with_keyword(code, call, one.arg, text)
                cost = 1 if one.arg in callee.function.new_parameters else 2
                yield Rewrite(edited, "an optional argument", f"with {one.arg}", cost)
        for name, text in callee.passed_on.items() if callee.node.args.kwarg else ():
            if all(name != other.arg for other in call.keywords):
                edited = with_keyword(code, call, name, text)
                yield Rewrite(edited, "an optional argument", f"with {name}", 1.3)


def open_keywords(code: Code, facts: Facts) -> dict[str, str]:
    """The literal keyword arguments that it gives to calls which take any."""
    return {
        keyword.arg: ast.unparse(keyword.value)
        for call in code.inputs()
        if isinstance(call, ast.Call) and facts.takes_any(call)
        for keyword in call.keywords
        if keyword.arg and literal(keyword.value)
    }


def other_objects(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """For an option that the function names and a call leaves out: an object or a callable."""
    for call in [one for one in code.inputs() if isinstance(one, ast.Call)]:
        left_out = {one["name"] for one in unused_parameters(call, facts)}
        for name in sorted(left_out & names_in(callee.node)):
            is_called = re.search(rf"[ (]{name}\(|\bkey={name}\b", callee.around.text)
            for text in callee.objects.get(name) or _CALLABLES * bool(is_called):
                edited = with_keyword(code, call, name, text)
                yield Rewrite(edited, "an optional argument", f"with {name}", 1.1)


def missing_objects(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """None in place of an object, where the function asks whether that is None."""
    for node in code.inputs():
        for name, value in named_values(node, facts):
            is_object = not literal(value) and EXPECT not in used(value)
            if is_object and None in callee.function.expected.get(name, ()):
                yield Rewrite(code.replaced(value, "None"), "other data", f"no {name}", 1)


def recording(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """A mock in place of a callback shows what that is given."""
    defined = {one.name: one for one in code.inputs() if isinstance(one, Definition)}
    passed = [
        (name, value)
        for call in code.inputs()
        if isinstance(call, ast.Call) and facts.is_own(call.func)
        for name, value in named_values(call, facts)
        if isinstance(value, ast.Lambda) or ast.unparse(value) in defined
    ]
    for name, value in passed[:MAX_CALLBACKS]:
        if own := defined.get(ast.unparse(value)):
            maker = "AsyncMock" if isinstance(own, ast.AsyncFunctionDef) else "Mock"
            text = code.replaced(own, f"{own.name} = mock.{maker}(return_value=None)")
        else:
            is_free = name.isidentifier() and name not in used(code.tree) | bound(code.tree)
            variable = name if is_free and len(name) > 2 else "callback"
            text = f"{variable} = mock.Mock(return_value=None)\n{code.replaced(value, variable)}"
        edited = read(f"from unittest import mock\n{text}")
        yield Rewrite(edited.text, "a recorded callback", "", 0.5)
        for call in edited.inputs() if callee.node.args.kwarg else ():
            if isinstance(call, ast.Call) and last_name(call.func) == callee.node.name:
                more = with_keyword(edited, call, "extra", "'value'")
                yield Rewrite(more, "a recorded callback", "extra keyword", 0.9)


def other_types(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """The same data in a type that the function asks about, or as an iterator."""
    tested = tested_types(callee.node)
    asks = re.search(r"\bcallable\(|, '__call__'\)", callee.around.text)
    may_be_called = names_in(callee.node) if asks else ()
    arguments = [
        one
        for call in code.inputs()
        if isinstance(call, ast.Call)
        for one in named_values(call, facts)
    ]
    for name, node in arguments:
        for value in literal(node) or literal(facts.values.get(ast.unparse(node))):
            if name in may_be_called:
                edited = code.replaced(node, f"lambda *args: {value!r}")
                yield Rewrite(edited, "another type", f"callable {name}", 1.1)
            for kind, text in _CONVERSIONS.get(type(value), {}).items():
                is_asked = any(kind in one.lower() for one in tested)
                if is_asked or (kind == "iter" and name in names_in(callee.node)):
                    edited = code.replaced(node, _converted(text, value))
                    words = f"{'iterator' if kind == 'iter' else kind} {name}"
                    yield Rewrite(edited, "another type", words, 1.1 if is_asked else 1.8)


def _converted(template: str, value: Value) -> str:
    """As a literal, where there is one."""
    if isinstance(value, str | bytes) and template.endswith("code()"):
        return repr(value.encode() if isinstance(value, str) else value.decode("latin-1"))
    return template.format(repr(value))


def copies(code: Code, facts: Facts, callee: Callee) -> Iterator[Rewrite]:
    """A copy of an object is made without its constructor, or with other arguments."""
    if code.subject and _MAKING.fullmatch(callee.node.name) and IT in facts.classes:
        for module, call, words in (
            ("copy", "copy.copy({})", "copied"),
            ("copy", "copy.deepcopy({})", "deep copied"),
            ("pickle", "pickle.loads(pickle.dumps({}))", "pickled"),
        ):
            edited = code.replaced(code.subject, call.format(ast.unparse(code.subject)))
            yield Rewrite(f"import {module}\n{edited}", "a copy", words, 1.4)


def missing_cells(code: Code, facts: Facts) -> Iterator[Rewrite]:
    """A data frame loses one value, just before it is handed to the project's code."""
    for name, columns in facts.columns.items():
        takers = [
            one
            for one in code.tree.body
            for call in ast.walk(one)
            if isinstance(call, ast.Call) and facts.is_own(call.func)
            if name in map(ast.unparse, call.args)
        ]
        for taker, column in itertools.product(takers[-1:], columns):
            step = f"{name}.loc[{name}.index[0], {column!r}] = None"
            edited = code.replaced(taker, f"{step}\n{ast.unparse(taker)}")
            yield Rewrite(edited, "other data", f"without {column}", 0.9, _MISSING)


def borrowed_steps(code: Code, callee: Callee, steps: Sequence[Step]) -> Iterator[Rewrite]:
    """What other tests do to one of the script's objects, if the function has a word for it."""
    words = _stems(callee.around.text)
    start = code.span(code.last)[0]
    fitting = (
        step
        for step in steps
        if step.code not in code.text
        if re.search(rf"\b{re.escape(step.owner)}\b", code.text[start:])
        if _stems(step.name) & words
    )
    for step in itertools.islice(fitting, MAX_STEPS):
        edited = f"{code.text[:start]}{step.code}{code.line_break}{code.text[start:]}"
        yield Rewrite(edited, "another test's step", f"after {step.name}", 1.2)


def _stems(text: str) -> set[str]:
    return {word[:STEM] for word in re.findall(r"[a-z]{4,}", text.lower())}
