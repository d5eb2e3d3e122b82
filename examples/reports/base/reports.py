"""Tables as lists of rows."""

from typing import Any

Row = dict[str, Any]


def join(left: list[Row], right: list[Row], on: str) -> list[Row]:
    """Each row of `left`, with the columns of every row of `right` that has the same key."""
    index: dict[Any, list[Row]] = {}
    for row in right:
        index.setdefault(row[on], []).append(row)
    return [row | match for row in left for match in index.get(row[on], [])]
