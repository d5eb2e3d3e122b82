"""`[tool.fencewalk]`, read from the base so that a change can't set the terms of its own review."""

import posixpath
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from fencewalk.change.change import Change
from fencewalk.errors import BadInput
from fencewalk.paths import relative
from fencewalk.record.setting import Lens, Note
from fencewalk.text import decode, read_input

MAX_SETTINGS_BYTES = 1_000_000


class Settings(BaseModel):
    """Nothing here can loosen the sandbox, choose a program to run, or say where a key goes."""

    model_config = ConfigDict(strict=True, defer_build=True)

    ignore: list[str] = []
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
        data = read_input(config, what="a settings file", limit=MAX_SETTINGS_BYTES)
        document = _parse(data, str(config))
        table = _table(document) if "tool" in document else document
        return _validate(table, config.name, change.folder)
    notes = []
    for folder in dict.fromkeys([change.folder, ""]):
        path = posixpath.join(folder, "pyproject.toml")
        table = _table_in(change.read_base(path), f"{path} on the base")
        if _is_edited(table, change.read(path)):
            text = "The change edits the settings; the base's were used. --config FILE overrides."
            notes.append(Note(topic="settings", text=text, path=path))
        if table:
            settings, unknown = _validate(table, path, folder)
            return settings, notes + unknown
    return Settings(), notes


def _is_edited(table: Any, head: bytes | None) -> bool:
    try:
        return bool(table != _table_in(head, ""))
    except BadInput:
        return True


def _table_in(data: bytes | None, name: str) -> Any:
    return _table(_parse(data, name)) if data and "fencewalk" in decode(data) else {}


def _table(document: dict[str, Any]) -> Any:
    tools = document.get("tool")
    return tools.get("fencewalk", {}) if isinstance(tools, dict) else {}


def _parse(data: bytes, name: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(data))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{name} is not TOML: {error}. Mend it, or give --config FILE.") from None


def _validate(table: Any, name: str, folder: str) -> tuple[Settings, list[Note]]:
    if not isinstance(table, dict):
        raise BadInput(f"In {name}, tool.fencewalk must be a table: write [tool.fencewalk].")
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
