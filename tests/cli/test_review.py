import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fencewalk.cli import COMMANDS, main
from fencewalk.cli.summary import print_summary
from fencewalk.record import load, save
from fencewalk.record.claim import ExistingTest
from fencewalk.render.view import View
from tests.support.projects import commit, fencewalk, lean_python, make_repo, write_files
from tests.support.records import claim_record, every_record, gap_record

GRADE = "def grade(score):\n    return score >= 50\n"
TESTS = "from grades import grade\ndef test_grade():\n    assert grade(90) and not grade(10)\n"


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path, {"grades.py": ""}, {"test_grades.py": TESTS})


def contents(folder):
    files = (path for path in folder.rglob("*") if ".fencewalk" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in files}


def test_with_no_arguments_it_reviews_uncommitted_work_and_changes_nothing(repo):
    write_files(repo, {"grades.py": GRADE})
    before = contents(repo)
    active = {"VIRTUAL_ENV": lean_python().removesuffix("/bin/python")}
    done = fencewalk("review", cwd=repo, env=active)
    assert done.returncode == 0, done.stderr
    assert "grades.py:2" in done.stdout and "grade(50)" in done.stdout
    assert "against main" in done.stderr and "Python 3" in done.stderr
    assert (repo / done.stdout.split()[-1]).is_file()
    assert contents(repo) == before
    flags = ["--fail-on", "finding", "--skip", "witness"]
    assert fencewalk("review", *flags, cwd=repo, env=active).returncode == 1


def test_a_reader_that_leaves_loses_nothing(repo):
    write_files(repo, {"grades.py": GRADE})
    save(gap_record(), repo / "r.json")
    reader, writer = os.pipe()
    os.close(reader)
    flags = ["--python", lean_python(), "--skip", "gaps", "--out", "r.json"]
    command = [sys.executable, "-m", "fencewalk", "review", *flags]
    status = subprocess.call(command, cwd=repo, stdout=writer, stderr=writer)
    os.close(writer)
    record = load(repo / "r.json")
    assert (status, record.status) == (0, "complete")
    assert (repo / ".fencewalk/pages" / record.id / "index.html").is_file()


def test_ctrl_c_still_writes_the_record(repo):
    commit(repo, {"grades.py": GRADE, "test_slow.py": "import time\ndef test_a(): time.sleep(600)"})
    command = [
        sys.executable,
        "-m",
        "fencewalk",
        "review",
        "--python",
        lean_python(),
        "--out",
        "r.json",
    ]
    with subprocess.Popen(
        command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "Running the tests" in line)
        process.send_signal(signal.SIGTERM)
        assert "Traceback" not in process.stderr.read()
        assert process.stdout.read().strip().startswith("The review was interrupted.")
    record = load(repo / "r.json")
    assert (process.returncode, record.status) == (130, "interrupted")
    assert {mutant.status for mutant in record.mutants} == {"not_run"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--base", "nowhere"], "nowhere"),
        (["--patch", "test_grades.py"], "patch"),
        (["--patch", "a", "--head", "b"], "not both"),
        (["--issue", "absent.md"], "absent.md"),
        (["--budget", "nan"], "--budget"),
        (["--pass-env", "NEVER_SET"], "export NEVER_SET"),
        (["--image", "python"], "--sandbox nebius"),
        (["--out", "."], "--out"),
        (["--out", "test_grades.py"], "no record"),
        ([".."], "git"),
    ],
)
def test_bad_input_names_the_way_out(repo, monkeypatch, arguments, message):
    monkeypatch.chdir(repo)
    done = CliRunner().invoke(main, ["review", *arguments])
    assert done.exit_code == 2
    assert message in done.output


def test_help_imports_no_engine():
    code = (
        "import sys; from fencewalk.cli import main;"
        "main(['--help'], standalone_mode=False); print(*sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert set(COMMANDS) <= set(said)
    assert not {"pydantic", "openai", "jinja2"} & set(said)


def test_doctor_says_how_to_mend_what_is_missing(repo):
    done = fencewalk("doctor", "--python", lean_python(), cwd=repo)
    assert done.returncode == 0
    assert "bubblewrap works" in done.stdout and "pytest" in done.stdout
    bare = fencewalk("doctor", cwd=repo, env={"PATH": ""})
    assert bare.returncode == 3
    assert "apt install git" in bare.stdout and "landlock works" in bare.stdout


def test_every_kind_of_record_prints(capsys):
    for record in every_record():
        print_summary(View(record))
        said = capsys.readouterr().out
        assert all(f"{finding.path}:{finding.line}" in said for finding in View(record).leading)
        assert ("Claim:" in said) == bool(record.claim)


def test_edited_tests_take_few_lines(capsys):
    record = claim_record("no_checkable_claim")
    rewritten = {"state": "rewritten", "before": "passed", "after": "passed"}
    record.claim.existing_tests = [
        *(ExistingTest(id=f"t.py::test_a[{n}]", message="Fails.", **rewritten) for n in range(9)),
        *(ExistingTest(id=f"t.py::test_{n}", earlier="passed", **rewritten) for n in range(5)),
    ]
    print_summary(View(record))
    assert [line.strip() for line in capsys.readouterr().out.splitlines() if "earlier" in line] == [
        "rewritten: t.py::test_a[0] and 8 like it (its earlier version fails on the change)",
        "The change edits 5 other tests; the earlier versions pass too.",
    ]
    for test in record.claim.existing_tests:
        test.earlier = None
    print_summary(View(record))
    assert "The change edits 5 other tests.\n" in capsys.readouterr().out


def test_a_strangers_text_stays_text(capsys):
    record = gap_record()
    record.findings[0].summary = "::error::x \x1b]0;title\x07 ##[group]"
    print_summary(View(record))
    said = capsys.readouterr().out
    assert "\x1b" not in said and "##[" not in said
    assert not any(line.lstrip().startswith("::") for line in said.split("\n"))
