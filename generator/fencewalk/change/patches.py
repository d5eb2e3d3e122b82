"""Applies a patch as people really save it. git reads it; this finds the way in which it fits."""

import contextlib
import email
import email.policy
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchedFile

from fencewalk.change.change import Change, read_inside
from fencewalk.change.diffs import is_text
from fencewalk.change.git import NO_CONFIG, GitError, git, split_names
from fencewalk.errors import BadInput
from fencewalk.files import temporary_folder
from fencewalk.paths import join
from fencewalk.record.base import is_inside_repository
from fencewalk.text import decode, read_diff

APPLY = ("apply", "--whitespace=nowarn", "--unidiff-zero")
# Runs `git apply` with these options on a patch, and returns what it prints.
Apply = Callable[[Sequence[str], bytes], bytes]
# A file that the patch is applied to; None where there is none.
ReadFile = Callable[[str], bytes | None]

_MAIL = re.compile(r"^(?=From [0-9a-f]{40,64} )", re.MULTILINE)
_COLOURED = re.compile(rb"^\x1b\[[0-9;]*m(diff|---) ", re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_PREFIXED = re.compile(r'^diff --git "?(\w+)/.* "?(?!\1/)\w+/|^(?!diff )(--- a|\+\+\+ b)/', re.M)
_NO_CONTENT = re.compile(r"^Binary files (.+) and (.+) differ$", re.MULTILINE)
_DEEPEST_PREFIX = 12
_SAVE_AGAIN = "Save it with `git diff --binary --output=FILE`."
# What git says of a patch that it can't read, and what to tell the user.
_FAULTS = {
    "No valid patches|unrecognized input": f"The patch holds no unified diff. {_SAVE_AGAIN}",
    "corrupt|without header|only garbage|lacks filename|unable to find filename|bad git-diff": (
        f"The patch is cut off or damaged. {_SAVE_AGAIN}"
    ),
}


@dataclass(frozen=True)
class Applied:
    # The text above the patch, or the messages of a series.
    description: str
    # Binary files whose content the patch does not hold.
    left_out: list[str]


def apply_saved(data: bytes, apply: Apply, read: ReadFile, folder: str = "") -> Applied:
    """Paths start at the git root, or else at `folder`. Raises `GitError` if it fits neither."""
    data = _COLOUR.sub(b"", data) if _COLOURED.search(data) else data
    text = decode(data)
    if not text.strip():
        return Applied("", [])
    if re.search(r"^diff --(cc|combined) ", text, re.MULTILINE):
        raise BadInput("The patch shows a merge. Save `git diff BASE HEAD` instead.")
    # Editors trim empty lines of context from the very end.
    text += "\n" * 4
    errors = []
    for start, depth in _starts(text, folder):
        left_out = [
            join(start, (old if new == "/dev/null" else new).split("/", depth)[-1])
            for old, new in _NO_CONTENT.findall(text)
        ]
        options = [f"-p{depth}", f"--directory={start}", *(f"--exclude={p}" for p in left_out)]
        try:
            listing = split_names(apply([*options, "--numstat", "-z"], text.encode()))
        except GitError as error:
            errors.append(error)
            continue
        paths = [row.split("\t", 2)[2] for row in listing]
        if not all(map(is_inside_repository, paths)):
            raise BadInput("The patch names a file outside the repository.")
        for spelling in _spellings(data, text, [read(path) or b"" for path in paths]):
            try:
                apply(options, spelling)
                return Applied(_description(text), left_out)
            except GitError as error:
                errors.append(error)
    for pattern, message in _FAULTS.items():
        if re.search(pattern, errors[0].detail):
            raise BadInput(message)
    raise errors[0]


def apply_patch(
    target: Change | Path, patch: str, pending: Mapping[str, bytes] | None = None
) -> dict[str, bytes | None]:
    """The edits that a patch makes to a head or a folder. Writes nothing; raises `BadInput`.

    `pending` are files to take in place of those there.
    """
    source = target.tree if isinstance(target, Change) else target
    paths: list[str] = []
    with temporary_folder() as folder:

        def apply(options: Sequence[str], data: bytes) -> bytes:
            # With no repository, git would search the folders above for one.
            env = {**NO_CONFIG, "GIT_DIR": str(folder / ".git")}
            return git(folder, *APPLY, *options, stdin=data, env=env)

        def fetch(path: str) -> bytes | None:
            paths.append(path)
            if (content := (pending or {}).get(path) or read_inside(source, path)) is not None:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
            return content

        try:
            if apply_saved(patch.encode(errors="replace"), apply, fetch).left_out:
                raise BadInput("The patch names a binary file but lacks its content.")
        except GitError as error:
            raise BadInput(f"The patch does not apply: {error.detail}") from None
        return {path: read_inside(folder, path) for path in paths}


def _starts(text: str, folder: str) -> Iterator[tuple[str, int]]:
    """Each folder that the paths may start at, with how many of their first parts to drop."""
    from_git = re.search(r"^diff --git ", text, re.MULTILINE)
    header = _PREFIXED.match(text, from_git.start()) if from_git else _PREFIXED.search(text)
    depths = [1, 0] if header else [0, 1]
    for depth in depths[:1] if from_git else [*depths, *range(2, _DEEPEST_PREFIX)]:
        for start in dict.fromkeys(["", folder]):
            yield start, depth


def _spellings(data: bytes, text: str, targets: Sequence[bytes]) -> list[bytes]:
    """The bytes as saved, and the text with each file's own line ends; the likelier first.

    git ends a hunk's header with a bare newline, and copies the files' own bytes.
    """
    fitted = _with_line_ends(text, targets).encode()
    has_bare_header = re.search(rb"^@@ [^\n]*[^\r\n]\n", data, re.MULTILINE)
    is_as_written = has_bare_header and (is_text(data) or not all(map(is_text, targets)))
    return [data, fitted] if is_as_written else [fitted, data]


def _with_line_ends(text: str, targets: Sequence[bytes]) -> str:
    lines = text.split("\n")
    with contextlib.suppress(UnidiffParseError):
        for file, target in zip(_files_with_content(text), targets, strict=False):
            if target.count(b"\r\n") * 2 > target.count(b"\n"):
                for number in (line.diff_line_no for hunk in file for line in hunk):
                    if number and number < len(lines) and not lines[number].startswith("\\"):
                        lines[number - 1] = f"{lines[number - 1] or ' '}\r"
    return "\n".join(lines)


def _description(text: str) -> str:
    messages = []
    for part in _MAIL.split(text):
        if _MAIL.match(part):
            head, _, body = part.partition("\n\n")
            subject = email.message_from_string(head, policy=email.policy.default)["subject"] or ""
            part = re.sub(r"^\[[^]]*\] *", "", subject) + "\n\n" + body
        messages.append(re.split(r"(?m)^(?:---$|--- |diff -|Index: )", part, maxsplit=1)[0].strip())
    return "\n\n".join(filter(None, messages))


def _files_with_content(text: str) -> list[PatchedFile]:
    return [file for file in read_diff(text) if not _NO_CONTENT.search(str(file.patch_info))]
