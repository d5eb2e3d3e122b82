"""`fencewalk post`: a record onto a pull request."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import click

from fencewalk.cli.runs import find_run
from fencewalk.cli.terminal.lines import harmless
from fencewalk.errors import BadInput
from fencewalk.github.api import REPOSITORY, Request, connect
from fencewalk.github.auth import posting_token
from fencewalk.github.events import find_pull
from fencewalk.github.post import post
from fencewalk.github.posting import Posting

Check = Callable[[click.Context, click.Parameter, str | None], str | None]


def _shaped(pattern: str, shape: str) -> Check:
    def check(_context: click.Context, _option: click.Parameter, value: str | None) -> str | None:
        if value and not re.fullmatch(pattern, value, re.ASCII):
            raise click.BadParameter(f"{value!r} is not {shape}.")
        return value or None

    return check


@click.command()
@click.argument("run")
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
def command(
    run: str,
    repo: str | None,
    pr: int | None,
    event: Path | None,
    page_url: str | None,
    name: str | None,
    dry_run: bool,
) -> None:
    """Put the review RUN, a record's path or id, on a GitHub pull request.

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
    for key, value in (request.body or {}).items():
        yield from _outline(key, value, "  ")


def _outline(key: str, value: object, indent: str) -> Iterator[str]:
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _outline(f"{key}[{index}]", item, indent)
    elif isinstance(value, dict):
        yield f"{indent}{key}:"
        for inner, item in value.items():
            yield from _outline(inner, item, indent + "  ")
    elif isinstance(value, str) and "\n" in value:
        yield f"{indent}{key}:"
        # With the bar, no line starts with `::`, which a runner would take for a command.
        yield from (f"{indent}  | {line}".rstrip() for line in value.rstrip("\n").split("\n"))
    else:
        yield f"{indent}{key}: {value}"


def _say(text: str) -> None:
    click.echo(harmless(text))
