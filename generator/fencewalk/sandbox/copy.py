"""One slot's disposable files. Between jobs only what a job touched is put back."""

import contextlib
import hashlib
import itertools
import os
import shutil
import stat
import sys
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from fencewalk.files import Executable, Regular, Symlink
from fencewalk.languages.conventions import BYTECODE_FOLDER
from fencewalk.sandbox.bytecode import source_of
from fencewalk.sandbox.interface import Job

# Every file of the checkpoint has this time and every other version a later one of its own, so
# that no cache that goes by a file's time and size can mistake one version for another.
CHECKPOINT_TIME = 1_577_836_800
# The access time of a file that nothing has read.
UNREAD_TIME = CHECKPOINT_TIME - 2
REPORT_BYTES = 64 << 20


@dataclass(frozen=True)
class Link:
    target: str


# By relative path, parents first: a file to copy, a link, or None for a folder.
Plan = Mapping[str, Path | Link | None]
_Stamp = tuple[int, int, int]


def plan_tree(tree: Path) -> dict[str, Path | Link | None]:
    return dict.fromkeys(("home", "tmp", "scratch")) | plan_copy(tree, "tree")


def plan_copy(source: Path, place: str) -> dict[str, Path | Link | None]:
    plan: dict[str, Path | Link | None] = {place: None}
    folders = [(str(source), place)]
    for folder, name in folders:
        for entry in os.scandir(folder):
            path = f"{name}/{entry.name}"
            if entry.is_symlink():
                plan[path] = Link(os.readlink(entry))
            elif entry.is_file():
                plan[path] = Path(entry)
            elif entry.is_dir() and entry.name != BYTECODE_FOLDER:
                plan[path] = None
                folders.append((entry.path, path))
    return plan


def plan_folder(path: str) -> dict[str, Path | Link | None]:
    """A real folder at `path`, whatever the tree has on the way to it."""
    parts = path.split("/")
    return dict.fromkeys("/".join(parts[:end]) for end in range(1, len(parts) + 1))


def plan_mirror(
    source: Path, path: str, seen_as: Path, caches: Sequence[Path], depth: int = 2
) -> dict[str, Path | Link | None]:
    """A writable folder of links to the entries of `source`, which the job sees at `seen_as`.

    Links are copied as they are, so one that leads to the repository leads to the copy.
    """
    plan = plan_folder(path)
    for entry in source.iterdir():
        inner = f"{path}/{entry.name}"
        if entry.is_symlink():
            plan[inner] = Link(os.readlink(entry))
        elif depth > 1 and entry not in caches and _holds_links(entry):
            plan |= plan_mirror(entry, inner, seen_as / entry.name, caches, depth - 1)
        else:
            plan[inner] = Link(str(seen_as / entry.name))
    return plan | {f"{path}/{cache.name}": None for cache in caches if cache.parent == source}


def _holds_links(folder: Path) -> bool:
    return folder.is_dir() and any(entry.is_symlink() for entry in folder.iterdir())


