"""What a benchmark measured: its figures, each with the rows that it comes from."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fencewalk.errors import BadInput
from fencewalk.record.base import Id
from fencewalk.text import read_text

_MAX_BYTES = 1_000_000


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


class Figure(_Part):
    value: str = Field(min_length=1)
    label: str = Field(min_length=1)
    sample: str = Field(min_length=1)


class Table(_Part):
    id: Id
    title: str
    columns: list[str]
    rows: list[list[str]] = Field(min_length=1)
    note: str = ""
    figures: list[Figure] = []

    @model_validator(mode="after")
    def _check_rows(self) -> Self:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("each row needs one cell for each column")
        return self


class Measurement(_Part):
    title: str
    method: str
    tables: list[Table]


def load_measurements(folder: Path) -> list[Measurement]:
    """In the order of their files' names."""
    return [_load(path) for path in sorted(folder.glob("[!.]*.json"))]


def _load(path: Path) -> Measurement:
    try:
        return Measurement.model_validate_json(
            read_text(path, what="a measurement", limit=_MAX_BYTES)
        )
    except ValidationError as error:
        first = error.errors()[0]
        problem = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise BadInput(f"{path} is not valid: {problem}. docs/site.md gives the format.") from None
