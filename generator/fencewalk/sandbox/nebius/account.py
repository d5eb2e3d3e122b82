"""Which service to call, and as whom. Only the environment can say."""

import os
import re
from urllib.parse import urlsplit

from contree_client.http import ContreeClient
from contree_client.spec_info import DEFAULT_BASE_URL

from fencewalk import __version__
from fencewalk.errors import BadInput

REQUEST_SECONDS = 30
# Only there may the key travel without TLS.
_LOOPBACK = ("127.0.0.1", "::1", "localhost")


def open_client() -> ContreeClient:
    key, project = _required("NEBIUS_API_KEY"), _required("NEBIUS_PROJECT_ID")
    url = os.environ.get("FENCEWALK_SANDBOX_URL", "").strip() or DEFAULT_BASE_URL
    try:
        if not url.startswith("https://") and urlsplit(url).hostname not in _LOOPBACK:
            raise ValueError
        return ContreeClient(
            key,
            base_url=url,
            project=project,
            timeout=REQUEST_SECONDS,
            identity=f"fencewalk/{__version__}",
        )
    except ValueError:
        raise BadInput(
            "FENCEWALK_SANDBOX_URL must look like https://host/sandboxes. Correct it or unset it."
        ) from None


def _required(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]+", value):
        raise BadInput(
            f"--sandbox nebius needs {name}, which is unset or holds a stray character. "
            "Copy it from Token Factory, or leave out --sandbox to run on this machine."
        )
    return value
