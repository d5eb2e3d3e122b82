"""What every part of a record shares, and the parts of a test's id, which is `path::name`."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

# Ids become file names and links.
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,119}$")]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def is_inside_repository(path: str) -> bool:
    parts = path.lower().split("/")
    return "\0" not in path and not {"", ".", "..", ".git"} & set(parts)


def _check_path(path: str) -> str:
    if not is_inside_repository(path):
        raise ValueError("must be a relative path inside the repository")
    return path


# Relative to the git root, with forward slashes.
RepoPath = Annotated[str, AfterValidator(_check_path)]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)


def file_of(test: str) -> str:
    return test.partition("::")[0]


def name_of(test: str) -> str:
    return test.partition("::")[2]


def title_of(test: str) -> str:
    """Its own name, without its file, the classes or groups around it, or its parameters."""
    return re.split("::| > ", function_of(test))[-1]


def function_of(test: str) -> str:
    """The id without its parameters. A bracket in the middle of a title starts none."""
    file, separator, name = test.partition("::")
    return file + separator + (name.partition("[")[0] if name.endswith("]") else name)
