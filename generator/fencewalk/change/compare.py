"""What differs between two git trees."""

from dataclasses import dataclass, replace

from fencewalk.change.change import ChangedFile
from fencewalk.change.diffs import binary_body, is_text
from fencewalk.change.git import SUBMODULE, split_names
from fencewalk.change.limits import CHANGED_FILE_LIMIT, DIFF_LIMIT
from fencewalk.change.repository import Twin
from fencewalk.change.sections import byte_lines, parse
from fencewalk.errors import BadInput, CannotReview
from fencewalk.modes import Executable, Regular, Symlink
from fencewalk.record.setting import FileStatus
from fencewalk.text import printable

_DIFF = ("diff-tree", "-r", "--find-renames")
_STATUSES: dict[str, FileStatus] = {"A": "added", "D": "deleted", "R": "renamed"}
_KINDS: dict[str, type[bytes]] = {"100644": Regular, "100755": Executable, "120000": Symlink}
_SMALLER = "Review it in parts, with a nearer --base."


@dataclass(frozen=True)
class Comparison:
    files: list[ChangedFile]
    # The edits that turn the second tree into the first, but for its submodules.
    undo: dict[str, bytes | None]
    # The changed submodules that the first tree has.
    submodules: list[str]


@dataclass(frozen=True)
class _Side:
    path: str
    mode: str
    object_id: str


@dataclass(frozen=True)
class _Entry:
    status: FileStatus
    old: _Side
    new: _Side


def compare(twin: Twin, base: str, head: str) -> Comparison:
    """The files have their contents, but not yet their changed lines."""
    entries = _entries(twin, base, head)
    contents = _read(twin, entries) if entries else {}

    def plain(side: _Side) -> bytes | None:
        return None if isinstance(contents.get(side), Symlink) else contents.get(side)

    files = [
        ChangedFile(
            entry.new.path,
            entry.status,
            entry.old.path if entry.status == "renamed" else None,
            plain(entry.old),
            plain(entry.new),
        )
        for entry in entries
    ]
    undo: dict[str, bytes | None] = {e.new.path: None for e in entries if e.old.mode != SUBMODULE}
    undo |= {e.old.path: contents[e.old] for e in entries if e.old in contents}
    return Comparison(files, undo, [e.new.path for e in entries if e.old.mode == SUBMODULE])


def diff_of(
    twin: Twin, base: str, head: str, changed: list[ChangedFile]
) -> tuple[list[ChangedFile], str]:
    """The files with their changed lines, and a diff that JSON can hold."""
    files = {file.path: file for file in changed}
    if not files:
        return [], ""
    output = twin.git(*_DIFF, "--patch", "--binary", "--full-index", base, head)
    _check_size(len(output))
    lines = byte_lines(output)
    parts = []
    for section in parse(lines):
        file = files[section.moved(b"to") or section.new_name.removeprefix("b/")]
        if file.after is not None and not section.deleted:
            files[file.path] = replace(file, lines=section.added_lines())
        text = b"".join(lines[section.start : section.end])
        if not is_text(text) and (file.before is not None or file.after is not None):
            header = lines[section.start] + b"".join(section.headers)
            text = header + binary_body(file.before, file.after)
        parts.append(text.decode(errors="replace"))
    return list(files.values()), "".join(parts)


def _read(twin: Twin, entries: list[_Entry]) -> dict[_Side, bytes]:
    """Each side that is a file or a link."""
    sides = [side for entry in entries for side in (entry.old, entry.new) if side.mode in _KINDS]
    sizes = twin.sizes(side.object_id for side in sides)
    for side in sides:
        name = printable(side.path)
        if side.object_id not in sizes:
            raise CannotReview(
                f"The repository lacks the content of `{name}`. Check it with `git fsck`."
            )
        if sizes[side.object_id] > CHANGED_FILE_LIMIT:
            raise BadInput(
                f"The change touches `{name}`, which is past the limit for one file,"
                f" {CHANGED_FILE_LIMIT:,} bytes. Leave it out, and give the rest with --patch."
            )
    growth = sum(
        abs(sizes.get(e.new.object_id, 0) - sizes.get(e.old.object_id, 0)) for e in entries
    )
    # Refuse a huge change before reading it. Only half counts, as a diff compresses binary files.
    _check_size(growth // 2)
    contents = twin.read(side.object_id for side in sides)
    return {side: _KINDS[side.mode](contents[side.object_id] or b"") for side in sides}


def _check_size(size: int) -> None:
    if size > DIFF_LIMIT:
        raise BadInput(f"The change is past the limit for a diff, {DIFF_LIMIT:,} bytes. {_SMALLER}")


def _entries(twin: Twin, base: str, head: str) -> list[_Entry]:
    fields = iter(split_names(twin.git(*_DIFF, "--raw", "-z", base, head)))
    entries = []
    for field in fields:
        old_mode, new_mode, old_id, new_id, letters = field.removeprefix(":").split()
        status = _STATUSES.get(letters[0], "modified")
        old_path = next(fields)
        new_path = next(fields) if status == "renamed" else old_path
        old, new = _Side(old_path, old_mode, old_id), _Side(new_path, new_mode, new_id)
        entries.append(_Entry(status, old, new))
    return entries
