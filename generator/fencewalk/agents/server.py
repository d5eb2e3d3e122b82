"""The MCP server. Each tool runs the command of its name with `--json`, in a process of its own.

So a tool and its command can't drift apart, and cancelling a call is Ctrl-C.
"""

import asyncio
import contextlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from fencewalk import __version__
from fencewalk.agents.replies import (
    NOTICE,
    CheckReply,
    ErrorReply,
    FindingReply,
    ReviewReply,
    WroteReply,
)
from fencewalk.text import shorten

INSTRUCTIONS = (
    "fencewalk reviews the change in the working tree by running its tests with deliberate "
    "mistakes in the changed lines. Call `review` before you finish. For each headline, `apply` "
    "its test or write one, then call `check` until it is closed. `dismiss` only what no caller "
    "could notice, or a `difference` that is meant. Never weaken code or tests to close a finding. "
    f"Where `next` names a command, call the tool of that name. {NOTICE}"
)
# Clients give up on a call that is silent for long, and one run of the tests may be.
HEARTBEAT_SECONDS = 10
# After Ctrl-C a review ends its jobs and saves what it has.
STOP_SECONDS = 15

# An id, and so neither a path nor a flag.
_ID = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,119}$"
Run = Annotated[
    str | None, Field(pattern=_ID, description="A review's `id`. Default: the latest review.")
]
FindingId = Annotated[str, Field(pattern=_ID, description="A finding's `id`.")]
Call = Context[Any, Any]
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_ADDS = ToolAnnotations(
    read_only_hint=False, destructive_hint=False, idempotent_hint=True, open_world_hint=False
)


def make_server(repo: Path, run_flags: Sequence[str], review_flags: Sequence[str]) -> MCPServer:
    """The flags are the user's. No tool takes a path, an interpreter or a sandbox."""
    server = MCPServer(
        "fencewalk", version=__version__, instructions=INSTRUCTIONS, log_level="WARNING"
    )

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def review(
        call: Call,
        base: Annotated[
            str | None, Field(description="A git ref to compare with. Default: the main branch.")
        ] = None,
        tests: Annotated[
            list[str] | None, Field(description="Arguments for the test runner, such as files.")
        ] = None,
        budget: Annotated[
            float | None, Field(gt=0, le=3600, description="Seconds for running tests.")
        ] = None,
    ) -> Annotated[CallToolResult, ReviewReply]:
        """Review the change in the working tree: is a test red, and what would the tests miss?

        It takes seconds to minutes. A call that was cut short goes on from there when repeated.
        """
        chosen = {"base": base, "budget": budget}
        flags = [f"--{name}={value}" for name, value in chosen.items() if value]
        words = [*run_flags, *review_flags, *flags, "--", *(tests or [])]
        return await _run(call, repo, "review", words)

    @server.tool(annotations=_READS)
    async def finding(
        call: Call, finding: FindingId, run: Run = None
    ) -> Annotated[CallToolResult, FindingReply]:
        """All that is needed to act on one finding: its edit, its tests and any offered patch."""
        return await _run(call, repo, "finding", _named(run, finding))

    @server.tool(annotations=_READS)
    async def check(
        call: Call, finding: FindingId | None = None, run: Run = None
    ) -> Annotated[CallToolResult, CheckReply]:
        """Do the working tree's tests catch a finding now? With none: the leading ones.

        It runs only the tests that were edited, and says why it refuses one.
        """
        return await _run(call, repo, "check", [*run_flags, *_named(run, finding)])

    @server.tool(annotations=_ADDS)
    async def apply(
        call: Call, finding: FindingId | None = None, run: Run = None
    ) -> Annotated[CallToolResult, WroteReply]:
        """Write a finding's verified test, and any verified fix. With none named: every test."""
        return await _run(call, repo, "apply", _named(run, finding))

    @server.tool(annotations=_ADDS)
    async def dismiss(
        call: Call,
        finding: FindingId,
        reason: Annotated[str, Field(description="Why it needs no test. Reviewers read this.")],
        run: Run = None,
    ) -> Annotated[CallToolResult, WroteReply]:
        """Leave a finding as it is, with a reason, in a file to commit. Not for a red test."""
        return await _run(call, repo, "dismiss", [f"--reason={reason}", *_named(run, finding)])

    return server


def _named(*ids: str | None) -> list[str]:
    return list(filter(None, ids))


async def _run(call: Call, repo: Path, command: str, words: Sequence[str]) -> CallToolResult:
    # Without -P, a module in the repository could stand in for one of ours.
    program = [sys.executable, "-P", "-m", "fencewalk", command, "--json"]
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *program, *words, cwd=repo, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
    except (OSError, ValueError) as error:
        return _result(
            ErrorReply(error=f"Cannot start fencewalk: {error}.", exit_status=2).to_json()
        )
    assert process.stdout and process.stderr
    try:
        printed, said = await asyncio.gather(process.stdout.read(), _relay(process.stderr, call))
        status = await process.wait()
    finally:
        await _stop(process)
    if not printed.endswith(b"}\n"):
        return _result(ErrorReply(error=said or "It ended early.", exit_status=status).to_json())
    return _result(printed.decode())


async def _relay(lines: asyncio.StreamReader, call: Call) -> str:
    """Passes each line on as progress, and returns the last."""
    last, steps = "", 0
    while not lines.at_eof():
        with contextlib.suppress(TimeoutError, ValueError):
            line = await asyncio.wait_for(lines.readline(), HEARTBEAT_SECONDS)
            if not line.strip():
                continue
            last = shorten(line.decode(errors="replace"), 500)
        steps += 1
        await call.report_progress(steps, message=last or None)
    return last


async def _stop(process: asyncio.subprocess.Process) -> None:
    if process.returncode is not None:
        return
    with contextlib.suppress(ProcessLookupError):
        process.terminate()
        with anyio.move_on_after(STOP_SECONDS, shield=True):
            await process.wait()
        process.kill()


def _result(text: str) -> CallToolResult:
    data = json.loads(text)
    content = TextContent(type="text", text=text.strip())
    return CallToolResult(content=[content], structured_content=data, is_error="error" in data)
