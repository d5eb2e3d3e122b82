import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from fencewalk.sandbox import open_sandbox
from fencewalk.sandbox.interface import Checkpoint
from tests.support.projects import write_files


@pytest.fixture
def run(tmp_path):
    write_files(tmp_path / "tree", {"a.txt": "a", "deep/b.txt": "b"})
    write_files(tmp_path / "checkout", {"secret.env": "key", "env/tool": "tool"})

    def run(name, *jobs, seconds=120, **checkpoint):
        checkpoint.setdefault("mounts", (Path(sys.base_prefix), tmp_path / "checkout" / "env"))
        start = Checkpoint(tmp_path / "tree", tmp_path / "checkout", **checkpoint)
        results = {}
        with closing(open_sandbox(name, start, slots=1)) as sandbox:
            sandbox.run(jobs, deadline=time.monotonic() + seconds, on_result=results.__setitem__)
        assert not sandbox.folder.exists()
        return [results[index] for index in range(len(jobs))]

    return run
