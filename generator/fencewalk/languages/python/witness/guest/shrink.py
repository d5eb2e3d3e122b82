"""Cut a witness down to the lines that matter, write its assertion, and make sure of it."""

from __future__ import annotations

import ast
from dataclasses import dataclass, replace
from typing import Iterator

from .brackets import arguments_of, collection, items_of
from .contrast import Contrast, contrasts, is_fair
from .execute import Outcome
from .hunt import Hit
from .lab import BASE, HEAD, Lab
from .observe import Look
from .script import RESULT, Script, with_imports
from .sequences import switch
from .surroundings import CHANCES
from .syntax import (
    IMPORTS,
    NOT_LITERAL,
    assigned_name,
    binds,
    expression,
    indent,
    parse,
    parses,
    reads,
    statement,
    substitute,
    value_of,
)

ATTEMPTS = 60
WIDTH = 84
# A script that takes longer gets only two of the chances.
SLOW_SECONDS = 0.2


@dataclass(frozen=True)
class Proof:
    script: Script
    # What is looked at after the script, or the step that throws.
    subject: str
    ours: str
    theirs: str
    # The whole test, with its imports and its assertion.
    test: Script


def prove(lab: Lab, hit: Hit) -> Proof | None:
    shrinker = _Shrinker(lab, hit)
    return shrinker.proof(shrinker.shrink()) if shrinker.contrast(hit.script) else None


def fails(lab: Lab, version: str, test: Script) -> bool:
    outcome = lab.run(version, test, [])
    return bool(outcome and outcome.failure)


class _Shrinker:
    def __init__(self, lab: Lab, hit: Hit) -> None:
        self._lab, self._hit = lab, hit
        self._code = hit.contrast.code
        self._looks = [Look("", self._code, 0)] if self._code else []

    def contrast(self, script: Script) -> Contrast | None:
        """The same kind of difference as in the hit, with nothing else looked at."""
        hit = self._hit
        ours = self._lab.run(HEAD, script, self._looks)
        if ours is None or bool(ours.failure) == bool(self._code):
            return None
        if not is_fair(script, ours) and (hit.rival.id != BASE or not ours.failure):
            return None
        theirs = self._lab.run(hit.rival.id, script, self._looks)
        found = contrasts(ours, theirs) if theirs else []
        if not found or _thrown(found[0]) != _thrown(hit.contrast):
            return None
        if hit.is_existing:
            before = self._lab.run(BASE, script, self._looks)
            if before is None or contrasts(ours, before):
                return None
        return found[0]

    def shrink(self) -> Script:
        script, tried = self._hit.script, {self._hit.script.steps}
        while True:
            for steps in _smaller(script, self._code):
                if steps in tried or not all(map(parses, steps)):
                    continue
                if len(tried) > ATTEMPTS or self._lab.out_of_time:
                    return script
                tried.add(steps)
                if self.contrast(script.with_steps(steps)):
                    script = script.with_steps(steps)
                    break
            else:
                return script

    def proof(self, script: Script) -> Proof | None:
        contrast, ours = self.contrast(script), self._lab.run(HEAD, script, self._looks)
        if not contrast or not ours:
            return None
        if self._hit.rival.id == BASE:
            return self._proof_of_base(script, contrast, ours)
        if not contrast.theirs and not self._code and expression(script.steps[-1]):
            theirs = self._lab.run(self._hit.rival.id, script, [Look("", RESULT, 0)])
            contrast = replace(contrast, theirs=theirs.seen.get(RESULT, "") if theirs else "")
        for proof in _written(script, contrast, ours):
            if fails(self._lab, self._hit.rival.id, proof.test) and self._always_passes(
                HEAD, proof.test
            ):
                return proof
        return None

    def _proof_of_base(self, script: Script, contrast: Contrast, ours: Outcome) -> Proof | None:
        """Its test asserts what the base does."""
        code = self._code or (
            RESULT if expression(script.steps[-1]) else assigned_name(statement(script.steps[-1]))
        )
        looks = [Look("", code, 0)] if code else []
        before, again = (
            self._lab.run(BASE, script, looks),
            self._lab.run(HEAD, script, self._looks, 2),
        )
        if not before or not again or contrasts(ours, again):
            return None
        if before.failure:
            script = (
                script.with_steps(script.steps[: before.failure.step + 1])
                if not self._code
                else script
            )
        was = "!" + before.failure.name if before.failure else before.seen.get(code, "")
        shown = next(_written(script, Contrast(self._code, contrast.ours, was, 0), ours))
        if before.failure:
            script, code = script.with_steps(script.steps[: before.failure.step + 1]), ""
        for proof in _written(script, Contrast(code, was, "", 0), before):
            if fails(self._lab, HEAD, proof.test) and self._always_passes(BASE, proof.test):
                return replace(shown, test=proof.test)
        return None

    def _always_passes(self, version: str, test: Script) -> bool:
        for chance in range(1, CHANCES + 1):
            outcome = self._lab.run(version, test, [], chance)
            if not outcome or outcome.failure:
                return False
            if outcome.seconds > SLOW_SECONDS and chance > 1:
                break
        return True


