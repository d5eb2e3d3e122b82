"""Where a search starts: short scripts, cut from the tests at the steps that reach the change."""

from __future__ import annotations

import traceback
from dataclasses import replace
from typing import Iterator, Sequence

from .lab import Lab
from .script import Script, needed_by_last
from .seeds import Seed, definition, read_seed
from .sites import Site
from .stage import ITEMS
from .steps import expects_error, unguarded
from .syntax import IMPORTS, binds, last_name, mentions, reads, statement, uses_private

TESTS = 8
CUTS_PER_TEST = 5
CASES_PER_TEST = 3


def choose_tests(site: Site, reaching: Sequence[str]) -> list[str]:
    """Short tests that name the changed code; with few that reach it, also some that could."""
    names = {part for name in (*site.entries(), *site.classes) for part in name.split(".")}
    known = set(reaching)
    ranked = []
    for test, item in ITEMS.items():
        found = definition(item)
        if not found:
            continue
        function = found[2]
        named = bool(names & mentions(function)) or any(
            name.lower() in mentions(function) for name in names
        )
        if test in known or named:
            length = (function.end_lineno or 0) - function.lineno
            ranked.append((test not in known, uses_private(function), not named, length // 8, test))
    chosen: list[str] = []
    for unproven, *_, test in sorted(ranked, key=lambda row: row[:-1]):
        cases = sum(other.partition("[")[0] == test.partition("[")[0] for other in chosen)
        if cases < CASES_PER_TEST and len(chosen) < (TESTS // 2 if unproven and known else TESTS):
            chosen.append(test)
    return chosen


def scripts_from(lab: Lab, test: str, site: Site) -> list[Script]:
    try:
        seed = read_seed(test, ITEMS[test])
    except Exception:  # A test that cannot be read is one seed fewer, and no more than that.
        traceback.print_exc()
        return []
    outcome = lab.survey(seed.script) if seed else None
    if not seed or not outcome:
        return []
    paths = [frozenset(line for line in lines if site.runs(*line)) for lines in outcome.reached]
    return list(dict.fromkeys(_cuts(seed, paths)))[:CUTS_PER_TEST]


def _cuts(seed: Seed, paths: Sequence[frozenset[tuple[str, int]]]) -> Iterator[Script]:
    steps = seed.script.steps
    nodes = [statement(step) for step in steps]
    variables = {name for node in nodes if not isinstance(node, IMPORTS) for name in binds(node)}
    variables |= {"self", *seed.script.frame.fixtures, *seed.script.frame.injected}
    reaching = [index for index, path in enumerate(paths) if path]
    # One step for each path through the changed code, then what the test does with the results.
    distinct = sorted({paths[index]: index for index in reversed(reaching)}.values())
    later = [
        index
        for index in range(len(steps))
        if index not in reaching and reads(nodes[index]) & variables
    ]
    for index in (*distinct, *reaching[::-1][:2], *later[::-1], len(steps) - 1):
        *before, last = needed_by_last(steps[: index + 1], variables, seed.checks)
        if reaching and not {steps[other] for other in reaching} & {*before, last}:
            continue
        node = statement(last)
        expects = last_name(node.items[0].context_expr.args[0]) if expects_error(node) else ""  # type: ignore[attr-defined]
        yield replace(seed.script, steps=(*before, *unguarded(last)), expects=expects)
