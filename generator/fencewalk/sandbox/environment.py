"""The whole environment of a job. Nothing is inherited, so no key can leak."""

from collections.abc import Mapping

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
USER = "fencewalk"


def job_environment(
    own: Mapping[str, str], passed: Mapping[str, str], *, home: str, tmp: str
) -> dict[str, str]:
    basics = {"HOME": home, "TMPDIR": tmp, "USER": USER, "LOGNAME": USER, "LANG": "C.UTF-8"}
    path = ":".join(filter(None, [own.get("PATH"), passed.get("PATH"), SYSTEM_PATH]))
    return {**basics, **own, **passed, "PATH": path}
