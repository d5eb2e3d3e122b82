"""A manifest: the reviews of a batch, in TOML."""

import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from fencewalk.batch.documents import Table, read_toml, validate
from fencewalk.batch.entry import Entry
from fencewalk.change.git import git_line
from fencewalk.errors import BadInput
from fencewalk.record.base import Id
from fencewalk.record.inputs import Lens, Story
from fencewalk.review.options import Options
from fencewalk.review.store import NAME
from fencewalk.sandbox import SandboxName, is_remote

Word = Annotated[str, Field(pattern=r"^[^\x00]+$")]
_FILES = ("patch", "issue", "claim_test", "config")
# An entry that gives one of a pair takes neither from the defaults.
_EITHER = ({"repo", "example"}, {"head", "patch"})


class _Flags(Table):
    base: Word | None = None
    head: Word | None = None
    patch: Word | None = None
    issue: Word | None = None
    claim_test: Word | None = None
    python: Word | None = None
    test_command: Word | None = None
    sandbox: SandboxName | None = None
    image: Word | None = None
    setup: Word | None = None
    jobs: int | None = Field(default=None, ge=1, le=256)
    budget: float | None = Field(default=None, gt=0, le=86_400)
    offline: bool = False
    skip: list[Lens] = []
    allow_network: bool = False
    allow_invented_inputs: bool = False
    pass_env: list[Word] = []
    reference: Word | None = None
    config: Word | None = None
    model_tokens: int | None = Field(default=None, ge=0)
    model_dollars: float | None = Field(default=None, ge=0)
    test_args: list[Word] = []


class _Defaults(_Flags):
    repo: Word | None = None
    example: Word | None = None
    note: str = ""
    staged: bool | None = None
    featured: bool = False
    lead: str = ""
    group: str = ""


class _Review(_Defaults):
    id: Id
    title: str = ""


class _Document(Table):
    defaults: dict[str, Any] = {}
    review: list[dict[str, Any]] = []


@dataclass(frozen=True)
class Manifest:
    path: Path
    # The checkout that holds it, or else its folder.
    home: Path
    entries: list[Entry]
    # Each example's folder, by the repository that is built from it.
    examples: dict[Path, Path]

    def only(self, ids: Sequence[str]) -> "Manifest":
        known = [entry.id for entry in self.entries]
        if unknown := [name for name in ids if name not in known]:
            raise BadInput(f"{self.path} has no review `{unknown[0]}`. It has: {', '.join(known)}.")
        entries = [entry for entry in self.entries if not ids or entry.id in ids]
        repos = {entry.options.repo for entry in entries}
        examples = {repo: folder for repo, folder in self.examples.items() if repo in repos}
        return replace(self, entries=entries, examples=examples)


def read_manifest(path: Path) -> Manifest:
    document = validate(_Document, read_toml(path, "a manifest"), str(path))
    validate(_Defaults, document.defaults, f"{path}, [defaults]")
    if not document.review:
        raise BadInput(f"{path} lists no review. Add a [[review]] with an `id` and a `repo`.")
    folder = path.absolute().parent.resolve()
    home = Path(git_line(folder, "rev-parse", "--show-toplevel") or folder)
    manifest, ids = Manifest(path, home, [], {}), set()
    for number, table in enumerate(document.review, 1):
        place = f"{path}, review {number}"
        replaced = {key for pair in _EITHER if pair & table.keys() for key in pair}
        defaults = {key: value for key, value in document.defaults.items() if key not in replaced}
        review = validate(_Review, defaults | table, place)
        # Some file systems don't tell the cases apart.
        if review.id.lower() in ids:
            raise BadInput(f"{place}: the id `{review.id}` is taken. Give each review its own.")
        ids.add(review.id.lower())
        repo = _repository(review, folder, manifest, place)
        story = Story(
            note=review.note,
            staged=bool(review.example) if review.staged is None else review.staged,
            featured=review.featured,
            lead=review.lead,
            group=review.group,
            order=number,
        )
        options = _options(review, folder, repo)
        manifest.entries.append(Entry(review.id, options, review.title, story, home))
    return manifest


def under_command_line(entry: Entry, given: Options) -> Entry:
    """A manifest can come with a repository, so only the command line can loosen the sandbox."""
    asked = entry.options
    needs = [f"--pass-env {name}" for name in asked.pass_env if name not in given.pass_env]
    if asked.allow_network and not given.allow_network:
        needs.append("--allow-network")
    if asked.allow_invented_inputs and not given.allow_invented_inputs:
        needs.append("--allow-invented-inputs")
    if (asked.sandbox == "copy" or is_remote(asked.sandbox)) and asked.sandbox != given.sandbox:
        needs.append(f"--sandbox {asked.sandbox}")
    if needs:
        flags = " ".join(needs)
        raise BadInput(
            f"The review `{entry.id}` asks for {flags}, which a manifest can't grant itself. "
            f"If you trust it, add {flags} to the command."
        )
    options = replace(
        asked,
        sandbox=given.sandbox if asked.sandbox == "auto" else asked.sandbox,
        offline=asked.offline or given.offline,
        allow_invented_inputs=given.allow_invented_inputs,
        exchange=given.exchange,
        fresh=given.fresh,
    )
    return replace(entry, options=options)


def _repository(review: _Review, folder: Path, manifest: Manifest, place: str) -> Path:
    if review.head and review.patch:
        raise BadInput(f"{place}: give `head` or `patch`, not both.")
    if review.repo and not review.example:
        if "://" in review.repo:
            raise BadInput(f"{place}: `repo` is a folder, not a URL. Clone the repository first.")
        return _path(folder, review.repo)
    if review.repo or not review.example:
        raise BadInput(f"{place}: give either `repo` or `example`.")
    if not (review.head or review.patch):
        raise BadInput(f"{place}: an example needs `head`, the name of one of its changes.")
    example = _path(folder, review.example)
    repo = manifest.home / NAME / "examples" / example.name
    if not example.name or manifest.examples.setdefault(repo, example) != example:
        raise BadInput(f"{place}: each example needs a folder name of its own. Rename {example}.")
    return repo


def _options(review: _Review, folder: Path, repo: Path) -> Options:
    flags = review.model_dump(include=set(_Flags.model_fields), exclude_none=True)
    flags |= {name: tuple(value) for name, value in flags.items() if isinstance(value, list)}
    flags |= {name: _path(folder, flags[name]) for name in _FILES if name in flags}
    if review.python and (os.sep in review.python or (folder / review.python).is_dir()):
        flags["python"] = str(_path(folder, review.python))
    elif review.example:
        flags.setdefault("python", sys.executable)
    return Options(repo=repo, runner_args=flags.pop("test_args"), **flags)


def _path(folder: Path, text: str) -> Path:
    """Links stay as they are: an environment's `python` is one."""
    return Path(os.path.normpath(folder / os.path.expanduser(text)))
