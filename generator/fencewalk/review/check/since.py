"""What was edited since a review, and where its mutants stand in the working tree."""

from collections.abc import Collection
from difflib import SequenceMatcher
from pathlib import Path

from fencewalk.change.change import Change, ChangedFile
from fencewalk.change.git import GitError, PrivateRepository, Repository
from fencewalk.change.patches import APPLY, apply_patch
from fencewalk.errors import BadInput
from fencewalk.files import temporary_folder
from fencewalk.languages.bodies import Body, body_of
from fencewalk.languages.interface import Mutation, Selection
from fencewalk.languages.registry import role_of
from fencewalk.record import Record
from fencewalk.record.base import file_of
from fencewalk.record.gaps import MutantInfo
from fencewalk.record.inputs import FileInfo, FileRole
from fencewalk.review.dismissals import FILE
from fencewalk.sandbox.interface import Edits
from fencewalk.text import shared_start, utf8


class Since:
    def __init__(self, record: Record, change: Change) -> None:
        """`change` is the working tree, against the review's base."""
        self.record = record
        self._change = change
        files: list[ChangedFile | FileInfo]
        files = [*change.files, *(record.change.files if record.change else [])]
        paths = {path for file in files for path in (file.path, file.old_path) if path} - {FILE}
        self._roles: dict[ChangedFile, FileRole] = {}
        self._then: dict[str, bytes | None] = {}
        for path, then in _read_reviewed(record, change.checkout, sorted(paths)).items():
            now = change.entry(path)
            if (then is None) != (now is None) or utf8(then) != utf8(now):
                file = ChangedFile(path, "modified", before=then, after=now)
                self._roles[file], self._then[path] = role_of(change, file), then

    def edited(self, *roles: FileRole) -> list[ChangedFile]:
        """Each with its text in the review and now."""
        return [file for file, role in self._roles.items() if role in roles]

    def undone(self, *roles: FileRole) -> Edits:
        """The edits that put those files back as they were reviewed."""
        return {file.path: file.before for file in self.edited(*roles)}

    def unreliable(self) -> set[str]:
        """The tests that failed in the review, always or at times."""
        return {test for one in self.record.suites for test in (*one.failing, *one.flaky)}

    def scope(self, files: Collection[str]) -> Selection:
        """What the review ran of the suite that has those test files."""
        scopes = [one.arguments for one in self.record.suites if one.scope == "nearest"]
        return Selection(tuple(test for one in scopes for test in one if file_of(test) in files))

    def then(self, path: str) -> bytes | None:
        """A file as it was reviewed."""
        return self._then[path] if path in self._then else self._change.read(path)

    def bodies(self, test: str) -> tuple[Body, Body]:
        """A test's text in the review, and now."""
        path = file_of(test)
        return body_of(self.then(path), test), body_of(self._change.read(path), test)

    def is_new(self, test: str) -> bool:
        """Or edited."""
        if file_of(test) not in self._then:
            return False
        then, now = self.bodies(test)
        return then != now or self.then(file_of(test)) is None

    def patched(self, path: str, patch: str) -> bytes:
        """A reviewed file with one of the record's patches."""
        with temporary_folder() as folder:
            if (then := self.then(path)) is not None:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(then)
            return apply_patch(folder, patch).get(path) or b""

    def mutation(self, info: MutantInfo) -> Mutation | None:
        """The same mistake in the file as it is now. None if its own lines were edited."""
        then, now = self.then(info.path) or b"", self._change.read(info.path) or b""
        mutated = carry_over(then, self.patched(info.path, info.patch), now)
        if mutated is None:
            return None
        start = shared_start(now, mutated)
        kept = shared_start(now[start:][::-1], mutated[start:][::-1])
        span, replacement = (start, len(now) - kept), mutated[start : len(mutated) - kept]
        return Mutation(info.path, *span, replacement, info.family, info.description, info.symbol)


def carry_over(then: bytes, mutated: bytes, now: bytes) -> bytes | None:
    """Makes in `now` the edit that turned `then` into `mutated`, if its lines are still there."""
    if now == then:
        return mutated
    old, wrong, new = (text.splitlines(keepends=True) for text in (then, mutated, now))
    kept = _matcher(old, new).get_matching_blocks()
    for kind, start, end, first, last in reversed(_matcher(old, wrong).get_opcodes()):
        if kind == "equal":
            continue
        shifts = [b - a for a, b, size in kept if size and a <= start and end <= a + size]
        if not shifts:
            return None
        new[start + shifts[0] : end + shifts[0]] = wrong[first:last]
    return b"".join(new)


def _matcher(old: list[bytes], new: list[bytes]) -> "SequenceMatcher[bytes]":
    return SequenceMatcher(None, [line.rstrip() for line in old], [line.rstrip() for line in new])


def _read_reviewed(record: Record, checkout: Path, paths: list[str]) -> dict[str, bytes | None]:
    assert record.change
    with temporary_folder() as folder:
        private = PrivateRepository(Repository.find(checkout), folder / "git")
        try:
            private.git("read-tree", "--end-of-options", record.change.base)
            if diff := record.change.diff:
                private.git(*APPLY, "--cached", stdin=diff.encode(errors="replace"))
        except GitError:
            raise BadInput(
                f"The diff of review {record.id} does not apply here. Review the change again."
            ) from None
        found = private.read(f":0:{path}" for path in paths)
    return {path: found.get(f":0:{path}") for path in paths}
