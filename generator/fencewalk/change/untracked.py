"""Sorts the files that git does not track: needed by the project, or private to their owner."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from fencewalk.change.git import git, split_names
from fencewalk.change.values import values_in
from fencewalk.languages import conventions
from fencewalk.languages.conventions import CODE_SUFFIXES, is_needed
from fencewalk.paths import parent

TOOL_FOLDERS = conventions.TOOL_FOLDERS | {
    ".fencewalk",
    ".git",
    ".hg",
    ".direnv",
    ".cache",
    ".idea",
    ".vscode",
    ".ssh",
    ".aws",
}
_KEY_FILE = re.compile(
    r"""\.env(rc|[._-](?!example|sample|template).*)? | .*\.env
    | \.(netrc|npmrc|pypirc|pgpass|git-credentials|htpasswd|s3cfg|boto|dockercfg) | kubeconfig
    | id_(rsa|dsa|ecdsa|ed25519).*
    | .*\.(pem|key|p8|p12|pfx|ppk|jks|kdbx|keystore|keytab|tfvars|tfstate)
    | (.*[._-])?(secrets?|credentials?|service.?account)([._-].*)?\.(json|ya?ml|toml|ini|cfg|txt)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_SECRET_NAME = re.compile(
    r"(.*[._-])?(secrets?|credentials?|passwords?|api_?keys?)([._-].*)?|tokens?\.(json|txt)",
    re.IGNORECASE,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\n)+[\w+/]")
_LOGIC = re.compile(r"^\s*(async\s+)?def\s|\bfunction\b|=>|\blambda\b", re.MULTILINE)
_KEY_OF_ACCESS = re.compile(
    r"secret|token|pass|pwd|credential|(api|access|private|auth|signing).?key", re.IGNORECASE
)
_LITTER = re.compile(
    r"\.coverage.*|\.DS_Store|.*\.(py[co]|log|o|obj|orig|rej|bak|sw[op]|prof)|.*~", re.IGNORECASE
)


def holds_keys(name: str, text: str) -> bool:
    """Whether a file is a store of keys, under whatever name. Code with logic is work to review."""
    if name.endswith(CODE_SUFFIXES) and _LOGIC.search(text):
        return False
    if _PRIVATE_KEY.search(text):
        return True
    return any(
        value.has_url_password or (value.is_credential and _KEY_OF_ACCESS.search(value.key))
        for value in values_in(name, text)
    )


def may_hold_keys(name: str) -> bool:
    return _KEY_FILE.fullmatch(name) is not None


def sounds_secret(name: str) -> bool:
    """Enough only for what git ignores: a new `passwords.py` may well be the work to review."""
    return _SECRET_NAME.fullmatch(name) is not None


def is_tool_folder(folder: Path) -> bool:
    """A cache, or an environment under any name."""
    marks = (*conventions.ENVIRONMENT_MARKS, "CACHEDIR.TAG")
    try:
        return folder.name in TOOL_FOLDERS or any((folder / mark).exists() for mark in marks)
    except OSError:
        return True


def needed_ignored_files(checkout: Path, tracked: Collection[str]) -> list[str]:
    listing = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    entries = split_names(git(checkout, *listing))
    folders = {"", *map(parent, tracked)}
    found: set[str] = set()
    for entry in entries:
        path = PurePosixPath(entry)
        if any(is_tool_folder(checkout / folder) for folder in path.parents[:-1]):
            continue
        if is_needed(checkout, path, tracked, folders):
            found.update(_files(checkout, path))
        else:
            found.update(_files(checkout, path / conventions.BUILD_INDEX))
    return sorted(found.difference(tracked))


def _files(checkout: Path, path: PurePosixPath) -> Iterator[str]:
    place = checkout / path
    if may_hold_keys(path.name) or sounds_secret(path.name) or _LITTER.fullmatch(path.name):
        return
    if not os.access(place, os.R_OK) or (place.is_dir() and is_tool_folder(place)):
        return
    if place.is_symlink() or place.is_file():
        yield str(path)
    elif place.is_dir():
        for name in os.listdir(place):
            yield from _files(checkout, path / name)
