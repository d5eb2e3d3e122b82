"""A record in a few lines: the answer, the headlines, and what was not checked."""

from collections import Counter

import click

from fencewalk.cli.terminal.lines import code, paint, sentence
from fencewalk.cli.terminal.receipt import print_board, print_claim
from fencewalk.record import Record
from fencewalk.record.gaps import Finding, Mutant, OfferedTest
from fencewalk.render import wording
from fencewalk.text import count, shorten

_TONES = {"bad": "red", "warning": "yellow", "good": "green", "unknown": None}
_RESULTS = {
    "passed": "passes",
    "failed": "fails",
    "broken": "does not load",
    "timeout": "times out",
}
MAX_DIFFERENCES = 5
MAX_NOTES = 6


def print_summary(record: Record) -> None:
    answer = wording.answer(record)
    click.echo()
    sentence(answer.text, indent=0, colour=_TONES[answer.tone], bold=True)
    for number, finding in enumerate(record.headlines, 1):
        _print_finding(record, number, finding)
    print_claim(record)
    print_board(record)
    _print_differences(record)
    click.echo()
    if record.mutants and answer.tone != "good":
        rest = len(record.findings) - len(record.headlines)
        more = (
            f" {count(rest, 'lesser finding is', 'lesser findings are')} on the page."
            if rest
            else ""
        )
        sentence(f"{wording.tally(record)}.{more}", indent=0)
    _print_models(record)
    _print_notes(record)


def _print_finding(record: Record, number: int, finding: Finding) -> None:
    click.echo()
    place = paint(f"{number}. {shorten(finding.path, 300)}:{finding.line}", bold=True)
    click.echo(f"{place}  {paint(finding.id, dim=True)}")
    if (mutant := record.mutant(finding.mutant)) and (finding.kind == "gap" or finding.test):
        _print_mutant(mutant)
    sentence(finding.summary)
    if finding.caveat:
        sentence(finding.caveat, dim=True)
    if triage := finding.triage:
        sentence(
            f"Triage by {triage.model} ({wording.triage_caption(triage)}): {triage.explanation}"
        )
    if finding.test:
        _print_test(finding.test)
    if finding.test or finding.probe:
        sentence(f"Add it: fencewalk apply {record.id} {finding.id}", colour="cyan")


def _print_mutant(mutant: Mutant) -> None:
    lines = [line for line in f"{mutant.before}\n{mutant.after}".split("\n") if line.strip()]
    margin = min((len(line) - len(line.lstrip()) for line in lines), default=0)
    for text, mark, colour in ((mutant.before, "-", "red"), (mutant.after, "+", "green")):
        code(
            "\n".join(line[margin:] for line in text.split("\n")), mark=mark, colour=colour, limit=6
        )


def _print_test(test: OfferedTest) -> None:
    author = f"written by {test.model}" if test.model else "found with no model"
    sentence(f"A verified test, {author}: {test.path}", colour="green")
    code(test.source)
    cells = [
        f"{_RESULTS.get(c.result, 'has no result')} {wording.TREES[c.tree]}" for c in test.grid
    ]
    sentence(f"It {', '.join(cells)}.")
    if test.pins == "new":
        sentence(wording.pins_caption(test), colour="yellow")
    if test.private_names:
        names = ", ".join(test.private_names)
        sentence(f"It uses private names that the project's tests use too: {names}.", dim=True)


def _print_differences(record: Record) -> None:
    if not record.differences:
        return
    click.echo()
    sentence("What behaves differently now", indent=0, bold=True)
    for difference in record.differences[:MAX_DIFFERENCES]:
        sentence(shorten(difference.call, 200))
        sentence(f"before: {shorten(difference.before, 160)}", indent=5, dim=True)
        colour = "red" if difference.now_crashes else None
        sentence(f"now:    {shorten(difference.after, 160)}", indent=5, colour=colour)


def _print_models(record: Record) -> None:
    calls = Counter(call.model for call in record.model_calls if not call.error)
    if calls:
        costs = [call.cost for call in record.model_calls if call.cost is not None]
        cost = f", ${sum(costs):.4f}" if costs else ""
        used = ", ".join(f"{model} ({count(number, 'call')})" for model, number in calls.items())
        sentence(f"Models: {used}{cost}.", indent=0, dim=True)


def _print_notes(record: Record) -> None:
    """Files left out for one reason share a line."""
    paths: dict[str, list[str]] = {}
    for note in sorted(record.not_checked, key=lambda note: note.topic == "file"):
        paths.setdefault(note.text, []).extend([note.path] if note.path else [])
    if paths:
        sentence("Not checked:", indent=0, dim=True)
    for text, named in list(paths.items())[:MAX_NOTES]:
        files = ", ".join(named[:2]) + (f" and {len(named) - 2} more" if len(named) > 2 else "")
        sentence(f"{files}: {text}" if files else text, indent=2, dim=True)
    if len(paths) > MAX_NOTES:
        sentence(f"… and {len(paths) - MAX_NOTES} more on the page.", indent=2, dim=True)
