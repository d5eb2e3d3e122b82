"""Which model plays which role, at what price, and on which server."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from fencewalk.errors import BadInput

Role = Literal[
    "propose", "triage", "intent", "scope", "probe", "audit", "read_diff", "write", "claim",
    "match", "fix",
]  # fmt: skip

LIGHTNING = "nvidia/Nemotron-3_5-Lightning"
# Retired at Nebius, where Super VL replaces it. Other hosts still serve it.
SUPER = "nvidia/nemotron-3-super-120b-a12b"
SUPER_VL = "nvidia/Nemotron-3.5-Super-VL"
ULTRA = "nvidia/Nemotron-3-Ultra-550b-a55b"
NEBIUS_URL = "https://api.tokenfactory.nebius.com/v1"
_NEBIUS_ORIGIN = re.compile(r"https://api\.tokenfactory(\.[a-z0-9-]+)?\.nebius\.com(/|$)")
_KEY_NAMES = ("NEBIUS_API_KEY", "FENCEWALK_API_KEY")
# Local servers take placeholders such as `ollama`, and hiding those would garble prompts.
_MIN_KEY_LENGTH = 8


@dataclass(frozen=True)
class Casting:
    # Nebius's ids, best first. The next one is tried when the server does not have one.
    ids: tuple[str, ...]
    thinks: bool = True
    # Thinking counts towards it.
    max_tokens: int = 12_000


_QUICK = Casting((LIGHTNING, SUPER_VL, SUPER), thinks=False, max_tokens=3_000)
_CAREFUL = Casting((SUPER_VL, SUPER, ULTRA))
_BEST = Casting((ULTRA, SUPER_VL, SUPER), max_tokens=16_000)
ROLES: dict[Role, Casting] = {
    "propose": _QUICK,
    "triage": _CAREFUL,
    "intent": _CAREFUL,
    "scope": _CAREFUL,
    "probe": _CAREFUL,
    "audit": _CAREFUL,
    "read_diff": _CAREFUL,
    "write": _BEST,
    "claim": _BEST,
    "match": _BEST,
    "fix": _BEST,
}

# Nebius's dollars for a million tokens, in and out.
PRICES = {LIGHTNING: (0.06, 0.24), SUPER: (0.30, 0.90), SUPER_VL: (0.30, 0.90), ULTRA: (1.0, 3.0)}

# What other hosts call the same models.
SPELLINGS = {
    "integrate.api.nvidia.com": {
        LIGHTNING: "nvidia/nemotron-3.5-lightning-30b-a3b",
        SUPER: SUPER,
        SUPER_VL: "nvidia/nemotron-3.5-super-vl-120b-a12b",
        ULTRA: "nvidia/nemotron-3-ultra-550b-a55b",
    },
    "openrouter.ai": {
        LIGHTNING: "nvidia/nemotron-3.5-lightning:free",
        SUPER: SUPER,
        SUPER_VL: "nvidia/nemotron-3.5-super-vl",
        ULTRA: "nvidia/nemotron-3-ultra-550b-a55b",
    },
    "ollama.com": {SUPER: "nemotron-3-super", ULTRA: "nemotron-3-ultra"},
}


def thinking_fields(host: str, model: str, *, thinks: bool) -> dict[str, Any]:
    """What to add to a request's body so that the model thinks, or does not."""
    if thinks:
        # At full effort Ultra tends to use every token that it is allowed.
        return {"chat_template_kwargs": {"medium_effort": True}} if model == ULTRA else {}
    if host == "openrouter.ai":
        return {"reasoning": {"enabled": False}}
    if host in ("ollama.com", "integrate.api.nvidia.com"):
        return {"reasoning_effort": "none"}
    return {"chat_template_kwargs": {"enable_thinking": False}}


def cost(model: str, input_tokens: int | None, output_tokens: int | None) -> float | None:
    """Dollars at Nebius's list price; None when the price or a count is unknown."""
    if model not in PRICES or input_tokens is None or output_tokens is None:
        return None
    price_in, price_out = PRICES[model]
    return round((input_tokens * price_in + output_tokens * price_out) / 1_000_000, 8)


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
