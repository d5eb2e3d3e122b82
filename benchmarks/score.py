"""Scores the records that `benchmarks.releases` wrote, as Markdown tables."""

import argparse
import statistics
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import pairs
from benchmarks.pairs import Pair
from benchmarks.replay import replay
from benchmarks.timing import print_row
from fencewalk.record import Record, load
from fencewalk.record.gaps import OfferedTest

GAP_KINDS = ("gap", "unreached", "undone")
SEARCH_PURPOSES = ("witness", "gate")


@dataclass
class Score:
    pair: Pair
    status: str = "no record"
    findings: int = 0
    tests: int = 0
    search_seconds: float = 0
    # Those seconds in runs of the suite. None if the suite never ran.
    search_runs: float | None = None
    differences: int = 0
    caught: bool = False
    # What became of the gaps' tests on the next release.
    on_next: Counter[str] = field(default_factory=Counter)


def score(pair: Pair, folder: Path, record: Record) -> Score:
    counted = [finding for finding in record.findings if not finding.harmless]
    gaps = [finding for finding in counted if finding.kind in GAP_KINDS]
    differences = [finding for finding in counted if finding.kind == "difference"]
    tests = [gap.test for gap in gaps if gap.test]
    seconds = sum(run.end - run.start for run in record.runs if run.purpose in SEARCH_PURPOSES)
    plain = sum(suite.duration for suite in record.suites)
    result = Score(pair, record.status, len(gaps), len(tests), seconds)
    result.search_runs = seconds / plain if plain else None
    result.differences = len(differences)
    if pair.fixed_in:
        headlines = [each.test for each in differences if each.headline and each.test]
        result.caught = any(_shows_the_bug(pair, folder, test) for test in headlines)
    if pair.next:
        distinct = {(test.id, test.patch): test for test in tests}.values()
        result.on_next = Counter(_on_next(pair, folder, test) for test in distinct)
    return result


def _shows_the_bug(pair: Pair, folder: Path, test: OfferedTest) -> bool:
    fixed = replay(pair, folder, test, "fixed") == "passed"
    return fixed and replay(pair, folder, test, "pr") == "failed"


def _on_next(pair: Pair, folder: Path, test: OfferedTest) -> str:
    if replay(pair, folder, test, "next") == "passed":
        return "passed"
    return "broke" if replay(pair, folder, test, "pr") == "passed" else "never passed"


def print_ordinary(scores: list[Score]) -> None:
    _print_head("Ordinary change", "Differences", "Tests that pass on the next release")
    for each in scores:
        print_row(*_cells(each), each.differences, _lasting(each.on_next))
    flagged = sum(each.differences > 0 for each in scores)
    on_next = sum((each.on_next for each in scores), Counter[str]())
    _print_totals(scores, f"in {_share(flagged, len(scores))}", _lasting(on_next))


def print_regressions(scores: list[Score]) -> None:
    _print_head("Regression", "Differences", "A headline's test passes on the fix")
    for each in scores:
        print_row(*_cells(each), each.differences, "yes" if each.caught else "no")
    flagged = sum(each.differences > 0 for each in scores)
    caught = sum(each.caught for each in scores)
    _print_totals(scores, f"in {_share(flagged, len(scores))}", _share(caught, len(scores)))


def _print_head(first: str, *last: str) -> None:
    titles = [first, "Findings", "With a test", "Search, seconds", "Search, plain runs", *last]
    print_row(*titles)
    print_row("---", *["--:"] * (len(titles) - 1))


def _cells(each: Score) -> list[object]:
    name = f"{each.pair.name} {each.pair.old} to {each.pair.new}"
    if each.status != "complete":
        name += f" ({each.status.replace('_', ' ')})"
    runs = "" if each.search_runs is None else f"{each.search_runs:.1f}"
    return [name, each.findings, each.tests, f"{each.search_seconds:.0f}", runs]


def _print_totals(scores: list[Score], *last: str) -> None:
    findings, tests = sum(each.findings for each in scores), sum(each.tests for each in scores)
    ran = [each for each in scores if each.search_runs is not None]
    seconds = _median([each.search_seconds for each in ran])
    runs = _median([each.search_runs for each in ran])
    print_row("**All**", findings, _share(tests, findings), seconds, runs, *last)
    with_finding = [each for each in scores if each.findings]
    with_test = sum(each.tests > 0 for each in with_finding)
    print(f"\nOf the changes with a finding, {_share(with_test, len(with_finding))} got a test.\n")


def _lasting(results: Counter[str]) -> str:
    text = _share(results["passed"], results.total())
    never = results["never passed"]
    return f"{text}; {never} did not pass on the head" if never else text


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"


def _median(values: list[float]) -> str:
    return f"median {statistics.median(values):.1f}" if values else ""


def main(options: argparse.Namespace) -> None:
    scores = []
    for pair in pairs.chosen(options):
        path = pairs.record_path(options, pair)
        # A review that left no record still counts, as one that found nothing.
        folder = options.folder / pair.name
        scores.append(score(pair, folder, load(path)) if path.exists() else Score(pair))
    if ordinary := [each for each in scores if not each.pair.fixed_in]:
        print_ordinary(ordinary)
    if regressions := [each for each in scores if each.pair.fixed_in]:
        print_regressions(regressions)


if __name__ == "__main__":
    main(pairs.argument_parser(__doc__).parse_intermixed_args())
