"""Finishes a review against a real OpenAI-compatible server that runs a very small model.

    python -m venv /tmp/serve
    /tmp/serve/bin/pip install torch 'transformers[serving]' requests pillow
    python benchmarks/small_model.py /tmp/serve/bin/transformers

The model is far too small to be of use. This shows that the client speaks the protocol, and that
whatever a real model says, the mutants fare as they do with no model.
"""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from fencewalk.change.git import git
from fencewalk.record import Record, load
from fencewalk.render.view import View

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 600
BASE = {
    "shipping.py": "def shipping(total):\n    return 5\n",
    "test_shipping.py": (
        "from shipping import shipping\n\n\ndef test_small_order():\n    assert shipping(10) == 5\n"
    ),
}
HEAD = {
    "shipping.py": "def shipping(total):\n    if total >= 50:\n        return 0\n    return 5\n",
    "test_shipping.py": (
        BASE["test_shipping.py"] + "\n\ndef test_large_order():\n    assert shipping(80) == 0\n"
    ),
}
ISSUE = "Orders of 50 or more should ship free.\n"


@contextmanager
def serving(program: str, log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = ["nice", program, "serve", MODEL, "--host", "127.0.0.1", "--port", str(port)]
    command += ["--device", "cpu", "--dtype", "float32"]
    environ = os.environ | {"OMP_NUM_THREADS": "1"}
    with log.open("w") as output:
        server = subprocess.Popen(command, env=environ, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + START_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                httpx.get(f"http://127.0.0.1:{port}/health").raise_for_status()
                break
            time.sleep(1)
        else:
            sys.exit(f"The server did not start:\n{log.read_text()[-2000:]}")
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def make_repo(repo: Path) -> None:
    repo.mkdir()
    git(repo, "init")
    for files in (BASE, HEAD):
        for name, text in files.items():
            (repo / name).write_text(text)
        git(repo, "add", ".")
        git(repo, "-c", "user.name=a", "-c", "user.email=a@example.test", "commit", "-m", "Ship")


def review(folder: Path, settings: dict[str, str], *flags: str) -> Record:
    """Without the witness search, which would leave the test writer nothing to do."""
    out = folder / "record.json"
    command = [sys.executable, "-m", "fencewalk", "review", str(folder / "shop")]
    command += ["--base", "HEAD~", "--head", "HEAD", "--issue", str(folder / "issue.md")]
    command += ["--python", sys.executable, "--skip", "witness", "--fail-on", "never"]
    subprocess.run([*command, "--out", str(out), *flags], env=os.environ | settings, check=True)
    return load(out)


def rule_made(record: Record) -> dict[str, str]:
    return {mutant.patch: mutant.status for mutant in record.mutants if mutant.origin == "rule"}


def main() -> None:
    parser = argparse.ArgumentParser(description="Review a change with a very small model.")
    parser.add_argument("transformers", help="the `transformers` program")
    parser.add_argument("--max-tokens", default="150", help="for each reply")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make_repo(folder / "shop")
        (folder / "issue.md").write_text(ISSUE)
        without = review(folder, {}, "--offline")
        with serving(arguments.transformers, folder / "server.log") as url:
            settings = {
                "FENCEWALK_BASE_URL": url,
                "FENCEWALK_API_KEY": "",
                "FENCEWALK_MODEL": MODEL,
                "FENCEWALK_MODEL_MAX_TOKENS": arguments.max_tokens,
                "FENCEWALK_MODEL_JOBS": "1",
                "FENCEWALK_MODEL_TIMEOUT": "900",
            }
            record = review(folder, settings)
    calls = record.model_calls
    print(f"\n{record.status}; {View(record).tally}")
    print(f"answered by: {', '.join(sorted({call.model for call in calls}))}")
    print(f"tokens in: {sum(call.input_tokens or 0 for call in calls):,}")
    print(f"tokens out: {sum(call.output_tokens or 0 for call in calls):,}")
    for (role, error), number in Counter((call.role, call.error) for call in calls).items():
        print(f"{number:3} {role}: {error or 'usable'}")
    if not calls or not all(call.output_tokens for call in calls):
        sys.exit("Not every call got a completion from the server.")
    if record.status != "complete" or rule_made(record) != rule_made(without):
        sys.exit("The model changed what became of the rule-made mutants.")
    print("Every rule-made mutant has the status that it has with no model.")


if __name__ == "__main__":
    main()