class Copy:
    def __init__(self, root: Path, plan: Plan) -> None:
        self.root = root
        self.tree = root / "tree"
        self.home = root / "home"
        self.tmp = root / "tmp"
        self.scratch = root / "scratch"
        self._plan = plan
        self._stamps: dict[str, _Stamp] = {}
        self._keep: Sequence[str] = ()
        self._inputs: dict[str, bytes] = {}
        self._edit_times = itertools.count(CHECKPOINT_TIME + 2, 2)
        # An edit that comes again has the same time, so what was compiled from it still holds.
        self._versions: dict[tuple[str, bytes], int] = defaultdict(self._edit_times.__next__)
        root.mkdir()
        self._notes_reads = _notes_reads(root)
        # The files of the tree, as the job finds them.
        self._unread: dict[str, _Stamp] = {}
        # Those of them that earlier jobs made.
        self._inherited: set[str] = set()
        self._ever_read: set[str] = set()

    def prepare(self, job: Job) -> None:
        inputs = {f"scratch/{path}": content for path, content in job.inputs.items()}
        # Most are the last job's too, and stay if it left them untouched.
        for path in self._inputs:
            if inputs.get(path) != self._inputs[path]:
                self._stamps.pop(path, None)
        self._inputs = inputs
        self._restore()
        self._keep = job.keep
        for path, content in job.edits.items():
            self._write(f"tree/{path}", content)
        for path, content in job.edits.items():
            # A link that now leads to another file is another version of that path.
            if isinstance(content, Symlink):
                target = Path(os.path.realpath(self.tree / path))
                if target.is_relative_to(self.tree) and os.path.isfile(target):
                    self._set_time(target, next(self._edit_times))
        for path, content in inputs.items():
            if path not in self._inherited:
                self._write(path, content)
                # A time that follows from the content lets later jobs use this one's bytecode.
                self._set_time(self.root / path, zlib.crc32(content) >> 1)
                self._stamps[path] = _stamp((self.root / path).lstat())

    def read_report(self) -> bytes:
        """A job could put a link or a pipe in the report's place, even while we look."""
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.callback(os.close, folder := os.open(self.scratch, flags | os.O_DIRECTORY))
            stack.callback(os.close, report := os.open("report", flags, dir_fd=folder))
            if stat.S_ISREG(os.fstat(report).st_mode):
                return stack.enter_context(open(report, "rb", closefd=False)).read(REPORT_BYTES)
        return b""

    def files_read(self) -> frozenset[str] | None:
        """By the last job. The kernel's access times tell, whichever process read.

        A touched file counts as read, and so does an empty one, whose size says all. Bytecode
        stands for its source, and a kept file of another kind for all that any job has read.
        """
        if not self._notes_reads:
            return None
        touched = [path for path in self._unread if not self._is_unread(path)]
        read = {source_of(path.removeprefix("tree/")) for path in touched}
        self._ever_read |= read
        is_opaque = any(source_of(path) == path for path in self._inherited.intersection(touched))
        return frozenset(self._ever_read if is_opaque else read)

    def _is_unread(self, path: str) -> bool:
        with contextlib.suppress(OSError):
            status = os.lstat(f"{self.root}/{path}")
            if _stamp(status) == self._unread[path]:
                return status.st_atime == UNREAD_TIME and status.st_size > 0
        return False

    def _restore(self) -> None:
        present: set[str] = set()
        self._unread = {}
        self._sweep(str(self.root), "", present)
        self._inherited = present.difference(self._plan)
        for path, source in self._plan.items():
            if path in present:
                continue
            target = self.root / path
            if source is None:
                target.mkdir()
            elif isinstance(source, Link):
                target.symlink_to(source.target)
            else:
                shutil.copy(source, target)
                self._set_time(target, CHECKPOINT_TIME)
            self._stamps[path] = _stamp(target.lstat())

    def _sweep(self, folder: str, prefix: str, present: set[str]) -> bool:
        """Removes all that is neither untouched nor kept. Says whether anything is left."""
        before = len(present)
        for entry in list(os.scandir(folder)):
            path = prefix + entry.name
            status = entry.stat(follow_symlinks=False)
            if stat.S_ISDIR(status.st_mode):
                if stat.S_IMODE(status.st_mode) != 0o755:
                    os.chmod(entry, 0o755)
                left = self._sweep(entry.path, path + "/", present)
                planned = path in self._plan
                if planned and self._plan[path] is not None:
                    shutil.rmtree(entry)
                elif planned or left:
                    present.add(path)
                else:
                    os.rmdir(entry)
            elif self._stamps.get(path) == _stamp(status) or (
                stat.S_ISREG(status.st_mode) and self._is_kept(path)
            ):
                self._keep_file(path, status)
                present.add(path)
            else:
                os.unlink(entry)
        return len(present) > before

    def _keep_file(self, path: str, status: os.stat_result) -> None:
        if path.startswith("tree/") and stat.S_ISREG(status.st_mode):
            if self._notes_reads and status.st_atime != UNREAD_TIME:
                file = f"{self.root}/{path}"
                os.utime(file, ns=(UNREAD_TIME * 10**9, status.st_mtime_ns))
                status = os.lstat(file)
            self._unread[path] = _stamp(status)
        self._stamps[path] = _stamp(status)

    def _is_kept(self, path: str) -> bool:
        if path in self._plan or not any(map(PurePosixPath(path).match, self._keep)):
            return False
        if path.startswith("scratch/"):
            return path not in self._inputs and source_of(path) in self._inputs
        # Not in a folder that the job made: that would leave the folder behind.
        return path.startswith("home/.cache/") or (
            path.startswith("tree/") and path.rsplit("/", 2)[0] in self._plan
        )

    def _write(self, path: str, content: bytes | None) -> None:
        """Never through a link: the tree is the change's, and a link could lead anywhere."""
        target = self.root
        *folders, name = path.split("/")
        if ".." in folders:
            raise ValueError(f"{path} leaves the copy")
        for folder in folders:
            target /= folder
            if target.is_symlink() or target.is_file():
                if content is None:
                    return
                target.unlink()
            target.mkdir(exist_ok=True)
        target /= name
        mode = mode_of(content, target)
        self._unread.pop(path, None)
        if target.is_dir() and not target.is_symlink():
            shutil.rmtree(target)
        else:
            target.unlink(missing_ok=True)
        if content is None:
            self._prune(target.parent)
        elif isinstance(content, Symlink):
            target.symlink_to(os.fsdecode(content))
        else:
            target.write_bytes(content)
            target.chmod(mode)
            self._set_time(target, self._versions[path, hashlib.sha256(content).digest()])

    def _set_time(self, file: Path, moment: int) -> None:
        os.utime(file, (UNREAD_TIME, moment))
        if (path := str(file).removeprefix(f"{self.root}/")).startswith("tree/"):
            self._unread[path] = _stamp(file.lstat())

    def _prune(self, folder: Path) -> None:
        """As git does. An empty folder could still be imported as a package."""
        while folder != self.tree and {entry.name for entry in folder.iterdir()} <= {
            BYTECODE_FOLDER
        }:
            shutil.rmtree(folder)
            folder = folder.parent


def mode_of(content: bytes | None, replaced: Path) -> int:
    """Content that names no mode gets that of the file it replaces."""
    if isinstance(content, Regular | Executable):
        return 0o755 if isinstance(content, Executable) else 0o644
    return 0o755 if os.path.isfile(replaced) and os.access(replaced, os.X_OK) else 0o644


def _notes_reads(folder: Path) -> bool:
    """A file system may keep no access times, or copy a file without reading it."""
    if sys.platform != "linux":
        return False
    with tempfile.TemporaryFile(dir=folder) as one, tempfile.TemporaryFile(dir=folder) as other:
        os.write(file := one.fileno(), bytes(size := 1 << 16))
        for read in (
            lambda: os.pread(file, 1, 0),
            lambda: os.copy_file_range(file, other.fileno(), size, 0),
        ):
            os.utime(file, (UNREAD_TIME, CHECKPOINT_TIME))
            with contextlib.suppress(OSError, AttributeError):
                read()
            if os.fstat(file).st_atime == UNREAD_TIME:
                return False
    return True


def _stamp(status: os.stat_result) -> _Stamp:
    # A job can set a file's modification time, but never its change time.
    return status.st_ino, status.st_ctime_ns, status.st_mtime_ns