def _thrown(contrast: Contrast) -> list[str]:
    """The exceptions on either side, as opposed to values."""
    return [side if side.startswith("!") else "" for side in (contrast.ours, contrast.theirs)]


def _smaller(script: Script, looked_at: str) -> Iterator[tuple[str, ...]]:
    steps = script.steps
    nodes = [statement(step) for step in steps]
    for index, step in enumerate(steps):
        yield from (script.spliced(index, thinner) for thinner in _thinner(step))
    watched = reads(statement(looked_at)) if looked_at else set()
    for index in reversed(range(len(steps) - (not looked_at or RESULT in watched))):
        later = watched.union(*map(reads, nodes[index + 1 :]))
        earlier = {name for node in nodes[:index] for name in binds(node)}
        # Switching on what is on already shows little: keep the call that switched it off.
        undone = switch(steps[index]) and any(map(switch, steps[index + 1 :]))
        if not binds(nodes[index]) & later - earlier and not undone and len(steps) > 1:
            yield script.spliced(index)
    for index, node in enumerate(nodes[:-1]):
        yield from _inlined(script, index, watched) if assigned_name(node) else ()
    for index, step in enumerate(steps):
        yield from (script.spliced(index, shorter) for shorter in _shorter(step))


def _inlined(script: Script, index: int, watched: set[str]) -> Iterator[tuple[str, ...]]:
    """A literal in place of its name, where it is used once."""
    source = parse(script.steps[index])
    node = source.tree.body[0]
    name, value = assigned_name(node), node.value  # type: ignore[attr-defined]
    later = script.steps[index + 1 :]
    uses = [n for step in later for n in ast.walk(statement(step)) if getattr(n, "id", "") == name]
    if len(uses) == 1 and name not in watched and value_of(value) is not NOT_LITERAL:
        inlined = [substitute(step, name, source.of(value)) for step in later]
        if all(len(new) <= WIDTH - 20 for new, old in zip(inlined, later) if new != old):
            yield (*script.steps[:index], *inlined)


def _thinner(step: str) -> Iterator[str]:
    """A `with` block, less one of its statements."""
    node, lines = statement(step), step.split("\n")
    body = node.body if isinstance(node, (ast.With, ast.AsyncWith)) else []
    for inner in reversed(body) if len(body) > 1 else ():
        first = min(part.lineno for part in (inner, *getattr(inner, "decorator_list", ())))
        yield "\n".join(lines[: first - 1] + lines[inner.end_lineno :])


def _shorter(step: str) -> Iterator[str]:
    source = parse(step)
    for node in ast.walk(source.tree):
        if isinstance(node, (ast.List, ast.Dict)) and len(step) > WIDTH - 20:
            items = items_of(source, node)
            for kept in (
                items[: len(items) // 2],
                *(items[:n] + items[n + 1 :] for n in reversed(range(len(items)))),
            ):
                if kept:
                    yield source.edit((node, collection(node, kept)))
        elif isinstance(node, ast.Call) and len(step) > WIDTH:
            given = arguments_of(source, node)
            for index in reversed(range(len(node.args), len(given))):
                kept = given[:index] + given[index + 1 :]
                yield source.edit((node, f"{source.of(node.func)}({', '.join(kept)})"))


def _written(script: Script, contrast: Contrast, outcome: Outcome) -> Iterator[Proof]:
    """Ways to assert `contrast.ours`, the strictest first."""
    *steps, last = script.steps
    subject, value = contrast.code, contrast.ours
    node = statement(last)
    if assigned_name(node) and subject in ("", assigned_name(node)):
        last, subject = parse(last).of(node.value), subject and RESULT  # type: ignore[attr-defined]
    if not subject:
        subject = last
        checks = [f"with pytest.raises({value[1:]}):\n{indent(last)}" if value else last]
    else:
        inlined = substitute(subject, RESULT, last) if RESULT in subject else ""
        if inlined and (subject == RESULT or len(inlined + value) < WIDTH - 15):
            subject = inlined
        elif inlined:
            name = script.free_name("result")
            steps.append(f"{name} = {last}")
            subject = subject.replace(RESULT, name)
        else:
            steps.append(last)
        checks = _assertions(subject, value)
    imports = {**outcome.imports, "pytest": "import pytest"}
    shown = script.with_steps(step for step in steps if not isinstance(statement(step), IMPORTS))
    for check in checks:
        test = script.with_steps(with_imports([*steps, check], imports))
        yield Proof(shown, subject, contrast.ours, contrast.theirs, test)


def _assertions(subject: str, value: str) -> list[str]:
    node = expression(subject)
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Is) and value == "False":
        return [f"assert {subject.replace(' is ', ' is not ')}"]
    loose = isinstance(node, (ast.Compare, ast.BoolOp, ast.IfExp))
    side = f"({subject})" if loose else subject
    if value in ("True", "False"):
        plain = f"assert {subject}" if value == "True" else f"assert not {side}"
        return [plain] if loose else [f"assert {side} is {value}", plain]
    return [f"assert {side} {'is' if value == 'None' else '=='} {value}" if value else subject]
