"""The whole environment of a job. Nothing is inherited, so no key can leak."""

import os
from collections.abc import Mapping
from pathlib import Path

from fencewalk.sandbox.interface import Checkpoint

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
USER = "fencewalk"


def job_environment(
    own: Mapping[str, str], checkpoint: Checkpoint, *, home: str, tmp: str
) -> dict[str, str]:
    basics = {"HOME": home, "TMPDIR": tmp, "USER": USER, "LOGNAME": USER, "LANG": "C.UTF-8"}
    passed = checkpoint.passed_env
    # An interpreter that was moved after it was built, as on CI runners, finds its library so.
    libraries = [
        folder
        for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":")
        if any(map(Path(folder).is_relative_to, checkpoint.mounts))
    ]
    if libraries:
        basics["LD_LIBRARY_PATH"] = ":".join(libraries)
    path = ":".join(filter(None, [own.get("PATH"), passed.get("PATH"), SYSTEM_PATH]))
    return {**basics, **own, **passed, "PATH": path}
