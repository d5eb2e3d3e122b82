"""Remote sandboxes at Nebius Token Factory."""

from importlib.util import find_spec

from fencewalk.errors import CannotReview, how_to_add

if find_spec("contree_client") is None:
    raise CannotReview(f"--sandbox nebius needs an extra. {how_to_add('nebius')}")

from fencewalk.sandbox.nebius.sandbox import NebiusSandbox

__all__ = ["NebiusSandbox"]
