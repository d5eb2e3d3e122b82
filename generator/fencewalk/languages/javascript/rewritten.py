"""Spells statements so that two ways of writing one choice come out alike.

It sees through braces, an `else` after a `return`, a negated condition, a returned `?:` and a
`switch`. Anything else counts as it is written.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from fencewalk.languages.javascript.harmless import jumps_nowhere
from fencewalk.languages.javascript.source import bound_by, child, parts, text, unwrap, walk

_EXITS = ("return_statement", "throw_statement", "continue_statement", "break_statement")
# A chain of `if` works its subject out again for each case, which these can't notice.
_READERS = ("at", "charAt", "charCodeAt", "codePointAt", "toLowerCase", "toUpperCase", "trim")
_ACTS = ("new_", "update_", "assignment_", "augmented_", "await_", "yield_")


@dataclass(frozen=True)
class _Step:
    code: str
    exits: bool = False


@dataclass(frozen=True)
class _Choice:
    # It takes the first branch if one of these holds.
    tests: tuple[str, ...]
    then: "_Steps"
    otherwise: "_Steps"

    @property
    def exits(self) -> bool:
        return _exits(self.then) and _exits(self.otherwise)


_Steps = tuple[_Step | _Choice, ...]


def do_the_same(old: Sequence[Node], new: Sequence[Node], spell: Callable[[Node], str]) -> bool:
    read = _Reader(spell).steps
    before, after = ([one for one in side if not jumps_nowhere(one)] for side in (old, new))
    return read(before) == read(after)


class _Reader:
    def __init__(self, spell: Callable[[Node], str]) -> None:
        self._spell = spell

    def steps(self, statements: Sequence[Node]) -> _Steps:
        return _joined(tuple(step for one in statements for step in self._statement(one)))

    def _statement(self, node: Node) -> _Steps:
        if node.type in ("statement_block", "else_clause") and not _declares(parts(node)):
            return self.steps(parts(node))
        if node.type == "if_statement" and (condition := child(node, "condition")):
            branches = (child(node, one) for one in ("consequence", "alternative"))
            return self._choice(condition, *(self.steps([one] if one else []) for one in branches))
        if node.type == "return_statement" and parts(node):
            return self._returned(parts(node)[0])
        if node.type == "switch_statement" and (steps := self._switch(node)):
            return steps
        last = parts(node)[-1] if node.type == "statement_block" else node
        return (_Step(self._spell(node), last.type in _EXITS),)

    def _returned(self, value: Node) -> _Steps:
        if (value := unwrap(value)).type != "ternary_expression":
            return (_Step(f"return {self._spell(value)}", exits=True),)
        condition, then, otherwise = parts(value)
        return self._choice(condition, self._returned(then), self._returned(otherwise))

    def _choice(self, condition: Node, then: _Steps, otherwise: _Steps) -> _Steps:
        operator, operands = _operation(condition)
        if operator == "!":
            return self._choice(operands[0], otherwise, then)
        if operator == "!==":
            return (_Choice((self._equality(*operands),), otherwise, then),)
        return (_Choice(self._tests(condition), then, otherwise),)

    def _tests(self, condition: Node) -> tuple[str, ...]:
        operator, operands = _operation(condition)
        if operator == "||":
            return tuple(test for one in operands for test in self._tests(one))
        return (self._equality(*operands) if operator == "===" else self._spell(condition),)

    def _equality(self, left: Node, right: Node) -> str:
        return f"{self._spell(left)} === {self._spell(right)}"

    def _switch(self, node: Node) -> _Steps:
        """Empty unless it is a plain chain: no case runs on into another, and `default` is last."""
        subject, cases = child(node, "value") or node, parts(child(node, "body"))
        chain: _Steps = ()
        arms: list[tuple[list[Node | None], _Steps]] = []
        labels: list[Node | None] = []
        for case in cases:
            labels.append(label := child(case, "value"))
            body = [one for one in parts(case) if one != label]
            if not body and case != cases[-1]:
                continue
            if len(body) == 1 and body[0].type == "statement_block":
                body = parts(body[0])
            breaks = bool(body) and text(body[-1]).rstrip(";") == "break"
            body = body[:-1] if breaks else body
            steps = self.steps(body)
            ends = breaks or _exits(steps) or case == cases[-1]
            leaves_early = any(one.type == "break_statement" for s in body for one in walk(s))
            if not ends or leaves_early or _declares(body):
                return ()
            arms.append((labels, steps))
            labels = []
        if arms and arms[-1][0] == [None]:
            chain = arms.pop()[1]
        for labels, steps in reversed(arms):
            if None in labels or not all(one and _only_reads(one) for one in (subject, *labels)):
                return ()
            tests = tuple(self._equality(subject, one) for one in labels if one)
            chain = (_Choice(tests, steps, chain),)
        return chain if arms else ()


def _joined(steps: _Steps) -> _Steps:
    """What follows a choice goes into its one branch that does not exit."""
    rest: _Steps = ()
    for step in reversed(steps):
        if isinstance(step, _Choice) and rest and _exits(step.then):
            rest = (_Choice(step.tests, step.then, _joined(step.otherwise + rest)),)
        elif isinstance(step, _Choice) and rest and _exits(step.otherwise):
            rest = (_Choice(step.tests, _joined(step.then + rest), step.otherwise),)
        else:
            rest = (step, *rest)
    return rest


def _exits(steps: _Steps) -> bool:
    return bool(steps) and steps[-1].exits


def _declares(statements: Sequence[Node]) -> bool:
    return any(map(bound_by, statements))


def _operation(node: Node) -> tuple[str, list[Node]]:
    return text(child(unwrap(node), "operator")), parts(unwrap(node))


def _only_reads(node: Node) -> bool:
    calls = (child(one, "function") for one in walk(node) if one.type == "call_expression")
    acts = any(one.type.startswith(_ACTS) or one.type == "delete" for one in walk(node))
    return not acts and all(text(child(one, "property")) in _READERS for one in calls)
