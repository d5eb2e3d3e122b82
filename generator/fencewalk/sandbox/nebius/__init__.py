"""Remote sandboxes at Nebius Token Factory."""

from importlib.util import find_spec

from fencewalk.errors import CannotReview

if find_spec("contree_client") is None:
    raise CannotReview(
        "--sandbox nebius needs the client for Nebius's sandboxes. "
        "In fencewalk's clone, run: pip install '.[nebius]'"
    )

from fencewalk.sandbox.nebius.sandbox import NebiusSandbox

__all__ = ["NebiusSandbox"]
