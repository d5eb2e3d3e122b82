"""A test file that scripts are cut from, run in and written for."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property

from tree_sitter import Node

from fencewalk.languages.javascript.cases import Case, cases_in, has_table, match_cases
from fencewalk.languages.javascript.source import (
    VARIABLES,
    ancestors,
    callee,
    child,
    declaration_in,
    parse,
    parts,
    text,
    unwrap,
    walk,
)
from fencewalk.languages.javascript.variants.assertions import Assertions
from fencewalk.languages.javascript.variants.snippets import declared, parameters_of

# Names, each with its value if the declaration gives one.
Scope = Mapping[str, Node | None]
_TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts")
_RESET = re.compile(rb"\b(vi|jest|sinon|mock)\.(?!fn\b)|testing-library|\bdocument\.")


class Host:
    def __init__(self, path: str, source: bytes) -> None:
        self.path, self.source = path, source
        self.root = parse(path, source)
        self.cases = cases_in(self.root)
        self.is_typed = path.endswith(_TYPESCRIPT)
        # By name, the imports that scripts need and the file lacks.
        self.additions: dict[str, str] = {}
        # The names that it imports from fixtures and helpers, and not from what it tests.
        self.test_data: set[str] = set()
        self._named: dict[str, list[Case]] = {}
        self._scopes: dict[Node, dict[str, Node | None]] = {}
        self._settings: dict[Node, tuple[bool, set[str]]] = {}

    def case(self, test: str) -> Case | None:
        return next(iter(self.cases_named(test)), None)

    def cases_named(self, test: str) -> list[Case]:
        if test not in self._named:
            self._named[test] = match_cases(self.cases, test.partition("::")[2])
        return self._named[test]

    def scope(self, statement: Node) -> dict[str, Node | None]:
        """The names that the file declares around a statement, with any value that is fixed."""
        block = statement.parent or statement
        if block not in self._scopes:
            blocks = reversed([block, *ancestors(block)])
            self._scopes[block] = dict(pair for one in blocks for pair in definitions(parts(one)))
        return self._scopes[block]

    def setting_of(self, statement: Node, names: set[str]) -> Node:
        """The innermost block around a statement that has a hook, or declares one of the names."""
        for block in ancestors(statement):
            has_hook, own = self._setting(block)
            if has_hook or own & names:
                return block
        return self.root

    def is_bare(self, case: Case) -> bool:
        """Whether it does without hooks, fixtures, and mocks or pages that a runner may reset."""
        has_hook = any(self._setting(block)[0] for block in ancestors(case.anchor))
        has_mock = any(".fn(" in text(value) for value in self.scope(case.anchor).values())
        return not (has_hook or has_mock or fixtures_of(case) or _RESET.search(self.source))

    def _setting(self, block: Node) -> tuple[bool, set[str]]:
        """Whether it has a hook, and the names that it declares."""
        if block not in self._settings:
            calls = [callee(one) for line in parts(block) for one in parts(line)]
            has_hook = any(re.search(r"(before|after|around)\w*$", one) for one in calls)
            self._settings[block] = has_hook, set(declared(parts(block)))
        return self._settings[block]

    @cached_property
    def imported(self) -> dict[str, str]:
        """The module that each imported name comes from."""
        found: dict[str, str] = {}
        for statement in parts(self.root):
            required = [
                one for one in parts(statement) if callee(child(one, "value") or one) == "require"
            ]
            source = child(statement, "source") or next(
                (one for holder in required for one in walk(holder) if one.type == "string"), None
            )
            if source:
                found |= dict.fromkeys(declared([statement]), text(source)[1:-1])
        return found

    @cached_property
    def unset(self) -> set[str]:
        """The variables that are declared with no value, for a hook to set."""
        holders = (one for one in walk(self.root) if one.type == "variable_declarator")
        return {text(child(one, "name")) for one in holders if not child(one, "value")}

    @cached_property
    def assertions(self) -> Assertions:
        is_assert = re.compile(r"(node:)?assert(/strict)?").fullmatch
        return Assertions([name for name, module in self.imported.items() if is_assert(module)])

    @cached_property
    def quote(self) -> str:
        used = Counter(text(one)[0] for one in walk(self.root) if one.type == "string")
        return "'" if used["'"] > used['"'] else '"'

    @cached_property
    def has_semicolons(self) -> bool:
        ends = [text(one)[-1] for one in walk(self.root) if one.type == "expression_statement"]
        return 2 * ends.count(";") >= len(ends)

    @cached_property
    def indent(self) -> str:
        match = re.search(rb"\{\r?\n(?:\r?\n)*(\t| +)\S", self.source)
        return match[1].decode() if match else "  "

    @cached_property
    def is_module(self) -> bool:
        """Whether it loads others with `import`, and not with `require`."""
        has_import = any(one.type == "import_statement" for one in parts(self.root))
        return has_import or b"require(" not in self.source


def definitions(statements: list[Node]) -> Iterator[tuple[str, Node | None]]:
    for statement in statements:
        yield from ((name, None) for name in declared([statement]))
        node = declaration_in(statement)
        if node.type == "function_declaration":
            yield text(child(node, "name")), node
        for one in parts(node) if node.type in VARIABLES else ():
            name, value = child(one, "name"), child(one, "value")
            if name and value and name.type == "identifier":
                yield text(name), unwrap(value)


def fixtures_of(case: Case) -> str:
    """The parameters through which the runner hands the test something, such as `{ expect }`."""
    return "" if has_table(case.call) else ", ".join(map(text, parameters_of(case.callback)))
