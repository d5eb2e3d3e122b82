"""Makes the patch for one edit."""

import difflib
import io
import os
import re
from collections.abc import Iterator

from fencewalk.change.git import NO_CONFIG, git
from fencewalk.files import temporary_folder

_CONTEXT = 3
# git then takes every file for binary.
AS_BINARY = ("-c", "diff.default.binary=true")


def make_patch(path: str, before: bytes | None, after: bytes | None) -> str:
    """A patch that `git apply` takes. It is a binary one if its lines would not be UTF-8."""
    if before == after:
        return ""
    old, new = _quote(f"a/{path}"), _quote(f"b/{path}")
    header = b"diff --git %b %b\n" % (old, new)
    if before is None or after is None:
        header += b"%b file mode 100644\n" % (b"new" if before is None else b"deleted")
    hunks = b"".join(_hunks(*(io.BytesIO(side or b"").readlines() for side in (before, after))))
    if not is_text(hunks):
        return _binary_patch(path, before, after)
    if hunks:
        tab = b"\t" if " " in path else b""
        header += b"--- %b\n" % (b"/dev/null" if before is None else old + tab)
        header += b"+++ %b\n" % (b"/dev/null" if after is None else new + tab)
    return (header + hunks).decode()


def is_text(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False


def _quote(name: str) -> bytes:
    """A name as git writes it in a diff."""
    raw = os.fsencode(name)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], raw)
    return raw if escaped == raw else b'"%b"' % escaped


def _binary_patch(path: str, before: bytes | None, after: bytes | None) -> str:
    with temporary_folder() as folder:
        git(folder, "init", "--quiet", env=NO_CONFIG)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        trees = []
        for content in (before, after):
            (folder / path).unlink(missing_ok=True)
            if content is not None:
                (folder / path).write_bytes(content)
            git(folder, "add", "--all", env=NO_CONFIG)
            trees.append(git(folder, "write-tree", env=NO_CONFIG).decode().strip())
        return git(folder, *AS_BINARY, "diff", "--binary", *trees, env=NO_CONFIG).decode()


class _Matcher(difflib.SequenceMatcher[bytes]):
    """Compares only the part that differs, so a small edit of a large file is cheap and exact."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, [], [])
        shortest = min(len(old), len(new))
        lead = next((n for n in range(shortest) if old[n] != new[n]), shortest)
        tail = next((n for n in range(shortest - lead) if old[~n] != new[~n]), shortest - lead)
        old_end, new_end = len(old) - tail, len(new) - tail
        middle = difflib.SequenceMatcher(None, old[lead:old_end], new[lead:new_end])
        inner = [(a + lead, b + lead, size) for a, b, size in middle.get_matching_blocks() if size]
        self._blocks = [(0, 0, lead), *inner, (old_end, new_end, tail)]

    def get_matching_blocks(self) -> list[difflib.Match]:
        return [difflib.Match(*block) for block in self._blocks]


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for group in _Matcher(old, new).get_grouped_opcodes(_CONTEXT):
        old_range = _range(group[0][1], group[-1][2] - group[0][1])
        new_range = _range(group[0][3], group[-1][4] - group[0][3])
        yield b"@@ -%b +%b @@\n" % (old_range, new_range)
        for kind, old_start, old_end, new_start, new_end in group:
            yield from _marked(b" " if kind == "equal" else b"-", old[old_start:old_end])
            if kind != "equal":
                yield from _marked(b"+", new[new_start:new_end])


def _range(start: int, length: int) -> bytes:
    return b"%d" % (start + 1) if length == 1 else b"%d,%d" % (start + bool(length), length)


def _marked(sign: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield sign + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")
