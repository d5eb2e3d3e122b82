"""What to review, and how. The fields mirror the flags of `fencewalk review`."""

from dataclasses import dataclass
from pathlib import Path

from fencewalk.record.setting import Lens


@dataclass(frozen=True, kw_only=True)
class Options:
    repo: Path = Path()
    base: str | None = None
    head: str | None = None
    patch: Path | None = None
    issue: Path | None = None
    claim_test: Path | None = None
    python: str | None = None
    sandbox: str = "auto"
    # Refuse the fallback to plain copies: the code is a stranger's.
    require_isolation: bool = False
    image: str | None = None
    setup: str | None = None
    jobs: int | None = None
    budget: float | None = None
    offline: bool = False
    skip: tuple[Lens, ...] = ()
    allow_network: bool = False
    pass_env: tuple[str, ...] = ()
    reference: str | None = None
    config: Path | None = None
    exchange: Path | None = None
    model_tokens: int | None = None
    model_dollars: float | None = None
    runner_args: tuple[str, ...] = ()
