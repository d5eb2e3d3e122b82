"""The committed file of findings that somebody chose to leave, and which findings it covers."""

import hashlib
import json
import tomllib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fencewalk.change.change import Change, read_inside
from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.languages.statements import statement_lines
from fencewalk.record import Record
from fencewalk.record.gaps import Dismissal, Finding, MutantInfo
from fencewalk.record.inputs import Note
from fencewalk.render.wording import KINDS
from fencewalk.text import decode, printable, shorten, utf8

FILE = ".fencewalk-dismissed.toml"
MAX_FILE_BYTES = 1_000_000
MAX_REASON = 600
_HEADING = (
    "# Written by `fencewalk dismiss`. An entry lapses when its code changes.\n"
    "# Delete an entry to get its finding back.\n"
)


class Entry(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    finding: str
    path: str
    # For whoever reads the file: the finding's first line, and what was said of it.
    code: str = ""
    summary: str = ""
    reason: str = Field(pattern=r"\S")
    # A digest for each mistake, with the text of its statement. Only these decide.
    covers: list[str]


def mark_dismissed(change: Change, finding: Finding, mutants: Sequence[MutantInfo]) -> None:
    """A file that can't be read dismisses nothing."""
    if KINDS[finding.kind].is_red:
        return
    # A finding that spans files may be shown at any of them.
    paths = {finding.path, *(mutant.path for mutant in mutants)}
    covering = (
        entry
        for entry in reversed(_readable(change.read(FILE)))
        if entry.path in paths
        for there in [finding.model_copy(update={"path": entry.path})]
        if _covering([entry], there, mutants, change.read(entry.path) or b"")
    )
    if entry := next(covering, None):
        is_new = entry not in _readable(change.read_base(FILE))
        reason = shorten(entry.reason, MAX_REASON)
        finding.dismissal = Dismissal(reason=reason, with_change=is_new)
        finding.harmless = f"{'This change dismisses it' if is_new else 'Dismissed'}: {reason}"
        finding.headline = False


def enter_dismissals(change: Change, record: Record) -> None:
    """Marks the findings that have no mutant, and notes the entries that no longer count."""
    try:
        entries = _parse(change.read(FILE))
    except BadInput as error:
        record.note(Note(topic="settings", text=f"Nothing was dismissed. {error}"))
        return
    record.not_checked[:] = [note for note in record.not_checked if note.path != FILE]
    for finding in record.findings:
        if not finding.mutants:
            mark_dismissed(change, finding, ())
    changed = {file.path for file in change.files}
    standing = {finding.id for finding in record.findings if not finding.dismissal}
    for entry in (entry for entry in entries if entry.path in changed):
        is_gone = entry.code.removesuffix("…") not in _words(utf8(change.read(entry.path)))
        if is_gone or entry.finding in standing:
            text = (
                f"The dismissal of `{shorten(entry.finding, 40)}` has lapsed: its code changed, "
                f"or more mistakes get through there. Delete it from {FILE}."
            )
            record.note(Note(topic="settings", text=text, path=entry.path))


def reason_in(checkout: Path, record: Record, finding: Finding) -> str:
    """Why the working tree dismisses a recorded finding; empty if it does not."""
    source = _reviewed(record, finding) or read_inside(checkout, finding.path) or b""
    entries = _readable(read_inside(checkout, FILE))
    entry = _covering(entries, finding, _mutants_of(record, finding), source)
    return entry.reason if entry and not KINDS[finding.kind].is_red else ""


def dismiss(checkout: Path, record: Record, finding: Finding, reason: str) -> bool:
    """Adds an entry and leaves the rest of the file as it is. False if one covers it already."""
    reason = printable(_words(reason))
    if KINDS[finding.kind].is_red:
        raise BadInput(f"{finding.id} is a red test, which can't be dismissed. Make it pass.")
    if not 0 < len(reason) <= MAX_REASON:
        raise BadInput(
            f"Give a --reason of at most {MAX_REASON} characters: why does it need no test?"
        )
    entry = _entry(record, finding, read_inside(checkout, finding.path) or b"", reason)
    file = checkout / FILE
    try:
        if file.is_symlink():
            raise BadInput(f"{FILE} is a link; fencewalk won't write through it. Remove it.")
        data = file.read_bytes() if file.exists() else b""
        if any(set(entry.covers) <= set(one.covers) for one in _parse(data)):
            return False
        text = f"{decode(data).rstrip() or _HEADING.rstrip()}\n\n{_as_toml(entry)}"
        _parse(text.encode())
        write_atomically(file, text.replace("\n", "\r\n" if b"\r\n" in data else "\n").encode())
    except OSError as error:
        raise BadInput(f"Cannot write {FILE}: {error.strerror}. Nothing was changed.") from None
    return True


def _entry(record: Record, finding: Finding, source: bytes, reason: str) -> Entry:
    """`source` is the file as it is now, whose lines may have moved since the review."""
    mutants = _mutants_of(record, finding)
    reviewed = _reviewed(record, finding) or source
    places: Sequence[Finding | MutantInfo] = mutants or [finding]
    texts = [_statement(finding.path, reviewed, place) for place in places]
    if not _holds(source, texts):
        raise BadInput(
            f"{finding.path}:{finding.line} is not as it was in the review, so a dismissal would "
            "lapse at once. Run `fencewalk review` again."
        )
    return Entry(
        finding=finding.id,
        path=finding.path,
        code=shorten("".join(utf8(reviewed).split("\n")[finding.line - 1 : finding.line]), 100),
        summary=shorten(finding.summary, 300),
        reason=reason,
        covers=sorted(_digests(finding, mutants, reviewed)),
    )


def _covering(
    entries: Sequence[Entry], finding: Finding, mutants: Sequence[MutantInfo], source: bytes
) -> Entry | None:
    wanted = _digests(finding, mutants, source)
    return next((entry for entry in reversed(entries) if wanted <= set(entry.covers)), None)


def _digests(finding: Finding, mutants: Sequence[MutantInfo], source: bytes) -> set[str]:
    """A model's mutants differ from one review to the next, so they count only by themselves."""
    steady = [mutant for mutant in mutants if mutant.origin == "rule"]
    places: Sequence[Finding | MutantInfo] = steady or mutants or [finding]
    texts = ("\n".join([one.id, *_statement(finding.path, source, one)]) for one in places)
    return {hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8] for text in texts}


