"""Writes the tests of findings, and their fixes, into a checkout: all of it or none of it."""

import shutil
import tempfile
from collections.abc import Sequence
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
from fencewalk.record.migrations import new_file_patch
from fencewalk.record.probes import Fix
from fencewalk.render.edits import edits_of
from fencewalk.text import printable, utf8

_LISTED_FINDINGS = 10


@dataclass(frozen=True)
class Applied:
    # Paths from the git root. All are empty when everything was there already.
    created: list[str]
    # Test files that gained a test, and source files that a fix edited.
    extended: list[str]
    edited: list[str]
    warning: str = ""


def apply_finding(record: Record, finding_id: str, repo: Path) -> Applied:
    return apply_findings(record, [finding_id], repo)


def apply_findings(record: Record, finding_ids: Sequence[str], repo: Path) -> Applied:
    """A record may come from anyone, so it can add to test files and edit source, and no more."""
    findings = [_find(record, finding_id) for finding_id in finding_ids]
    root = _git_root(repo)
    # Made on the files as they are now, so that the user's other edits stay.
    tests: dict[str, bytes] = {}
    fixed: dict[str, bytes] = {}
    warnings = []
    for finding in findings:
        path, patch, fix = _parts(record, finding)
        _check_target(
            root, path, read_inside(root, path) or _added(patch).encode(errors="replace"), "test"
        )
        if not any((root / one).exists() for one in (finding.path, PurePosixPath(path).parent)):
            raise BadInput(
                f"{root} has no {finding.path}, so it is not the change that was reviewed. "
                "Check that change out, or name its folder with --repo."
            )
        new = _with_test(root, path, patch, tests.get(path))
        tests |= {path: new} if new is not None else {}
        fixed |= _fix_edits(root, fix.patch, fixed, test_is_there=new is None) if fix else {}
        warnings.append(_warning(record, finding, root, is_fixed=bool(fix)))
    created = {path: data for path, data in tests.items() if not (root / path).exists()}
    extended = {path: data for path, data in tests.items() if path not in created}
    _write_all(root, created, extended | fixed)
    warning = " ".join(dict.fromkeys(filter(None, warnings)))
    return Applied(list(created), list(extended), list(fixed), warning)


def _parts(record: Record, finding: Finding) -> tuple[str, str, Fix | None]:
    """The path and the patch of its test, and its fix."""
    if finding.test:
        return finding.test.path, finding.test.patch, finding.fix
    for probe in record.board.probes if record.board else []:
        if probe.id == finding.probe:
            return probe.path, new_file_patch(probe.path, probe.source), probe.fix
    raise BadInput(f"Finding {finding.id} has no test or fix to apply. {_choices(record)}")


def _warning(record: Record, finding: Finding, root: Path, *, is_fixed: bool) -> str:
    if finding.difference and not is_fixed:
        return (
            "This test fails now: it holds what the code did before the change, or shows a crash. "
            "Mend the code. If the new behaviour is meant, make the test expect that, "
            "and dismiss the finding."
        )
    if finding.probe and not is_fixed:
        return "No fix was verified, so this test fails until the code is mended."
    return _drift(record, finding, root)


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


def _added(patch: str) -> str:
    """The test itself, which comes after any import."""
    edits = edits_of(patch)
    return "\n".join(edits[-1].added).strip() if edits else ""


def _with_test(root: Path, path: str, patch: str, pending: bytes | None) -> bytes | None:
    """The file with the test in it. None if it has the test already."""
    file = root / path
    try:
        now = pending or (file.read_bytes() if file.is_file() else None)
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}. Nothing was changed.") from None
    if (added := _added(patch)) and f"{added}\n" in f"{utf8(now)}\n":
        return None
    try:
        edits = apply_patch(root, patch, {path: now} if now else {})
    except BadInput:
        if not added and _applies(root, patch, "--reverse"):
            return None
        if "\nnew file mode" in patch and file.exists():
            problem = f"{path} exists and holds other work"
            way_out = "Move it away, then apply again."
        else:
            problem = f"The test does not fit {path} as it is now"
            way_out = "Review the change again, or copy the test from the review's page."
        raise BadInput(f"{problem}. Nothing was changed. {way_out}") from None
    if set(edits) != {path} or not (content := edits[path]):
        raise BadInput(
            f"Will not apply a test that does more than add to {path}. Nothing was changed."
        )
    return content


def _fix_edits(
    root: Path, patch: str, pending: dict[str, bytes], *, test_is_there: bool
) -> dict[str, bytes]:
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
    for path, content in apply_patch(root, patch, pending).items():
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
