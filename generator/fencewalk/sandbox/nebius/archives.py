"""What travels to a remote machine and back: each way, one archive."""

import gzip
import io
import math
import os
import shlex
import tarfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from fencewalk.files import Symlink
from fencewalk.languages.conventions import BYTECODE_FOLDER
from fencewalk.sandbox.copy import CHECKPOINT_TIME, REPORT_BYTES, mode_of, plan_tree
from fencewalk.sandbox.interface import REPORT, SCRATCH, Checkpoint, Job, JobResult
from fencewalk.sandbox.process import FILE_BYTES, MEMORY_BYTES, OUTPUT_BYTES, job_environment

ARCHIVE = "/fencewalk-input.tar.gz"
TREE = "/fencewalk-tree"
HOME = "/root"
_SCRIPT = "fencewalk-job.sh"
_OUT = "/fencewalk-out"
RESULT = f"{_OUT}/result.tar.gz"
_TOOLS = "tar gzip timeout head tail env"
JOB_COMMAND = f"tar -xzf {ARCHIVE} -C / {_SCRIPT} && exec sh /{_SCRIPT}"

# Removes a folder that a deletion left empty, as git does.
_PRUNE = (
    f"""prune() {{ case "$(ls -A "$1" 2>/dev/null)" in ""|{BYTECODE_FOLDER}) """
    """rm -rf "$1";; esac; }"""
)
# With networking off, a machine's loopback may be down, and tests often serve on it. Debian's slim
# images have no `ip` but do have Perl: 0x8914 sets an interface's flags, and 1 is "up".
_LOOPBACK_UP = (
    "{ ip link set lo up || perl -e "
    """'socket(S, 2, 2, 0); $r = pack("a16 s x22", "lo", 1); ioctl(S, 0x8914, $r)'"""
    "; } >/dev/null 2>&1 || :"
)
# A disposable run leaves no files to fetch, so the result goes out on standard output.
# The time limit is kept here, not by the service, so that a stopped job's report still comes back.
_RUN = """
mkdir -p {cwd} {scratch} {out} {home} /tmp
cd {cwd}
set +e
read -r start _ </proc/uptime
(
  ulimit -d {memory}; ulimit -f {file_blocks}; ulimit -c 0
  exec timeout -s KILL {timeout} env {command} </dev/null >{out}/output 2>&1
)
status=$?
read -r end _ </proc/uptime
cd {out}
echo "$status $start $end" >status
head -c {half} output >first
tail -c +$(({half} + 1)) output | tail -c $(({half} + 1)) >last
if [ -f {report} ] && [ ! -L {report} ]; then head -c {report_bytes} {report}; fi >report
tar -czf {result} status first last report && cat {result}
"""
_KILLED = 137


def pack_tree(tree: Path, file: IO[bytes]) -> None:
    """The same bytes for the same files, so that the service needs them only once."""
    with _archive(file) as archive:
        for path, source in sorted(plan_tree(tree).items()):
            if path.partition("/")[0] != "tree":
                continue
            mode = mode_of(None, source) if isinstance(source, Path) else 0o755
            member = _member(TREE + path.removeprefix("tree"), CHECKPOINT_TIME, mode)
            if isinstance(source, Path):
                member.size = source.stat().st_size
                with source.open("rb") as content:
                    archive.addfile(member, content)
                continue
            member.type = tarfile.SYMTYPE if source else tarfile.DIRTYPE
            member.linkname = source.target if source else ""
            archive.addfile(member)


def checkpoint_command(setup: str | None) -> str:
    """Its output is one stream, of which only the end comes back."""
    return (
        f"for tool in {_TOOLS}; do command -v $tool >/dev/null || "
        '{ echo "The image has no $tool."; exit 127; }; done\n'
        f"(tar -xzf {ARCHIVE} -C / && rm {ARCHIVE} && mkdir -p {HOME} /tmp && cd {TREE} && "
        f"HOME={HOME} sh -c {shlex.quote(setup or ':')}) </dev/null >{_OUT}.log 2>&1\n"
        f"status=$?; tail -c 2000 {_OUT}.log; rm {_OUT}.log; exit $status"
    )