def _statement(path: str, source: bytes, place: Finding | MutantInfo) -> list[str]:
    if place.path != path:  # Its id alone stands for a mutant in another file.
        return []
    lines = statement_lines(path, source, range(place.line, place.end_line + 1))
    rows = enumerate(utf8(source).split("\n"), 1)
    return [_words(row) for number, row in rows if number in lines]


def _holds(source: bytes, statements: Sequence[Sequence[str]]) -> bool:
    rows = set(map(_words, utf8(source).split("\n")))
    return all(rows.issuperset(statement) for statement in statements)


def _reviewed(record: Record, finding: Finding) -> bytes:
    files = record.change.files if record.change else []
    texts = [file.head_text or "" for file in files if file.path == finding.path]
    return "".join(texts).encode(errors="replace")


def _mutants_of(record: Record, finding: Finding) -> list[MutantInfo]:
    return [mutant for mutant in record.mutants if mutant.id in finding.mutants]


def _words(text: str) -> str:
    return " ".join(text.split())


def _as_toml(entry: Entry) -> str:
    """With nothing unprintable in it, a string or a list is the same in JSON and in TOML."""
    rows = ["[[dismissed]]"]
    for key, value in entry.model_dump().items():
        value = printable(value) if isinstance(value, str) else value
        rows.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
    return "\n".join([*rows, ""])


@lru_cache(maxsize=4)
def _readable(data: bytes | None) -> list[Entry]:
    try:
        return _parse(data)
    except BadInput:
        return []


def _parse(data: bytes | None) -> list[Entry]:
    if not data:
        return []
    if len(data) > MAX_FILE_BYTES:
        raise BadInput(f"{FILE} is past its limit of {MAX_FILE_BYTES:,} bytes. Delete old entries.")
    try:
        rows = tomllib.loads(decode(data)).get("dismissed", [])
        return [Entry.model_validate(row) for row in (rows if isinstance(rows, list) else [rows])]
    except ValidationError as error:
        first = error.errors()[0]
        key = "".join(f"`{step}`: " for step in first["loc"][:1])
        raise BadInput(f"An entry of {FILE} is wrong: {key}{first['msg']}. Mend it.") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{FILE} is not TOML: {error}. Mend it.") from None
