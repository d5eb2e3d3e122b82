"""A folder of records, and the notes that say which of them are finished, and from what."""

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from fencewalk import __version__
from fencewalk.batch.entry import Entry
from fencewalk.change import open_change
from fencewalk.change.change import DIFF_LIMIT
from fencewalk.change.git import git_line
from fencewalk.errors import BadInput, CannotReview, FencewalkError
from fencewalk.files import write_atomically
from fencewalk.record import Record, load, save
from fencewalk.record.record import to_json
from fencewalk.review.options import Options
from fencewalk.review.store import folder_in
from fencewalk.text import read_input


class _Note(BaseModel):
    inputs: str
    content: str
    # The review's own, for when the entry gives none.
    title: str
    qualities: set[str]


class Ledger:
    def __init__(self, out: Path, home: Path) -> None:
        self.out = out
        self._folder = folder_in(home, "batches", _digest(os.fsencode(out.resolve()))[:16])
        self._inputs: dict[str, str] = {}

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        make_folder(self.out)
        lock = os.open(self._folder, os.O_RDONLY)
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise CannotReview(
                    f"Another batch is writing to {self.out}. Wait for it, or choose another --out."
                ) from None
            for draft in self.out.glob(f".{'[0-9a-f]' * 32}.draft"):
                draft.unlink()
            yield
        finally:
            os.close(lock)

    def resume(self, entry: Entry) -> Record | None:
        """Takes an entry up: notes its inputs for `keep`, as they may change during the review.

        A record that is already finished is saved with the entry's title and story, and returned.
        """
        self._inputs[entry.id] = inputs = _inputs_of(entry)
        if not (found := self._read(entry, inputs)):
            return None
        note, record = found
        if record.status == "failed" or not _qualities(entry.options) <= note.qualities:
            return None
        told = _told(record, entry, note.title)
        if told != record:
            save(told, self._record(entry))
        return told

    def latest(self, entry: Entry) -> Record | None:
        """The record that was made from the entry as it is now, even a failed one."""
        found = self._read(entry, _inputs_of(entry))
        return found[1] if found else None

    def forget(self, entry: Entry) -> None:
        self._note(entry).unlink(missing_ok=True)

    def keep(self, entry: Entry, record: Record) -> Record:
        # As it will be read back: a default of 0 returns as 0.0.
        record = Record.model_validate_json(to_json(record))
        told = _told(record, entry, record.title)
        note = _Note(
            inputs=self._inputs[entry.id],
            content=_content(told),
            title=record.title,
            qualities=_qualities(entry.options),
        )
        # First, as a note without its record does no harm.
        write_atomically(self._note(entry), note.model_dump_json().encode())
        save(told, self._record(entry))
        return told

    def _read(self, entry: Entry, inputs: str) -> tuple[_Note, Record] | None:
        try:
            note = _Note.model_validate_json(self._note(entry).read_bytes())
            record = load(self._record(entry))
        except (OSError, ValidationError, BadInput):
            return None
        is_same = (note.inputs, note.content) == (inputs, _content(record))
        return (note, record) if is_same and (inputs or record.status == "failed") else None

    def _record(self, entry: Entry) -> Path:
        return self.out / f"{entry.id}.json"

    def _note(self, entry: Entry) -> Path:
        return self._folder / f"{entry.id}.json"


def make_folder(out: Path) -> Path:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(
            f"Cannot make the folder {out}: {error.strerror}. Choose another --out."
        ) from None
    return out


def _told(record: Record, entry: Entry, title: str) -> Record:
    """How a record is presented can change without a new review."""
    update = {"id": entry.id, "title": entry.title or title, "story": entry.story}
    return record.model_copy(update=update)


def _content(record: Record) -> str:
    return _digest(to_json(record.model_copy(update={"title": "", "story": None})))


def _qualities(options: Options) -> set[str]:
    """A record that has one serves a batch that doesn't ask for it, but not the other way."""
    has = {"fresh": options.fresh, "exchange": options.exchange and not options.offline}
    return {name for name, value in has.items() if value}


def _inputs_of(entry: Entry) -> str:
    """Empty if they can't be read. The review will say why."""
    options = replace(entry.options, jobs=None, fresh=False, exchange=None)
    files = [options.patch, options.issue, options.claim_test, options.config]
    try:
        parts = [
            __version__,
            {name: value for name, value in asdict(options).items() if value not in (None, ())},
            entry.question and entry.question.prompt,
            [
                path and _digest(read_input(path, what="an input", limit=DIFF_LIMIT))
                for path in (*files, options.reference_patch)
            ],
            _code_of(options),
        ]
    except FencewalkError:
        return ""
    return _digest(json.dumps(parts, default=str).encode())


def _code_of(options: Options) -> list[str]:
    refs = [f"{ref}^{{commit}}" for ref in (options.base, options.head, options.reference) if ref]
    commits = git_line(options.repo, "rev-parse", "--revs-only", *refs)
    is_named = options.base and (options.head or options.patch)
    if is_named and len(commits.split()) == len(refs):
        return [commits]
    with open_change(
        options.repo, base=options.base, head=options.head, patch=options.patch
    ) as change:
        return [commits, change.base, change.tree_hash, change.description]


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
