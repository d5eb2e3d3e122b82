import os
import sys
import textwrap
from pathlib import Path

from fencewalk.sandbox.interface import Job

PYTHON = os.path.realpath(sys.executable)


def shell(script, **fields):
    return Job(("sh", "-c", script), **fields)


def python(code, *arguments):
    return Job((PYTHON, "-S", "-c", textwrap.dedent(code), *map(str, arguments)))


def command_lines():
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        try:
            yield path.read_bytes()
        except OSError:
            continue
