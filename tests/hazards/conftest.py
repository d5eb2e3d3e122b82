import os

import pytest

from tests.hazards.checked import review_and_check
from tests.support.projects import lean_python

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
    def run(repo, python=plain_python, **options):
        return review_and_check(repo, python, **{"sandbox": default_sandbox, **options})

    return run
