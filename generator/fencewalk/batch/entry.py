"""One review of a batch, and what became of it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from fencewalk.models import Question
from fencewalk.record import Record
from fencewalk.record.inputs import Story
from fencewalk.review.options import Options
from fencewalk.review.scrub import Scrubber


@dataclass(frozen=True)
class Entry:
    id: str
    options: Options
    title: str = ""
    story: Story | None = None
    # The folder that the entry came with. It supplies no interpreter, and no record names it.
    home: Path | None = None
    # The id of an earlier entry that must be settled before this one starts.
    after: str | None = None
    # Put to a model beside the review. The call is kept in the record.
    question: Question[Any] | None = None
    # Why it can't start.
    problem: str = ""


@dataclass(frozen=True)
class Outcome:
    # kept: an earlier batch recorded it. waiting: for the exchange.
    state: Literal["recorded", "kept", "failed", "waiting"]
    record: Record | None = None


def blank_record(entry: Entry) -> Record:
    created = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return Record(id=entry.id, title=entry.id, created=created)


def failure(entry: Entry, error: str) -> Outcome:
    options = entry.options
    places = [options.patch, options.issue, options.claim_test, options.config, options.exchange]
    places += [options.reference_patch, Path(options.python) if options.python else None]
    names = {str(path): path.name for path in places if path and path.is_absolute()}
    names[str(options.repo.absolute())] = options.repo.absolute().name
    for path in sorted(names, key=len, reverse=True):
        error = error.replace(path, names[path]) if names[path] else error
    record = blank_record(entry)
    record.status = "failed"
    record.error = Scrubber(entry.home or options.repo.absolute(), (), {}).clean(error)
    return Outcome("failed", record)
