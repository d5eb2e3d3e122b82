"""Tables as lists of rows."""

from collections.abc import Sequence
from typing import Any

Row = dict[str, Any]


def join(left: list[Row], right: list[Row], on: str | Sequence[str]) -> list[Row]:
    """Each row of `left`, with the columns of every row of `right` that has the same key."""
    columns = [on] if isinstance(on, str) else list(on)
    index: dict[str, list[Row]] = {}
    for row in right:
        index.setdefault(_key(row, columns), []).append(row)
    return [row | match for row in left for match in index.get(_key(row, columns), [])]


def _key(row: Row, columns: list[str]) -> str:
    return "".join(repr(row[column]) for column in columns)
