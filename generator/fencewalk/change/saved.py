"""A patch as people really save it, turned into one that `git apply` takes."""

import codecs
import email
import email.policy
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

from fencewalk.change.sections import Hunk, Section, byte_lines, parse, quote
from fencewalk.errors import BadInput
from fencewalk.paths import join
from fencewalk.record.base import is_inside_repository
from fencewalk.text import decode, guess_encoding, printable

# The files that a patch is applied to, by path; None where there is none.
ReadFiles = Callable[[Iterable[str]], Mapping[str, bytes | None]]

_MAIL = re.compile(rb"From [0-9a-f]{40,64} ")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_MOVE = re.compile(rb"(?:rename|copy) (from|to) ")
_CODING = re.compile(rb"coding[:=]")


@dataclass(frozen=True)
class Step:
    """A whole patch, or one commit of a series."""

    description: str
    sections: list[Section]


@dataclass(frozen=True)
class Prepared:
    patch: bytes
    paths: list[str]
    # Binary files whose content the patch does not hold.
    left_out: list[str]


def read_steps(data: bytes) -> list[Step]:
    lines = byte_lines(_plain_bytes(data))
    sections = parse(lines)
    mails = [number for number, line in enumerate(lines) if _MAIL.match(line)]
    if lines and not sections and not mails:
        raise BadInput(
            "The patch holds no unified diff. Save one with `git diff --binary --output=FILE`."
        )
    steps = []
    for start, end in pairwise(sorted({0, *mails, len(lines)})):
        own = [section for section in sections if start <= section.start < end]
        # A mail's message may quote a diff; its own starts after the line `---`.
        rule = next((n for n in range(start, end) if lines[n].rstrip() == b"---"), start)
        if start in mails and not any(section.start <= rule < section.end for section in own):
            own = [section for section in own if section.start >= rule]
        steps.append(Step(_description(b"".join(lines[start : own[0].start if own else end])), own))
    return steps


def starting_folder(steps: list[Step], read: ReadFiles, folder: str) -> str:
    """Where the paths start: the git root, or `folder` if the files there fit the patch better."""
    sections = [section for step in steps for section in step.sections if not section.created]

    def fit(start: str) -> int:
        choices = [_possible_paths(section, start).values() for section in sections]
        files = read({path for paths in choices for path in paths})
        return sum(
            max((_likeness(section, files.get(path)) for path in paths), default=0)
            for section, paths in zip(sections, choices, strict=True)
        )

    return folder if folder and fit(folder) > fit("") else ""


def prepare(sections: list[Section], read: ReadFiles, folder: str = "") -> Prepared:
    """Paths start at `folder`, under any prefix."""
    choices = [_possible_paths(section, folder) for section in sections]
    files = read({path for paths in choices for path in paths.values()})
    found = [
        next((key for key, path in paths.items() if files.get(path) is not None), None)
        for paths in choices
    ]
    # A new file's path can't be looked up, so it is read as the others were.
    usual = next(
        (key for s, key in zip(sections, found, strict=True) if key and not s.created), None
    )
    patch, touched, left_out = [], [], []
    for section, paths, key in zip(sections, choices, found, strict=True):
        if not paths:
            name = printable(section.new_name or section.old_name)
            raise BadInput(f"The patch names `{name}`, which is outside the repository.")
        if section.created or key is None:
            key = usual if usual in paths and not section.from_git else next(iter(paths))
        old = paths[key]
        moved_to = section.moved(b"to")
        new = join(folder, moved_to) if moved_to else old
        if section.lacks_content:
            left_out.append(new)
        else:
            patch.append(_render(section, old, new, files.get(old)))
            touched += [old, new]
    return Prepared(b"".join(patch), list(dict.fromkeys(touched)), left_out)


def _plain_bytes(data: bytes) -> bytes:
    encoding = guess_encoding(data)
    if encoding.startswith(("utf-16", "utf-32")):
        data = data.decode(encoding, errors="replace").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if not data.strip():
        return b""
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    if re.search(rb"^\x1b\[[0-9;]*m(diff|---) ", data, re.MULTILINE):
        data = _COLOUR.sub(b"", data)
    # Git ends a hunk's header with a bare newline, even in the diff of a CRLF file.
    header = re.search(rb"^(?:diff --git|\+\+\+) .*?(\r*)$", data, re.MULTILINE)
    if header and header[1]:
        data = re.sub(rb"\r{1,%d}(\n|\Z)" % len(header[1]), b"\n", data)
    return data if data.endswith(b"\n") else data + b"\n"


