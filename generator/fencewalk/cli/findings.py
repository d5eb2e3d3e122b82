"""The commands that work through a review's findings: `finding`, `apply`, `check` and `dismiss`."""

import sys
from pathlib import Path
from typing import Any

import click

from fencewalk.agents.brief import Commands, brief_check, whole_finding
from fencewalk.agents.replies import CheckReply, FindingReply, WroteReply
from fencewalk.cli.flags import budget_flag, json_flag, repo_flag, running_flags
from fencewalk.cli.outline import outline
from fencewalk.cli.terminal import (
    TerminalProgress,
    echo,
    harmless,
    paint,
    sentence,
    stop_on_sigterm,
)
from fencewalk.errors import BadInput
from fencewalk.record import Record
from fencewalk.record.gaps import Finding
from fencewalk.render.answer import TRIPPED, UNANSWERED
from fencewalk.render.view import View
from fencewalk.render.wording import KINDS
from fencewalk.review import dismissals
from fencewalk.review.gate.check import CLOSED
from fencewalk.review.options import Options
from fencewalk.review.store import checkout_of, find_finding
from fencewalk.sandbox import LOCAL_SANDBOXES
from fencewalk.text import count

_run = click.argument("run", required=False)
_finding = click.argument("finding", required=False)
_one_finding = click.argument("finding", required=False, metavar="FINDING")


def commands_for(record: Record, repo: Path) -> Commands:
    is_here = repo == Path() or Path.cwd().is_relative_to(checkout_of(repo))
    return Commands(record, "" if is_here else str(repo))


@click.command("finding")
@_run
@_one_finding
@repo_flag
@json_flag
def finding_command(run: str | None, finding: str | None, repo: Path, as_json: bool) -> None:
    """Print all that is needed to act on one finding. RUN defaults to the latest review."""
    record, found = _required(run, finding, repo)
    whole = whole_finding(View(record), found, commands_for(record, repo))
    if as_json:
        echo(FindingReply(id=record.id, finding=whole).to_json())
    else:
        echo(harmless("\n".join(outline(whole.model_dump(exclude_defaults=True)))))


@click.command("apply")
@_run
@_finding
@repo_flag
@json_flag
def apply_command(run: str | None, finding: str | None, repo: Path, as_json: bool) -> None:
    """Write a finding's test, and any verified fix, into the checkout.

    RUN is a review's id or the path of its record, and defaults to the latest review. With no
    FINDING it writes the test of every gap that has one. Other work is never overwritten.
    """
    from fencewalk.review.apply import apply_findings

    record, found = find_finding(run, finding, repo)
    ids = [found.id] if found else _offered(record, repo)
    applied = apply_findings(record, ids, repo)
    lines = [f"Wrote {path}" for path in applied.created]
    lines += [f"Added to {path}" for path in applied.extended]
    lines += [f"Fixed {path}" for path in applied.edited]
    nothing = "Already applied; nothing to do."
    if as_json:
        reply = WroteReply(
            id=record.id,
            answer=f"Applied {count(len(ids), 'finding')}." if lines else nothing,
            files=[*applied.created, *applied.extended, *applied.edited],
            warning=applied.warning,
            next=commands_for(record, repo).spell("check", *([found.id] if found else [])),
        )
        echo(reply.to_json())
        return
    gaps = [one for one in View(record).counted if KINDS[one.kind].is_gap]
    if not found and (open_gaps := [one.id for one in gaps if not one.test]):
        lines = [*(lines or [nothing]), f"No test was offered for: {', '.join(open_gaps[:10])}."]
    echo(harmless("\n".join(lines) or nothing))
    if applied.warning:
        echo(harmless(applied.warning), err=True)


def _offered(record: Record, repo: Path) -> list[str]:
    """Not those that fail until the code is mended."""
    checkout = checkout_of(repo)
    gaps = [one for one in View(record).counted if one.test and KINDS[one.kind].is_gap]
    if ids := [one.id for one in gaps if not dismissals.reason_in(checkout, record, one)]:
        return ids
    failing = [one.id for one in record.findings if one not in gaps and (one.test or one.probe)]
    others = f" These can be applied by name: {', '.join(failing[:10])}." if failing else ""
    raise BadInput(f"Review {record.id} offers no test for an open gap.{others}")


@click.command("check")
@_run
@_finding
@repo_flag
@running_flags(LOCAL_SANDBOXES)
@budget_flag
@json_flag
@click.pass_context
def check_command(
    ctx: click.Context, /, run: str | None, finding: str | None, as_json: bool, **flags: Any
) -> None:
    """Do the working tree's tests catch a finding now? Exits with 0 if so, and 1 if not.

    RUN defaults to the latest review. With no FINDING it checks the headlines. It runs the tests
    that were edited since the review, and holds them to the same checks as an offered test.
    """
    from fencewalk.review.check import check_findings

    record, found = find_finding(run, finding, flags["repo"])
    view, progress = View(record), TerminalProgress()
    stop_on_sigterm(ctx)
    try:
        verdicts = check_findings(view, found, Options(**flags), progress)
    finally:
        progress.clear()
    reply = brief_check(view, verdicts)
    if as_json:
        echo(reply.to_json())
    else:
        _print_check(view, reply)
    still_open = {one.state for one in verdicts} - set(CLOSED)
    sys.exit(UNANSWERED if still_open == {"unsettled"} else TRIPPED if still_open else 0)


def _print_check(view: View, reply: CheckReply) -> None:
    sentence(reply.answer, indent=0, colour="green" if reply.closed else "red", bold=True)
    places = {one.id: f"{one.path}:{one.line}" for one in view.record.findings}
    for one in reply.findings:
        mark, colour = ("✓", "green") if one.state in CLOSED else ("✗", "red")
        state = paint(f"{mark} {one.state.replace('_', ' ')}", colour, bold=True)
        echo(f"\n{state}  {paint(places[one.id], bold=True)}  {paint(one.id, dim=True)}")
        sentence(one.why)
        for edit in one.still_missed:
            sentence(f"Still gets through, on {edit}", colour="yellow")
        if one.advice:
            sentence(one.advice, colour="cyan")


@click.command("dismiss")
@_run
@_one_finding
@click.option(
    "--reason", required=True, metavar="TEXT", help="Why it needs no test. Reviewers read this."
)
@repo_flag
@json_flag
def dismiss_command(
    run: str | None, finding: str | None, reason: str, repo: Path, as_json: bool
) -> None:
    """Leave a finding as it is, and say why in a file to commit.

    RUN defaults to the latest review. The dismissal lapses when the statement changes.
    """
    record, found = _required(run, finding, repo)
    is_new = dismissals.dismiss(checkout_of(repo), record, found, reason)
    answer = "Already dismissed; nothing to do."
    if is_new:
        answer = f"Dismissed. Commit {dismissals.FILE}: reviews of this change show the reason."
    reply = WroteReply(id=record.id, answer=answer, files=[dismissals.FILE] * is_new)
    echo(reply.to_json() if as_json else answer)


def _required(run: str | None, finding: str | None, repo: Path) -> tuple[Record, Finding]:
    record, found = find_finding(run, finding, repo)
    if found:
        return record, found
    ids = ", ".join(one.id for one in View(record).counted[:10]) or "none"
    raise BadInput(f"Name a finding. Review {record.id} has: {ids}.")
