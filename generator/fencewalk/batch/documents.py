"""Reads a manifest or a plan: TOML, checked against a model, with errors that say where."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from fencewalk.errors import BadInput
from fencewalk.text import read_text, shorten

MAX_DOCUMENT_BYTES = 5_000_000

T = TypeVar("T", bound=BaseModel)


class Table(BaseModel):
    model_config = ConfigDict(
        strict=True,
        extra="forbid",
        allow_inf_nan=False,
        alias_generator=lambda name: name.replace("_", "-"),
    )


def read_toml(path: Path, what: str) -> dict[str, Any]:
    text = read_text(path, what=what, limit=MAX_DOCUMENT_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not TOML: {error}. Mend it.") from None


def validate(model: type[T], data: object, place: str) -> T:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = sorted(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
    first = problems[0]
    key = ".".join(str(step + 1 if isinstance(step, int) else step) for step in first["loc"])
    if first["type"] == "extra_forbidden":
        known = [field.alias or name for name, field in model.model_fields.items()]
        near = difflib.get_close_matches(key, known, 1)
        hint = f"Did you mean `{near[0]}`?" if near else "Remove it."
        raise BadInput(f"{place}: `{shorten(key, 80)}` is no key. {hint}")
    if first["type"] == "missing":
        raise BadInput(f"{place}: `{key}` is missing. Add it.")
    value, subject = shorten(repr(first["input"]), 80), f"`{key}`" if key else "it"
    raise BadInput(f"{place}: {subject} is {value}. {first['msg']}.")
