"""Confines a job with Landlock and seccomp, and decides the calls that Landlock can't judge."""

import _thread
import contextlib
import ctypes
import errno
import os
import socket
import struct

from . import family, sockets
from .call import AT_FDCWD, Call, as_int, refusal

_PR_SET_NO_NEW_PRIVS = 38
_CAPABILITY_VERSION = 0x20080522
_SET_MODE_FILTER = 1
# NEW_LISTENER, and WAIT_KILLABLE_RECV so that no signal repeats a call that was carried out.
_FILTER_FLAGS = 1 << 3 | 1 << 5
_LANDLOCK_RESTRICT_SELF = 446
_AT_SYMLINK_NOFOLLOW = 0x100

# Calls that change a file without opening it for writing. In order, their arguments are: a
# (d)escriptor to start from, a (p)ath or one whose (l)ink is not followed, (v)alues and (f)lags.
FILE_CALLS = {
    "chmod": ("chmod", "pv"),
    "fchmod": ("chmod", "dv"),
    "fchmodat": ("chmod", "dpv"),
    "chown": ("chown", "pvv"),
    "lchown": ("chown", "lvv"),
    "fchown": ("chown", "dvv"),
    "fchownat": ("chown", "dpvvf"),
    "truncate": ("truncate", "pv"),
    "utimensat": ("utime", "dpvf"),
}
# Calls whose first argument is the process that they act on.
PROCESS_CALLS = ("kill", "tkill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo", "prlimit64")

_libc = ctypes.CDLL(None, use_errno=True)


class Guard:
    def __init__(
        self, ruleset: int, program: bytes, numbers: dict[str, int], writable: list[str]
    ) -> None:
        self._ruleset = ruleset
        self._program = program
        self._seccomp = numbers["seccomp"]
        self._names = {number: name for name, number in numbers.items()}
        self._writable = writable
        self._ours, self._theirs = socket.socketpair()
        # The warden acts for the job, so it may do no more than the job, even as root.
        _checked(_libc.prctl(_PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
        header = ctypes.create_string_buffer(struct.pack("Ii", _CAPABILITY_VERSION, 0))
        _checked(_libc.capset(header, bytes(24)))

    def confine(self) -> None:
        """In the job's process, before it starts its program."""
        _checked(_libc.syscall(_LANDLOCK_RESTRICT_SELF, self._ruleset, 0))
        os.close(self._ruleset)
        code = ctypes.create_string_buffer(self._program)
        program = struct.pack("HP", len(self._program) // 8, ctypes.addressof(code))
        listener = _checked(_libc.syscall(self._seccomp, _SET_MODE_FILTER, _FILTER_FLAGS, program))
        socket.send_fds(self._theirs, [b"."], [listener])
        os.close(listener)

    def serve(self) -> None:
        """In the warden. Returns at once, and answers calls for as long as the warden lives."""
        self._theirs.close()
        for listener in socket.recv_fds(self._ours, 1, 1)[1]:
            _thread.start_new_thread(self._listen, (listener,))

    def _listen(self, listener: int) -> None:
        while True:
            # The caller may have been killed meanwhile.
            with contextlib.suppress(OSError):
                call = Call(listener)
                if self._names[call.number] == "connect":
                    # It may wait for a server that needs an answer first.
                    _thread.start_new_thread(self._answer, (call,))
                else:
                    self._answer(call)

    def _answer(self, call: Call) -> None:
        result: int | None = 0
        code = 0
        try:
            result = self._decide(call)
        except OSError as error:
            code = error.errno or errno.EINVAL
        except Exception:
            code = errno.EINVAL
        with contextlib.suppress(OSError):
            call.answer(result, code)

    def _decide(self, call: Call) -> int | None:
        name = self._names[call.number]
        if name == "socket":
            return sockets.create(call)
        if name == "connect":
            return sockets.connect(call, self._writable)
        if name in FILE_CALLS:
            return self._change_file(call, *FILE_CALLS[name])
        if not _is_own(as_int(call.arguments[0])):
            raise refusal(errno.ESRCH)
        return None

    def _change_file(self, call: Call, action: str, shape: str) -> int:
        given = dict(zip(shape, call.arguments, strict=False))
        values = [value for kind, value in zip(shape, call.arguments, strict=False) if kind == "v"]
        path = call.read_path(given.get("p") or given.get("l", 0))
        if not path and "d" not in given:
            raise refusal(errno.ENOENT)
        follow = "l" not in given and not given.get("f", 0) & _AT_SYMLINK_NOFOLLOW
        held = call.open_inside(self._writable, path, as_int(given.get("d", AT_FDCWD)), follow)
        file = f"/proc/self/fd/{held}"
        try:
            if action == "chmod":
                os.chmod(file, values[0] & 0o7777)
            elif action == "chown":
                os.chown(file, as_int(values[0]), as_int(values[1]))
            elif action == "truncate":
                os.truncate(file, values[0])
            else:
                times = call.read(values[0], struct.calcsize("4l")) if values[0] else None
                _checked(_libc.utimensat(AT_FDCWD, file.encode(), times, 0))
        finally:
            os.close(held)
        return 0


def _is_own(target: int) -> bool:
    """As kill(2) reads it. The job has its own session, so no group is partly its own."""
    if target < -1:
        for process in family.members():
            with contextlib.suppress(OSError):
                if os.getpgid(process) == -target:
                    return True
    return target == 0 or family.is_member(target)


def _checked(result: int) -> int:
    if result < 0:
        raise refusal(ctypes.get_errno())
    return result
