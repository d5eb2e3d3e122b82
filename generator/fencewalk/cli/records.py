"""The commands that start from a record: `verify`, `export` and `post`."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import click

from fencewalk.cli.flags import running_flags
from fencewalk.cli.outline import outline
from fencewalk.cli.terminal import harmless
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.github.api import REPOSITORY, Request, connect, find_pull, posting_token
from fencewalk.github.post import Posting, post
from fencewalk.render.exports import sarif, stryker, workflow_commands
from fencewalk.render.markdown import report
from fencewalk.render.view import View
from fencewalk.review.options import Options
from fencewalk.review.store import find_run
from fencewalk.sandbox import LOCAL_SANDBOXES
from fencewalk.text import count

FORMATS: dict[str, Callable[[View], str]] = {
    "markdown": report,
    "sarif": lambda view: json.dumps(sarif(view), indent=2) + "\n",
    "stryker": lambda view: json.dumps(stryker(view), indent=2) + "\n",
    "annotations": workflow_commands,
}
# How an export in any of them starts.
_EXPORT = re.compile(
    rb'### \S+ fencewalk: |::(error|warning|notice) file=|{\s+"(\$schema|schemaVersion)".*'
    rb'"(driver|framework)": {\s+"name": "fencewalk"',
    re.DOTALL,
)
Check = Callable[[click.Context, click.Parameter, str | None], str | None]


@click.command(
    "verify",
)
@click.argument("run", required=False)
@click.option(
    "--repo",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=".",
    help="A clone that has the review's base commit.",
)
@running_flags(LOCAL_SANDBOXES)
def verify_command(run: str | None, **options: Any) -> None:
    """Run the evidence of review RUN again, with no model, and say what no longer holds.

    The code is the recorded base commit plus the recorded diff; your checkout is not changed.
    RUN defaults to the latest review.
    Exits with 0 when everything holds, and with 1 when something does not.
    """
    record = find_run(run, options["repo"])
    from fencewalk.review.verify import verify

    checks = failed = 0
    for check in verify(record, Options(**options)):
        checks += 1
        if check.objection is None:
            click.echo(f"{click.style('holds ', fg='green')} {harmless(check.statement)}")
        else:
            failed += 1
            click.echo(f"{click.style('FAILS ', fg='red')} {harmless(check.statement)}")
            click.echo(f"       {harmless(check.objection)}")
    if failed:
        click.echo(f"\nNo longer true: {failed} of {count(checks, 'statement')}.")
        sys.exit(1)
    click.echo(
        f"\nEverything holds: {count(checks, 'statement')}."
        if checks
        else "This review has no evidence to run."
    )


@click.command(
    "export",
)
@click.argument("run", required=False)
@click.option(
    "--format",
    "kind",
    type=click.Choice([*FORMATS, "html"]),
    default="markdown",
    show_default=True,
    help="`annotations` are a GitHub workflow's commands; `html` is the page, and needs --out.",
)
@click.option(
    "--out", type=click.Path(path_type=Path), help="Write to this file, or for html this folder."
)
def export_command(run: str | None, kind: str, out: Path | None) -> None:
    """Print the review RUN, by default the latest, in another tool's format."""
    record = find_run(run)
    if kind == "html":
        if out is None:
            raise BadInput("The page is several files. Name a folder for them with --out.")
        from fencewalk.site import export_page

        export_page(record, out)
        return
    data = FORMATS[kind](View(record)).encode()
    if out is None:
        click.echo(data, nl=False)
        return
    try:
        _refuse_foreign(out)
        write_atomically(out, data)
    except OSError as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Choose another --out.") from None


def _refuse_foreign(out: Path) -> None:
    if not out.exists():
        return
    if out.is_file():
        with out.open("rb") as file:
            start = file.read(1000)
        if not start or _EXPORT.match(start):
            return
    raise BadInput(f"{out} exists and is no export of fencewalk's. Remove it, or change --out.")


def _shaped(pattern: str, shape: str) -> Check:
    def check(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
        if value and not re.fullmatch(pattern, value, re.ASCII):
            raise click.BadParameter(f"{value!r} is not {shape}.")
        return value or None

    return check


@click.command(
    "post",
)
@click.argument("run", required=False)
@click.option(
    "--repo",
    envvar="GITHUB_REPOSITORY",
    metavar="OWNER/NAME",
    callback=_shaped(REPOSITORY, "like OWNER/NAME"),
    help="The repository. Default: GITHUB_REPOSITORY.",
)
@click.option("--pr", type=click.IntRange(min=1), metavar="N", help="The pull request's number.")
@click.option(
    "--event",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Instead of --pr, find it from a workflow's pull_request or workflow_run event.",
)
@click.option(
    "--page-url",
    metavar="URL",
    callback=_shaped(r"https?://[\w.~:/?#@!$&()*+,;=%-]{1,500}", "an http or https address"),
    help="Where the full page is, to link to it.",
)
@click.option(
    "--name",
    default="fencewalk",
    show_default=True,
    callback=_shaped(r"\w[\w .,()/+-]{0,59}", "a short name of letters, digits and spaces"),
    help="The check's name. Each name has its own comment.",
)
@click.option("--dry-run", is_flag=True, help="Print the requests. Needs no token and no network.")
def post_command(
    run: str | None,
    repo: str | None,
    pr: int | None,
    event: Path | None,
    page_url: str | None,
    name: str | None,
    dry_run: bool,
) -> None:
    """Put the review RUN, by default the latest, on a GitHub pull request.

    Signs in with GITHUB_TOKEN, or as an App with GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY.
    """
    if repo is None or (pr is None) == (event is None):
        raise BadInput("Name the pull request: --repo OWNER/NAME, and either --pr N or --event.")
    record, name = find_run(run), name or "fencewalk"
    if dry_run:
        if pr is None:
            raise BadInput("--event asks GitHub for the number, so a dry run needs --pr N.")
        for request in Posting(record, repo, pr, name, page_url).dry_run():
            _say("\n".join(_describe(request)) + "\n")
        _say("Nothing was sent. A real post first reads what is there, and updates that instead.")
        return
    with connect(posting_token(repo)) as github:
        number = find_pull(github, repo, event) if event else pr
        if number is None:
            _say("Nothing was posted: no open pull request is at that commit any more.")
            return
        for line in post(github, Posting(record, repo, number, name, page_url)):
            _say(line)


def _describe(request: Request) -> Iterator[str]:
    yield f"{request.method} {request.path}"
    yield from outline(request.body or {}, "  ")


def _say(text: str) -> None:
    click.echo(harmless(text))
