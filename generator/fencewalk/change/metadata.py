"""A `.git` for the copy, so that tests can ask git about the project.

It is built anew from the reviewed commit. The user's settings, remotes, hooks, stashes and other
branches are not in it, nor any object that only they lead to.
"""

import os
from collections.abc import Collection, Mapping
from pathlib import Path

from fencewalk.change.git import (
    NO_CONFIG,
    PrivateRepository,
    Repository,
    git,
    join_names,
    split_names,
)

# Enough for `git describe` to find a tag. Only the newest has its files.
KEPT_COMMITS = 2000


def metadata_beside(tree: Path) -> Path:
    """Not inside, where whatever reads or uploads the change's files would meet it."""
    return tree.with_name("metadata")


def write_metadata(
    private: PrivateRepository,
    folder: Path,
    *,
    commit: str,
    branch: str,
    tree: str,
    changed: Collection[str],
) -> None:
    """HEAD is `commit`, and the index holds `tree`: uncommitted work reads as staged."""
    repository = private.repository
    parents = _history(repository, commit)
    refs = _refs_into(repository, parents, branch)
    cut = [
        name
        for name, own in parents.items()
        if not set(own) <= parents.keys() or (repository.shallow and not own)
    ]
    config = "[core]\nrepositoryformatversion = 0\n"
    if repository.object_format != "sha1":
        config = config.replace("0", "1")
        config += f"[extensions]\nobjectformat = {repository.object_format}\n"
    on_branch = refs.get(f"refs/heads/{branch}") == commit
    files = {
        "HEAD": f"ref: refs/heads/{branch}\n" if on_branch else f"{commit}\n",
        "config": config,
        "packed-refs": "".join(f"{name} {ref}\n" for ref, name in refs.items()),
        "shallow": "".join(f"{name}\n" for name in cut),
    }
    for name in ("objects/pack", "refs"):
        (folder / name).mkdir(parents=True)
    for name, text in files.items():
        if text:
            (folder / name).write_bytes(os.fsencode(text))

    content = private.git(
        "rev-list", "--objects", "--no-object-names", f"{commit}^{{tree}}", f"{tree}^{{tree}}", "--"
    )
    # `git log --simplify-by-decoration`, by which dunamai finds a version, lists the files of
    # each commit that has no parent.
    first = [name for name, own in parents.items() if not own or name in cut]
    listings = ("--objects", "--no-object-names", "--no-walk", "--filter=blob:none")
    content += private.git("rev-list", *listings, "--missing=allow-any", *first, "--")
    wanted = "".join(f"{name}\n" for name in (*parents, *refs.values())).encode() + content
    quickly = ("--quiet", "--window=0", "--compression=1")
    private.git("pack-objects", *quickly, str(folder / "objects/pack/pack"), stdin=wanted)

    env = {**NO_CONFIG, "GIT_DIR": str(folder), "GIT_WORK_TREE": str(private.folder / "empty")}
    git(folder, "read-tree", tree, env=env)
    # Else a test that wants a clean `git status` would seem to catch every mutant.
    staged = set(split_names(git(folder, "ls-files", "-z", env=env))).intersection(changed)
    unwatch = ("update-index", "--assume-unchanged", "-z", "--stdin")
    git(folder, *unwatch, stdin=join_names(staged), env=env)


def _history(repository: Repository, commit: str) -> dict[str, list[str]]:
    """The newest commits, each with its parents."""
    arguments = ("rev-list", "--parents", f"--max-count={KEPT_COMMITS}", commit, "--")
    listing = git(repository.checkout, *arguments, env={"GIT_NO_REPLACE_OBJECTS": "1"})
    return {name: parents for name, *parents in map(str.split, listing.decode().splitlines())}


def _refs_into(
    repository: Repository, commits: Mapping[str, object], branch: str
) -> dict[str, str]:
    """The tags of those commits, and the branch."""
    shown = "--format=%(refname) %(objectname) %(*objectname)"
    listing = repository.ask("for-each-ref", shown, "refs/tags", f"refs/heads/{branch}")
    rows = [line.split(" ") for line in listing.split("\n") if line]
    return {ref: name for ref, name, target in rows if (target or name) in commits}
