"""Batches to run, and ways to catch their processes at work."""

import contextlib
import subprocess
import sys
import time

import psutil

from tests.support.projects import lean_python, make_repo, write_files

BASE = {"a.py": "x = 1\n", "test_a.py": "def test_a():\n    pass\n"}
# It holds its review for as long as a file exists, which a plain copy can see.
HELD = """
import os, time

def test_a():
    while os.path.exists({hold!r}):
        open({mark!r}, "w").close()
        time.sleep(0.05)
"""


def write_manifest(tmp_path, *names):
    """`held` waits on the file `hold`; `missing` has no repository; others run no test."""
    text = f"[defaults]\nbase = 'main'\nhead = 'change'\npython = '{lean_python()}'\n"
    text += "skip = ['gaps', 'claim', 'probes']\n"
    for name in names:
        held = HELD.format(hold=str(tmp_path / "hold"), mark=str(tmp_path / "is-held"))
        if name != "missing":
            make_repo(
                tmp_path / name, BASE, {"test_a.py": held} if name == "held" else {"a.md": ""}
            )
        text += f"[[review]]\nid = '{name}'\nrepo = '../{name}/project'\n"
    write_files(tmp_path, {"runs/manifest.toml": text, "hold": ""})
    return tmp_path / "runs/manifest.toml"


@contextlib.contextmanager
def running(*args):
    command = [sys.executable, "-m", *map(str, args)]
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as one:
        try:
            yield one
        finally:
            if one.poll() is None:
                one.kill()


def recording(manifest, *flags):
    return running("fencewalk", "record", manifest, "--sandbox", "copy", *flags)


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
