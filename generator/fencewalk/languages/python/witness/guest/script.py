"""An input to the search: the statements of a test, without its assertions."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field, replace
from typing import Iterable, Mapping, Sequence

from .syntax import binds, has_call, reads, statement

# Stands for the value of a script's last step, when that is a bare expression.
RESULT = "_result_"


@dataclass(frozen=True)
class Frame:
    """What a script needs from the test that it came from."""

    test: str = ""
    # Kept only while the steps use `self`.
    class_name: str = ""
    decorators: tuple[str, ...] = ()
    # The parameters that those decorators fill.
    injected: tuple[str, ...] = ()
    fixtures: tuple[str, ...] = ()
    is_async: bool = False
    # Decorators that may be what runs an async test. The search has a loop of its own.
    drivers: tuple[str, ...] = ()


@dataclass(frozen=True)
class Script:
    frame: Frame
    steps: tuple[str, ...]
    # What the test's own assertions look at.
    views: tuple[str, ...] = field(default=(), compare=False)
    # How far it has strayed from what the tests do. The further, the likelier an accident.
    cost: float = field(default=0, compare=False)
    technique: str = field(default="the same inputs", compare=False)
    # Words for the test's name, such as "twice"; or an argument, such as "size=3".
    phrase: str = field(default="", compare=False)
    # The test that it came from expects its last step to throw this.
    expects: str = field(default="", compare=False)

    def varied(self, steps: Iterable[str], cost: float, technique: str, phrase: str = "") -> Script:
        cost, phrase = self.cost + cost, phrase or self.phrase
        return replace(self, steps=tuple(steps), cost=cost, technique=technique, phrase=phrase)

    def with_steps(self, steps: Iterable[str]) -> Script:
        return replace(self, steps=tuple(steps))

    def spliced(self, index: int, *new: str) -> tuple[str, ...]:
        """The steps, with `new` in place of one."""
        return (*self.steps[:index], *new, *self.steps[index + 1 :])

    @property
    def names(self) -> set[str]:
        nodes = [statement(step) for step in self.steps]
        return {name for node in nodes for name in reads(node) | binds(node)}

    def free_name(self, wanted: str) -> str:
        taken = self.names | set(self.frame.fixtures)
        return next(
            name for name in (wanted, *(f"{wanted}{n}" for n in range(2, 99))) if name not in taken
        )


def with_imports(steps: Sequence[str], imports: Mapping[str, str]) -> tuple[str, ...]:
    """Put first those of `imports`, by the name that each binds, which the steps use."""
    used = {name for step in steps for name in reads(statement(step))}
    needed = {imports[name] for name in used & set(imports)} - set(steps)
    return (*sorted(needed), *steps)


def needed_by_last(steps: Sequence[str], variables: set[str], checks: set[str]) -> tuple[str, ...]:
    """The last step, and the earlier ones that may bear on it. `checks` came from assertions."""
    kept = [steps[-1]]
    needed = reads(statement(steps[-1]))
    for step in reversed(steps[:-1]):
        node = statement(step)
        touched = reads(node) & variables
        if isinstance(node, ast.Assign) and binds(node):
            may_change = has_call(node) and bool(_receivers(node) & needed & variables)
        else:
            # With no variable in it, a statement is there for what it does to global state.
            may_change = bool(touched & needed) or not (touched or binds(node) or step in checks)
        if may_change or binds(node) & needed:
            kept.append(step)
            if isinstance(node, ast.Assign):
                needed -= binds(node)
            needed |= reads(node)
    return tuple(reversed(kept))


def _receivers(node: ast.AST) -> set[str]:
    calls = [child for child in ast.walk(node) if isinstance(child, ast.Call)]
    return {name for call in calls for name in reads(call.func)}
