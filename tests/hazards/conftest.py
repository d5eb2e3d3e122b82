import json
import os

import pytest

from fencewalk.record.store import to_json
from tests.support import oracle
from tests.support.projects import lean_python, review_repo

# The hazards that turn on how a job is started or where its copy lies.
ON_BOTH_SANDBOXES = ("test_processes.py", "test_loaded_code.py")


def pytest_generate_tests(metafunc):
    """HAZARD_SANDBOX=landlock runs every hazard there, where a test names no sandbox itself."""
    if "default_sandbox" in metafunc.fixturenames:
        both = metafunc.definition.path.name in ON_BOTH_SANDBOXES
        names = ["bubblewrap", "landlock"][: 1 + (both and "sandbox" not in metafunc.fixturenames)]
        metafunc.parametrize("default_sandbox", os.getenv("HAZARD_SANDBOX", "").split() or names)


@pytest.fixture(scope="session")
def plain_python():
    return lean_python()


@pytest.fixture
def review(plain_python, default_sandbox):
    """Reviews a repository, and has the oracle check every status and offered test."""

    def run(repo, python=plain_python, oracle_arguments=(), **options):
        options = {"skip": ("witness",), "sandbox": default_sandbox, "offline": True, **options}
        record = review_repo(repo, python=str(python), **options)
        verdict = oracle.check(json.loads(to_json(record)), repo, python, oracle_arguments)
        assert not verdict.disagreements, "\n".join(verdict.disagreements)
        assert verdict.mutants
        return record

    return run
