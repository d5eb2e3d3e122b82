"""Cuts a test into scripts: one for each thing that it checks, with what leads up to it."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from fencewalk.languages.javascript.cases import Case
from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    child,
    parts,
    text,
    unwrap,
    walk,
)
from fencewalk.languages.javascript.variants.assertions import Assertion
from fencewalk.languages.javascript.variants.fixtures import scaled_down
from fencewalk.languages.javascript.variants.hosts import Host, Scope, definitions
from fencewalk.languages.javascript.variants.literals import is_literal
from fencewalk.languages.javascript.variants.rows import set_up_of
from fencewalk.languages.javascript.variants.snippets import (
    ACCESSES,
    CALLS,
    arguments_of,
    as_statement,
    body_of,
    called_name,
    declared,
    expression_of,
    flush_left,
    mentioned,
    parameter_names,
    parameters_of,
    put,
    root_of,
    spliced,
    statement_text,
    tight,
    tree,
    unawaited,
)
from fencewalk.languages.javascript.variants.unfolding import Unfolder, action_of

SCRIPTS_PER_TEST = 50
_UNWRAPPED = 4
_EARLIER_SUBJECTS = 4
_DEPTH = 3
_GONE = "\0"
_ENDS_BY_CALLBACK = ("done", "cb", "callback", "next")
# The runner lifts these out of the test, to the top of its file.
_HOISTED = re.compile(r"\b(vi|jest)\.(mock|unmock|hoisted)\(")
_READS_ONLY = re.compile(r"(has|is|to[A-Z]|includes|map|filter|find|join|slice|keys|stringify).*")
_TIDIES = re.compile(r"(?i).*(restore|useReal|unstub|close|destroy|dispose|unmount|cleanup).*")


def cut(host: Host, case: Case) -> list[str]:
    by_callback = any(name in _ENDS_BY_CALLBACK for name in parameter_names(case.callback))
    if by_callback or case.callback.has_error or _HOISTED.search(text(case.callback)):
        return []
    cutter = _Cutter(host, case)
    statements = [*set_up_of(case), *body_of(case.callback)]
    scripts = (cutter.joined(lines) for lines in cutter.cut(statements, [], cutter.outer, 0))
    codes = [code for code in dict.fromkeys(scripts) if code][:SCRIPTS_PER_TEST]
    roots = [tree(host.path, code) for code in codes]
    codes += [scaled_down(host, case, root) for root in roots]
    codes += [cutter.unfolder.unwrapped(root) for root in roots[:_UNWRAPPED]]
    return list(dict.fromkeys(codes))


def tidying(host: Host, case: Case, root: Node) -> list[str]:
    """What the test does last, to undo its own set-up, as far as a script has that set-up."""
    statements = body_of(case.callback)
    last: list[Node] = []
    for statement in statements:
        if host.assertions.within(statement):
            last = body_of(closing) if (closing := child(statement, "finalizer")) else []
        elif action := expression_of(statement):
            is_reset = action.type == "assignment_expression"
            last += [statement] * bool(
                is_reset or _TIDIES.fullmatch(called_name(unawaited(action)))
            )
    lost = set(declared(statements)) - set(declared(parts(root)))
    present = set(map(statement_text, parts(root)))
    kept = (statement_text(one) for one in last if not mentioned(one) & lost)
    return [code for code in kept if code not in present]


class _Cutter:
    def __init__(self, host: Host, case: Case) -> None:
        self._path = host.path
        self._imported, self._assertions = host.imported, host.assertions
        self.outer = host.scope(case.anchor)
        self.unfolder = Unfolder(host, self.outer)

    def cut(
        self, statements: Sequence[Node], before: list[str], scope: Scope, depth: int
    ) -> Iterator[list[str]]:
        lines, earlier, checks = list(before), list[str](), False
        scope = {**scope, **dict(definitions(list(statements)))}
        for statement in statements:
            action = action_of(statement)
            if action and (assertion := self._assertions.read(action)):
                if own := self._subject(assertion, lines, scope):
                    checks = True
                    # Two calls of one free function seldom depend on each other.
                    again = re.match(r"(await )?[\w$]+\(", own[-1])
                    others = [one for one in earlier if again and one.startswith(again[0])]
                    yield [*(one for one in lines if one not in others), *own]
                    if not assertion.fails and self._may_change_state(own[-1], scope):
                        lines += [*own[:-1], as_statement(own[-1])]
                        earlier.append(lines[-1])
                        if len(earlier) > _EARLIER_SUBJECTS:
                            lines.remove(earlier.pop(0))
            elif blocks := self.unfolder.blocks(statement, scope) if depth < _DEPTH else []:
                checks = True
                for block in blocks:
                    yield from self.cut(block, lines, scope, depth + 1)
            elif self._assertions.within(statement):
                checks = True
                lines.append(self._quieted(statement))
                yield list(lines)
            elif statement.type not in ("throw_statement", "empty_statement"):
                lines += _lines_of(statement)
        if not checks:
            yield lines

    def joined(self, lines: list[str]) -> str:
        """Without the values that only assertions used, and the scenes that are over."""
        roots = [tree(self._path, line) for line in lines]
        if not roots or any(root.has_error for root in roots):
            return ""
        scope = self._local(lines)
        own = set(declared(one for root in roots for one in parts(root)))
        held = [{name for name in mentioned(root) if self._is_state(name, scope)} for root in roots]
        linked = set(held[-1])
        for names in held * len(held):
            linked |= names if names & linked else set()
        kept, needed = lines[-1:], mentioned(roots[-1])
        for line, root, names in reversed([*zip(lines, roots, held, strict=True)][:-1]):
            is_over = bool(names and linked & own and names <= own - linked)
            defines = declared(parts(root))
            acts = not defines or self._may_change_state(line, scope)
            if needed.intersection(defines) or "spyOn" in line or (acts and not is_over):
                kept.append(line)
                needed |= mentioned(root)
        return "\n".join(reversed(kept)).removesuffix(";")

    def _local(self, lines: list[str]) -> Scope:
        statements = [one for line in lines for one in parts(tree(self._path, line))]
        return {**self.outer, **dict(definitions(statements))}

    def _subject(self, assertion: Assertion, lines: list[str], scope: Scope) -> list[str]:
        subject = assertion.subject
        if not subject or is_literal(subject):
            return []
        if assertion.action == "look":
            # The search looks at every property of a variable anyway.
            owner = child(subject, "object")
            is_own = text(owner) in self._local(lines) and text(owner) not in self.outer
            code = flush_left(owner if owner and is_own and subject.type in ACCESSES else subject)
            return [f"({code})" if re.match(r"\{|function\b|class\b", code) else code]
        function = scope.get(text(subject)) or unwrap(subject)
        wait = "await " * (assertion.action == "await")
        if function.type not in FUNCTIONS or parameters_of(function):
            return [wait + flush_left(subject) if wait else tight(subject) + "()"]
        own = [line for one in body_of(function) for line in _lines_of(one, waits=False)]
        if own and expression_of(parts(tree(self._path, own[-1]))[0]):
            own[-1] = wait * (not own[-1].startswith("await ")) + own[-1]
        return own

    def _is_state(self, name: str, scope: Scope) -> bool:
        value = scope.get(name)
        if value is None:
            return name in scope and name not in self._imported
        return value.type in (*CALLS, *ACCESSES, "await_expression", "array", "object")

    def _may_change_state(self, code: str, scope: Scope) -> bool:
        calls = (one for one in walk(tree(self._path, code)) if one.type in CALLS)
        return any(
            self._is_state(text(root_of(one)), scope)
            for call in calls
            if not _READS_ONLY.fullmatch(called_name(call))
            for one in (child(call, "function") or call, *arguments_of(call))
        )

    def _quieted(self, statement: Node) -> str:
        """With each assertion inside it replaced by its subject, or gone if that does nothing."""
        root = tree(self._path, as_statement(_lines_of(statement)[0]))
        splices = [put(one, _GONE) for one in walk(root) if one.type == "comment"]
        for node, found in self._assertions.within(root).items():
            subject, holder = found.subject if found.action == "look" else None, node.parent or node
            acts = subject and any(one.type in (*CALLS, *ACCESSES) for one in walk(subject))
            if not acts and holder.parent and holder.parent.type == "statement_block":
                splices.append(put(holder, _GONE))
            else:
                splices.append(put(node, tight(subject) if subject else "undefined"))
        code = re.sub(rf"(?m)^[ \t]*{_GONE}\n+", "", spliced(root, splices))
        return re.sub(rf" ?{_GONE}", "", code)


def _lines_of(statement: Node, *, waits: bool = True) -> list[str]:
    """The runner waits for what a test returns."""
    action = action_of(statement)
    if action and statement.type != "expression_statement":
        return [f"{'await ' * (waits and action.type == 'call_expression')}{flush_left(action)};"]
    return [] if statement.type == "return_statement" else [statement_text(statement)]
