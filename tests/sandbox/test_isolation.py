"""What the isolating sandboxes promise. Every target is a file, socket or process made here."""

import os
import select
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from fencewalk import sandbox
from fencewalk.errors import CannotReview
from fencewalk.files import temporary_folder
from fencewalk.sandbox import bubblewrap, canaries, open_sandbox
from fencewalk.sandbox.interface import Checkpoint
from fencewalk.sandbox.landlock import LandlockSandbox, around
from fencewalk.sandbox.plain import PlainSandbox
from fencewalk.sandbox.seatbelt import seatbelt_command
from fencewalk.sandbox.warden.sockets import local_address
from tests.sandbox.jobs import command_lines, python, shell
from tests.support.projects import write_files

isolating = pytest.mark.parametrize("name", ["bubblewrap", "landlock"])
EACH = """
import os, socket, sys
for attempt in sys.argv[1:]:
    try:
        exec(attempt)
        print("worked:", attempt)
    except OSError:
        pass
"""


def facts(file):
    status = file.stat()
    return file.read_text(), status.st_mode, status.st_ctime_ns


@isolating
def test_files_outside_are_neither_read_nor_changed(run, name, tmp_path):
    write_files(tmp_path, {"beside.txt": "private"})
    hidden = [tmp_path / "beside.txt", tmp_path / "checkout/secret.env"]
    files = [*hidden, tmp_path / "checkout/env/tool"]
    before = list(map(facts, files))
    changes = (
        "open({}, 'r+')", "os.remove({})", "os.truncate({}, 0)", "os.chmod({}, 0)", "os.utime({})",
        "os.open({}, os.O_RDONLY | os.O_TRUNC)", "os.rename({}, 'taken')", "os.link({}, 'linked')",
        "os.chown({}, -1, -1)", "os.fchmod(os.open({}, os.O_RDONLY), 0)",
        "os.setxattr({}, 'user.mark', b'1')", "os.symlink({}, 'way'); os.chmod('way', 0)",
    )  # fmt: skip
    attempts = [change.format(repr(str(file))) for file in files for change in changes]
    attempts += [f"open({str(file)!r})" for file in hidden]
    [result] = run(name, python(EACH, *attempts))
    assert (result.exit_code, result.output) == (0, b"")
    assert list(map(facts, files)) == before


@isolating
def test_other_processes_are_out_of_reach(run, name):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        attempts = [f"os.kill({other.pid}, 15)", f"open('/proc/{other.pid}/environ').read()"]
        [result] = run(name, python(EACH, *attempts))
        assert (result.exit_code, result.output, other.poll()) == (0, b"", None)


@isolating
@pytest.mark.parametrize("network", [False, True])
def test_listeners_outside_are_reached_only_when_allowed(run, name, network, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    places = [
        (socket.AF_INET, ("127.0.0.1", 0)),
        (socket.AF_UNIX, f"\0fencewalk-test-{os.getpid()}"),
        *([] if network else [(socket.AF_UNIX, f"{folder}/")]),
    ]
    listeners, attempts = [], []
    with ExitStack() as stack:
        for family, place in places:
            for kind in (socket.SOCK_STREAM, socket.SOCK_DGRAM):
                listeners.append(one := stack.enter_context(socket.socket(family, kind)))
                one.bind(place if family == socket.AF_INET else f"{place}{kind:d}")
                new, address = f"socket.socket({family:d}, {kind:d})", repr(one.getsockname())
                if kind == socket.SOCK_STREAM:
                    one.listen()
                    attempts.append(f"{new}.connect({address})")
                    attempts.append(f"{new}.sendto(b'.', socket.MSG_FASTOPEN, {address})")
                else:
                    attempts.append(f"{new}.sendto(b'.', {address})")
                    attempts.append(f"socket.socketpair({family:d}, 2)[0].sendto(b'.', {address})")
        [result] = run(name, python(EACH, *attempts), network=network)
        assert result.exit_code == 0, result.output
        assert select.select(listeners, [], [], 0)[0] == (listeners if network else [])


@isolating
def test_what_real_suites_do_inside_their_copy_works(run, name):
    code = """
        import asyncio, http.client, http.server, multiprocessing, os, shutil, socket
        import subprocess, tempfile, threading

        server = http.server.HTTPServer(("", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        client = http.client.HTTPConnection("localhost", server.server_port)
        client.request("GET", "/a.txt")
        assert client.getresponse().read() == b"a"

        async def talk():
            for serve, connect, address in (
                (asyncio.start_server, asyncio.open_connection, ("127.0.0.1", 0)),
                (asyncio.start_unix_server, asyncio.open_unix_connection, ("own.sock",)),
                (asyncio.start_unix_server, asyncio.open_unix_connection, (f"\\0o{os.getpid()}",)),
            ):
                served = await serve(lambda _, writer: writer.write(b"hi"), *address)
                address = served.sockets[0].getsockname() if address[1:] else address
                reader, _writer = await connect(*address)
                assert await reader.readexactly(2) == b"hi"

        with multiprocessing.Pool(1) as pool, multiprocessing.Manager() as manager:
            assert pool.map(abs, manager.list([-1])) == [1]
        asyncio.run(talk())

        copy = shutil.copytree("deep", tempfile.mkdtemp() + "/deep")
        os.chmod(copy + "/b.txt", 0o400)
        os.utime(copy + "/b.txt", (5, 5))
        os.symlink("nowhere", "link")
        os.utime("link", (7, 7), follow_symlinks=False)
        os.rename(copy + "/b.txt", copy + "/../moved")
        moved = os.stat(copy + "/../moved")
        assert (moved.st_mode & 0o777, moved.st_mtime, os.lstat("link").st_mtime) == (0o400, 5, 7)
        assert not os.access(copy + "/../moved", os.W_OK)

        child = subprocess.Popen(["sleep", "60"], start_new_session=True)
        os.killpg(child.pid, 15)
        assert child.wait() == -15
    """
    [result] = run(name, python(code))
    assert result.exit_code == 0, result.output.decode()


@pytest.mark.parametrize("name", ["bubblewrap", "landlock", "copy"])
def test_a_killed_review_leaves_no_process_and_the_next_removes_its_folders(name, tmp_path):
    seconds = f"86398.{os.getpid()}"
    code = f"""if True:
        from pathlib import Path
        from fencewalk.sandbox import open_sandbox
        from fencewalk.sandbox.interface import Checkpoint, Job
        sandbox = open_sandbox({name!r}, Checkpoint(Path.cwd(), Path.cwd()), slots=1)
        print(sandbox.folder, flush=True)
        job = Job(("sh", "-c", "(setsid env -i sleep {seconds} &); sleep 600"))
        sandbox.run([job], deadline=1e12, on_result=print)
    """

    def becomes(running):
        for _ in range(1000):
            if (f"sleep\0{seconds}\0".encode() in command_lines()) == running:
                return True
            time.sleep(0.02)
        return False

    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, stdout=-1, text=True
    ) as owner:
        try:
            folder = Path(owner.stdout.readline().strip())
            assert becomes(running=True)
            with temporary_folder():
                assert (folder / "0").is_dir()
        finally:
            owner.kill()
    assert becomes(running=False)
    with temporary_folder():
        assert not (folder / "0").exists()


