"""The RUN argument that several commands take."""

from pathlib import Path

from fencewalk.errors import BadInput
from fencewalk.record import Record, load


def find_run(name: str, repo: Path = Path()) -> Record:
    """A record by its path, or by its id in the nearest `.fencewalk/` or `recorded_runs/`."""
    places = [Path(name)] + [
        folder / runs / f"{name}.json"
        for start in (repo.resolve(), Path.cwd())
        for folder in (start, *start.parents)
        for runs in (".fencewalk/runs", "recorded_runs")
    ]
    for path in places:
        if path.is_file():
            return load(path)
    raise BadInput(
        f"There is no record {name!r}. Give the path of a record, "
        "or the id that `fencewalk review` printed."
    )
