"""The remote sandbox, through the real client, does what the local one does."""

import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from fencewalk.errors import BadInput, CannotReview
from fencewalk.files import Executable, Regular, Symlink
from fencewalk.sandbox.interface import REPORT, SCRATCH, Job
from fencewalk.sandbox.nebius.sandbox import registry_url
from tests.support.contree import KEY

LISTING = 'find . -mindepth 1 | sort; find . -type f | sort | while read -r f; do cat "$f"; done'
EXECUTABLES = "find . -type f -perm -100"


def shell(script, **fields):
    return Job(("sh", "-c", script), **fields)


def test_jobs_give_the_same_results_as_in_the_local_sandbox(opened):
    to_a = Symlink(b"a.txt")
    jobs = [
        shell("echo out; echo err >&2; printf '\\377\\0'; exit 3"),
        shell("rm -r pkg; echo x > a.txt; touch /tmp/left ~/left"),
        shell(f"{LISTING}; {EXECUTABLES}; ls -A /tmp ~ | grep -x left; stat -c %Y a.txt"),
        shell(f"pwd | tee {REPORT}; ls", cwd="it's here"),
        shell(f"cat {SCRATCH}/in/put > {REPORT}", inputs={"in/put": bytes(range(256))}),
        shell('echo "$OWN $PASSED $LANG ${PATH%%:*}"', env={"OWN": "a 'b'\n$c", "PATH": "/my bin"}),
        Job(("printf", "%s|", "two words", "$HOME", "{braces}", "", "line\nbreak")),
        shell(f"{LISTING}; {EXECUTABLES}", edits={"run.sh": b"new", "new/deep/é.py": b""}),
        shell(LISTING, edits={"lone/only.py": None, "it's here/é $x.txt": b"1", "absent": None}),
        shell(LISTING, edits={"a.txt": None, "a.txt/inner": b"1", "pkg": b"2"}),
        shell(LISTING, edits={"link/mod.py": b"not through the link"}),
        shell(LISTING, edits={"link/mod.py": None}),
        shell(EXECUTABLES, edits={"run.sh": Regular(b""), "a.txt": Executable(b"")}),
        shell("cat link pkg; test link -nt run.sh", edits={"link": to_a, "pkg": to_a}),
        shell(LISTING, edits={"new": Symlink(b"pkg"), "new/mod.py": b"not through the link"}),
        shell("test a.txt -nt run.sh", edits={"a.txt": b""}),
        shell("kill -9 $$"),
        shell(f"ln -s /etc/hosts {REPORT}"),
        shell("sleep 600 & echo left behind"),
        shell("head -c 60000 /dev/zero"),
    ]
    remote, local = (
        [
            replace(result, duration=0, read=None)
            for result in opened(name, passed_env={"PASSED": "1"})(*jobs)
        ]
        for name in ("nebius", "bubblewrap")
    )
    assert (remote[0].exit_code, remote[0].output) == (3, b"out\nerr\n\xff\0")
    for job, there, here in zip(jobs, remote, local, strict=True):
        assert there == here, job


def test_a_job_past_its_time_is_stopped_and_its_report_kept(opened):
    [result] = opened()(shell("sleep 600", inputs={"report": b"begun"}, timeout=0.5))
    assert (result.timed_out, result.exit_code, result.cut_short) == (True, None, False)
    assert result.report == b"begun"


def test_long_output_loses_its_middle(opened):
    [result] = opened()(shell("seq 200000"))
    assert result.output.startswith(b"1\n2\n")
    assert result.output.endswith(b"\n200000\n")
    assert b"\n[output cut]\n" in result.output
    assert len(result.output) < 66_000


LARGE_REPORT = shell(f"head -c 11000000 /dev/urandom > {REPORT}")


def test_a_report_past_what_the_service_passes_on_is_downloaded(opened):
    [result] = opened()(LARGE_REPORT)
    assert (result.exit_code, len(result.report)) == (0, 11_000_000)


def test_a_job_can_serve_on_loopback_with_the_network_off(opened):
    serve = "s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname())"
    [result] = opened()(Job(("python", "-c", f"import socket; {serve}")))
    assert (result.exit_code, result.output) == (0, b"")


