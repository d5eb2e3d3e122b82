"""The commands that start from a checkout: `review` and `doctor`."""

import contextlib
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click

from fencewalk.cli.flags import (
    WithRunnerArguments,
    budget_flag,
    finite,
    json_flag,
    offline_flag,
    running_flags,
)
from fencewalk.cli.terminal import echo, paint, sentence, stop_on_sigterm
from fencewalk.errors import BadInput
from fencewalk.record import Record, load, save
from fencewalk.record.inputs import Lens
from fencewalk.render.answer import FailOn
from fencewalk.render.view import View
from fencewalk.review.options import Options
from fencewalk.review.store import checkout_of, folder_in, keep_run
from fencewalk.sandbox import SANDBOXES

_FILE = click.Path(path_type=Path)
_MARKS = {
    "ok": ("✓", "green"),
    "optional": ("–", None),
    "weak": ("!", "yellow"),
    "broken": ("✗", "red"),
}


@click.command("review", cls=WithRunnerArguments)
@click.argument("repo", default=".")
@click.option(
    "--base",
    metavar="REF",
    help="What to compare with. Default: the merge base with the default branch.",
)
@click.option("--head", metavar="REF", help="What to review. Default: the working tree.")
@click.option("--patch", type=_FILE, metavar="FILE", help="Review this patch, applied to the base.")
@click.option("--issue", type=_FILE, metavar="FILE", help="What the change claims to do.")
@click.option(
    "--claim-test",
    type=_FILE,
    metavar="FILE",
    help="A test that should fail before and pass after.",
)
@click.option(
    "--test-command",
    metavar="CMD",
    help="The command that runs your tests. Default: found for you.",
)
@running_flags(SANDBOXES)
@click.option("--image", metavar="NAME", help="With nebius: the image to start from.")
@click.option(
    "--setup", metavar="COMMAND", help="With nebius: installs the project's dependencies."
)
@budget_flag
@offline_flag
@click.option(
    "--skip",
    type=click.Choice(get_args(Lens)),
    multiple=True,
    help="Leave a step out. May be repeated.",
)
@click.option(
    "--fail-on",
    type=click.Choice(get_args(FailOn)),
    default="claim",
    help="When to exit with 1. claim (default): a red test or a refuted claim; finding: a "
    "headline too. It exits with 5 if the review ended before it could tell.",
)
@click.option(
    "--allow-invented-inputs",
    is_flag=True,
    help="Search and run models' tests even with --sandbox copy or --allow-network.",
)
@click.option(
    "--reference", metavar="REF", help="A known correct fix, to grade the offered tests on."
)
@click.option(
    "--config", type=_FILE, metavar="FILE", help="Settings to use in place of the base's."
)
@click.option(
    "--exchange",
    type=_FILE,
    metavar="DIR",
    help="Write model requests here as a batch, and read replies.",
)
@click.option(
    "--model-tokens",
    type=click.IntRange(0),
    metavar="N",
    help="The most tokens to spend on models.",
)
@click.option(
    "--model-dollars",
    type=click.FloatRange(0),
    callback=finite,
    metavar="X",
    help="The most dollars to spend on models.",
)
@click.option("--out", type=_FILE, metavar="FILE", help="Write the record here too.")
@json_flag
@click.pass_context
def review_command(
    ctx: click.Context, /, repo: str, fail_on: FailOn, out: Path | None, as_json: bool, **flags: Any
) -> None:
    """Review a change by running it. REPO is a folder, or a pull request's URL."""
    from fencewalk.cli.summary import print_summary
    from fencewalk.cli.terminal import TerminalProgress
    from fencewalk.review.pipeline import run_review

    _check_out(out)
    options = Options(runner_args=ctx.meta["runner_args"], **flags)
    progress = TerminalProgress(chore=_prepare_pages)
    stop_on_sigterm(ctx)
    with contextlib.ExitStack() as stack:
        stack.callback(progress.clear)
        if "://" in repo or ("/pull/" in repo and not Path(repo).exists()):
            from fencewalk.github.pull import open_pull

            options = stack.enter_context(open_pull(repo, options))
        else:
            options = replace(options, repo=Path(repo))
        record = run_review(options, progress)
    view = View(record)
    try:
        checkout = checkout_of(options.repo)
        path = keep_run(record, checkout, options)
        if out:
            save(record, out)
    finally:
        # If the record could not be saved, the summary is all that is left of the review.
        if as_json:
            ctx.meta["json"] = False  # One object is all that is printed, even if an error follows.
            _print_brief(view, options.repo)
        else:
            print_summary(view)
    _leave_page(record, checkout, out or path, err=as_json)
    sys.exit(view.exit_status(fail_on))


def _print_brief(view: View, repo: Path) -> None:
    from fencewalk.agents.brief import brief_review
    from fencewalk.cli.findings import commands_for

    echo(brief_review(view, commands_for(view.record, repo)).to_json())


def _check_out(out: Path | None) -> None:
    """Before the review, so that its time is not lost."""
    if not out:
        return
    is_special = os.path.exists(out) and not os.path.isfile(out)
    if is_special or any(map(os.path.isfile, out.parents)):
        raise BadInput(f"--out {out} can't be a file. Give a path such as review.json.")
    if os.path.isfile(out) and os.path.getsize(out):
        try:
            load(out)
        except BadInput:
            raise BadInput(
                f"--out {out} exists and is no record that this fencewalk can read. "
                "Remove it, or give another path."
            ) from None


def _prepare_pages() -> None:
    from fencewalk.site.templates import compile_review_pages

    compile_review_pages()


def _leave_page(record: Record, checkout: Path, record_path: Path, *, err: bool) -> None:
    from fencewalk.site import write_page

    echo(f"Record: {paint(_as_typed(record_path))}", err=err)
    page = write_page(record, folder_in(checkout, "pages", record.id))
    echo(f"Page:   {paint(_as_typed(page), 'cyan')}", err=err)


def _as_typed(path: Path) -> str:
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


@click.command(
    "doctor",
)
@click.argument("repo", type=click.Path(path_type=Path), default=".")
@click.option("--python", metavar="PATH", help="The project's interpreter. Default: found for you.")
def doctor_command(repo: Path, python: str | None) -> None:
    """Say what works on this machine and in REPO, and how to fix the rest."""
    from fencewalk.review.checkup import check_up

    checks = check_up(repo, python)
    for check in checks:
        mark, colour = _MARKS[check.state]
        click.echo(f"{paint(mark, colour)} {check.name:<11}{paint(check.found)}")
        if check.remedy:
            sentence(check.remedy, indent=13, dim=True)
    sys.exit(3 if any(check.state == "broken" for check in checks) else 0)
