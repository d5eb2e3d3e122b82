import math

import pytest

from fencewalk.sandbox import open_sandbox
from fencewalk.sandbox.interface import Checkpoint
from fencewalk.sandbox.nebius import service
from tests.support.contree import IMAGE, Contree
from tests.support.model_server import ModelServer


@pytest.fixture
def contree(tmp_path, monkeypatch):
    monkeypatch.setattr(service, "BACKOFF", (0.01,) * len(service.BACKOFF))
    monkeypatch.setattr(service, "POLL_SECONDS", (0.02, 0.5))
    with Contree(tmp_path / "service") as server, ModelServer() as models:
        # NEBIUS_API_KEY alone would send a review's questions to Nebius itself.
        models.use(monkeypatch)
        for name, value in server.environ.items():
            monkeypatch.setenv(name, value)
        yield server
        assert not server.running()


@pytest.fixture
def tree(tmp_path):
    tree = tmp_path / "tree"
    for path in ("a.txt", "run.sh", "lone/only.py", "it's here/é $x.txt", "pkg/mod.py"):
        (tree / path).parent.mkdir(parents=True, exist_ok=True)
        (tree / path).write_text(f"{path}\n", encoding="utf-8")
    (tree / "run.sh").chmod(0o755)
    (tree / "link").symlink_to("pkg")
    return tree


@pytest.fixture
def opened(contree, tree, tmp_path):
    """Opens a sandbox, and gives a function from jobs to their results."""
    sandboxes = []

    def opened(name="nebius", *, image=IMAGE, setup=None, slots=4, **fields):
        checkpoint = Checkpoint(tree, tmp_path / "checkout", **fields)
        sandboxes.append(
            sandbox := open_sandbox(name, checkpoint, slots=slots, image=image, setup=setup)
        )

        def run(*jobs, deadline=math.inf, on_result=None):
            results = {}
            sandbox.run(jobs, deadline=deadline, on_result=on_result or results.__setitem__)
            return [results[index] for index in range(len(jobs))]

        return run

    yield opened
    for sandbox in sandboxes:
        sandbox.close()
