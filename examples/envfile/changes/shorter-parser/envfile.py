"""Settings as lines of NAME=value."""


def parse(text: str) -> dict[str, str]:
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return dict(line.split("=") for line in lines if "=" in line)
