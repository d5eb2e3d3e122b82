"""Cuts a test into scripts: one for each thing that it checks, with what leads up to it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tree_sitter import Node

from fencewalk.languages.javascript.cases import Case
from fencewalk.languages.javascript.source import (
    FUNCTIONS,
    callee,
    child,
    parts,
    text,
    unwrap,
    walk,
)
from fencewalk.languages.javascript.variants.assertions import Assertion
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
    fields_of,
    flush_left,
    key_of,
    mentioned,
    named_as,
    parameter_names,
    parameters_of,
    put,
    root_of,
    spliced,
    statement_text,
    tight,
    tree,
    unawaited,
    uses,
)

SCRIPTS_PER_TEST = 40
_ROWS_PER_LOOP = 12
_EARLIER_SUBJECTS = 4
_DEPTH = 3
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
    return [code for code in dict.fromkeys(scripts) if code][:SCRIPTS_PER_TEST]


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

    def cut(
        self, statements: Sequence[Node], before: list[str], scope: Scope, depth: int
    ) -> Iterator[list[str]]:
        lines, earlier, checks = list(before), list[str](), False
        scope = {**scope, **dict(definitions(list(statements)))}
        for statement in statements:
            action = _action(statement)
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
            elif blocks := self._unfolded(statement, scope) if depth < _DEPTH else []:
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

    def _unfolded(self, statement: Node, scope: Scope) -> list[list[Node]]:
        """The blocks that it stands for, if they hold assertions: rows, a helper, a `try`."""
        action = _action(statement)
        call = unawaited(action) if action else statement
        helper = scope.get(callee(call))
        if helper and helper.type in FUNCTIONS and self._assertions.within(helper):
            return self._bound(body_of(helper), parameters_of(helper), [arguments_of(call)])
        if not self._assertions.within(statement):
            return []
        if statement.type == "statement_block":
            return [parts(statement)]
        if statement.type == "try_statement":
            return [body_of(statement)]
        if statement.type == "for_in_statement" and text(child(statement, "operator")) == "of":
            rows = self._rows(child(statement, "right"), scope)
            left = child(statement, "left") or statement
            return self._bound(body_of(statement), [left], [[row] for row in rows])
        visitor = next((one for one in arguments_of(call) if one.type in FUNCTIONS), None)
        owner = child(child(call, "function"), "object")
        if visitor and owner and called_name(call) == "forEach":
            rows = self._rows(owner, scope)
            return self._bound(body_of(visitor), parameters_of(visitor), [[row] for row in rows])
        if owner and called_name(call) in ("then", "catch"):
            return [parts(tree(self._path, f"await {flush_left(owner)}"))]
        return []

    def _rows(self, table: Node | None, scope: Scope) -> list[Node]:
        if not table:
            return []
        table = scope.get(text(table)) or unwrap(table)
        if callee(table) == "Object.entries" and arguments_of(table):
            source = scope.get(text(arguments_of(table)[0])) or unwrap(arguments_of(table)[0])
            pairs = [one for one in parts(source) if one.type == "pair"]
            code = ", ".join(f"[{_key_literal(one)}, {text(child(one, 'value'))}]" for one in pairs)
            table = parts(parts(tree(self._path, f"[{code}]"))[0])[0]
        rows = parts(table) if table.type == "array" else []
        return rows[:: -(-len(rows) // _ROWS_PER_LOOP) or 1]

    def _bound(
        self, body: list[Node], patterns: list[Node], rows: list[list[Node]]
    ) -> list[list[Node]]:
        """The body once for each row, with the row's values in place of the patterns' names."""
        blocks = []
        for row in rows:
            values: dict[str, Node | None] = {}
            if _bind_each(patterns, row, values):
                lines = [self._filled(one, values) for one in body]
                blocks.append([one for line in lines for one in parts(tree(self._path, line))])
        return blocks

    def _filled(self, statement: Node, values: Mapping[str, Node | None]) -> str:
        root = tree(self._path, flush_left(statement))
        splices = []
        for use in (one for one in uses(root) if text(one) in values):
            value, parent = values[text(use)], use.parent or use
            if value and value.type == "object" and parent.type == "member_expression":
                use, value = parent, fields_of(value).get(text(child(parent, "property")))
            code = flush_left(value) if value else "undefined"
            is_owner = value is not None and use == child(use.parent, "object")
            splices.append(named_as(use, tight(value) if value and is_owner else code))
        return spliced(root, splices)

    def _quieted(self, statement: Node) -> str:
        """With each assertion inside it replaced by its subject."""
        root = tree(self._path, as_statement(_lines_of(statement)[0]))
        splices = [
            put(
                node,
                tight(found.subject) if found.subject and found.action == "look" else "undefined",
            )
            for node, found in self._assertions.within(root).items()
        ]
        return spliced(root, splices)


def _action(statement: Node) -> Node | None:
    """Its expression. A short arrow function has that in place of a statement."""
    if statement.type in ("expression_statement", "return_statement"):
        return next(iter(parts(statement)), None)
    is_statement = statement.type.endswith(("_statement", "_declaration", "_block"))
    return None if is_statement else statement


def _lines_of(statement: Node, *, waits: bool = True) -> list[str]:
    """The runner waits for what a test returns."""
    action = _action(statement)
    if action and statement.type != "expression_statement":
        return [f"{'await ' * (waits and action.type == 'call_expression')}{flush_left(action)};"]
    return [] if statement.type == "return_statement" else [statement_text(statement)]


def _key_literal(pair: Node) -> str:
    key = child(pair, "key") or pair
    if key.type == "computed_property_name":
        return text(parts(key)[0])
    return text(key) if key.type == "string" else f'"{text(key)}"'


def _bind_each(patterns: list[Node], nodes: list[Node], values: dict[str, Node | None]) -> bool:
    if any(one.type == "spread_element" for one in nodes):
        return False
    padded: list[Node | None] = [*nodes, *[None] * len(patterns)]
    return all(_bind(one, node, values) for one, node in zip(patterns, padded, strict=False))


def _bind(pattern: Node, node: Node | None, values: dict[str, Node | None]) -> bool:
    if inner := child(pattern, "pattern") or child(pattern, "left"):
        return _bind(inner, node or child(pattern, "value") or child(pattern, "right"), values)
    if not pattern.children:
        values[text(pattern)] = node
        return True
    node = unwrap(node) if node else None
    if node and (pattern.type, node.type) == ("array_pattern", "array"):
        return _bind_each(parts(pattern), parts(node), values)
    if node and (pattern.type, node.type) == ("object_pattern", "object"):
        fields = fields_of(node)
        return all(
            _bind(child(one, "value") or one, fields.get(key_of(child(one, "left") or one)), values)
            for one in parts(pattern)
        )
    return False
