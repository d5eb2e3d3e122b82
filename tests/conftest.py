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
