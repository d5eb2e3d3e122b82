"""What differs between two git trees."""

from dataclasses import dataclass, replace

from fencewalk.change.change import ChangedFile
from fencewalk.change.diffs import binary_body, is_text
from fencewalk.change.git import split_names
from fencewalk.change.limits import CHANGED_FILE_LIMIT, DIFF_LIMIT
from fencewalk.change.repository import Twin
from fencewalk.change.sections import byte_lines, parse
from fencewalk.errors import BadInput, CannotReview
from fencewalk.record.setting import FileStatus
from fencewalk.text import printable

_DIFF = ("diff-tree", "-r", "--find-renames")
_STATUSES: dict[str, FileStatus] = {"A": "added", "D": "deleted", "R": "renamed"}
_SMALLER = "Review it in parts, with a nearer --base."


@dataclass(frozen=True)
class _Entry:
    file: ChangedFile
    # Object ids; empty for what is no plain file.
    before: str
    after: str


def changed_files(twin: Twin, base: str, head: str) -> list[ChangedFile]:
    """With their contents, but not yet their changed lines."""
    entries = _entries(twin, base, head)
    if not entries:
        return []
    objects = {name: e.file.path for e in entries for name in (e.before, e.after) if name}
    sizes = twin.sizes(objects)
    for name, path in objects.items():
        if name not in sizes:
            raise CannotReview(f"The repository lacks the content of `{printable(path)}`.")
        if sizes[name] > CHANGED_FILE_LIMIT:
            raise BadInput(
                f"The change touches `{printable(path)}`, which is past the limit for one file,"
                f" {CHANGED_FILE_LIMIT:,} bytes. Leave it out, and give the rest with --patch."
            )
    growth = sum(abs(sizes.get(e.after, 0) - sizes.get(e.before, 0)) for e in entries)
    _check_size(growth // 2)
    contents = twin.read(objects)
    return [
        replace(e.file, before=contents.get(e.before), after=contents.get(e.after)) for e in entries
    ]


def compare(twin: Twin, base: str, head: str) -> tuple[list[ChangedFile], str]:
    """The changed files, and a diff that JSON can hold."""
    files = {file.path: file for file in changed_files(twin, base, head)}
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


def _check_size(size: int) -> None:
    if size > DIFF_LIMIT:
        raise BadInput(f"The change is past the limit for a diff, {DIFF_LIMIT:,} bytes. {_SMALLER}")


def _entries(twin: Twin, base: str, head: str) -> list[_Entry]:
    fields = iter(split_names(twin.git(*_DIFF, "--raw", "-z", base, head)))
    entries = []
    for field in fields:
        old_mode, new_mode, old_id, new_id, letters = field.removeprefix(":").split()
        status = _STATUSES.get(letters[0], "modified")
        old_path = next(fields) if status == "renamed" else None
        before = old_id if old_mode.startswith("100") else ""
        after = new_id if new_mode.startswith("100") else ""
        entries.append(_Entry(ChangedFile(next(fields), status, old_path), before, after))
    return entries
