"""Making the patch for one edit, and finding the edits that a patch makes."""

import base64
import difflib
import hashlib
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from fencewalk.change.change import Change, read_inside
from fencewalk.change.git import NO_CONFIG, GitError, git
from fencewalk.change.saved import prepare, read_steps
from fencewalk.change.sections import byte_lines, quote
from fencewalk.errors import BadInput

APPLY = ("apply", "--whitespace=nowarn", "--unidiff-zero")
_CONTEXT = 3
_BINARY_LINE = 52
_LENGTH_LETTERS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def make_patch(path: str, before: bytes | None, after: bytes | None) -> str:
    """A patch that `git apply` takes. It is a binary one if its lines would not be UTF-8."""
    if before == after:
        return ""
    old, new = quote(f"a/{path}"), quote(f"b/{path}")
    header = b"diff --git %b %b\n" % (old, new)
    if before is None or after is None:
        header += b"%b file mode 100644\n" % (b"new" if before is None else b"deleted")
    hunks = b"".join(_hunks(byte_lines(before or b""), byte_lines(after or b"")))
    if not is_text(hunks):
        header += b"index %b..%b\n" % (_object_id(before), _object_id(after))
        return (header + binary_body(before, after)).decode()
    if hunks:
        tab = b"\t" if " " in path else b""
        header += b"--- %b\n" % (b"/dev/null" if before is None else old + tab)
        header += b"+++ %b\n" % (b"/dev/null" if after is None else new + tab)
    return (header + hunks).decode()


def apply_patch(target: Change | Path, patch: str | bytes) -> dict[str, bytes | None]:
    """The edits that a patch makes to a head or a folder. Writes nothing; raises `BadInput`."""
    folder = target.tree if isinstance(target, Change) else target
    edits: dict[str, bytes | None] = {}

    def read(paths: Iterable[str]) -> dict[str, bytes | None]:
        return {path: edits.get(path, read_inside(folder, path)) for path in paths}

    for step in read_steps(patch.encode(errors="replace") if isinstance(patch, str) else patch):
        prepared = prepare(step.sections, read)
        if prepared.left_out:
            raise BadInput("The patch names a binary file but lacks its content.")
        if prepared.patch:
            edits |= _apply(prepared.patch, read(prepared.paths))
    return edits


def is_text(data: bytes) -> bool:
    try:
        return "\0" not in data.decode()
    except UnicodeDecodeError:
        return False


def binary_body(before: bytes | None, after: bytes | None) -> bytes:
    """Git's binary form, with the reverse edit too."""
    lines = [b"GIT binary patch"]
    for content in (after or b"", before or b""):
        packed = zlib.compress(content)
        lines.append(b"literal %d" % len(content))
        for start in range(0, len(packed), _BINARY_LINE):
            piece = packed[start : start + _BINARY_LINE]
            lines.append(bytes([_LENGTH_LETTERS[len(piece) - 1]]) + base64.b85encode(piece, True))
        lines.append(b"")
    return b"\n".join(lines) + b"\n"


def _apply(patch: bytes, files: dict[str, bytes | None]) -> dict[str, bytes | None]:
    with tempfile.TemporaryDirectory(prefix="fencewalk-patch-") as name:
        folder = Path(name)
        for path, content in files.items():
            if content is not None:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
        try:
            # With no repository, git would search the folders above for one.
            git(folder, *APPLY, stdin=patch, env={**NO_CONFIG, "GIT_DIR": str(folder / ".git")})
        except GitError as error:
            raise BadInput(f"The patch does not apply: {error.detail}") from None
        return {path: read_inside(folder, path) for path in files}


def _object_id(content: bytes | None) -> bytes:
    if content is None:
        return b"0" * 40
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest().encode()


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
