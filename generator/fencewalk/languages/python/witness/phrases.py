"""A witness in words: the name of its test, its sentence, and the diagnosis when there is none."""

import ast
import re
from collections.abc import Sequence

from fencewalk.languages.python.compiler import unparse
from fencewalk.languages.python.witness.found import Found, Searched
from fencewalk.languages.python.witness.guest.syntax import (
    NOT_LITERAL,
    binds,
    expression,
    last_name,
    parses,
    reads,
    statement,
    value_of,
    words,
)
from fencewalk.record.gaps import Diagnosis
from fencewalk.text import count

CALL_CHARACTERS = 100
VALUE_CHARACTERS = 70
NAME_CHARACTERS = 70
_NEW_INPUTS = {"a boundary value", "an edited string", "other data", "an optional argument"}
# They pass a value on, and say nothing of what is being tested.
_CARRIERS = {
    "list",
    "sorted",
    "str",
    "repr",
    "len",
    "islice",
    "run",
    "tolist",
    "splitlines",
    "dict",
    "approx",
    "next",
}


def call_text(found: Found) -> str:
    """The subject, after as many of the steps before it as fit on a line."""
    parts = [_one_line(found.subject)]
    # An edited input is the point of the sentence, so leave it more room.
    room = CALL_CHARACTERS * (1.8 if found.script.technique in _NEW_INPUTS else 1)
    for step in reversed(found.script.steps):
        if len("; ".join([_one_line(step), *parts])) > room:
            return "; ".join(["…", *parts])
        parts.insert(0, _one_line(step))
    return "; ".join(parts)


def _one_line(code: str) -> str:
    line = unparse(statement(code)) if "\n" in code else code
    return _cut(_quotable(re.sub(r"\n\s*", " ", line)), CALL_CHARACTERS)


def _cut(code: str, limit: int) -> str:
    """Unlike `text.shorten`, it keeps white space, which may be the whole point."""
    return code if len(code) <= limit else code[: limit - 1] + "…"


def _quotable(code: str) -> str:
    """The same code, fit to stand between backticks. In Python they occur only in strings."""
    return code.replace("`", "\\x60")


def outcomes(found: Found) -> tuple[str, str]:
    """What the call does on the change and on the other version, as verb phrases."""
    verb = "returns" if isinstance(expression(found.subject), ast.Call | ast.Await) else "is"
    ours, theirs = (_bare(value) for value in (found.ours, found.theirs))
    same = shared_start(ours, theirs)
    # Of two long values, show the part where they part.
    start = same - 20 if same > VALUE_CHARACTERS - 20 else 0

    def phrase(value: str, other: str) -> str:
        if value.startswith("!"):
            return f"raises `{value[1:]}`" if value[1:] else "fails"
        if value.startswith("~"):
            return f"{verb} {value[1:]}"
        if not value:
            return "does not raise" if other.startswith("!") else f"{verb} something else"
        shown = ("…" if start else "") + _quotable(value[start:])
        return f"{verb} `{_cut(shown, VALUE_CHARACTERS)}`"

    return phrase(ours, theirs), phrase(theirs, ours)


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items two sequences begin with in common."""
    differing = (n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))


def _bare(value: str) -> str:
    return re.sub(r"^pytest\.approx\((.*?)(, nan_ok=True)?\)$", r"\1", value)


def name_test(found: Found, symbol: str) -> str:
    """Such as `test_grade_of_50_returns_pass` or `test_add_twice_leaves_total_at_4`."""
    variables = {
        name
        for step in found.script.steps
        if not step.startswith(("import", "from"))
        for name in binds(statement(step))
    }
    inner = _main_call(found.subject)
    is_query = inner is None or (
        not inner.args and not inner.keywords and last_name(inner) not in symbol.split(".")
    )
    earlier = [call for call in map(_main_call, found.script.steps) if call]
    action = earlier[-1] if is_query and earlier and not found.ours.startswith("!") else inner
    name = last_name(action) if action else ""
    if not name or name in variables:
        name = next((part for part in symbol.split(".")[::-1] if not part.startswith("__")), "")
    given = _circumstance(found.script.phrase, action)
    value = _value_words(_bare(found.ours))
    seen = [word for word in _observed(found.subject) if word not in ("get", "read", "result")]
    if found.ours.startswith("!"):
        result = ["raises", *words(found.ours)]
    elif isinstance(expression(found.subject), ast.Compare):
        result = ["keeps", "the same object" if found.ours == "True" else "a copy"]
    elif not seen or (action is inner and seen == words(name)[-len(seen) :]):
        result = ["returns", *(value or ["the right", _noun(found.ours)])]
    elif action is inner or _reads_result(found):
        result = ["gives", *seen, *value] if value else ["gives the right", *seen]
    else:
        result = ["leaves", *seen, *value] if value else ["updates", *seen]
    text = "_".join(["test", *words(name), *given, *result])
    return re.sub(r"\W", "", text.replace(" ", "_"), flags=re.ASCII)[:NAME_CHARACTERS].rstrip("_")


def _reads_result(found: Found) -> bool:
    """Is the subject a part of what the last step returned?"""
    last = found.script.steps[-1:]
    return any(binds(statement(step)) & reads(statement(found.subject)) for step in last)


def _main_call(code: str) -> ast.Call | None:
    top = statement(code)
    parts = top.body[::-1] if isinstance(top, ast.With | ast.AsyncWith) else [top]
    calls = [node for part in parts for node in ast.walk(part) if isinstance(node, ast.Call)]
    return next((call for call in calls if last_name(call) not in _CARRIERS), None)


def _circumstance(phrase: str, call: ast.Call | None) -> list[str]:
    """What the search changed; else the call's argument, if it has one plain one."""
    name, is_argument, code = phrase.partition("=")
    if phrase and not is_argument:
        return phrase.split()
    if is_argument and name.isidentifier() and parses(code):
        value, said = value_of(expression(code)), _value_words(code)
        if isinstance(value, bool):
            return ["with" if value else "without", *words(name)]
        if isinstance(value, list | tuple | set | dict):
            return ["with", str(len(value) or "no"), *words(name)]
        return ["with", *words(name), *said] if said else []
    said = _value_words(unparse(call.args[0])) if call and len(call.args) == 1 else []
    return said if said in ([], ["true"], ["false"]) else ["with", *said]


