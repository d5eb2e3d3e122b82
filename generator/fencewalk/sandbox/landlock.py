"""The sandbox for Linux without namespaces, as in a container: Landlock, with seccomp beside it."""

import errno
import functools
import glob
import os
import socket
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from fencewalk.sandbox.bubblewrap import NETWORK_FILES, SYSTEM_FILES, SYSTEM_FOLDERS
from fencewalk.sandbox.copy import Copy
from fencewalk.sandbox.interface import Job
from fencewalk.sandbox.plain import PlainSandbox
from fencewalk.sandbox.process import Launch

if TYPE_CHECKING:
    from landlockpy import Ruleset

# Before this version, no file could be moved from one folder to another.
OLDEST_ABI = 2
# Landlock refuses a file but can't hide it, and some programs fail on one that they can see.
_ALSO_READ = (
    "/proc", "/etc/passwd", "/etc/group", "/etc/hosts", "/etc/host.conf", "/etc/nsswitch.conf",
    "/etc/gai.conf", "/etc/python3*", "/etc/*/mime.types", "/etc/httpd/conf/mime.types",
    "/etc/*-release", "/etc/debian_version", "/etc/ld-musl-*", "/etc/crypto-policies",
)  # fmt: skip
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty")
# POSIX semaphores are files here, and multiprocessing needs them.
_SHARED_MEMORY = "/dev/shm"
# These would get past the other rules. Programs fall back, as they do on an old kernel.
_ABSENT_CALLS = (
    "io_uring_setup", "openat2", "pidfd_send_signal", "utime", "utimes", "futimesat",
    "add_key", "request_key", "keyctl", "mq_open", "mq_unlink", "shmget", "shmat", "shmctl",
    "msgget", "msgsnd", "msgrcv", "msgctl", "semget", "semop", "semtimedop", "semctl",
)  # fmt: skip
# By number, which is the same on every processor, as an older libseccomp lacks their names:
# fchmodat2, setxattrat, removexattrat and file_setattr.
_ABSENT_NEW_CALLS = (452, 463, 466, 469)
_ATTRIBUTE_CALLS = [f"{on}{verb}xattr" for on in ("", "l", "f") for verb in ("set", "remove")]


class LandlockSandbox(PlainSandbox):
    name = "landlock"
    isolated = True

    @staticmethod
    def problem() -> str | None:
        if not sys.platform.startswith("linux"):
            return "it runs only on Linux"
        import landlockpy

        try:
            if landlockpy.abi_version() < OLDEST_ABI:
                return "it needs Linux 5.19 or later, with Landlock switched on"
            import pyseccomp  # noqa: F401
        except RuntimeError:
            return "libseccomp is not installed"
        except OSError as error:
            return f"it is refused here ({error})"
        return None

    def launch(self, job: Job, copy: Copy) -> Launch:
        program, numbers = _seccomp_filter(self.checkpoint.network)
        ruleset = self._rulesets[copy.root].fileno()
        confinement = {
            "ruleset": ruleset,
            "program": program,
            "numbers": numbers,
            "writable": [str(copy.root)],
        }
        launch = self.under_warden(job, copy, confinement=confinement)
        return replace(launch, descriptors=(ruleset,))

    def set_up(self) -> None:
        system = [*SYSTEM_FOLDERS, *SYSTEM_FILES, *_ALSO_READ]
        system += NETWORK_FILES if self.checkpoint.network else ()
        places = [Path(found) for pattern in system for found in glob.glob(pattern)]
        # In containers, projects often lie under /usr/src.
        private = [self.checkpoint.checkout, Path.home(), self.folder.parent, Path("/usr/src")]
        readable = [*around(places, private), *filter(os.path.exists, self.checkpoint.mounts)]
        self._rulesets = {
            copy.root: self.resources.enter_context(_ruleset(readable, copy.root))
            for copy in self.copies
        }


def around(places: Iterable[Path], private: Sequence[Path]) -> Iterator[Path]:
    """`places` without the private folders in them. Landlock can only grant a folder whole."""
    private = [folder.resolve() for folder in private]
    for place in (place.resolve() for place in places):
        if place in private:
            continue
        if any(folder.is_relative_to(place) for folder in private):
            yield from around(
                (entry for entry in place.iterdir() if not entry.is_symlink()), private
            )
        else:
            yield place


def _ruleset(readable: Iterable[Path], writable: Path) -> "Ruleset":
    from landlockpy import AccessFS, AccessNet, Ruleset, Scope

    read = AccessFS.READ_FILE | AccessFS.EXECUTE
    use = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    # The warden judges sockets, the same on every kernel.
    rights = ~AccessFS.RESOLVE_UNIX
    ruleset = Ruleset(handled_fs=rights, handled_net=AccessNet.NONE, scoped=Scope.SIGNAL)
    for place in readable:
        ruleset.allow_path(place, read | AccessFS.READ_DIR if place.is_dir() else read)
    for device in filter(os.path.exists, _DEVICES):
        ruleset.allow_path(device, use | AccessFS.IOCTL_DEV)
    if os.path.isdir(_SHARED_MEMORY):
        ruleset.allow_path(_SHARED_MEMORY, use | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE)
    ruleset.allow_path(writable, rights)
    return ruleset


@functools.cache
def _seccomp_filter(network: bool) -> tuple[bytes, dict[str, int]]:
    """The compiled filter, and the numbers of the calls that the warden must know."""
    import pyseccomp as seccomp

    from fencewalk.sandbox.warden.guard import FILE_CALLS, PROCESS_CALLS

    def has(index: int, mask: int, value: int) -> seccomp.Arg:
        return seccomp.Arg(index, seccomp.MASKED_EQ, mask, value)

    rules, refuse = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EACCES)
    for absent in (*_ABSENT_CALLS, *_ABSENT_NEW_CALLS):
        rules.add_rule(seccomp.ERRNO(errno.ENOSYS), absent)
    for name in _ATTRIBUTE_CALLS:
        rules.add_rule(seccomp.ERRNO(errno.ENOTSUP), name)
    # Before Linux 6.2, Landlock lets a file be emptied by opening it without write access.
    for name, flags in (("open", 1), ("openat", 2)):
        for mode in (os.O_RDONLY, os.O_ACCMODE):
            rules.add_rule(refuse, name, has(flags, os.O_ACCMODE | os.O_TRUNC, mode | os.O_TRUNC))
    asked = [*FILE_CALLS, *([] if network else ["socket", "connect"])]
    for name in asked:
        rules.add_rule(seccomp.NOTIFY, name)
    for name in PROCESS_CALLS:
        rules.add_rule(seccomp.NOTIFY, name, seccomp.Arg(0, seccomp.NE, 0))
    if not network:
        # Each of these sends to an address with no `connect`.
        for kind in (socket.SOCK_DGRAM, socket.SOCK_RAW):
            rules.add_rule(refuse, "socketpair", has(1, 0xF, kind))
        for name, flags in (("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)):
            rules.add_rule(refuse, name, has(flags, socket.MSG_FASTOPEN, socket.MSG_FASTOPEN))
        rules.add_rule(refuse, "socketpair", seccomp.Arg(0, seccomp.NE, socket.AF_UNIX))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        program = file.read()
    names = [*asked, *PROCESS_CALLS, "seccomp"]
    return program, {name: seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) for name in names}
