"""Which model plays which role, what it costs, and how each host steers its thinking."""

from dataclasses import dataclass
from typing import Any, Literal

Role = Literal[
    "propose", "triage", "scope", "probe", "audit", "read_diff", "write", "claim", "match", "fix"
]

LIGHTNING = "nvidia/Nemotron-3_5-Lightning"
# Retired at Nebius, where Super VL replaces it. Other hosts still serve it.
SUPER = "nvidia/nemotron-3-super-120b-a12b"
SUPER_VL = "nvidia/Nemotron-3.5-Super-VL"
ULTRA = "nvidia/Nemotron-3-Ultra-550b-a55b"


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
