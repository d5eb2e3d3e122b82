"""What both languages need to find a project's formatter and to run it in the sandbox."""

import re
from collections.abc import Mapping, Sequence

from fencewalk.change.change import Change
from fencewalk.paths import join, outwards, parent
from fencewalk.sandbox.interface import REPORT, SCRATCH, Job
from fencewalk.text import utf8

_SECONDS = 20
_WIDTH = re.compile(r"""(?:line[-_]length|printWidth|lineWidth)["']?\s*[=:]\s*(\d{2,3})\b""")


def settings_around(change: Change, path: str, names: Sequence[str]) -> dict[str, str]:
    """The text of each file with one of those names in a folder around `path`, nearest first."""
    places = [join(folder, name) for folder in outwards(parent(path)) for name in names]
    return {place: utf8(data) for place in places if (data := change.read(place)) is not None}


def configured_width(settings: Mapping[str, str]) -> int | None:
    return next(
        (int(match[1]) for text in settings.values() if (match := _WIDTH.search(text))), None
    )


def format_job(argv: Sequence[str], folder: str, code: str, env: Mapping[str, str]) -> Job:
    """The command reads code from its input; what it prints becomes the job's report."""
    script = 'from="$1" to="$2"; shift 2; exec "$@" < "$from" > "$to"'
    return Job(
        argv=("sh", "-c", script, "sh", f"{SCRATCH}/code", REPORT, *argv),
        cwd=folder,
        inputs={"code": code.encode()},
        env=env,
        timeout=_SECONDS,
    )
