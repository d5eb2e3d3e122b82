"""Evaluates a mutant beside its original, so that it runs only where its value differs."""

import re

from tree_sitter import Node

from fencewalk.languages.javascript.source import FUNCTIONS, child, parse, walk
from fencewalk.languages.javascript.variants.snippets import CALLS, called_name

_ACTS = re.compile(r".*assignment_expression|update_expression|await|yield|delete|class|jsx_.*")
_PURE_CALLS = re.compile(
    r"includes|(starts|ends)With|(i|lastI)ndexOf|char(Code)?At|at|slice|trim(Start|End)?"
    r"|to(Lower|Upper)Case|is(Array|Integer|NaN|Finite)|String|Number|Boolean|min|max|abs|floor|ceil"
)


def difference(path: str, original: Node, mutated: bytes) -> bytes:
    """A function that tells whether the two differ. Empty if evaluating them may do more."""
    if not (_is_pure(original) and _is_pure(parse(path, b"(%b)" % mutated))):
        return b""
    holder = original.parent and original.parent.parent
    is_condition = original.parent == child(holder, "condition")
    template = b"() => !(%b) !== !(%b)" if is_condition else b"() => !Object.is((%b), (%b))"
    return template % (original.text or b"", mutated)


def _is_pure(root: Node) -> bool:
    return not any(
        one.type in FUNCTIONS
        or _ACTS.fullmatch(one.type)
        or (one.type in CALLS and not _PURE_CALLS.fullmatch(called_name(one)))
        for one in walk(root)
    )
