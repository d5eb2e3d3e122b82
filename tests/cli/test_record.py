import re
import signal

from fencewalk.record import load
from tests.support.batches import BASE, is_gone, recording, running, wait_until, write_manifest
from tests.support.projects import commit, fencewalk, git, make_repo


def states(output):
    return {name: state for state, name in re.findall(r"(?m)^\[.*?\] (\w+) +(\S+)", output)}


def finish(manifest, *flags):
    with recording(manifest, *flags) as batch:
        output = batch.communicate()[0]
    return batch.returncode, states(output)


def test_a_failure_stops_no_other_and_is_tried_again(tmp_path):
    manifest = write_manifest(tmp_path, "missing", "quick")
    git(tmp_path, "init", "-q")
    assert finish(manifest) == (3, {"missing": "failed", "quick": "recorded"})
    failed = load(manifest.with_name("missing.json"))
    assert (failed.status, failed.story.order) == ("failed", 1)
    assert failed.error.startswith("project is not a folder")

    make_repo(tmp_path / "missing", BASE, {"a.md": ""})
    assert finish(manifest) == (0, {"missing": "recorded", "quick": "kept"})
    assert finish(manifest, "--again", "--only", "quick") == (0, {"quick": "recorded"})
    names = {path.name for path in manifest.parent.iterdir()}
    assert names == {"manifest.toml", "missing.json", "quick.json"}


def test_a_stopped_batch_leaves_no_process_and_resumes(tmp_path):
    manifest, mark = write_manifest(tmp_path, "quick", "held"), tmp_path / "is-held"
    for number, status in ((signal.SIGKILL, -signal.SIGKILL), (signal.SIGTERM, 130)):
        with recording(manifest, "--jobs", "1") as batch:
            wait_until(lambda: mark.exists() and manifest.with_name("quick.json").exists())
            descendants = batch.children(recursive=True)
            batch.send_signal(number)
            batch.communicate()
            assert batch.returncode == status
        for process in descendants:
            wait_until(lambda process=process: is_gone(process))
        assert not manifest.with_name("held.json").exists()
        mark.unlink()
    (tmp_path / "hold").unlink()
    assert finish(manifest) == (0, {"quick": "kept", "held": "recorded"})


def test_a_process_that_dies_fails_only_its_review(tmp_path):
    manifest = write_manifest(tmp_path, "held", "quick")
    with recording(manifest, "--jobs", "1") as batch:
        wait_until((tmp_path / "is-held").exists)
        [worker] = batch.children()
        worker.kill()
        (tmp_path / "hold").unlink()
        assert states(batch.communicate()[0]) == {"held": "failed", "quick": "recorded"}
    assert "signal 9" in load(manifest.with_name("held.json")).error


def test_dask_finishes_the_review_of_a_worker_that_dies(tmp_path):
    from distributed import LocalCluster

    manifest = write_manifest(tmp_path, "held", "quick")
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        worker = ("distributed.cli.dask_worker", address, "--host", "127.0.0.1", "--nthreads", "1")
        worker += ("--no-nanny", "--no-dashboard", "--local-directory", tmp_path / "dask")
        with running(*worker) as first, recording(manifest, "--scheduler", address) as batch:
            wait_until((tmp_path / "is-held").exists)
            with running(*worker):
                orphans = first.children(recursive=True)
                first.kill()
                wait_until(lambda: all(map(is_gone, orphans)))
                (tmp_path / "hold").unlink()
                output = batch.communicate()[0]
    assert (batch.returncode, states(output)) == (0, {"held": "recorded", "quick": "recorded"})
    assert load(manifest.with_name("held.json")).suites[0].tests == 1


def test_examples_are_built_in_the_enclosing_checkout(tmp_path):
    text = "[[review]]\nid = 'a'\nexample = '../shop'\nhead = 'fix'"
    repo = make_repo(tmp_path, {"shop/base/a.py": "", "shop/changes/fix/a.md": ""}, {})
    commit(repo, {"runs/manifest.toml": text})
    done = fencewalk("record", "runs/manifest.toml", "--build-only", cwd=repo)
    assert (done.returncode, done.stdout) == (0, f"{repo}/.fencewalk/examples/shop\n")
    assert git(repo, "status", "--short") == ""


def test_a_manifest_cannot_bring_its_interpreter(tmp_path):
    make_repo(tmp_path / "other", BASE, {"a.py": "x = 2\n"})
    text = "[[review]]\nid = 'a'\nrepo = '../other/project'\npython = './python'"
    repo = make_repo(tmp_path, {"m.toml": text, "python": f"#!/bin/sh\ntouch {tmp_path}/ran"}, {})
    (repo / "python").chmod(0o755)
    assert finish(repo / "m.toml") == (3, {"a": "failed"})
    assert "not trusted" in load(repo / "a.json").error
    assert not (tmp_path / "ran").exists()
