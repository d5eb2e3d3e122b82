"""Writes a script and its one check as a test, in the idiom of the test that it came from."""

import re
from collections import Counter
from dataclasses import dataclass

from tree_sitter import Node

from fencewalk.languages.javascript.cases import Case
from fencewalk.languages.javascript.source import FUNCTIONS, VARIABLES, child, parts, text, walk
from fencewalk.languages.javascript.variants.assertions import Assertion
from fencewalk.languages.javascript.variants.cutting import tidying
from fencewalk.languages.javascript.variants.hosts import Host, fixtures_of
from fencewalk.languages.javascript.variants.literals import quoted, requoted
from fencewalk.languages.javascript.variants.snippets import (
    CALLS,
    WORD,
    as_statement,
    mentioned,
    parameter_names,
    shifted,
    spliced,
    subject_of,
    tight,
    tree,
    unawaited,
    uses,
)
from fencewalk.languages.variants import IT, Check

_ENDED = ("expression_statement", "lexical_declaration", "return_statement", "import_statement")
_PRIMITIVE = re.compile(r"""["'\d-].*|true|false|null|undefined|NaN|Infinity""", re.DOTALL)
_PATH = re.compile(r"([\w$]+)((?:\.[\w$]+|\[\d+\])+)")
_INLINE = 60


@dataclass(frozen=True)
class Failure:
    """What a test says of a throw."""

    # The code for its class. Empty if a test can't name that.
    type: str = ""
    # A look at it, such as `.code`, and the value there.
    path: str = ""
    value: str = ""
    # Words of its message, as a regular expression.
    says: str = ""


def with_look(root: Node, look: str) -> tuple[list[str], str]:
    """The statements that lead up to a look, and the look as an expression."""
    lines, subject = [text(one) for one in parts(root)], subject_of(root)
    if not subject:
        return lines, look
    if IT not in look:
        acts = any(one.type in (*CALLS, "assignment_expression") for one in walk(subject))
        return lines[:-1] + [as_statement(lines[-1])] * acts, look
    if look == IT:
        return lines[:-1], text(subject)
    is_short = len(text(subject)) <= _INLINE and "\n" not in text(subject)
    if subject.type == "identifier" or (is_short and subject.type != "await_expression"):
        return lines[:-1], look.replace(IT, tight(subject), 1)
    name = next(one for one in ("result", "outcome", "actual") if one not in mentioned(root))
    return [*lines[:-1], f"const {name} = {text(subject)};"], look.replace(IT, name, 1)


