"""The optional files beside the records: a study's figures, one real case, and `site.toml`."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from fencewalk.errors import BadInput
from fencewalk.text import read_text

_MAX_BYTES = 200_000
_Percent = Annotated[float, Field(ge=0, le=100)]
_Text = Annotated[str, Field(pattern=r"\S")]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


_Loaded = TypeVar("_Loaded", bound=_Table)


class Bar(_Table):
    label: _Text
    source: Literal["ours", "published"]
    count: int | None = Field(default=None, ge=0)
    of: int | None = Field(default=None, gt=0)
    percent: _Percent | None = None
    interval: Annotated[list[_Percent], Field(min_length=2, max_length=2)] | None = None

    @property
    def share(self) -> float:
        if self.count is not None and self.of:
            return 100 * self.count / self.of
        return self.percent or 0

    @model_validator(mode="after")
    def _check_figures(self) -> Self:
        if (self.count is None) == (self.percent is None):
            raise ValueError("give either count and of, or percent")
        if self.source == "ours" and self.count is None:
            raise ValueError("a figure of ours needs count and of, so that its sample shows")
        if self.count is not None and (self.of is None or self.count > self.of):
            raise ValueError("count needs an of that is at least as large")
        if self.interval:
            low, high = self.interval
            # The ends may have been rounded.
            if low > high or not low - 0.5 <= self.share <= high + 0.5:
                raise ValueError(f"the interval must be in percent, around {self.share:.0f}")
        return self


class Chart(_Table):
    title: _Text
    better: Literal["higher", "lower"]
    note: str = ""
    front: bool = False
    bars: list[Bar] = Field(min_length=1)


class Results(_Table):
    title: _Text
    summary: _Text
    method: _Text
    limits: _Text
    others: str = ""
    charts: list[Chart] = Field(min_length=1)


class Settings(_Table):
    # It goes into a link and into a command to copy.
    repository: Annotated[str, Field(pattern=r"^(https://[\w.~/-]+)?$")] = ""


@dataclass(frozen=True)
class Case:
    title: str
    text: str


def load_results(folder: Path) -> Results | None:
    path = folder / "results.toml"
    return _load(path, Results) if path.exists() else None


def load_settings(path: Path) -> Settings:
    return _load(path, Settings) if path.exists() else Settings()


def _load(path: Path, kind: type[_Loaded]) -> _Loaded:
    try:
        return kind.model_validate(tomllib.loads(_read(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        problem = str(error)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    raise BadInput(f"{path} is not valid: {problem}. docs/site.md gives the format.")


def load_case(folder: Path) -> Case | None:
    path = folder / "case.md"
    if not path.exists():
        return None
    heading, _, text = _read(path).strip().partition("\n")
    if not heading.startswith("# ") or not text.strip():
        raise BadInput(f"{path} must start with a `# Title` line, and go on to tell the case.")
    return Case(heading[2:].strip(), text)


def _read(path: Path) -> str:
    return read_text(path, what="a file of results", limit=_MAX_BYTES)