def pack_job(job: Job, checkpoint: Checkpoint, timeout: int) -> bytes:
    files = {f"/{_SCRIPT}": (os.fsencode(_script(job, checkpoint, timeout)), 0o644)}
    files |= {f"{SCRATCH}/{path}": (content, 0o644) for path, content in job.inputs.items()}
    written = {path: content for path, content in job.edits.items() if content is not None}
    # As in a local copy, an edit takes the place of a link or a file on the way to it.
    folders = {str(folder) for path in written for folder in PurePosixPath(path).parents}
    for path, content in written.items():
        if path not in folders:
            files[f"{TREE}/{path}"] = content, mode_of(content, checkpoint.tree / path)
    packed = io.BytesIO()
    with _archive(packed) as archive:
        for path, (content, mode) in files.items():
            # Later than the checkpoint, so that nothing compiled during set-up hides an edit.
            member = _member(path, CHECKPOINT_TIME + 2, mode)
            if isinstance(content, Symlink):
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content)
            else:
                member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def unpack_result(packed: bytes, timeout: int, checkout: Path) -> JobResult | None:
    """None when it is cut off or garbled. The job could have written it, so sizes are checked."""
    try:
        with tarfile.open(fileobj=gzip.GzipFile(fileobj=io.BytesIO(packed)), mode="r|") as archive:
            status, first, last, report = (
                _next_file(archive, limit) for limit in (99, *[OUTPUT_BYTES] * 2, REPORT_BYTES)
            )
        code, start, end = status.split()
        exit_code, duration = int(code), round(float(end) - float(start), 2)
    except (tarfile.TarError, zlib.error, EOFError, OSError, ValueError):
        return None
    if not 0 <= duration < math.inf:
        return None
    # The clock ticks in hundredths of a second.
    timed_out = exit_code == _KILLED and duration >= timeout - 0.02
    cut = b"\n[output cut]\n" if len(last) > OUTPUT_BYTES // 2 else b""
    # As in the local sandboxes, paths read as if the job had run in the checkout.
    place, name = TREE.encode(), os.fsencode(checkout)
    return JobResult(
        exit_code=None if timed_out else exit_code,
        timed_out=timed_out,
        output=(first + cut + last).replace(place, name),
        report=report.replace(place, name),
        duration=duration,
    )


def job_variables(job: Job, checkpoint: Checkpoint) -> dict[str, str]:
    """They go in the request, as the service keeps every uploaded file. The script sets PATH."""
    variables = job_environment(job.env, checkpoint.passed_env, home=HOME, tmp="/tmp")
    return {name: value for name, value in variables.items() if name != "PATH"}


def _script(job: Job, checkpoint: Checkpoint, timeout: int) -> str:
    own_path = shlex.quote(f"{job.env['PATH']}:") if job.env.get("PATH") else ""
    run = _RUN.format(
        cwd=shlex.quote(f"{TREE}/{job.cwd}"),
        command=f'PATH={own_path}"$PATH" {shlex.join(job.argv)}',
        timeout=timeout,
        scratch=SCRATCH,
        report=REPORT,
        out=_OUT,
        result=RESULT,
        home=HOME,
        memory=MEMORY_BYTES >> 10,
        file_blocks=FILE_BYTES >> 9,
        half=OUTPUT_BYTES // 2,
        report_bytes=REPORT_BYTES,
    )
    clearing = _clearing(job.edits, checkpoint.tree)
    # Nor may anything compiled during set-up hide that a link leads to another file.
    links = [
        shlex.quote(f"{TREE}/{p}") for p, data in job.edits.items() if isinstance(data, Symlink)
    ]
    touching = [f"touch -c {link} 2>/dev/null || :" for link in links]
    unpacking = f"tar -xzf {ARCHIVE} -C /"
    return "\n".join(["set -e", _PRUNE, _LOOPBACK_UP, *clearing, unpacking, *touching, run])


def _clearing(edits: Mapping[str, bytes | None], tree: Path) -> Iterator[str]:
    """Commands that remove whatever is in an edit's way, never through a link."""
    for path, content in edits.items():
        folders = PurePosixPath(path).parents[:-1]
        in_the_way = [
            folder
            for folder in reversed(folders)
            if (tree / folder).is_symlink() or (tree / folder).is_file()
        ]
        if in_the_way and content is None:
            continue
        yield shlex.join(["rm", "-rf", f"{TREE}/{in_the_way[0] if in_the_way else path}"])
        if content is None:
            yield from (shlex.join(["prune", f"{TREE}/{folder}"]) for folder in folders)


@contextmanager
def _archive(file: IO[bytes]) -> Iterator[tarfile.TarFile]:
    with (
        gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as zipped,
        tarfile.open(fileobj=zipped, mode="w", format=tarfile.GNU_FORMAT) as archive,
    ):
        yield archive


def _member(path: str, time: int, mode: int) -> tarfile.TarInfo:
    member = tarfile.TarInfo(path.lstrip("/"))
    member.mtime, member.mode = time, mode
    return member


def _next_file(archive: tarfile.TarFile, limit: int) -> bytes:
    member = archive.next()
    content = archive.extractfile(member) if member and member.isfile() else None
    if not member or not content or member.size > limit:
        raise ValueError("not a job's result")
    return content.read()
