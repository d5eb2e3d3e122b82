"""What a run of a script may leave behind, for the parts of the search that only compare."""

from types import SimpleNamespace

from fencewalk.languages.variants import IT, Observation, Sight, Thrown

# All that comparing asks of a language.
VARIER = SimpleNamespace(spell=repr, knobs=lambda script: [])


def gives(value, **parts):
    """`parts` are the values of its attributes."""
    seen = {f"{IT}.{name}": _sight(part, 1) for name, part in parts.items()}
    return Observation({IT: _sight(value, 0), **seen})


def table(*keys):
    return Observation({IT: Sight("<Headers>", 0, keys=keys)})


def refuses(name="ValueError", line=2, message="", **parts):
    seen = {f"{IT}.{part}": _sight(value, 1) for part, value in parts.items()}
    return Observation(seen, Thrown(name, message, is_deliberate=True, place=("lib.py", line)))


def crashes(name="IndexError"):
    return Observation({}, Thrown(name))


def _sight(value, cost):
    return Sight(repr(value), cost, value if isinstance(value, str) else None)
