"""What lies in a checkout but belongs to its owner or their tools, and is never reviewed."""

import re
from pathlib import Path

from fencewalk.change.values import CODE_SUFFIXES, values_in

TOOL_FOLDERS = frozenset(
    {
        ".fencewalk", ".git", ".hg", "node_modules", "__pycache__", "__pypackages__", ".tox",
        ".nox", ".eggs", ".pixi", ".direnv", ".hypothesis", ".pytest_cache", ".mypy_cache",
        ".ruff_cache", ".ipynb_checkpoints", ".cache", ".idea", ".vscode", ".ssh", ".aws",
    }
)  # fmt: skip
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
    marks = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "bin/activate_this.py")
    try:
        return folder.name in TOOL_FOLDERS or any((folder / mark).exists() for mark in marks)
    except OSError:
        return True
