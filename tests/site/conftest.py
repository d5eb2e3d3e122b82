import pytest

from fencewalk.site import generate
from tests.support.pages import sample_runs


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    return sample_runs(tmp_path_factory.mktemp("runs"))


@pytest.fixture(scope="session")
def site(runs, tmp_path_factory):
    return generate(runs, tmp_path_factory.mktemp("site")).parent
