"""Nested data as indented lines, for a person to read."""

from collections.abc import Iterator, Mapping


def outline(data: Mapping[str, object], indent: str = "") -> Iterator[str]:
    for key, value in data.items():
        if isinstance(value, list):
            yield from outline({f"{key}[{n}]": item for n, item in enumerate(value)}, indent)
        elif isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from outline(value, indent + "  ")
        elif isinstance(value, str) and "\n" in value:
            yield f"{indent}{key}:"
            # With the bar, no line starts with `::`, which a runner would take for a command.
            yield from (f"{indent}  | {line}".rstrip() for line in value.rstrip("\n").split("\n"))
        else:
            yield f"{indent}{key}: {value}"
