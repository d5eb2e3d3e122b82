"""Keeps and finds records in `.fencewalk/`, the one folder of a checkout that a review writes."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fencewalk.cache import Cache, key_of
from fencewalk.change.git import Repository, git, split_names
from fencewalk.errors import BadInput, CannotReview
from fencewalk.record import Record, load, save
from fencewalk.record.gaps import Finding
from fencewalk.review.options import Options

NAME = ".fencewalk"
LISTED_FINDINGS = 10
_FINDING_ID = re.compile(r"[a-z]+-\w+|\d+")


def folder_in(checkout: Path, *parts: str) -> Path:
    """Made on demand, and never through a link, which a change could have brought."""
    folder = checkout
    try:
        for part in (NAME, *parts):
            folder /= part
            if folder.is_symlink():
                raise CannotReview(
                    f"{folder} is a link; fencewalk won't write through it. Remove it."
                )
            folder.mkdir(exist_ok=True)
        ignore = checkout / NAME / ".gitignore"
        if not ignore.exists() and not ignore.is_symlink():
            ignore.write_text("*\n")
    except OSError as error:
        raise CannotReview(
            f"Cannot write {folder}: {error.strerror}. Review a clone that you may write to."
        ) from None
    return folder


def cache_folder(checkout: Path) -> Path | None:
    """None when git tracks anything there: a cache that came with a change proves nothing."""
    if git(checkout, "ls-files", "--", f":(icase){NAME}/cache"):
        return None
    return folder_in(checkout, "cache")


def checkout_of(repo: Path) -> Path:
    return Repository.find(repo).checkout


def keep_run(record: Record, checkout: Path, options: Options) -> Path:
    """With those flags that `check` needs and a record may not hold, as they name local paths."""
    path = folder_in(checkout, "runs") / f"{record.id}.json"
    save(record, path)
    python = options.python
    flags = {
        "folder": os.path.relpath(options.repo.resolve(), checkout),
        "python": os.path.abspath(python) if python and os.sep in python else python,
        "jobs": options.jobs,
        "runner_args": options.runner_args,
    }
    Cache(cache_folder(checkout)).put(key_of("flags", record.id), json.dumps(flags).encode())
    return path


def with_kept_flags(record: Record, options: Options) -> Options:
    """Fills in how the review found its tests. What loosens the sandbox is never kept."""
    checkout = checkout_of(options.repo)
    given = [suite for suite in record.suites if suite.scope == "given"]
    flags: dict[str, Any] = {
        "folder": given[0].root if given else "",
        "runner_args": given[0].arguments if given else (),
    }
    flags |= json.loads(Cache(cache_folder(checkout)).get(key_of("flags", record.id)) or "{}")
    folder = (checkout / flags["folder"]).resolve()
    return replace(
        options,
        repo=folder if folder.is_dir() and folder.is_relative_to(checkout) else checkout,
        python=options.python or flags.get("python"),
        jobs=options.jobs or flags.get("jobs"),
        runner_args=tuple(flags["runner_args"]),
        test_command=record.setup.test_command if record.setup else None,
    )


def find_run(name: str | None, repo: Path = Path()) -> Record:
    """By its path, or by its id in the nearest `.fencewalk/` or `recorded_runs/`, or the latest."""
    if name is None:
        return load(_latest(repo))
    if path := _place_of(name, repo):
        return load(path)
    raise BadInput(
        f"There is no record {name!r}. Give the path of a record, "
        "or the id that `fencewalk review` printed, or leave it out for the latest review."
    )


def find_finding(run: str | None, finding: str | None, repo: Path) -> tuple[Record, Finding | None]:
    """For `[RUN] [FINDING]`: one word that names no record is a finding of the latest review."""
    if run and not finding and _FINDING_ID.fullmatch(run) and not _place_of(run, repo):
        run, finding = None, run
    record = find_run(run, repo)
    if finding is None:
        return record, None
    if found := record.finding(finding):
        return record, found
    ids = ", ".join(one.id for one in record.findings[:LISTED_FINDINGS])
    raise BadInput(
        f"Review {record.id} has no finding {finding!r}. "
        + (f"It has: {ids}." if ids else "It found nothing.")
    )


def _place_of(name: str, repo: Path) -> Path | None:
    places = [Path(name)] + [
        folder / runs / f"{name}.json"
        for start in (repo.resolve(), Path.cwd())
        for folder in (start, *start.parents)
        for runs in (f"{NAME}/runs", "recorded_runs")
    ]
    return next(filter(os.path.isfile, places), None)


def _latest(repo: Path) -> Path:
    """Never one that git tracks: a change could bring a record of its own."""
    checkout = checkout_of(repo)
    tracked = split_names(git(checkout, "ls-files", "-z", "--", f":(icase){NAME}"))
    runs = [] if tracked else filter(os.path.isfile, (checkout / NAME / "runs").glob("*.json"))
    if latest := max(runs, key=os.path.getmtime, default=None):
        return latest
    if tracked:
        raise BadInput(f"git tracks files in {NAME}/, so they may be anyone's. Name the review.")
    raise BadInput("This checkout has no review yet. Run `fencewalk review`, or name a record.")