class Writer:
    def __init__(self, host: Host, case: Case, root: Node, *, may_be_null: bool) -> None:
        """`may_be_null`: by its declared type, something that the script calls may give nothing."""
        self._host, self._case, self._root, self._may_be_null = host, case, root, may_be_null
        self._idiom = idiom_of(host, case)
        self._owner = self._idiom.owner or "assert"

    def write(self, check: Check, failure: Failure, title: str, why: str) -> str | None:
        host, subject = self._host, subject_of(self._root)
        if check.kind in ("throws", "says", "runs"):
            statements = parts(self._root)
            last = (
                text(subject) if subject else "{\n" + self._indented(text(statements[-1])) + "\n}"
            )
            lines = [*map(text, statements[:-1]), *self._throw(last, failure, check.kind == "runs")]
        elif IT in check.look and not subject:
            return None
        else:
            lines, last = self._comparison(check)
            lines.append(last)
        remark = [f"// {' '.join(why.split())}"] * bool(why)
        body = "\n".join([*remark, *lines, *tidying(host, self._case, self._root)])
        body = _without_unused_names(tree(host.path, body))
        used = set(WORD.findall(body))
        imports = [
            line for key, line in host.additions.items() if key in mentioned(tree(host.path, body))
        ]
        if self._owner == "assert" and "assert" not in host.scope(self._case.anchor):
            loads = 'import assert from "node:assert";', 'const assert = require("node:assert");'
            imports += [loads[not host.is_module]] * (not self._idiom.owner)
        fixtures = fixtures_of(self._case) * bool(used & set(parameter_names(self._case.callback)))
        is_arrow = self._case.callback.type == "arrow_function"
        header = "async " * _waits(tree(host.path, body)) + (
            f"({fixtures}) =>" if is_arrow else f"function ({fixtures})"
        )
        title = quoted(title, '"')
        test = f"{self._case.maker}({title}, {header} {{\n{self._indented(body)}\n}});"
        return self._styled("\n".join([*imports, *[""] * bool(imports), test])) + "\n"

    def _comparison(self, check: Check) -> tuple[list[str], str]:
        look, value, owner = check.look, check.value, self._owner
        dialect, is_simple = self._idiom.dialect, bool(_PRIMITIVE.fullmatch(check.value))

        def on(inner: str, ending: str) -> tuple[list[str], str]:
            lines, code = with_look(self._root, inner)
            return lines, f"{owner}({code}).{ending};"

        left, is_identity, right = look.partition(" === ")
        if is_identity and dialect != "assert":
            matcher = "to.{}equal" if dialect == "chai" else "{}toBe"
            ending = f"{matcher.format('not.' * (value == 'false'))}({right})"
            return on(left, ending.replace("toBe(null)", "toBeNull()"))
        if dialect == "assert":
            lines, code = with_look(self._root, look)
            if check.kind == "equals":
                return lines, f"{owner}.{self._assert_method(is_simple)}({code}, {value});"
            held = tight(parts(parts(tree(self._host.path, code))[0])[0])
            return lines, f"{owner}.ok({'!' * (check.kind == 'lacks')}{held}.includes({value}));"
        is_chai = dialect == "chai"
        if check.kind != "equals":
            denial = "not." * (check.kind == "lacks")
            return on(look, f"{denial}{'to.include' if is_chai else 'toContain'}({value})")
        mock, _, detail = look.partition(".mock.calls")
        if mock != look and not is_chai and (matcher := _about_calls(detail, value)):
            return on(mock, matcher)
        whole = look.removesuffix(".length")
        if whole != look and self._is_typed(whole):
            return on(whole, f"{'to.have.length' if is_chai else 'toHaveLength'}({value})")
        if not self._is_typed(look) and (path := _PATH.fullmatch(look)):
            dotted = f'"{path[2].removeprefix(".")}"'
            if is_chai:
                return on(path[1], f"to.have.deep.nested.property({dotted}, {value})")
            # An older jest reads no brackets in a path.
            keys = [one if one.isdigit() else f'"{one}"' for one in re.findall(r"[\w$]+", path[2])]
            steps = f"[{', '.join(keys)}]" if "[" in dotted else dotted
            return on(path[1], f"toHaveProperty({steps}, {value})")
        if is_chai:
            return on(look, f"to.{'equal' if is_simple else 'deep.equal'}({value})")
        if value in ("undefined", "null"):
            return on(look, f"toBe{value.title()}()")
        return on(look, f"{'toBe' if is_simple else 'toEqual'}({value})")

    def _is_typed(self, look: str) -> bool:
        """Whether a type checker will let a test read it: the file reads such properties too."""
        path = _PATH.fullmatch(look)
        if not self._host.is_typed or not path or path[2].startswith(".mock.calls"):
            return True
        if self._may_be_null:
            return False
        return bool(re.search(rf"[\w)\]]{re.escape(path[2])}(?![\w$])".encode(), self._host.source))

    def _assert_method(self, is_simple: bool) -> str:
        """With `node:assert/strict`, a file often uses the short names."""
        source = self._host.source
        is_short = b"assert/strict" in source and b"trictEqual" not in source
        if is_short:
            return "equal" if is_simple else "deepEqual"
        return "strictEqual" if is_simple else "deepStrictEqual"

    def _throw(self, code: str, failure: Failure, passes: bool) -> list[str]:
        owner, dialect, subject = self._owner, self._idiom.dialect, subject_of(self._root)
        waits = _waits(tree(self._host.path, code))
        is_awaited = subject is not None and subject.type == "await_expression"
        is_promise = subject and is_awaited and not _waits(unawaited(subject))
        action = (
            text(unawaited(subject))
            if subject and is_promise
            else f"{'async ' * waits}() => {code}"
        )
        fields = _nested(failure.path, failure.value) if failure.path else ""
        expected = failure.says or failure.type
        if dialect == "assert":
            method = ("doesNotThrow", "doesNotReject") if passes else ("throws", "rejects")
            arguments = ", ".join(filter(None, [action, fields or expected]))
            return [f"{'await ' * waits}{owner}.{method[waits]}({arguments});"]
        if dialect == "chai" and not waits and not fields:
            return [f"{owner}({action}).to.{'not.' * passes}throw({expected});"]
        if passes:
            promise = action if is_promise else f"({action})()"
            resolves = f"await {owner}({promise}).resolves.not.toBeInstanceOf(Error);"
            return [resolves if waits else f"{owner}({action}).not.toThrow();"]
        if waits:
            matcher = f"toMatchObject({fields})" if fields else f"toThrow({expected})"
            return [f"await {owner}({action}).rejects.{matcher};"]
        matched = f"{owner}.objectContaining({fields})" if fields else expected
        return [f"{owner}({action}).toThrow({matched});"]

    def _indented(self, code: str) -> str:
        return self._host.indent + shifted(tree(self._host.path, code), self._host.indent)

    def _styled(self, code: str) -> str:
        path = self._host.path
        root = tree(path, requoted(tree(path, code), self._host.quote))
        if self._host.has_semicolons:
            return text(root)
        data, splices = root.text or b"", []
        for node in (one for one in walk(root) if one.type in _ENDED and text(one).endswith(";")):
            # It stays in a `for`, and where the next line would otherwise continue this one.
            if re.match(rb"\n\s*[^\s(\[`+/-]|\n\s*//|$", data[node.end_byte :]):
                splices.append((node.end_byte - 1, node.end_byte, ""))
        return spliced(root, splices)


