"""Loading and saving records."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fencewalk.errors import BadInput
from fencewalk.files import write_atomically
from fencewalk.record.record import SCHEMA_VERSION, Record
from fencewalk.text import decode, read_input

MAX_RECORD_BYTES = 100_000_000


def load(path: Path) -> Record:
    text = decode(read_input(path, what="a record", limit=MAX_RECORD_BYTES))
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(
            f"{path} is cut off or is not JSON ({error}). Run the review again."
        ) from None
    _check_version(path, data)
    try:
        return Record.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(str(step) for step in first["loc"])
        raise BadInput(
            f"{path} is not a valid record: {place}: {first['msg']}. Run the review again."
        ) from None


def save(record: Record, path: Path) -> None:
    try:
        write_atomically(path, to_json(record))
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None


def to_json(record: Record) -> bytes:
    text = json.dumps(record.model_dump(), indent=1, ensure_ascii=False)
    return f"{text}\n".encode(errors="replace")


def json_schema() -> dict[str, Any]:
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, **Record.model_json_schema()}


def _check_version(path: Path, data: object) -> None:
    version = data.get("schema_version") if isinstance(data, dict) else None
    if type(version) is not int or version < 1:
        raise BadInput(
            f"{path} is not a fencewalk record: it has no schema_version. "
            "Give a file that `fencewalk review` wrote."
        )
    if version > SCHEMA_VERSION:
        raise BadInput(
            f"{path} comes from a newer fencewalk (format {version}; this one reads up to "
            f"{SCHEMA_VERSION}). Upgrade fencewalk."
        )
