"""The real server, over stdio, with the SDK's own client."""

import json
import sys

import anyio
import psutil
from mcp import Client, StdioServerParameters

from tests.support.fares import reviewed_fares
from tests.support.projects import commit, lean_python, write_files


def client_for(repo):
    words = ["-m", "fencewalk", "mcp", str(repo), "--python", lean_python(), "--offline"]
    return Client(StdioServerParameters(command=sys.executable, args=words))


def test_an_agent_works_through_a_review_with_the_tools_alone(tmp_path):
    repo, _ = reviewed_fares(tmp_path)
    write_files(repo, {"click.py": "raise SystemExit('The repository ran outside the sandbox.')"})
    (repo / ".git/info/exclude").write_text("click.py\n")
    said = []

    async def hear(progress, total, message):
        said.append(message)

    async def work():
        async with client_for(repo) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            assert set(tools) == {"review", "finding", "check", "apply", "dismiss"}
            names = {name for tool in tools.values() for name in tool.input_schema["properties"]}
            assert names == {"base", "tests", "budget", "run", "finding", "reason"}
            assert all(tool.output_schema for tool in tools.values())

            result = await client.call_tool("review", {"sandbox": "copy"}, progress_callback=hear)
            review = result.structured_content
            assert json.loads(result.content[0].text) == review and "data" in review["notice"]
            assert any(one.startswith("Sandbox") and "NOT" not in one for one in said)

            named = {"finding": review["findings"][0]["id"]}
            whole = (await client.call_tool("finding", named)).structured_content
            assert whole["finding"] == review["findings"][0]
            result = await client.call_tool("check", named)
            assert (result.is_error, result.structured_content["closed"]) == (False, False)
            result = await client.call_tool("dismiss", {**named, "reason": "--repo=/"})
            assert result.structured_content["files"] == [".fencewalk-dismissed.toml"]
            assert (await client.call_tool("check", {})).structured_content["closed"]

            result = await client.call_tool("review", {"base": "--sandbox=copy"})
            assert result.is_error and result.structured_content["exit_status"] == 2
            for run in ("--sandbox=copy", "../other.json"):
                assert (await client.call_tool("apply", {"run": run})).is_error

    anyio.run(work)


def test_cancelling_ends_the_tests_and_leaves_the_server_up(tmp_path):
    repo, _ = reviewed_fares(tmp_path)
    commit(repo, {"test_slow.py": "import time\ndef test_slow(): time.sleep(90)"})

    def jobs():
        found = []
        for process in psutil.Process().children(recursive=True):
            words = " ".join(process.as_dict(["cmdline"])["cmdline"] or [])
            found += [process] * ("fencewalk_main" in words or "review --json" in words)
        return found

    async def work():
        async with client_for(repo) as client:
            with anyio.fail_after(60):
                async with anyio.create_task_group() as group:
                    group.start_soon(client.call_tool, "review", {})
                    while len(running := jobs()) < 2:
                        await anyio.sleep(0.1)
                    group.cancel_scope.cancel()
                while any(one.is_running() and one.status() != "zombie" for one in running):
                    await anyio.sleep(0.1)
            assert (await client.list_tools()).tools

    anyio.run(work)
