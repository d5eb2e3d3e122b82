"""Turns what the user named, such as a branch or a patch, into a `Change`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from fencewalk.change.change import DIFF_LIMIT, Change, file_note
from fencewalk.change.compare import compare, diff_of, restoring_edits
from fencewalk.change.git import GitError, PrivateRepository, Repository, git
from fencewalk.change.metadata import metadata_beside, write_metadata
from fencewalk.change.patches import APPLY, apply_saved
from fencewalk.change.refs import Point, default_base, given_base, resolve
from fencewalk.change.tree import HeadTree
from fencewalk.change.worktree import snapshot
from fencewalk.errors import BadInput
from fencewalk.files import temporary_folder
from fencewalk.record.base import is_inside_repository
from fencewalk.record.inputs import Note
from fencewalk.text import printable, read_input, utf8

_DESCRIBED_COMMITS = 30
_DESCRIPTION_LIMIT = 20_000
_ODD_NAME = "Has a name that a record cannot hold, so it was not reviewed."
_NO_CONTENT = "Binary, and the patch lacks its content. `git diff --binary` keeps it."


@dataclass(frozen=True)
class _Ends:
    base: Point
    # What git can read the head from: a commit or a tree.
    tree: str
    head: str | None
    head_label: str
    description: str = ""
    notes: list[Note] = field(default_factory=list)
    # What uncommitted work lies on.
    checked_out: Point | None = None
    untracked: tuple[str, ...] = ()


@contextmanager
def open_change(
    repo: Path,
    *,
    base: str | None = None,
    head: str | None = None,
    patch: Path | None = None,
    diff: str | None = None,
) -> Iterator[Change]:
    """The head is a ref, a `patch` file or a recorded `diff` on the base, or the working tree."""
    if sum(choice is not None for choice in (head, patch, diff)) > 1:
        raise BadInput("Give --head or --patch, not both: each says what the change is.")
    repository = Repository.find(repo)
    with _open_twin(repository) as private:
        if patch is not None:
            ends = _from_patch(private, base or "HEAD", patch)
        elif diff is not None:
            ends = _from_diff(private, base or "HEAD", diff)
        else:
            ends = _from_refs(private, base, head)
        comparison = compare(private, ends.base.commit, ends.tree)
        files, text = diff_of(private, ends.base.commit, ends.tree, comparison.files)
        tree = HeadTree(private.folder.with_name("tree"))
        tree.write(private, ends.tree, files)
        tip = Point(ends.head, ends.head_label) if ends.head else ends.checked_out or ends.base
        write_metadata(
            private,
            metadata_beside(tree.folder),
            commit=tip.commit,
            branch=tip.label,
            tree=ends.tree,
            changed=[file.path for file in files],
        )
        undo, notes = restoring_edits(repository, comparison, tree.pointers)
        odd = [file for file in files if not _can_be_recorded(file.path, file.old_path)]
        notes += [file_note(file.path, _ODD_NAME) for file in odd]
        yield Change(
            checkout=repository.checkout,
            folder=repository.folder,
            tree=tree.folder,
            paths=tuple(sorted(tree.paths)),
            ignored=tuple(sorted(tree.ignored)),
            untracked=ends.untracked,
            tree_hash=tree.digest.hexdigest(),
            base=ends.base.commit,
            base_label=printable(ends.base.label),
            head=ends.head,
            head_label=printable(ends.head_label),
            description=ends.description[:_DESCRIPTION_LIMIT],
            diff=text,
            files=tuple(file for file in files if file not in odd),
            notes=(*ends.notes, *tree.notes, *notes),
            undo={path: content for path, content in undo.items() if _can_be_recorded(path)},
        )


def edits_to(change: Change, ref: str) -> tuple[str, dict[str, bytes | None]]:
    """The commit that `ref` names, and the edits that turn the head into it."""
    repository = Repository.find(change.checkout)
    commit = resolve(repository, ref)
    with _open_twin(repository) as private:
        private.require_content(commit)
        from_base, _ = restoring_edits(repository, compare(private, commit, change.base))
    return commit, change.real_edits(change.to_base() | from_base)


@contextmanager
def _open_twin(repository: Repository) -> Iterator[PrivateRepository]:
    with temporary_folder() as folder:
        yield PrivateRepository(repository, folder / "git")


def _from_refs(private: PrivateRepository, base: str | None, head: str | None) -> _Ends:
    repository = private.repository
    commit = resolve(repository, "HEAD" if head is None else head)
    private.require_content(commit)
    label = head
    if label is None or label == "HEAD":
        label = repository.ask("symbolic-ref", "--quiet", "--short", "HEAD") or "HEAD"
    work = snapshot(private, commit) if head is None else None
    if base is None:
        uncommitted = work is not None and work.has_work
        start = default_base(repository, Point(commit, label), uncommitted=uncommitted)
    else:
        start = given_base(repository, base, commit)
    private.require_content(start.commit)
    description = _messages(repository, start.commit, commit)
    if work is None or work.is_clean:
        return _Ends(start, commit, commit, label, description, work.notes if work else [])
    shown = f"{label} with uncommitted work"
    tip = Point(commit, label)
    return _Ends(start, work.tree, None, shown, description, work.notes, tip, work.untracked)


def _messages(repository: Repository, base: str, head: str) -> str:
    if base == head:
        return ""
    options = ("--no-merges", "--reverse", f"--max-count={_DESCRIBED_COMMITS}", "--encoding=UTF-8")
    log = git(repository.checkout, "rev-list", *options, "--format=%B%x00", f"{base}..{head}", "--")
    # Each message follows a line that names its commit.
    messages = [utf8(entry.strip().partition(b"\n")[2]) for entry in log.split(b"\0")]
    return "\n\n".join(filter(None, messages))


def _from_patch(private: PrivateRepository, base: str, patch: Path) -> _Ends:
    data = read_input(patch, what="the patch", limit=DIFF_LIMIT)
    start = _stage(private, base)

    def apply(options: Sequence[str], data: bytes) -> bytes:
        return private.git(*APPLY, "--cached", *options, stdin=data)

    def read(path: str) -> bytes | None:
        return private.read([f":0:{path}"]).get(f":0:{path}")

    with _explaining(base):
        applied = apply_saved(data, apply, read, private.repository.folder)
    notes = [file_note(path, _NO_CONTENT) for path in applied.left_out]
    return _Ends(start, private.write_tree(), None, patch.name, applied.description, notes)


def _from_diff(private: PrivateRepository, base: str, diff: str) -> _Ends:
    start = _stage(private, base)
    if diff:
        with _explaining(base):
            private.git(*APPLY, "--cached", stdin=diff.encode(errors="replace"))
    return _Ends(start, private.write_tree(), None, "the recorded diff")


def _stage(private: PrivateRepository, base: str) -> Point:
    commit = resolve(private.repository, base)
    private.require_content(commit)
    private.git("read-tree", commit)
    return Point(commit, base)


@contextmanager
def _explaining(base: str) -> Iterator[None]:
    try:
        yield
    except GitError as error:
        raise BadInput(
            f"The patch does not apply on `{printable(base)}`. Give the commit that it was made"
            f" on with --base. Git says:\n{error.detail}"
        ) from None


def _can_be_recorded(*paths: str | None) -> bool:
    return all(is_inside_repository(path) and printable(path) == path for path in paths if path)
