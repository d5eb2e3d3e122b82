import gc
import os

import pytest

OUTSIDE = (
    "NEBIUS_",
    "FENCEWALK_",
    "OTEL_",
    "TAVILY_",
    "UPSTASH_",
    "GITHUB_",
    "VERCEL",
    "KV_REST_",
    "GIT_",
)


@pytest.fixture(autouse=True, scope="session")
def no_outside_settings():
    """No test may meet the developer's keys, services or git settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(OUTSIDE)]:
            patch.delenv(name)
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(autouse=True, scope="session")
def no_certificates(tmp_path_factory):
    """Loading them is most of what a new HTTP client costs, and no test speaks TLS."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("SSL_CERT_FILE", raising=False)
        patch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("certificates")))
        yield


@pytest.fixture
def short_search(monkeypatch):
    """For a gap that the first varied inputs close."""
    monkeypatch.setattr("fencewalk.review.search.SECONDS", 12)
    monkeypatch.setattr("fencewalk.search.loop.SHARES", (0.2, 0.5))
    monkeypatch.setattr("fencewalk.search.loop.INPUTS_PER_ROUND", 40)


def pytest_collection_finish():
    """Or each full collection would walk all that the tests import."""
    gc.freeze()
