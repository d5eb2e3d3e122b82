"""Recognises assertions, in the dialects of jest, vitest, chai, should and `node:assert`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from tree_sitter import Node

from fencewalk.languages.javascript.source import callee, child, text, walk
from fencewalk.languages.javascript.variants.literals import is_literal
from fencewalk.languages.javascript.variants.snippets import arguments_of, unawaited

# What a whole assertion stands in.
_HOLDERS = ("expression_statement", "return_statement", "arrow_function")
_EXPECT = re.compile(r"(\w+\.)?expect(\.soft)?")
_ASSERT = re.compile(r"(?P<owner>(\w+\.)?assert(\.strict)?)(\.\w+)?")
# They say something about the test, or about types, and nothing about a value.
_INERT = re.compile(
    r"expect\.(assertions|hasAssertions|unreachable|fail)|(assert\.)?fail|expectType\w*|assertType"
    r"|t\.(plan|test|skip|diagnostic)"
)


@dataclass(frozen=True)
class Assertion:
    # None if it is about no value.
    subject: Node | None
    # What it does with the subject: looks at it, calls it to see it throw, or waits for it.
    action: Literal["look", "call", "await"] = "look"
    dialect: Literal["expect", "chai", "assert"] = "assert"
    # Such as `expect` or `t.assert`. Empty if no other assertion can be made from it.
    owner: str = ""
    # It expects a throw or a rejection.
    fails: bool = False


class Assertions:
    def __init__(self, bare: Collection[str]) -> None:
        """`bare` are the names that a file imports from `node:assert`."""
        self._bare = bare

    def read(self, expression: Node) -> Assertion | None:
        node, words = unawaited(expression), list[str]()
        while node.type in ("call_expression", "member_expression"):
            if found := _read_link(node, " ".join(words), self._bare):
                return found
            words.append(text(child(node, "property")))
            node = child(node, "function") or child(node, "object") or node
        return None

    def within(self, node: Node) -> dict[Node, Assertion]:
        held = (one for one in walk(node) if one.parent and one.parent.type in _HOLDERS)
        return {one: found for one in held if (found := self.read(one))}


def _read_link(node: Node, after: str, bare: Collection[str]) -> Assertion | None:
    """`after` holds the names that the chain goes on with."""
    name, arguments = callee(node), arguments_of(node)
    throws = bool(re.search(r"\b(toThrow\w*|throws?)\b", after))
    fails = (throws and "not" not in after.split()) or "rejects" in after
    if text(child(node, "property")) == "should":
        return Assertion(child(node, "object"), "call" if throws else "look", fails=fails)
    if _INERT.fullmatch(name):
        return Assertion(None)
    if not arguments:
        return None
    # With nothing after it, this is another library's, such as `request(app).expect(200)`.
    if _EXPECT.fullmatch(name) and after:
        waits = re.search(r"\b(rejects|resolves|eventually|rejected\w*)\b", after)
        return Assertion(
            arguments[0],
            "await" if waits else "call" if throws else "look",
            "chai" if "to" in after.split() else "expect",
            name.removesuffix(".soft"),
            fails,
        )
    if (match := _ASSERT.fullmatch(name)) or name.partition(".")[0] in bare:
        method = name.rpartition(".")[2].lower()
        is_reversed = len(arguments) > 1 and "equal" in method and is_literal(arguments[0])
        return Assertion(
            arguments[is_reversed],
            "await" if "reject" in method else "call" if "throw" in method else "look",
            owner=match["owner"] if match else name.rpartition(".")[0],
            fails=method in ("throws", "rejects"),
        )
    return None
