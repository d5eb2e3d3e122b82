"""Where model requests go, and with which key. Only the environment can say."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from fencewalk.errors import BadInput
from fencewalk.models.catalog import PRICES, ROLES, SPELLINGS, Role

NEBIUS_URL = "https://api.tokenfactory.nebius.com/v1"
_NEBIUS_ORIGIN = re.compile(r"https://api\.tokenfactory(\.[a-z0-9-]+)?\.nebius\.com(/|$)")
_KEY_NAMES = ("NEBIUS_API_KEY", "FENCEWALK_API_KEY")
# Local servers take placeholders such as `ollama`, and hiding those would garble prompts.
_MIN_KEY_LENGTH = 8


@dataclass(frozen=True)
class Server:
    base_url: str = NEBIUS_URL
    # Empty for a server that needs none.
    key: str = field(default="", repr=False)
    # From FENCEWALK_MODEL: these ids play every role.
    models: tuple[str, ...] = ()

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    @property
    def is_nebius(self) -> bool:
        return bool(_NEBIUS_ORIGIN.match(self.base_url))

    @property
    def has_known_prices(self) -> bool:
        return self.is_nebius and set(self.models) <= set(PRICES)

    def ids(self, role: Role) -> tuple[str, ...]:
        """The model ids to try for a role, in order."""
        if self.models:
            return self.models
        if names := SPELLINGS.get(self.host):
            return tuple(names[model] for model in ROLES[role].ids if model in names)
        return ROLES[role].ids


def find_server(environ: Mapping[str, str] = os.environ) -> Server | None:
    """None when nothing is configured. Each key goes only to the server that it is for."""
    url = environ.get("FENCEWALK_BASE_URL", "").strip().rstrip("/")
    nebius_key, other_key = (_key(environ, name) for name in _KEY_NAMES)
    if url:
        _check_url(url)
        key = other_key or (nebius_key if Server(url).is_nebius else "")
        return Server(url, key, chosen_models(environ))
    if nebius_key:
        return Server(NEBIUS_URL, nebius_key, chosen_models(environ))
    if other_key:
        raise BadInput(
            "FENCEWALK_API_KEY is set, but FENCEWALK_BASE_URL does not say which server it is for. "
            "Set that too, or put a Nebius key in NEBIUS_API_KEY."
        )
    return None


def chosen_models(environ: Mapping[str, str] = os.environ) -> tuple[str, ...]:
    return tuple(environ.get("FENCEWALK_MODEL", "").replace(",", " ").split())


def positive_setting(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    if text and not re.fullmatch(r"[1-9][0-9]{0,6}", text):
        raise BadInput(f"{name} must be a whole number from 1 to 9999999. Correct it or unset it.")
    return int(text) if text else None


def hide_keys(text: str, environ: Mapping[str, str] = os.environ) -> str:
    for name in _KEY_NAMES:
        if len(key := environ.get(name, "").strip()) >= _MIN_KEY_LENGTH:
            text = text.replace(key, f"<{name}>")
    return text


def _key(environ: Mapping[str, str], name: str) -> str:
    key = environ.get(name, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise BadInput(f"{name} holds a space or a character that no key has. Copy it again.")
    return key


def _check_url(url: str) -> None:
    """The message never repeats the value, which may hold a password."""
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not re.fullmatch(r"[!-~]+", url) or re.search(r"[?#\\]|//[^/]*@", url):
        raise BadInput(
            "FENCEWALK_BASE_URL must look like https://host/v1, with no password or query. "
            "The key goes in FENCEWALK_API_KEY."
        )
