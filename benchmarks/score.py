"""Scores the records that `benchmarks.releases` wrote, as Markdown tables."""

import argparse
import statistics
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import pairs
from benchmarks.pairs import Pair
from benchmarks.replay import replay
from benchmarks.tables import add_json_option, provenance, publish
from fencewalk.record import Record, load
from fencewalk.record.gaps import OfferedTest
from fencewalk.site.measurements import Figure, Measurement, Table
from fencewalk.text import count

GAP_KINDS = ("gap", "unreached", "undone")
SEARCH_PURPOSES = ("witness", "gate")
COLUMNS = ("Findings", "With a test", "All runs, seconds", "Search, seconds", "Search, plain runs")
HELD = "They were chosen before any was reviewed, and kept back from development."
RELEASE = "the whole diff from one release of a PyPI package to the next"
COMMIT = "one commit of a TypeScript project"
METHOD = """\
Each change is {change}. A model named the projects, all with quick suites, so this is no random \
sample. {held} Each review starts with an empty cache and default settings, and is given the test \
arguments and any Python interpreter. One that fails keeps its row, and counts as having found \
nothing. {provenance}

To repeat a row, give its name; with none, these commands repeat them all:

```sh
python -m benchmarks.releases FOLDER --sample {sample} NAME
python -m benchmarks.score FOLDER --sample {sample} NAME
```"""


@dataclass
class Score:
    pair: Pair
    status: str = "no record"
    findings: int = 0
    tests: int = 0
    search_seconds: float = 0
    # Of all its runs, without the time between them. None if it left no record.
    seconds: float | None = None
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
    result = Score(pair, record.status, len(gaps), len(tests), seconds, record.duration)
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


def ordinary_table(scores: list[Score]) -> Table:
    on_next = sum((each.on_next for each in scores), Counter[str]())
    with_finding = [each for each in scores if each.findings]
    with_test = sum(each.tests > 0 for each in with_finding)
    findings, tests = sum(each.findings for each in scores), sum(each.tests for each in scores)
    seconds = [each.seconds for each in scores if each.seconds is not None]
    are_commits = all(each.pair.repository for each in scores)
    unit, origin = ("commit", "TypeScript projects") if are_commits else ("release", "PyPI")
    figures = [
        Figure(
            value=f"{tests} of {findings}",
            label="findings came with a verified test",
            sample=f"In {count(len(scores), f'ordinary {unit}')} from {origin}. "
            f"Of those with a finding, {with_test} of {len(with_finding)} got a test.",
        )
    ]
    if seconds and not are_commits:  # The front page shows every figure, and needs this only once.
        sample = f"On the same releases, with no model. The longest took {max(seconds):.0f} s."
        value = f"{statistics.median(seconds):.0f} s"
        alarms = Figure(
            value=f"{_flagged(scores)} of {len(scores)}",
            label="ordinary releases were questioned",
            sample="A call behaved differently, for no stated reason. We count it a false alarm.",
        )
        cost = Figure(value=value, label="of running, in the median review", sample=sample)
        figures += [alarms, cost]
    return Table(
        id="commits" if are_commits else "ordinary",
        title=f"Ordinary {unit}s",
        columns=[unit.title(), *COLUMNS, "Differences", "Tests that pass on the next release"],
        rows=[
            *([*_cells(each), _lasting(each.on_next)] for each in scores),
            [*_totals(scores), _lasting(on_next)],
        ],
        note=f"A difference in an ordinary {unit} is presumed to be a false alarm.",
        figures=figures,
    )


def regression_table(scores: list[Score]) -> Table:
    caught = sum(each.caught for each in scores)
    sample = "Bugs that passed their project's tests, and were released."
    return Table(
        id="regressions",
        title="Releases with a known regression",
        columns=["Release", *COLUMNS, "Differences", "Caught"],
        rows=[
            *([*_cells(each), "yes" if each.caught else "no"] for each in scores),
            [*_totals(scores), _share(caught, len(scores))],
        ],
        note="Caught: a headline's test fails on the release, and passes on the one with the fix.",
        figures=[
            Figure(value=f"{caught} of {len(scores)}", label="regressions caught", sample=sample)
        ],
    )


def _cells(each: Score) -> list[str]:
    pair = each.pair
    name = f"{pair.name} " + (pair.new[:7] if pair.repository else f"{pair.old} to {pair.new}")
    if each.status != "complete":
        name += f" ({each.status.replace('_', ' ')})"
    seconds = "" if each.seconds is None else f"{each.seconds:.0f}"
    runs = "" if each.search_runs is None else f"{each.search_runs:.1f}"
    counts = [str(each.findings), str(each.tests)]
    return [name, *counts, seconds, f"{each.search_seconds:.0f}", runs, str(each.differences)]


def _totals(scores: list[Score]) -> list[str]:
    findings, tests = sum(each.findings for each in scores), sum(each.tests for each in scores)
    ran = [each for each in scores if each.search_runs is not None]
    return [
        "All",
        str(findings),
        _share(tests, findings),
        _median([each.seconds for each in scores if each.seconds is not None]),
        _median([each.search_seconds for each in ran]),
        _median([each.search_runs for each in ran]),
        f"in {_share(_flagged(scores), len(scores))}",
    ]


def _flagged(scores: list[Score]) -> int:
    return sum(each.differences > 0 for each in scores)


def _lasting(results: Counter[str]) -> str:
    text = _share(results["passed"], results.total())
    never = results["never passed"]
    return f"{text}; {never} did not pass on the head" if never else text


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "0 of 0"


def _median(values: list[float]) -> str:
    return f"median {statistics.median(values):.1f}" if values else ""


def measure(options: argparse.Namespace) -> Measurement:
    scores, records = [], []
    for pair in pairs.chosen(options):
        path = pairs.record_path(options, pair)
        if path.exists():
            records.append(load(path))
            scores.append(score(pair, options.folder / pair.name, records[-1]))
        else:  # It still counts, as a review that found nothing.
            scores.append(Score(pair))
    ordinary = [each for each in scores if not each.pair.fixed_in]
    tables = [ordinary_table(ordinary)] if ordinary else []
    if regressions := [each for each in scores if each.pair.fixed_in]:
        tables.append(regression_table(regressions))
    held = HELD if options.sample.startswith("held") else "They may have been used in development."
    if len(scores) < (whole := len(pairs.load(options.sample))):
        held += f" Only {len(scores)} of the sample's {whole} changes were reviewed."
    sample = Path(options.sample).name
    title, change = "What does it find?", RELEASE
    if all(each.pair.repository for each in scores):
        title, change = "What does it find in TypeScript?", COMMIT
    elif not ordinary:
        title = "Does it catch regressions?"
    method = METHOD.format(change=change, held=held, sample=sample, provenance=provenance(records))
    return Measurement(title=title, method=method, tables=tables)


if __name__ == "__main__":
    parser = pairs.argument_parser(__doc__)
    add_json_option(parser)
    options = parser.parse_intermixed_args()
    publish(measure(options), options.json)
