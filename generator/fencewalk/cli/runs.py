"""The RUN argument that several commands take."""

from pathlib import Path

from fencewalk.errors import BadInput
from fencewalk.record import Record, load


def find_run(name: str, start: Path = Path()) -> Record:
    """A record by its path, or by its id in the nearest `.fencewalk/` or `recorded_runs/`."""
    here = start.resolve()
    places = [Path(name)] + [
        folder / runs / f"{name}.json"
        for folder in (here, *here.parents)
        for runs in (".fencewalk/runs", "recorded_runs")
    ]
    for path in places:
        if path.is_file():
            return load(path)
    raise BadInput(
        f"There is no record {name!r}. Give the path of a record, "
        "or the id that `fencewalk review` printed."
    )
