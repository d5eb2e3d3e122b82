"""Finding the edits that a patch makes."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from fencewalk.change.change import Change, read_inside
from fencewalk.change.git import NO_CONFIG, GitError, git
from fencewalk.change.saved import prepare, read_steps
from fencewalk.errors import BadInput

APPLY = ("apply", "--whitespace=nowarn", "--unidiff-zero")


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