def idiom_of(host: Host, case: Case) -> Assertion:
    """An assertion of that test, or else of its file, that others can be made like."""
    for place in (case.callback, host.root):
        own = [one for one in host.assertions.within(place).values() if one.owner]
        if own := [one for one in own if place == case.callback or not one.owner.startswith("t.")]:
            return own[-1]
    return Assertion(None)


def _about_calls(detail: str, value: str) -> str:
    """The matcher that says the same as `.mock.calls` with that detail, if there is one."""
    if detail == ".length" or (not detail and value == "[]"):
        return (
            "not.toHaveBeenCalled()" if value in ("0", "[]") else f"toHaveBeenCalledTimes({value})"
        )
    if not detail and re.fullmatch(r"\[\[.+\]\]", value) and "], [" not in value:
        return f"toHaveBeenCalledWith({value[2:-2]})"
    if index := re.fullmatch(r"\[(\d+)\]", detail):
        arguments = ", ".join(filter(None, [str(int(index[1]) + 1), value[1:-1]]))
        return f"toHaveBeenNthCalledWith({arguments})"
    return ""


def _without_unused_names(root: Node) -> str:
    """`f()` for `const result = f()`, as linters refuse a name that nothing reads."""
    names, splices = Counter(map(text, uses(root))), []
    for statement in parts(root):
        (holder, *others) = parts(statement) or [statement]
        name, value = child(holder, "name"), child(holder, "value")
        is_lone = statement.type in VARIABLES and not others and names[text(name)] == 1
        if is_lone and value and unawaited(value).type in CALLS:
            splices.append((statement.start_byte, value.start_byte, ""))
    return spliced(root, splices)


def _waits(node: Node) -> bool:
    inner = walk(node, lambda one: one.type not in FUNCTIONS)
    return any(one.type == "await" for one in inner)


def _nested(path: str, value: str) -> str:
    return f"{{ {path.removeprefix('.')}: {value} }}"
