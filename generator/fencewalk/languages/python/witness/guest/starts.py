"""Where a search starts: short scripts, cut from the tests at the steps that reach the change."""

from __future__ import annotations

import ast
import traceback
from dataclasses import replace
from types import ModuleType
from typing import Iterator, Sequence

import fencewalk_guest

from .lab import Lab
from .script import Script, needed_by_last
from .seeds import Seed, definition, read_seed
from .sites import Site
from .stage import ITEMS
from .steps import expected_error, unguarded
from .syntax import IMPORTS, binds, mentions, private_attributes, statement

TESTS = 8
TESTS_AT_LARGE = 40
CUTS_PER_TEST = 5
CASES_PER_TEST = 3


def choose_tests(site: Site, reaching: Sequence[str], *, widely: bool) -> list[str]:
    """Short tests that name the changed code; with few that reach it, also some that could.

    `widely`: nothing is known about these tests, so take more, whatever they name.
    """
    names = {part for name in (*site.entries(), *site.classes) for part in name.split(".")}
    for owner in map(site.resolve, site.classes):
        if isinstance(owner, type):  # A decorator may have put a function in its place.
            subclasses: list[type] = type.__subclasses__(owner)
            names |= {kind.__name__ for kind in subclasses}
    known = set(reaching)
    ranked = []
    for test, item in ITEMS.items():
        found = definition(item)
        if not found or _is_disputed(test):
            continue
        function = found[2]
        named = bool(names & mentions(function)) or any(
            name.lower() in mentions(function) for name in names
        )
        if test in known or named or widely:
            length = (function.end_lineno or 0) - function.lineno
            ranked.append(
                (
                    bool(private_attributes(function) - site.allowed),
                    test not in known,
                    not named,
                    length // 8,
                    test,
                )
            )
    chosen: list[str] = []
    for _, unproven, *_, test in sorted(ranked, key=lambda row: row[:-1]):
        cases = sum(other.partition("[")[0] == test.partition("[")[0] for other in chosen)
        is_spare = unproven and len(known.intersection(chosen)) >= TESTS // 2
        if (
            cases < CASES_PER_TEST
            and len(chosen) < (TESTS_AT_LARGE if widely else TESTS)
            and not is_spare
        ):
            chosen.append(test)
    return chosen


def disputed_code(module: ModuleType) -> set[ast.AST]:
    """All that its disputed tests say: none of their values is to be borrowed."""
    definitions = [
        definition(item)
        for test, item in ITEMS.items()
        if getattr(item, "module", None) is module and _is_disputed(test)
    ]
    return {node for found in definitions if found for node in ast.walk(found[2])}


def _is_disputed(test: str) -> bool:
    """The project itself says that the code gets this test's input wrong."""
    return test in fencewalk_guest.job["unreliable"] or bool(
        ITEMS[test].get_closest_marker("xfail")
    )


def scripts_from(lab: Lab, test: str, site: Site) -> list[Script]:
    try:
        seed = read_seed(test, ITEMS[test], site.allowed)
    except Exception:  # A test that cannot be read is one seed fewer, and no more than that.
        traceback.print_exc()
        return []
    outcome = lab.survey(seed.script) if seed else None
    if not seed or not outcome:
        return []
    paths = [frozenset(line for line in lines if site.runs(*line)) for lines in outcome.reached]
    if not any(paths) and not site.is_everywhere and not site.entries():
        return []
    # A check that runs none of the project's code is only a way to look, and is kept as a view.
    kept = [
        (step, path, acted)
        for step, path, acted in zip(seed.script.steps, paths, outcome.acted)
        if acted or step not in seed.checks
    ]
    return list(dict.fromkeys(_cuts(seed, *zip(*kept))))[:CUTS_PER_TEST] if kept else []


def _cuts(
    seed: Seed, steps: Sequence[str], paths: Sequence[object], acted: Sequence[object]
) -> Iterator[Script]:
    nodes = [statement(step) for step in steps]
    variables = {name for node in nodes if not isinstance(node, IMPORTS) for name in binds(node)}
    variables |= {"self", *seed.script.frame.fixtures, *seed.script.frame.injected}
    reaching = [index for index, path in enumerate(paths) if path]
    # One step for each path through the changed code, then what the test does with the results.
    distinct = sorted({paths[index]: index for index in reversed(reaching)}.values())
    later = [index for index, did in enumerate(acted) if did and index not in reaching]
    for index in (*distinct, *reaching[::-1][:2], *later[::-1][:2]):
        *before, last = needed_by_last(steps[: index + 1], variables, seed.checks)
        if reaching and not {steps[other] for other in reaching} & {*before, last}:
            continue
        ending = unguarded(last)
        yield replace(
            seed.script, steps=(*before, *ending), expects=expected_error(statement(last))
        )
