import os
import py_compile
import sys
import time

import pytest

from fencewalk.errors import CannotReview
from fencewalk.sandbox import require_posix
from fencewalk.sandbox.bytecode import gather_bytecode, source_of
from fencewalk.sandbox.interface import REPORT, SCRATCH, Job
from fencewalk.sandbox.process import OUTPUT_BYTES
from tests.sandbox.jobs import PYTHON, command_lines, shell
from tests.support.projects import write_files

every = pytest.mark.parametrize("name", ["bubblewrap", "landlock", "copy"])


@every
def test_a_job_sees_its_edits_and_inputs_and_hands_back_a_report(run, name):
    edits = {"a.txt": None, "deep/new/c.txt": b"c"}
    script = f"cat b.txt new/c.txt {SCRATCH}/in ../env/tool; ls ..; echo done > {REPORT}; exit 7"
    [result] = run(name, shell(script, cwd="deep", edits=edits, inputs={"in": b"i"}))
    assert (result.exit_code, result.output, result.report) == (7, b"bcitooldeep\nenv\n", b"done\n")


@every
def test_no_run_sees_what_another_left(run, name):
    look = shell("find . $HOME $TMPDIR -name 'left*'; cat a.txt deep/b.txt")
    mess = shell(
        "cp -p a.txt $HOME/left; echo -n X > a.txt; touch -r $HOME/left a.txt; touch $TMPDIR/left;"
        "rm -r deep; mkdir -p left/in; chmod 0 left; ln -s / deep",
        edits={"left.py": b""},
    )
    assert [result.output for result in run(name, look, mess, look)][::2] == [b"ab", b"ab"]


@every
def test_a_job_sees_only_its_own_inputs_as_they_were_given(run, name):
    look = f"cd {SCRATCH}; cat in/*"
    inputs = {"in/a": b"a", "in/b": b"b", "in/c": b"c", "in/d": b"d", "in/e": b"e"}
    mess = shell(f"{look}; echo -n X > in/a; rm in/b", inputs=inputs)
    other = {"in/a": b"a", "in/b": b"b", "in/c": b"C", "in/d": b"d"}
    assert [one.output for one in run(name, mess, shell(look, inputs=other))] == [b"abcde", b"abCd"]


@every
def test_only_kept_files_outlive_a_job(run, name):
    make = shell("mkdir deep/cache; touch deep/cache/x.pyc deep/cache/y", keep=("cache/*.pyc",))
    assert run(name, make, shell("ls deep/cache"))[1].output == b"x.pyc\n"


@every
def test_a_result_names_the_files_that_were_read(run, name):
    copy = shell("cp deep/b.txt $HOME")
    results = run(name, copy, shell("ls -l . deep; test -f a.txt"), shell("cat a.txt"), copy)
    if results[0].read is None:
        pytest.skip("this file system does not note reads")
    assert [one.read for one in results] == [{"deep/b.txt"}, set(), {"a.txt"}, {"deep/b.txt"}]


@pytest.mark.parametrize(("kept", "source"), [("m.cpython-311.pyc", "m.py"), ("m.pyc", "a.txt")])
def test_a_kept_file_stands_for_what_it_may_be_made_of(run, kept, source):
    make = shell(f"mkdir __pycache__; cp a.txt __pycache__/{kept}", keep=("*.pyc",))
    _, used = run("copy", make, shell(f"cat __pycache__/{kept}"))
    assert used.read is None or source in used.read


def test_each_version_of_a_file_has_a_time_of_its_own(run):
    edits = [{}, {"a.txt": b"1"}, {"a.txt": b"2"}, {"a.txt": b"1"}, {}]
    results = run("copy", *(shell("date -r a.txt +%s", edits=one) for one in edits))
    times = [result.output for result in results]
    assert [times.index(one) for one in times] == [0, 1, 2, 1, 0]


@pytest.mark.parametrize("state", ["current", "edited", "other version", "committed"])
def test_only_bytecode_of_the_reviewed_text_is_lent(tmp_path, state):
    tree, checkout = tmp_path / "a/tree", tmp_path / "a/checkout"
    write_files(tree, {"m.py": "x = 2" if state in ("edited", "other version") else "x = 1"})
    write_files(checkout, {"m.py": "x = 1"})
    time.sleep(0.02)  # For the file system's clock to tick.
    py_compile.compile(
        checkout / "m.py", invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP
    )
    if state == "edited":
        before = (checkout / "m.py").stat()
        write_files(checkout, {"m.py": "x = 2"})
        os.utime(checkout / "m.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    if state == "committed":
        (tree / "__pycache__").mkdir()
    lent = gather_bytecode(tree, checkout, tmp_path, 7)
    assert [source_of(path) for path in lent] == ["m.py"] * (state == "current")


@every
def test_the_environment_holds_only_what_was_passed(run, name, monkeypatch):
    monkeypatch.setenv("NEBIUS_API_KEY", "secret")
    [result] = run(name, shell("env"), passed_env={"DATABASE": "here"})
    assert b"DATABASE=here" in result.output
    assert b"secret" not in result.output


@every
def test_a_timeout_ends_even_a_detached_child(run, name, tmp_path):
    mark = f"86399.{os.getpid()}{len(name)}"
    [result] = run(name, shell(f"setsid sleep {mark} & sleep {mark}", timeout=1))
    assert (result.timed_out, result.exit_code) == (True, None)
    for _ in range(200):
        if not (left := [line for line in command_lines() if mark.encode() in line]):
            break
        time.sleep(0.05)
    assert left == []


@every
def test_past_the_deadline_a_job_is_cut_short_not_timed_out(run, name):
    results = run(name, shell("sleep 600"), shell("true"), seconds=0.2)
    assert [(result.cut_short, result.timed_out) for result in results] == [(True, False)] * 2


@every
def test_output_and_memory_are_capped(run, name):
    loud = shell("echo first; yes | head -c 3000000; echo last")
    output, memory = run(name, loud, Job((PYTHON, "-c", "bytearray(5 << 30)")))
    assert len(output.output) < OUTPUT_BYTES + 100
    assert output.output.startswith(b"first") and output.output.endswith(b"last\n")
    assert b"MemoryError" in memory.output


@every
def test_links_lead_neither_edits_out_nor_files_in(run, name, tmp_path):
    (tmp_path / "tree" / "way").symlink_to(tmp_path / "checkout")
    job = shell(f"ln -s {tmp_path}/checkout/secret.env {REPORT}", edits={"way/secret.env": b"lost"})
    assert run(name, job)[0].report == b""
    assert (tmp_path / "checkout" / "secret.env").read_text() == "key"


def test_windows_is_pointed_to_wsl(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(CannotReview, match="WSL"):
        require_posix()
