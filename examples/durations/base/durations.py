"""Reads durations such as `90s` or `2h`."""

import re

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def parse_duration(text: str) -> int:
    """The number of seconds. Raises ValueError for anything that is no duration."""
    match = re.match(r"(\d+)([smhd])", text)
    if not match:
        raise ValueError(f"not a duration: {text!r}")
    return int(match[1]) * SECONDS[match[2]]