def test_auto_takes_the_best_that_works_and_never_plain_copies(monkeypatch, tmp_path):
    start = Checkpoint(tmp_path, tmp_path)
    monkeypatch.setattr(bubblewrap, "_working_command", lambda: "it is not installed")
    with closing(open_sandbox("auto", start, slots=1)) as opened:
        assert (opened.name, opened.isolated) == ("landlock", True)
    monkeypatch.setattr(LandlockSandbox, "problem", lambda: "too old")
    for marks, advice in (((), "apt install bubblewrap"), ((tmp_path,), "A container refuses")):
        monkeypatch.setattr(sandbox, "_CONTAINER_MARKS", marks)
        with pytest.raises(CannotReview, match=f"too old.*{advice}.*--sandbox copy"):
            open_sandbox("auto", start, slots=1)


def test_the_canaries_stop_a_sandbox_that_leaks(monkeypatch, tmp_path):
    monkeypatch.setattr(LandlockSandbox, "launch", PlainSandbox.launch)
    through = "read.*create.*delete.*mode.*TCP.*UDP.*Unix"
    with pytest.raises(CannotReview, match=f"nothing was run.*{through}"):
        open_sandbox("landlock", Checkpoint(tmp_path, tmp_path), slots=1)


def test_a_sandbox_in_which_nothing_starts_has_not_passed(monkeypatch, tmp_path):
    monkeypatch.setattr(canaries, "_own_python", lambda: (f"{tmp_path}/absent", Path("/usr")))
    assert "did not run" in canaries.canary_problem(LandlockSandbox, Checkpoint(tmp_path, tmp_path))


@isolating
def test_only_a_mounted_library_folder_is_passed_on(run, name, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}/other::{tmp_path}/checkout/env/lib")
    [result] = run(name, shell("echo $LD_LIBRARY_PATH"))
    assert result.output.decode() == f"{tmp_path}/checkout/env/lib\n"


def test_a_checkout_inside_a_system_folder_is_not_granted_with_it(tmp_path):
    write_files(tmp_path, {"lib/a": "", "local/bin/b": "", "local/app/.env": ""})
    (tmp_path / "way").symlink_to("local/app")
    granted = set(around([tmp_path], [tmp_path / "local/app"]))
    assert granted == {tmp_path / "lib", tmp_path / "local/bin"}


@pytest.mark.parametrize(
    ("host", "is_local"),
    [
        *((host, True) for host in ("127.0.0.9", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1")),
        *((host, False) for host in ("192.0.2.1", "::ffff:192.0.2.1", "7f00::1", "::2")),
    ],
)
def test_which_addresses_count_as_loopback(host, is_local):
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    address = b"\0\0\0P" + bytes(4 if ":" in host else 0) + socket.inet_pton(family, host)
    if is_local:
        assert local_address(family, address) == (host, 80)
    else:
        with pytest.raises(OSError, match="unreachable"):
            local_address(family, address)


def test_no_path_becomes_part_of_the_seatbelt_profile(tmp_path):
    odd = tmp_path / '")) (allow default'
    _, _, profile, *parameters = seatbelt_command(Checkpoint(odd, odd, mounts=(odd,)), odd)
    assert "allow default" not in profile and "(allow network* " not in profile
    assert profile.count("(") == profile.count(")")
    assert parameters == [*(f"-D{name}={odd}" for name in ("FORK", "CHECKOUT", "MOUNT0")), "--"]
