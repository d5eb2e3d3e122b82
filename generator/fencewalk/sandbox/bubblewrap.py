"""The default sandbox: its own namespaces, with only the system and the project in sight."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from fencewalk.sandbox.bytecode import gather_bytecode
from fencewalk.sandbox.copy import CHECKPOINT_TIME, Copy, Plan, plan_folder, plan_mirror
from fencewalk.sandbox.interface import SCRATCH, Job
from fencewalk.sandbox.local import LocalSandbox
from fencewalk.sandbox.process import USER, Launch

HOME = f"/home/{USER}"
SYSTEM_FOLDERS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
# Named one by one: the rest of /etc can hold credentials.
SYSTEM_FILES = (
    "/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime", "/etc/mime.types",
    "/etc/os-release", "/etc/protocols", "/etc/services", "/etc/ssl/certs", "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust", "/etc/timezone",
    "/var/cache/fontconfig", "/sys/devices/system/cpu",
)  # fmt: skip
NETWORK_FILES = ("/etc/hosts", "/etc/resolv.conf", "/etc/nsswitch.conf")
# A new /proc is refused inside another sandbox, which then lends its own.
_PROC_CHOICES = (("--proc", "/proc"), ("--ro-bind", "/proc", "/proc"))
# Where a mount with caches really sits, under the folder of links that stands in for it.
_BEHIND = ".read-only"


class BubblewrapSandbox(LocalSandbox):
    name = "bubblewrap"
    isolated = True

    @staticmethod
    def problem() -> str | None:
        found = _working_command()
        return found if isinstance(found, str) else None

    def set_up(self) -> None:
        self._command = [*_working_command(), *self._identity(), *self._network()]

    def plan_bytecode(self) -> Plan:
        tree, checkout = self.checkpoint.tree, self.checkpoint.checkout
        plan: dict[str, Path | None] = {}
        for path, file in gather_bytecode(tree, checkout, self.folder, CHECKPOINT_TIME).items():
            plan |= {os.path.dirname(f"tree/{path}"): None, f"tree/{path}": file}
        return plan

    def plan_mount(self, mount: Path, path: str) -> Plan:
        if (place := self._place_of(mount)) == mount:
            return plan_folder(path)
        mirror = plan_mirror(mount, path, place, self.checkpoint.caches)
        return mirror | plan_folder(f"{path}/{_BEHIND}/{mount.name}")

    def launch(self, job: Job, copy: Copy) -> Launch:
        checkout, mounts = self.checkpoint.checkout, sorted(self.checkpoint.mounts)
        argv = [*self._command, "--bind", copy.tmp, "/tmp", "--bind", copy.home, HOME]
        for mount in mounts:
            if not mount.is_relative_to(checkout) and not _in_system(mount):
                argv += ["--ro-bind-try", mount, mount]
        argv += ["--bind", copy.tree, checkout, "--bind", copy.scratch, SCRATCH]
        for mount in mounts:
            if mount.is_relative_to(checkout):
                argv += ["--ro-bind-try", mount, self._place_of(mount)]
        for cache in self.checkpoint.caches:
            if not cache.is_relative_to(checkout) and cache.is_dir():
                argv += ["--tmpfs", cache]
        argv += ["--dir", "/var/tmp", "--chdir", checkout / job.cwd, "--", *job.argv]
        env = self.environment(job.env, home=HOME, tmp="/tmp")
        return Launch([str(argument) for argument in argv], env)

    def _place_of(self, mount: Path) -> Path:
        """A read-only mount can't take a cache folder that it does not have yet."""
        has_caches = any(cache.parent == mount for cache in self.checkpoint.caches)
        return mount / _BEHIND / mount.name if has_caches else mount

    def _identity(self) -> list[str]:
        user, group = _user_and_group()
        files = {
            "passwd": f"root:x:0:0::/root:/bin/sh\n{USER}:x:{user}:{group}::{HOME}:/bin/sh\n",
            "group": f"root:x:0:\n{USER}:x:{group}:\n",
            "hosts": f"127.0.0.1 localhost {USER}\n::1 localhost\n",
        }
        arguments = ["--hostname", USER]
        for name, text in files.items():
            (self.folder / name).write_text(text)
            arguments += ["--ro-bind", str(self.folder / name), f"/etc/{name}"]
        return arguments

    def _network(self) -> list[str]:
        return ["--share-net", *_read_only(NETWORK_FILES)] if self.checkpoint.network else []


@functools.cache
def _working_command() -> list[str] | str:
    """The start of a command that works here, or why none does."""
    if not sys.platform.startswith("linux"):
        return "it runs only on Linux"
    if not (program := shutil.which("bwrap")):
        return "it is not installed"
    user, group = _user_and_group()
    # Without --cap-drop, root could remount a read-only bind.
    command = [program, "--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent"]
    command += ["--uid", str(user), "--gid", str(group), "--dev", "/dev"]
    for folder in SYSTEM_FOLDERS:
        link = os.path.islink(folder)
        command += ["--symlink", os.readlink(folder), folder] if link else _read_only([folder])
    command += _read_only(SYSTEM_FILES)
    for proc in _PROC_CHOICES:
        tried = subprocess.run(
            [*command, *proc, "/bin/sh", "-c", ":"], capture_output=True, text=True, check=False
        )
        if tried.returncode == 0:
            return [*command, *proc]
    return f"it is refused here ({tried.stderr.strip() or f'exit status {tried.returncode}'})"


def _user_and_group() -> tuple[int, int]:
    """Never root: tests behave as for an ordinary user, and can start a sandbox of their own."""
    return os.getuid() or 1000, os.getgid() or 1000


def _read_only(paths: Sequence[str]) -> list[str]:
    return [word for path in paths if os.path.exists(path) for word in ("--ro-bind", path, path)]


def _in_system(path: Path) -> bool:
    return any(path.is_relative_to(folder) for folder in SYSTEM_FOLDERS)
