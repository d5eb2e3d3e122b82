import json

import pytest

from fencewalk.record.store import to_json
from tests.support import oracle
from tests.support.projects import lean_python, review_repo


@pytest.fixture(scope="session")
def plain_python():
    return lean_python()


@pytest.fixture
def review(plain_python):
    """Reviews a repository, and has the oracle check every status and offered test."""

    def run(repo, python=plain_python, oracle_arguments=(), **options):
        options = {"skip": ("witness",), "sandbox": "bubblewrap", "offline": True, **options}
        record = review_repo(repo, python=str(python), **options)
        verdict = oracle.check(json.loads(to_json(record)), repo, python, oracle_arguments)
        assert not verdict.disagreements, "\n".join(verdict.disagreements)
        assert verdict.mutants
        return record

    return run
