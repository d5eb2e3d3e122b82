"""Chooses the commit that a change is compared with."""

from dataclasses import dataclass

from fencewalk.change.git import Repository
from fencewalk.errors import BadInput, CannotReview
from fencewalk.text import printable

_DEFAULT_BRANCHES = ("main", "master", "trunk", "develop", "development", "dev", "default")
_REMOTES = ("origin", "upstream")
_FETCH = "`git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`"
_DEEPEN = f"Run {_FETCH} (in GitHub Actions, check out with `fetch-depth: 0`)."


@dataclass(frozen=True)
class Point:
    commit: str
    label: str


def resolve(repository: Repository, ref: str) -> str:
    """The commit that `ref` names. A branch that only the remote has is found too."""
    if ref and not ref.startswith("-") and "\0" not in ref:
        for name in (ref, f"refs/remotes/origin/{ref}"):
            commit = repository.ask("rev-parse", "--quiet", "--verify", f"{name}^{{commit}}")
            if commit.isalnum():
                return commit
    if ref == "HEAD":
        raise BadInput("This repository has no commit to compare with. Commit the base first.")
    way_out = "Check the name with `git branch --all`, or fetch it."
    if repository.shallow:
        way_out = f"This is a shallow clone, which may lack it. {_DEEPEN}"
    raise BadInput(f"`{printable(ref)}` names no commit in this repository. {way_out}")


def given_base(repository: Repository, base: str, head: str) -> Point:
    return Point(_merge_base(repository, head, [resolve(repository, base)], base), base)


def default_base(repository: Repository, head: Point, *, uncommitted: bool) -> Point:
    """The merge base with the default branch; on that branch, the newest work that it has."""
    name, refs = _default_branch(repository)
    if head.label == name:
        refs = [ref for ref in refs if ref.startswith("refs/remotes/")]
        if uncommitted:
            return Point(head.commit, "HEAD")
    if refs:
        label = refs[0].split("/", 2)[2] if head.label == name else name
        commit = _merge_base(repository, head.commit, refs, label)
        if commit != head.commit or uncommitted:
            return Point(commit, label)
    elif uncommitted:
        return Point(head.commit, "HEAD")
    elif repository.shallow and head.label != name:
        raise CannotReview(f"This shallow clone has no default branch to compare with. {_DEEPEN}")
    if parent := repository.ask("rev-parse", "--quiet", "--verify", f"{head.commit}^"):
        return Point(parent, f"{head.label}~1")
    if repository.shallow:
        raise CannotReview(f"This shallow clone lacks the commit before the last. {_DEEPEN}")
    raise BadInput(
        "There is no change to review: the history is one commit, and no work is uncommitted."
        " Edit a file, or give --head or --patch."
    )


def _default_branch(repository: Repository) -> tuple[str, list[str]]:
    """Its name, and every ref of it: a local one and a remote's may each be the newer."""
    places = [f"refs/remotes/{remote}/" for remote in _REMOTES] + ["refs/heads/"]
    listing = repository.ask("for-each-ref", "--format=%(refname) %(symref)", *places)
    targets = {
        ref: target for ref, _, target in (row.partition(" ") for row in listing.split("\n"))
    }
    declared = [targets.get(f"{place}HEAD", "").removeprefix(place) for place in places]
    for name in (*filter(None, declared), *_DEFAULT_BRANCHES):
        if refs := [place + name for place in places if place + name in targets]:
            return name, refs
    return "", []


def _merge_base(repository: Repository, head: str, others: list[str], label: str) -> str:
    if others == [head]:
        return head
    if commit := repository.ask("merge-base", head, *others):
        return commit
    problem = f"The change has no commit in common with `{printable(label)}`"
    if repository.shallow:
        raise CannotReview(f"{problem} in this shallow clone. {_DEEPEN}")
    raise BadInput(f"{problem}. Give the commit that it started from with --base.")
