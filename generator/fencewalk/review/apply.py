"""Writes a finding's test, and a probe's fix, into a checkout: all of it or none of it."""

import shutil
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fencewalk.change.change import read_inside
from fencewalk.change.git import GitError, git, git_line
from fencewalk.change.patches import apply_patch
from fencewalk.errors import BadInput
from fencewalk.languages.registry import language_of
from fencewalk.record import Record
from fencewalk.record.base import is_inside_repository
from fencewalk.record.gaps import Finding
from fencewalk.record.inputs import FileRole
from fencewalk.text import printable, utf8

_LISTED_FINDINGS = 10


@dataclass(frozen=True)
class Applied:
    # Paths from the git root. Both are empty when everything was there already.
    created: list[str]
    edited: list[str]
    warning: str = ""


def apply_finding(record: Record, finding_id: str, repo: Path) -> Applied:
    """A record may come from anyone, so it can add a test file and edit source, and no more."""
    finding = _find(record, finding_id)
    root = _git_root(repo)
    probes = record.board.probes if record.board else []
    probe = next((probe for probe in probes if probe.id == finding.probe), None)
    if not (test := finding.test or probe):
        raise BadInput(f"Finding {finding.id} has no test or fix to apply. {_choices(record)}")
    source = test.source.encode(errors="replace")
    _check_target(root, test.path, source, "test")
    if not any((root / path).exists() for path in (finding.path, PurePosixPath(test.path).parent)):
        raise BadInput(
            f"{root} has no {finding.path}, so it is not the change that was reviewed. "
            "Check that change out, or name its folder with --repo."
        )
    is_there = _is_there(root, test.path, source)
    created = {} if is_there else {test.path: source}
    edited = _fix_edits(root, probe.fix.patch, is_there) if probe and probe.fix else {}
    _write_all(root, created, edited)
    if probe and not probe.fix:
        warning = "No fix was verified, so this test fails until the code is mended."
    else:
        warning = _drift(record, finding, root)
    return Applied(list(created), list(edited), warning)


def _find(record: Record, finding_id: str) -> Finding:
    if finding := record.finding(finding_id):
        return finding
    raise BadInput(f"Review {record.id} has no finding {finding_id!r}. {_choices(record)}")


def _choices(record: Record) -> str:
    ids = [finding.id for finding in record.findings if finding.test or finding.probe]
    if not ids:
        return "Nothing in this review can be applied."
    return f"These can be applied: {', '.join(ids[:_LISTED_FINDINGS])}."


def _git_root(repo: Path) -> Path:
    if root := git_line(repo, "rev-parse", "--show-toplevel"):
        return Path(root).resolve()
    raise BadInput(f"{repo} is not in a git checkout. Name the reviewed one with --repo.")


def _check_target(root: Path, path: str, content: bytes, role: FileRole) -> None:
    if reason := _objection(root, path, content, role):
        raise BadInput(
            f"Will not write {path}: {reason}. Nothing was changed. "
            "If you trust the review, copy the code from its page by hand."
        )


def _objection(root: Path, path: str, content: bytes, role: FileRole) -> str | None:
    parts = path.split("/")
    if not is_inside_repository(path) or printable(path) != path or {"\n", "\\"} & set(path):
        return "that is no plain path inside the repository"
    if any(part.startswith(".") for part in parts):
        return "it is hidden, or in a hidden folder"
    try:
        steps = [root.joinpath(*parts[:depth]) for depth in range(1, len(parts) + 1)]
        if any(step.is_symlink() for step in steps):
            return "the path goes through a link"
        if any((step / ".git").exists() for step in steps):
            return "it is in another repository"
    except OSError as error:
        return error.strerror
    if git(root, "check-ignore", "--", f"./{path}", check=False):
        return "git ignores it, so you would not see it in a diff"
    language = language_of(path)
    return None if language and language.role(path, content) == role else f"it is no {role} file"


def _is_there(root: Path, path: str, source: bytes) -> bool:
    file = root / path
    if not file.exists():
        return False
    try:
        if file.is_file() and utf8(file.read_bytes()) == utf8(source):
            return True
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from None
    raise BadInput(
        f"{path} exists and holds other work. Nothing was changed. Move it away, then apply again."
    )


def _fix_edits(root: Path, patch: str, test_is_there: bool) -> dict[str, bytes]:
    """Made on the files as they are now, so that the user's other edits stay."""
    forward, backward = (_applies(root, patch, *flags) for flags in ((), ("--reverse",)))
    # In repetitive code a patch can fit both ways. The test is only ever written with its fix.
    if backward and (test_is_there or not forward):
        return {}
    if not forward:
        raise BadInput(
            "The fix does not fit the code as it is now. Nothing was changed. "
            "Check out the change that was reviewed, or review it again."
        )
    edits = {}
    for path, content in apply_patch(root, patch).items():
        if content is None or not (root / path).is_file():
            raise BadInput(f"Will not add or delete {path}: a fix only edits. Nothing was changed.")
        _check_target(root, path, (root / path).read_bytes(), "source")
        edits[path] = content
    return edits


def _applies(root: Path, patch: str, *flags: str) -> bool:
    try:
        arguments = ("apply", "--check", "--whitespace=nowarn", *flags)
        git(root, *arguments, stdin=patch.encode(errors="replace"))
    except GitError:
        return False
    return True


def _write_all(root: Path, created: dict[str, bytes], edited: dict[str, bytes]) -> None:
    try:
        with ExitStack() as undo:
            for path, content in created.items():
                for folder in reversed((root / path).parents):
                    if not folder.exists():
                        folder.mkdir()
                        undo.callback(folder.rmdir)
                with (root / path).open("xb") as file:
                    undo.callback((root / path).unlink)
                    file.write(content)
            for path, content in edited.items():
                original = (root / path).read_bytes()
                _replace(root / path, content)
                undo.callback(_replace, root / path, original)
            undo.pop_all()
    except OSError as error:
        raise BadInput(
            f"Cannot write {path}: {error.strerror}. Nothing was changed. "
            "Mend that, then apply again."
        ) from None


def _replace(file: Path, content: bytes) -> None:
    """Whole or not at all, and an executable stays one."""
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".fencewalk-") as folder:
        draft = Path(folder, file.name)
        draft.write_bytes(content)
        shutil.copymode(file, draft)
        draft.replace(file)


def _drift(record: Record, finding: Finding, root: Path) -> str:
    if not (mutant := record.mutant(finding.mutant)):
        return ""
    now = utf8(read_inside(root, mutant.path))
    if utf8(mutant.before.encode(errors="replace")).strip() in now:
        return ""
    return f"{mutant.path} is not as it was in the review, so the test may not pass here."
