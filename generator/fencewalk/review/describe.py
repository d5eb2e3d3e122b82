"""The opening entries of a record: what is reviewed, and which files are left out."""

import hashlib
import re
from datetime import UTC, datetime

from fencewalk.change.change import Change, ChangedFile
from fencewalk.languages.registry import language_of, role_of
from fencewalk.record import Record
from fencewalk.record.setting import ChangeInfo, FileInfo, Note
from fencewalk.text import shorten

MAX_KEPT_TEXT = 400_000


def new_record(change: Change, claim: str) -> Record:
    """The same change and claim get the same id, so a second review replaces the first."""
    digest = hashlib.sha256(f"{change.base}{change.diff}{claim}".encode(errors="replace"))
    slug = "-".join(re.findall(r"[a-z0-9]+", change.head_label.lower()))[:40].strip("-")
    subject = change.description.strip().partition("\n")[0]
    files = [_describe(change, file) for file in change.files]
    return Record(
        id=f"{slug or 'change'}-{digest.hexdigest()[:8]}",
        title=shorten(subject or change.head_label, 120),
        created=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        change=ChangeInfo(
            repository=change.checkout.name,
            base=change.base,
            base_label=change.base_label,
            head=change.head,
            head_label=change.head_label,
            description=change.description,
            diff=change.diff,
            files=files,
        ),
        not_checked=[*change.notes, *_left_out(files, {note.path for note in change.notes})],
    )


def _describe(change: Change, file: ChangedFile) -> FileInfo:
    role, language = role_of(change, file), language_of(file.path)
    return FileInfo(
        path=file.path,
        old_path=file.old_path,
        status=file.status,
        role=role,
        language=language.language if language else None,
        lines=sorted(file.lines),
        head_text=_text(file.after) if role in ("source", "test") else None,
    )


def _text(content: bytes | None) -> str | None:
    try:
        return content.decode() if content and len(content) <= MAX_KEPT_TEXT else None
    except UnicodeDecodeError:
        return None


def _left_out(files: list[FileInfo], noted: set[str | None]) -> list[Note]:
    reasons = {file.path: _reason(file) for file in files if file.path not in noted}
    return [Note(topic="file", text=text, path=path) for path, text in reasons.items() if text]


def _reason(file: FileInfo) -> str:
    if file.role in ("test", "harness"):
        return ""
    if file.status == "deleted":
        return "Deleted, so there is nothing to mutate."
    if file.role == "generated":
        return "A generated file."
    if file.role == "other":
        return "Not product code." if file.language else "Not in a language that fencewalk knows."
    return ""
