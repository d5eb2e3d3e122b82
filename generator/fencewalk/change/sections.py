"""A unified diff, split into one section a file."""

import codecs
import os
import re
from dataclasses import dataclass, field

from fencewalk.errors import BadInput

_LINE = re.compile(rb"[^\n]*\n|[^\n]+")
_HUNK = re.compile(rb"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_HEADER = re.compile(
    rb"(old mode|new mode|deleted file mode|new file mode|(dis)?similarity index|index"
    rb"|(rename|copy) (from|to)) "
)
_BINARY = re.compile(rb"((literal|delta) \d+|[A-Za-z][!-~]{5,}|)\r*\n")
_QUOTED = rb'"(?:[^"\\]|\\.)*"'
# `diff -N` dates an absent file to the epoch, in local time.
_EPOCH = re.compile(rb"\t(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)? ")


@dataclass
class Hunk:
    header: bytes
    old_start: int
    new_start: int
    lines: list[bytes] = field(default_factory=list)


@dataclass
class Section:
    # As written, prefixes and all.
    old_name: str = ""
    new_name: str = ""
    created: bool = False
    deleted: bool = False
    from_git: bool = False
    # Git's lines on modes, renames and object ids.
    headers: list[bytes] = field(default_factory=list)
    hunks: list[Hunk] = field(default_factory=list)
    binary: list[bytes] = field(default_factory=list)
    # "Binary files differ", and no more.
    lacks_content: bool = False
    # Where it lies among the diff's lines.
    start: int = 0
    end: int = 0

    def moved(self, direction: bytes) -> str | None:
        """The path, without a prefix, that a rename or a copy goes `from` or `to`."""
        for header in self.headers:
            if match := re.fullmatch(rb"(?:rename|copy) %b (.*)\n" % direction, header):
                return _unquote(match[1])
        return None

    def added_lines(self) -> frozenset[int]:
        added = set()
        for hunk in self.hunks:
            kept = [line for line in hunk.lines if line[:1] in b" +"]
            added |= {n for n, line in enumerate(kept, hunk.new_start) if line[:1] == b"+"}
        return frozenset(added)


def byte_lines(data: bytes) -> list[bytes]:
    return _LINE.findall(data)


def quote(name: str) -> bytes:
    """A name as git writes it in a diff."""
    raw = os.fsencode(name)
    escaped = re.sub(rb'[^ -~]|["\\]', lambda match: b"\\%03o" % match[0][0], raw)
    return raw if escaped == raw else b'"%b"' % escaped


def parse(lines: list[bytes]) -> list[Section]:
    """Whatever lies between the sections, such as a mail's text, is passed over."""
    sections = []
    position = 0
    while position < len(lines):
        if lines[position].startswith(b"diff --git ") or _starts_hunks(lines, position):
            sections.append(_read_section(lines, position))
            position = sections[-1].end
        elif lines[position].startswith((b"diff --cc ", b"diff --combined ")):
            raise BadInput("The patch shows a merge. Save `git diff BASE HEAD` instead.")
        elif sections and _HUNK.match(lines[position]):
            raise _damaged(position)
        else:
            position += 1
    return sections


def _starts_hunks(lines: list[bytes], position: int) -> bool:
    return [line[:4] for line in lines[position : position + 3]] == [b"--- ", b"+++ ", b"@@ -"]


def _read_section(lines: list[bytes], position: int) -> Section:
    section = Section(start=position, from_git=lines[position].startswith(b"diff --git "))
    if section.from_git:
        section.old_name, section.new_name = _two_names(lines[position][11:].rstrip(b"\r\n"))
        position += 1
        while position < len(lines) and _HEADER.match(lines[position]):
            section.headers.append(lines[position].rstrip(b"\r\n") + b"\n")
            position += 1
        section.created = any(line.startswith(b"new file") for line in section.headers)
        section.deleted = any(line.startswith(b"deleted file") for line in section.headers)
    following = lines[position] if position < len(lines) else b""
    if _starts_hunks(lines, position):
        _read_names(section, lines[position], lines[position + 1])
        position += 2
        while position < len(lines) and lines[position].startswith(b"@@ -"):
            position = _read_hunk(section, lines, position)
    elif following.startswith(b"GIT binary patch"):
        position += 1
        while position < len(lines) and _BINARY.fullmatch(lines[position]):
            section.binary.append(lines[position].rstrip(b"\r\n") + b"\n")
            position += 1
    elif following.startswith(b"Binary files "):
        section.lacks_content = True
        position += 1
    elif following.startswith(b"--- ") or not section.headers:
        raise _damaged(position)
    section.end = position
    return section


def _read_names(section: Section, old: bytes, new: bytes) -> None:
    old_name, new_name = (_unquote(line[4:].rstrip(b"\r\n").split(b"\t")[0]) for line in (old, new))
    section.created |= old_name == "/dev/null" or bool(_EPOCH.search(old))
    section.deleted |= new_name == "/dev/null" or bool(_EPOCH.search(new))
    section.old_name = section.old_name if old_name == "/dev/null" else old_name
    section.new_name = section.new_name if new_name == "/dev/null" else new_name


def _read_hunk(section: Section, lines: list[bytes], position: int) -> int:
    match = _HUNK.match(lines[position])
    if not match:
        raise _damaged(position)
    old_start, old_left, new_start, new_left = (int(number or 1) for number in match.groups())
    hunk = Hunk(match[0] + b"\n", old_start, new_start)
    section.hunks.append(hunk)
    position += 1
    while old_left or new_left or (lines[position : position + 1] and lines[position][:1] == b"\\"):
        # Editors trim the space of an empty context line, and such lines at the very end.
        line = lines[position] if position < len(lines) else b"\n"
        line = line if line.strip(b"\r\n") else b" " + line
        old_left -= line[:1] in b" -"
        new_left -= line[:1] in b" +"
        if line[:1] not in b" +-\\" or min(old_left, new_left) < 0 or position > len(lines) + 2:
            raise _damaged(min(position, len(lines) - 1))
        hunk.lines.append(line)
        position += 1
    return position


def _two_names(text: bytes) -> tuple[str, str]:
    if match := re.fullmatch(rb'(%b|[^"]*) (%b)' % (_QUOTED, _QUOTED), text):
        return _unquote(match[1]), _unquote(match[2])
    # Names may hold spaces, but outside a rename both hold equally many.
    words = text.split(b" ")
    half = len(words) // 2
    return _unquote(b" ".join(words[:half])), _unquote(b" ".join(words[half:]))


def _unquote(name: bytes) -> str:
    if re.fullmatch(rb'"(?:[^"\\]|\\[0-3][0-7][0-7]|\\[abtnvfr"\\])*"', name):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return os.fsdecode(name)


def _damaged(position: int) -> BadInput:
    return BadInput(
        f"The patch is cut off or damaged near its line {position + 1}."
        " Save it again with `git diff --binary --output=FILE`."
    )
