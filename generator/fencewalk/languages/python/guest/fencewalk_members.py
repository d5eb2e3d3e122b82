"""Runs the jobs of a workspace's members in turn, in one copy and into one report."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from typing import Any

_SCRATCH = os.path.dirname(os.path.abspath(__file__))
_REPORT = os.path.join(_SCRATCH, "report")
_NO_TESTS = 5


def main() -> int:
    status = 0
    for member in json.loads(os.environ.pop("FENCEWALK_MEMBERS")):
        # The base lacks a package that the change adds.
        if not os.path.isdir(member["cwd"] or "."):
            continue
        print(member["heading"], flush=True)
        start = _emit({"member": member["number"]})
        code = _run(member)
        _emit({"exit": code})
        status = status or (0 if code == _NO_TESTS else code)
        with open(_REPORT, "rb") as report:
            report.seek(start)
            if b'{"event": "end", "stopped": true' in report.read():
                break
    _emit({"done": True})
    return status if status >= 0 else 128 - status


def _run(member: dict[str, Any]) -> int:
    # A job writes its report beside its own inputs.
    os.symlink(_REPORT, os.path.join(_SCRATCH, str(member["number"]), "report"))
    env = {**os.environ, **member["env"]}
    env["PATH"] = os.pathsep.join(filter(None, [member["env"].get("PATH"), os.getenv("PATH")]))
    return subprocess.call(member["argv"], cwd=member["cwd"] or ".", env=env)


def _emit(mark: dict[str, Any]) -> int:
    """On a line of its own, even after one that was cut off. Returns the report's size."""
    with open(_REPORT, "ab") as report:
        report.write(b"\nfencewalk-members " + json.dumps(mark).encode() + b"\n")
        return report.tell()


if __name__ == "__main__":
    sys.exit(main())
