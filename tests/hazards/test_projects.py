"""Reviews each folder of `projects/`, which is named for its trouble.

`base/` and `head/` hold the files before and after the change. With no `head/`, the change is that
of `tests/support/shop.py`, and `base/` is laid over its project. `hazard.toml` fills in `Hazard`.
"""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from tests.hazards.checked import review_and_check
from tests.support.environments import PYTEST, make_environment
from tests.support.javascript import link_packages, project_files
from tests.support.projects import lean_python, make_repo, review_repo
from tests.support.shop import EXPECTED, killers, make_shop, notes, statuses


@dataclass
class Hazard:
    folder: Path
    sandboxes: list = field(default_factory=lambda: ["bubblewrap"])
    # Beside pytest; an empty list means not even that.
    packages: list | None = None
    # For the oracle: more arguments for pytest, or the command that runs unittest.
    oracle_arguments: list = field(default_factory=list)
    command: str = ""
    jobs: int | None = None
    # What the review must find. The statuses are in source order, and by default the shop's.
    statuses: list | None = None
    killers: list | None = None
    failing: list = field(default_factory=list)
    findings: int | None = None
    note: str = ""
    reason: str = ""

    def files(self, side):
        paths = [path for path in (self.folder / side).rglob("*") if path.is_file()]
        return {str(path.relative_to(self.folder / side)): path.read_bytes() for path in paths}


HAZARDS = [
    Hazard(path.parent, **tomllib.loads(path.read_text()))
    for path in sorted(Path(__file__).parent.glob("projects/*/hazard.toml"))
]
ROWS = [
    pytest.param(hazard, sandbox, id=f"{hazard.folder.name}-{sandbox}")
    for hazard in HAZARDS
    for sandbox in os.getenv("HAZARD_SANDBOX", "").split() or hazard.sandboxes
]


def review(tmp_path, hazard, **options):
    base, head = hazard.files("base"), hazard.files("head")
    if hazard.folder.name.startswith("js-"):
        repo = link_packages(make_repo(tmp_path, project_files("vitest") | base, head))
        return review_repo(repo, offline=True, skip=("witness", "claim"), **options)
    repo = make_repo(tmp_path, base, head) if head else make_shop(tmp_path, base)
    python = lean_python()
    if hazard.packages is not None:
        python = make_environment(
            tmp_path / "venv", hazard.packages and [*PYTEST, *hazard.packages]
        )
    return review_and_check(repo, python, hazard.oracle_arguments, hazard.command, **options)


@pytest.mark.parametrize(("hazard", "sandbox"), ROWS)
def test_hazard(tmp_path, hazard, sandbox):
    record = review(tmp_path, hazard, sandbox=sandbox, jobs=hazard.jobs)
    if hazard.statuses is None:
        assert statuses(record) == EXPECTED
    else:
        assert [mutant.status for mutant in record.mutants] == hazard.statuses
    assert hazard.killers in (None, sorted(killers(record)))
    assert hazard.findings in (None, len(record.findings))
    assert (record.suites[0].failing, record.suites[0].flaky) == (hazard.failing, [])
    assert hazard.note in notes(record)
    assert hazard.reason in record.mutants[0].reason
