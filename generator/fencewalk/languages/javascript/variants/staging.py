"""Edits a test file so that the runner runs scripts in place of its tests. See `guest/lab.cjs`."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tree_sitter import Node

from fencewalk.languages.javascript.cases import Case, head_of, is_group
from fencewalk.languages.javascript.source import FUNCTIONS, ancestors, child, parts, text, walk
from fencewalk.languages.javascript.trace import unchecked_at
from fencewalk.languages.javascript.variants.cutting import tidying
from fencewalk.languages.javascript.variants.fixtures import computed
from fencewalk.languages.javascript.variants.hosts import Host, fixtures_of
from fencewalk.languages.javascript.variants.rows import ROW, ROWS_PER_LOOP, holes_in, made_values
from fencewalk.languages.javascript.variants.schemata import FINDS_LAB
from fencewalk.languages.javascript.variants.snippets import (
    Splice,
    declared,
    encode,
    flush_left,
    mentioned,
    named_as,
    put,
    spliced,
    subject_of,
    uses,
)

_MOST_VARIABLES = 6
_FINDS_ROW = f"function {ROW}(table, n) {{ return __fw().row(table, n, {ROWS_PER_LOOP}); }}"


@dataclass(frozen=True)
class Seed:
    """The scripts of a batch that come from one test."""

    number: int
    case: Case
    scripts: Sequence[Node]


def staged(host: Host, seeds: Sequence[Seed]) -> bytes:
    rows: dict[Case, dict[str, None]] = {}
    added: dict[int, list[str]] = {}
    for seed in seeds:
        for root in seed.scripts:
            for hole in holes_in(seed.case, root):
                rows.setdefault(seed.case, {})[text(hole)] = None
        block = seed.case.anchor.parent or host.root
        end = len(host.source) if block == host.root else block.end_byte - 1
        added.setdefault(end, []).append(_slots(host, seed))
    splices = [(end, end, "\n;" + "\n".join(slots) + "\n") for end, slots in added.items()]
    splices += [_capture(host, case, list(holes)) for case, holes in rows.items()]
    splices += _noted(host) if rows else []
    splices += _silenced(host, [seed.case.anchor for seed in seeds], list(rows))
    names = {name for seed in seeds for root in seed.scripts for name in mentioned(root)}
    imports = [line for name, line in host.additions.items() if name in names]
    at = unchecked_at(host.source)
    splices.append((at, at, "// @ts-nocheck\n"))
    data, pieces, done = host.source, [], 0
    for start, end, code in sorted(splices):
        if start >= done:
            pieces += [data[done:start], encode(code)]
            done = end
    return b"".join(
        [*pieces, data[done:], encode("\n" + "\n".join([*imports, _FINDS_ROW])), FINDS_LAB]
    )


def _silenced(host: Host, anchors: list[Node], capturing: list[Case]) -> Iterator[Splice]:
    """Takes out the file's own tests, and the groups that are left with none."""
    needed = {one for node in anchors for one in ancestors(node)}
    needed |= {one for case in capturing for one in ancestors(case.call)}
    yield from (put(case.call, "void 0") for case in host.cases if case not in capturing)
    for group in filter(is_group, walk(host.root)):
        if group not in needed:
            yield put(group, "void 0")
        elif text(child(target := child(group, "function"), "property")) in ("concurrent", "only"):
            yield put(target or group, head_of(group))


def _capture(host: Host, case: Case, holes: list[str]) -> Splice:
    """The real test only hands over its row, and the file's names, by which to spell a function."""
    code = [one for one in parts(host.root) if one.type != "import_statement"]
    used = {text(use) for one in code for use in uses(one)}
    names = [name for name in host.scope(case.anchor) if name in used]
    body = f"{{ __fw().capture({_getters(holes)}, {_getters(names)}); }}"
    return put(child(case.callback, "body") or case.callback, body)


def _noted(host: Host) -> Iterator[Splice]:
    """Tells the lab the code that made each value in a row."""
    helpers = set(declared(case.anchor for case in host.cases))
    for node in made_values(host.root, helpers):
        yield put(node, f"__fw().note({json.dumps(flush_left(node))}, {text(node)})")


def _getters(expressions: Sequence[str]) -> str:
    return "{" + ", ".join(f"{json.dumps(code)}: () => ({code})" for code in expressions) + "}"


def _slots(host: Host, seed: Seed) -> str:
    scripts = ",\n".join(_script(host, seed.case, root) for root in seed.scripts)
    slots = (
        f"__fw().slots({seed.number}).forEach((__title) => {seed.case.maker}(__title, "
        f"async function ({fixtures_of(seed.case)}) {{\n"
        f"await __fw().play([\n{scripts}\n], globalThis.process);\n}}));"
    )
    # mocha runs a group's own tests before those of the groups in it, where the rows may be.
    group = next(filter(is_group, ancestors(seed.case.call)), None)
    if group and not seed.case.is_plain:
        return f'{head_of(group)}("slots", () => {{ {slots} }});'
    return slots


def _script(host: Host, case: Case, root: Node) -> str:
    holes = holes_in(case, root)
    splices = [named_as(one, f"(__s.hole({json.dumps(text(one))}))") for one in holes]
    for node, is_data in () if holes else computed(host, case, root):
        opening = f"__s.given({json.dumps(text(node))}, {json.dumps(is_data)}, "
        splices += [
            (node.start_byte, node.start_byte, opening),
            (node.end_byte, node.end_byte, ")"),
        ]

    def code_of(node: Node) -> str:
        inside = [one for one in splices if node.start_byte <= one[0] < node.end_byte]
        return spliced(node, inside)

    statements, subject = parts(root), subject_of(root)
    outer = _worth_a_look(host, case, mentioned(root))
    variables = _getters(list(dict.fromkeys([*declared(statements), *outer])))
    lines = [f"__s.afterwards(async () => {{ {' '.join(tidying(host, case, root))} }});"]
    for step, statement in enumerate(statements):
        is_subject = subject is not None and statement == statements[-1]
        code = (
            f"await __s.see({variables}, {code_of(subject)});"
            if subject and is_subject
            else code_of(statement)
        )
        lines.append(f"__s.step = {step}; {code}")
    if not subject:
        lines.append(f";await __s.see({variables});")
    return "async (__s) => {\n" + "\n".join(lines) + "\n}"


def _worth_a_look(host: Host, case: Case, used: set[str]) -> list[str]:
    """The file's own variables that a script may change: those that it uses, mocks, and what
    hooks set up."""
    found = []
    for name, value in host.scope(case.anchor).items():
        is_fixed = name in host.imported or (
            value and value.type in (*FUNCTIONS, "string", "number")
        )
        is_mock = re.search(r"\.(fn|spyOn)\b", text(value))
        if not is_fixed and (name in used or is_mock or name in host.unset):
            found.append(name)
    return sorted(found, key=lambda name: name not in used)[:_MOST_VARIABLES]
