"""What to review and how: the flags of `fencewalk review`, and the project's settings.

Settings are read from the base, so that a change can't set the terms of its own review.
"""

import json
import posixpath
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fencewalk.change.change import Change
from fencewalk.errors import BadInput
from fencewalk.languages.registry import LANGUAGES
from fencewalk.paths import relative
from fencewalk.record.inputs import Lens, Note
from fencewalk.text import decode, read_text

MAX_SETTINGS_BYTES = 1_000_000
# Each file that may hold them, in the order of looking, with the keys that lead to them.
_FILES = {"fencewalk.toml": (), **{one.manifest: one.settings_keys for one in LANGUAGES}}


@dataclass(frozen=True, kw_only=True)
class Options:
    repo: Path = Path()
    base: str | None = None
    head: str | None = None
    patch: Path | None = None
    # A record's diff, in place of `head` or `patch`.
    diff: str | None = None
    issue: Path | None = None
    claim_test: Path | None = None
    python: str | None = None
    test_command: str | None = None
    sandbox: str = "auto"
    image: str | None = None
    setup: str | None = None
    jobs: int | None = None
    budget: float | None = None
    offline: bool = False
    skip: tuple[Lens, ...] = ()
    allow_network: bool = False
    pass_env: tuple[str, ...] = ()
    allow_invented_inputs: bool = False
    reference: str | None = None
    # The correct fix as a patch on the base, in place of `reference`.
    reference_patch: Path | None = None
    config: Path | None = None
    exchange: Path | None = None
    model_tokens: int | None = None
    model_dollars: float | None = None
    # Neither read nor write the caches of runs, model replies and searches.
    fresh: bool = False
    runner_args: tuple[str, ...] = ()

    @property
    def shares_a_service(self) -> bool:
        """Its runs may reach one database or server, where two at a time would collide."""
        return self.allow_network or bool(self.pass_env)

    @property
    def may_invent_inputs(self) -> bool:
        """A call that nobody wrote may delete or send anything that its sandbox lets it."""
        return self.allow_invented_inputs or not (self.sandbox == "copy" or self.allow_network)


class Settings(BaseModel):
    """Nothing here can loosen the sandbox, run anything outside it, or say where a key goes."""

    model_config = ConfigDict(strict=True, defer_build=True)

    ignore: list[str] = []
    test_command: str | None = None
    test_args: list[str] = []
    skip: list[Lens] = []
    budget: float | None = Field(default=None, gt=0, le=86_400)
    # The folder of the file that they came from.
    folder: str = ""

    def ignores(self, path: str) -> bool:
        inner = relative(path, self.folder)
        patterns = [pattern.removeprefix("./").rstrip("/") for pattern in self.ignore]
        return any(fnmatchcase(inner, p) or fnmatchcase(inner, f"{p}/*") for p in patterns)


def load_settings(change: Change, config: Path | None) -> tuple[Settings, list[Note]]:
    if config:
        text = read_text(config, what="a settings file", limit=MAX_SETTINGS_BYTES)
        document = _parse(text, config.name, str(config))
        keys = next((keys for keys in _FILES.values() if keys and keys[0] in document), ())
        return _validate(_table(document, keys), config.name, change.folder)
    notes = []
    for folder, name in product(dict.fromkeys([change.folder, ""]), _FILES):
        path = posixpath.join(folder, name)
        table = _table_in(change.read_base(path), name, f"{path} on the base")
        if _is_edited(table, change.read(path), name):
            text = "The change edits the settings; the base's were used. --config FILE overrides."
            notes.append(Note(topic="settings", text=text, path=path))
        if table:
            settings, unknown = _validate(table, path, folder)
            return settings, notes + unknown
    return Settings(), notes


def _is_edited(table: Any, head: bytes | None, name: str) -> bool:
    try:
        return bool(table != _table_in(head, name, ""))
    except BadInput:
        return True


def _table_in(data: bytes | None, name: str, label: str) -> Any:
    """A manifest that does not mention fencewalk need not even parse."""
    text, keys = decode(data) if data else "", _FILES[name]
    return _table(_parse(text, name, label), keys) if not keys or "fencewalk" in text else {}


def _table(document: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        document = document.get(key, {}) if isinstance(document, dict) else {}
    return document


def _parse(text: str, name: str, label: str) -> Any:
    kind, parse = ("JSON", json.loads) if name.endswith(".json") else ("TOML", tomllib.loads)
    try:
        return parse(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{label} is not {kind}: {error}. Mend it, or give --config FILE.") from None


def _validate(table: Any, name: str, folder: str) -> tuple[Settings, list[Note]]:
    if not isinstance(table, dict):
        raise BadInput(f"In {name}, the settings under `fencewalk` must be a table of keys.")
    values = {key.replace("-", "_"): value for key, value in table.items()}
    known = [field for field in Settings.model_fields if field != "folder"]
    listed = ", ".join(known).replace("_", "-")
    notes = [
        Note(
            topic="settings",
            text=f"`{key}` is no setting and was left out. There are: {listed}.",
            path=name,
        )
        for key in table
        if key.replace("-", "_") not in known
    ]
    try:
        return Settings.model_validate({**values, "folder": folder}), notes
    except ValidationError as error:
        first = error.errors()[0]
        key = str(first["loc"][0]).replace("_", "-")
        raise BadInput(
            f"In {name}, the setting `{key}` has {first['input']!r}: {first['msg'].lower()}. "
            "Mend it, or give --config FILE."
        ) from None
