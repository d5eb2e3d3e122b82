"""The prompts: Jinja templates in this folder, one for each kind of question."""

import functools
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Environment


def render(name: str, /, **values: object) -> str:
    """Fills `<name>.md`. Put whatever a stranger wrote through the filter `fence`."""
    return _environment().get_template(f"{name}.md").render(values).strip()


def fence(text: object, language: str = "") -> str:
    """A code block that nothing in the text can close."""
    body = str(text).rstrip("\n")
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{ticks}{language}\n{body}\n{ticks}"


@functools.cache
def _environment() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["fence"] = fence
    return environment