def _noun(code: str) -> str:
    return {"[": "items", "{": "entries", '"': "text", "'": "text"}.get(_bare(code)[:1], "value")


def _observed(code: str) -> list[str]:
    """The words for what an expression picks out."""
    node: ast.AST | None = expression(code)
    while True:
        if isinstance(node, ast.Call) and last_name(node) in _CARRIERS:
            node = node.args[0] if node.args else getattr(node.func, "value", None)
        elif isinstance(node, ast.Subscript):
            key = value_of(node.slice)
            if isinstance(key, str):
                return words(key)
            node = node.value
        elif isinstance(node, ast.ListComp):
            node = node.elt
        else:
            return words(last_name(node)) if node else []


def _value_words(code: str) -> list[str]:
    """A few words for a literal, and none for one that needs more."""
    node = expression(code) if code and parses(code) else None
    value = value_of(node)
    if isinstance(node, ast.Attribute):
        return words(node.attr)
    if value is NOT_LITERAL:
        return []
    if isinstance(value, str | bytes | list | tuple | dict) and not value:
        return ["empty"]
    if isinstance(value, list | tuple | set | dict):
        return []
    if isinstance(value, int | float) and not isinstance(value, bool):
        return (
            f"{value:g}".replace("-", "minus ").replace(".", " point ").split()[:4]
            if len(f"{value:g}") < 7
            else []
        )
    said = words(str(value))
    return said if len(said) <= 3 else []


def diagnose(searched: Searched | None, *, crashed: bool) -> Diagnosis:
    """How far the difference was seen to get. It never claims that there is none."""
    if searched.crashed and not searched.spread if searched else crashed:
        text = "The search crashed, so it says nothing about this line. Its run shows the error."
        return Diagnosis(kind="cut_short", inputs=searched.inputs if searched else 0, text=text)
    if searched is None:
        return Diagnosis(kind="cut_short", inputs=0, text="The search stopped before it got here.")
    inputs = count(searched.inputs, "input")
    if searched.cut_short:
        text = f"The search ran out of time after {inputs} that reach this line."
        return Diagnosis(kind="cut_short", inputs=searched.inputs, text=text)
    if searched.hangs and not searched.spread:
        text = "With this mistake, calls that were tried hang or cannot be run."
        return Diagnosis(kind="not_observable", inputs=searched.hangs, text=text)
    if not searched.inputs:
        tries = count(searched.tried, "try", "tries")
        text = f"No public call that reaches this line was found, in {tries}."
        return Diagnosis(kind="not_reached", inputs=searched.tried, text=text)
    if not searched.spread:
        text = f"On {inputs} that reach this line, the function's values never differed."
        return Diagnosis(kind="never_differed", inputs=searched.inputs, text=text)
    if searched.spread == 1:
        text = f"Values differed inside the function, but on {inputs} the difference never left it."
        return Diagnosis(kind="never_escaped", inputs=searched.inputs, text=text)
    text = f"What the function left behind differed, but on {inputs} no steady public value did."
    return Diagnosis(kind="not_observable", inputs=searched.inputs, text=text)