def test_no_image_is_kept_of_a_run_with_passed_variables_so_its_large_report_is_lost(opened):
    [result] = opened(passed_env={"PASSED": "for tests only"})(LARGE_REPORT)
    assert (result.exit_code, result.timed_out, result.report) == (None, False, b"")
    assert b"no whole result" in result.output


def test_only_the_set_up_has_a_network_unless_it_is_allowed(opened):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        reach = f"python -c 'import socket; socket.create_connection({listener.getsockname()})'"
        reach = reach.replace("'127.0.0.1'", '"127.0.0.1"')
        [closed] = opened(setup=f"{reach} && echo built > made")(shell(f"cat made; {reach}"))
        [allowed] = opened(network=True)(shell(reach))
    assert closed.output.startswith(b"built\n")
    assert (closed.exit_code, allowed.exit_code) == (1, 0)


def test_nothing_of_this_machine_is_sent_but_the_tree_and_the_passed_variables(
    opened, contree, monkeypatch, tmp_path
):
    monkeypatch.setenv("A_SECRET", "stays here")
    run = opened(setup="env > seen", passed_env={"PASSED": "for tests only"})
    at_set_up, in_job = run(shell("cat seen"), shell("env"))
    assert b"PASSED" not in at_set_up.output
    assert b"PASSED=for tests only" in in_job.output
    for private in (KEY, "stays here", str(tmp_path)):
        assert private not in str(contree.spawned)
    assert [request["disposable"] for request in contree.spawned] == [False, True, True]


def test_an_image_and_a_tree_are_sent_once(opened, contree):
    opened()
    opened()
    assert contree.routes.count("POST /images/import") == contree.routes.count("POST /files") == 1


@pytest.mark.parametrize(
    ("name", "url"),
    [
        ("python:3.12-slim", "docker.io/library/python:3.12-slim"),
        ("node", "docker.io/library/node:latest"),
        ("team/app:1", "docker.io/team/app:1"),
        ("docker.io/node@sha256:ab", "docker.io/library/node@sha256:ab"),
        ("images.example:5000/app", "images.example:5000/app:latest"),
    ],
)
def test_image_names_read_as_in_docker(name, url):
    assert registry_url(name) == f"docker://{url}"


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"image": None}, BadInput, "--image python"),
        ({"image": "no-such"}, CannotReview, "Cannot import no-such.*manifest unknown"),
        ({"setup": "seq 9999; echo no wheel >&2; false"}, CannotReview, "(?s)--setup.*no wheel$"),
    ],
)
def test_a_checkpoint_that_cannot_be_built_says_why(opened, arguments, error, message):
    with pytest.raises(error, match=message):
        opened(**arguments)


def test_a_set_up_that_hangs_is_stopped(opened, contree):
    contree.limits["instance_max_timeout"] = 1
    with pytest.raises(CannotReview, match="--setup did not end in 1 s"):
        opened(setup="sleep 600")


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        ("NEBIUS_API_KEY", "", BadInput),
        ("NEBIUS_API_KEY", "two words", BadInput),
        ("NEBIUS_API_KEY", "not-the-right-key", CannotReview),
        ("NEBIUS_PROJECT_ID", "", BadInput),
        ("FENCEWALK_SANDBOX_URL", "sandboxes", BadInput),
        ("FENCEWALK_SANDBOX_URL", "https://", BadInput),
    ],
)
def test_a_wrong_setting_is_named_but_not_shown(opened, monkeypatch, name, value, error):
    monkeypatch.setenv(name, value)
    with pytest.raises(error, match=name) as raised:
        opened()
    assert name != "NEBIUS_API_KEY" or not value or value not in str(raised.value)


def test_a_key_without_access_is_told_before_anything_is_sent(opened, contree):
    contree.permissions = dict.fromkeys(contree.permissions, False)
    with pytest.raises(CannotReview, match="Ask for access"):
        opened()
    assert contree.routes == ["GET /whoami"]


def test_without_the_extra_the_install_line_is_given():
    code = "import sys; sys.modules['contree_client'] = None; import fencewalk.sandbox.nebius"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert done.stderr.strip().endswith("pip install '.[nebius]'")