def _description(preamble: bytes) -> str:
    text = decode(preamble)
    if _MAIL.match(preamble):
        head, _, body = text.partition("\n\n")
        subject = email.message_from_string(head, policy=email.policy.default)["subject"] or ""
        text = re.sub(r"^\[[^]]*\] *", "", subject) + "\n\n" + body
    return re.split(r"^(?:---$|diff -|Index: )", text, maxsplit=1, flags=re.MULTILINE)[0].strip()


def _likeness(section: Section, target: bytes | None) -> int:
    """A point for a file that exists, and one for each line that the section expects in it."""
    if target is None:
        return 0
    expected = {line.rstrip() for hunk in section.hunks for line in _old_lines(hunk)}
    return 1 + len(expected.intersection(line.rstrip() for line in byte_lines(target)))


def _possible_paths(section: Section, folder: str) -> dict[tuple[int, int], str]:
    """Likeliest first, by the number of leading parts dropped, and which name was used."""
    if source := section.moved(b"from"):
        inside = is_inside_repository(source) and is_inside_repository(section.moved(b"to") or "")
        return {(1, 0): join(folder, source)} if inside else {}
    names = [
        [part for part in name.split("/") if part not in ("", ".")]
        for name in (section.new_name or section.old_name, section.old_name or section.new_name)
    ]
    if not all(names):
        return {}
    prefixed = names[0][0] != names[1][0] or (not section.from_git and names[0][0] in ("a", "b"))
    depths = [1, 0] if prefixed else [0, 1]
    if not section.from_git:
        depths += range(2, min(len(names[0]), 30))
    elif not (prefixed and names[0][1:] != names[1][1:]):
        depths = depths[:1]
    paths = {
        (depth, side): "/".join(filter(None, [folder, *name[depth:]]))
        for depth in depths
        for side, name in enumerate(names)
        if name[depth:] and is_inside_repository("/".join(name[1:] or name))
    }
    return {key: path for key, path in paths.items() if is_inside_repository(path)}


def _render(section: Section, old: str, new: str, target: bytes | None) -> bytes:
    before, after = quote(f"a/{old}"), quote(f"b/{new}")
    lines = [b"diff --git %b %b\n" % (before, after)]
    for header in section.headers:
        move = _MOVE.match(header)
        lines.append(
            move[0] + quote(old if move[1] == b"from" else new) + b"\n" if move else header
        )
    if not section.from_git and (section.created or section.deleted):
        lines.append(b"%b file mode 100644\n" % (b"new" if section.created else b"deleted"))
    if section.binary:
        lines += [b"GIT binary patch\n", *section.binary, b"\n"]
    if section.hunks:
        lines.append(b"--- %b\t\n" % (b"/dev/null" if section.created else before))
        lines.append(b"+++ %b\t\n" % (b"/dev/null" if section.deleted else after))
        _fit(section.hunks, new, b"" if section.created else target or b"")
        lines += [line for hunk in section.hunks for line in (hunk.header, *hunk.lines)]
    return b"".join(lines)


def _fit(hunks: list[Hunk], path: str, target: bytes) -> None:
    """Undo what saving did to the encoding and line ends, by the file that the hunks are for."""
    present = set(byte_lines(target))
    everything = b"".join(line for hunk in hunks for line in hunk.lines)
    # Python source is UTF-8 unless it says otherwise.
    must_be_utf8 = path.endswith(".py") and not _CODING.search(target[:300] + everything[:300])
    lost = [line for hunk in hunks for line in _old_lines(hunk) if line not in present]
    recode = must_be_utf8 or not all(line.isascii() for line in lost)
    if recode and guess_encoding(everything) == "cp1252" and guess_encoding(target) != "cp1252":
        for hunk in hunks:
            hunk.lines = [line.decode("cp1252", "replace").encode() for line in hunk.lines]
    if not lost:
        return
    ending = b"\r\n" if target.count(b"\r\n") * 2 > target.count(b"\n") else b"\n"
    target_lines = byte_lines(target)
    for hunk in hunks:
        number = max(hunk.old_start - 1, 0)
        for index, line in enumerate(hunk.lines):
            sign, text = line[:1], line[1:].rstrip(b"\r\n")
            if sign == b"\\" or _ends_file(hunk, index):
                continue
            original = b"".join(target_lines[number : number + 1]) if sign != b"+" else b""
            same = original.endswith(b"\n") and original.rstrip(b"\r\n") == text
            hunk.lines[index] = sign + (original if same else text + ending)
            number += sign != b"+"


def _ends_file(hunk: Hunk, index: int) -> bool:
    return b"".join(hunk.lines[index + 1 : index + 2]).startswith(b"\\")


def _old_lines(hunk: Hunk) -> list[bytes]:
    return [
        line[1:-1] if _ends_file(hunk, index) else line[1:]
        for index, line in enumerate(hunk.lines)
        if line[:1] in b" -"
    ]
