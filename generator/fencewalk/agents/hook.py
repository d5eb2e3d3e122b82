"""The stop hook: an agent that wants to finish is sent back once for each headline."""

import json
from pathlib import Path

from fencewalk.agents.brief import Commands, brief_review
from fencewalk.cache import Cache, key_of
from fencewalk.render.view import View
from fencewalk.review.store import cache_folder

_ORDERS = (
    "Close each headline below: apply or write a test and run `fencewalk check`, or run "
    '`fencewalk dismiss FINDING --reason "..."` if no caller could notice it, or it is meant. '
    "Never weaken code or tests. You will not be stopped for these again."
)


def is_second_stop(event: bytes) -> bool:
    """The agent is already going on because of a stop hook."""
    try:
        return json.loads(event)["stop_hook_active"] is True
    except (ValueError, LookupError, TypeError):
        return False


def decision(view: View, checkout: Path, commands: Commands) -> dict[str, str]:
    """Empty lets the agent stop."""
    record, told = view.record, Cache(cache_folder(checkout))
    base = record.change.base if record.change else ""
    keys = [key_of("told", base, finding.id) for finding in record.headlines]
    if record.status == "interrupted" or all(map(told.get, keys)):
        return {}
    for key in keys:
        told.put(key, b"told")
    brief = brief_review(view, commands).to_json()
    return {"decision": "block", "reason": f"fencewalk: {view.answer.text} {_ORDERS}\n{brief}"}
