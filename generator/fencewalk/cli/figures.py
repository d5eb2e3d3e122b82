"""Prints a study's figures as tables."""

from collections.abc import Mapping, Sequence

import click

from fencewalk.batch.study.figures import Figures, Interval, Share
from fencewalk.batch.study.study import Study
from fencewalk.cli.terminal import paint, sentence
from fencewalk.text import count

# The measures that are also shown for each task.
_LEADING = {
    "gaps": [("all", "verified_test"), ("all", "top_test_holds")],
    "claim": [("right", "proven"), ("wrong", "proven"), ("empty", "proven")],
}


def print_figures(study: Study, figures: Mapping[str, Figures]) -> None:
    plan = study.committed.plan
    sentence(plan.title, indent=0, bold=True)
    sentence(f"Plan: {study.committed.name}, sha256 {study.committed.sha256}", indent=0, dim=True)
    if study.partial:
        tasks = count(len(study.rows.tasks), "task")
        sentence(f"Partial: only {tasks} of the plan's.", indent=0, colour="yellow")
    for part in plan.part:
        click.echo()
        sentence(part.name, indent=0, bold=True)
        if part.name in figures:
            _print_part(figures[part.name])
        else:
            sentence("Not finished, so it has no figures.")
    click.echo()
    for caveat in plan.caveats:
        sentence(caveat, indent=0, dim=True)


def _print_part(figures: Figures) -> None:
    rows = [["Patches", "Measure", "Count", "Share", "Wilson 95%", "Over tasks"]]
    for group, shares in figures.shares.items():
        for name, share in shares.items():
            leads = (group, name) in _LEADING[figures.kind]
            if share.of and (
                share.count or leads or name.endswith(("_holds", "_proven", "_fixed"))
            ):
                rows.append([_words(group), _words(name), *_cells(share)])
    _print_table(rows)
    _print_by_task(figures)
    statuses = ", ".join(f"{number} {_words(name)}" for name, number in figures.statuses.items())
    sentence(f"Reviews: {statuses}.")
    if seconds := figures.seconds:
        sentence(f"Time for a review: median {seconds.median:g} s, at most {seconds.most:g} s.")
    if figures.model and (tokens := figures.tokens):
        sentence(
            f"Tokens for a review: median {tokens.median:,.0f}, at most {tokens.most:,.0f} "
            f"({count(tokens.reviews, 'review')} with counts)."
        )
    if figures.models:
        sentence(f"Answered by: {', '.join(figures.models)}.")
    if figures.unfrozen_tasks:
        tasks = ", ".join(figures.unfrozen_tasks)
        sentence(f"The patches did not all meet the same test in: {tasks}.", colour="yellow")
    for target in figures.targets:
        sentence(f"Target: {target}", dim=True)


def _print_by_task(figures: Figures) -> None:
    leading = _LEADING[figures.kind]
    columns = [figures.shares[group][name].by_task for group, name in leading]
    rows = [["Task", *(f"{group}: {_words(name)}" for group, name in leading)]]
    for task in sorted({task for column in columns for task in column}):
        cells = [column.get(task) for column in columns]
        rows.append([task, *(f"{one.count} of {one.of}" if one else "–" for one in cells)])
    _print_table(rows)


def _cells(share: Share) -> list[str]:
    intervals = map(_range, (share.wilson, share.bootstrap))
    return [f"{share.count} of {share.of}", f"{share.count / share.of:.0%}", *intervals]


def _range(interval: Interval | None) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}" if interval else "–"


def _words(name: str) -> str:
    return name.replace("_", " ")


def _print_table(rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for number, row in enumerate(rows):
        line = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        click.echo("   " + paint(line.rstrip(), dim=number == 0))
    click.echo()
