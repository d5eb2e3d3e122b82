"""Reads durations such as `90s` or `2h`."""

import re

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(text: str) -> int:
    """The number of seconds. Raises ValueError for anything that is no duration."""
    if not re.fullmatch(r"(\d+[smhd])+", text):
        raise ValueError(f"not a duration: {text!r}")
    parts = re.findall(r"(\d+)([smhd])", text)
    return sum(int(number) * SECONDS[unit] for number, unit in parts)
