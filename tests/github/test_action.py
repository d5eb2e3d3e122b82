import subprocess
import sys

import pytest
import yaml

from fencewalk.record import load, save
from tests.github.clones import clone_with_pull, git
from tests.github.pulls import HOST, NEW_TESTS, accept
from tests.github.runner import ACTION, ARTIFACT_URL, ROOT, Job
from tests.github.standin import URL
from tests.support import records
from tests.support.model_server import ModelServer
from tests.support.projects import lean_python

WORKFLOWS = sorted([*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("examples/workflows/*.yml")])


def pull_event(hub, source="acme/shop"):
    head = {"sha": hub.head, "repo": {"full_name": source}}
    return {"pull_request": {"number": 7, "html_url": URL, "head": head, "base": {"sha": hub.base}}}


def with_review(job, record, *, status=0):
    """Stands in for `fencewalk review` alone, and notes its arguments."""
    save(record, job.folder / "canned.json")
    real = job.stood_in["install"]["fencewalk"]
    script = f"""[ "$1" = review ] || exec "{real}" "$@"
        cd "{job.folder}"; printf '%s\\n' "$@" > arguments
        mkdir out; cp canned.json out/record.json
        printf '::error::from the change'; exit {status}"""
    job.stood_in["install"]["fencewalk"] = job.program("fencewalk", script)
    return job


@pytest.mark.parametrize(
    ("schema", "files"),
    [("github-actions", [ROOT / "action.yml"]), ("github-workflows", WORKFLOWS)],
)
def test_the_files_follow_their_schemas(schema, files):
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", f"vendor.{schema}"]
    done = subprocess.run([*command, *files], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_workflows_use_real_inputs_and_keep_forks_apart_from_write_access(path):
    workflow = yaml.safe_load(path.read_text())
    [job] = workflow["jobs"].values()
    given = [step.get("with", {}) for step in job["steps"]]
    for step, inputs in zip(job["steps"], given, strict=True):
        if step.get("uses") in ("./", "OWNER/fencewalk@main"):
            assert set(inputs) <= set(ACTION["inputs"])
    # YAML reads the key `on` as true.
    if "workflow_run" in workflow[True]:
        assert "record" in given[-1] and not any("ref" in inputs for inputs in given)
        assert not any("run" in step for step in job["steps"])
    elif given[-1].get("post") is False:
        assert set(workflow["permissions"].values()) == {"read"}
        assert "secrets." not in path.read_text()


@pytest.mark.parametrize(
    ("source", "is_tracked", "is_kept"),
    [("acme/shop", False, True), ("stranger/shop", False, False), ("acme/shop", True, False)],
)
def test_results_are_kept_only_for_the_repositorys_own_branches(
    hub, tmp_path, source, is_tracked, is_kept
):
    clone = clone_with_pull(tmp_path, hub)
    (left := clone / ".fencewalk/cache/runs").mkdir(parents=True)
    (left / "forged").touch()
    if is_tracked:
        git(clone, "add", "--force", ".fencewalk")
    job = Job(tmp_path / "job", clone, "pull_request", pull_event(hub, source), token="t")
    job.run("results")
    assert {job.outcome("restore"), job.outcome("save")} == {"success" if is_kept else "skipped"}
    assert left.exists() == is_tracked


def test_no_value_is_pasted_into_a_script():
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def test_the_action_reviews_a_pull_request_and_its_suggestion_closes_the_gap(hub, tmp_path):
    clone = clone_with_pull(tmp_path, hub)
    git(clone, "fetch", "--quiet", "origin", hub.head)
    git(clone, "checkout", "--quiet", hub.head)
    hub.description = "Fixes #3"
    hub.issues["acme/shop", 3] = (
        "Large orders pay.\n\n```python\n>>> from shop.shipping import shipping\n"
        ">>> shipping(80)\n0\n```"
    )
    inputs = {"python": lean_python(), "test-args": "tests -k 'not slow'"}
    inputs["review-args"] = "--skip witness --skip probes"
    job = Job(
        tmp_path / "job", clone, "pull_request", pull_event(hub), token="workflow", inputs=inputs
    )
    with ModelServer() as models:
        models.on("write", {"plan": "Exactly 50 ships free.", "source": records.TEST})
        job.env |= models.environ
        assert job.run().status == 0, job.log
    assert "Claim: Proven" in job.summary.read_text() and "1 gap" in job.summary.read_text()
    assert (job.folder / "out/page/index.html").is_file()
    [check], [comment] = hub.checks, hub.comments
    assert (check["head_sha"], check["details_url"]) == (hub.head, ARTIFACT_URL)
    assert "shop/shipping.py:2" in comment["body"]
    assert job.commands == [] and not (job.folder / "sudo.log").exists()

    [suggestion] = hub.line_comments
    (clone / HOST).write_text(accept(NEW_TESTS, suggestion["line"], suggestion["body"]))
    pytest_there = [lean_python(), "-B", "-m", "pytest", "-q"]
    assert subprocess.run(pytest_there, cwd=clone).returncode == 0
    record = load(job.folder / "out/record.json")
    patch = record.mutant(record.headlines[0].mutant).patch
    subprocess.run(["git", "apply"], cwd=clone, input=patch.encode(), check=True)
    assert subprocess.run(pytest_there, cwd=clone).returncode == 1


def test_a_fork_is_reviewed_by_one_job_and_posted_by_another(hub, tmp_path):
    event = pull_event(hub, "stranger/shop")
    first = Job(tmp_path / "first", tmp_path, "pull_request", event, token="read-only")
    with_review(first, records.claim_record("regression"), status=1).run()
    assert (first.status, first.outcome("upload"), hub.log) == (1, "success", [])
    [annotation] = first.commands
    assert annotation.startswith("::error file=tests/test_shipping.py,line=1,")

    fork = {"owner": {"login": "stranger"}}
    event = {"workflow_run": {"head_repository": fork, "head_branch": "fix", "head_sha": hub.head}}
    inputs = {"record": str(first.folder / "out/record.json")}
    second = Job(
        tmp_path / "second", tmp_path, "workflow_run", event, token="workflow", inputs=inputs
    )
    assert second.run().status == 0, second.log
    assert second.outcome("review") == "skipped"
    assert [check["conclusion"] for check in hub.checks] == ["failure"]


def test_a_broken_artifact_posts_nothing_and_commands_nothing(hub, tmp_path):
    save(records.gap_record(), tmp_path / "record.json")
    text = (tmp_path / "record.json").read_text().replace("{", '{"\\n::error::x": 1,', 1)
    (tmp_path / "record.json").write_text(text)
    inputs = {"record": "record.json"}
    job = Job(tmp_path / "job", tmp_path, "workflow_run", {}, token="workflow", inputs=inputs).run()
    assert (job.status, job.commands, hub.log) == (2, [], [])


def test_inputs_reach_the_review_as_words(hub, tmp_path):
    inputs = {"test-args": "-k 'a or b'\n$(id) *", "review-args": "--skip claim", "budget": "60"}
    job = Job(tmp_path / "job", tmp_path, "pull_request", pull_event(hub), token="", inputs=inputs)
    with_review(job, records.quiet_record()).run("review")
    words = (job.folder / "arguments").read_text().splitlines()
    assert words[-9:] == ["--budget", "60", "--skip", "claim", "--", "-k", "a or b", "$(id)", "*"]


def test_it_runs_no_change_on_an_event_that_has_secrets(hub, tmp_path):
    job = Job(tmp_path / "job", tmp_path, "pull_request_target", pull_event(hub), token="workflow")
    with_review(job, records.quiet_record()).run("review")
    assert job.status == 2 and not (job.folder / "arguments").exists()


@pytest.mark.parametrize("machine", ["github-hosted", "self-hosted"])
def test_user_namespaces_are_allowed_only_on_a_hosted_runner(tmp_path, machine):
    job = Job(tmp_path / "job", tmp_path, "pull_request", {}, token="")
    job.env["RUNNER_ENVIRONMENT"] = machine
    job.program("bwrap", f'grep -q "sysctl -w .*unprivileged_userns=0" "{job.folder}/sudo.log"')
    job.run("sandbox")
    assert (job.folder / "sudo.log").exists() == (machine == "github-hosted")
    assert ("takes Landlock" in job.log) == (machine == "self-hosted")


def test_root_needs_no_sudo_and_a_container_is_left_alone(tmp_path):
    job = Job(tmp_path / "job", tmp_path, "pull_request", {}, token="")
    for name, script in {"id": "echo 0", "bwrap": "exit 1", "sysctl": 'echo "ran $*"'}.items():
        job.program(name, script)
    assert "ran -w" in job.run("sandbox").log and not (job.folder / "sudo.log").exists()
    job.context["job"] = {"container": {"id": "abc"}}
    assert job.run("sandbox").outcome("sandbox") == "skipped"


def test_the_installed_command_finds_its_pythons_library(tmp_path):
    job = Job(tmp_path / "job", tmp_path, "pull_request", {}, token="")
    job.program("fencewalk", 'echo "$LD_LIBRARY_PATH $1"')
    venv = f'mkdir -p "$4/bin"; cd "$4/bin"; cp "{job.folder}/bin/fencewalk" .; ln -s /bin/true pip'
    job.stood_in = {"python": {"python-path": job.program("python", venv)}}
    job.env["LD_LIBRARY_PATH"] = "/the project's"
    command = job.run("install").context["steps"]["install"]["outputs"]["fencewalk"]
    said = subprocess.run([command, "a b"], capture_output=True, text=True).stdout
    assert said == f"/the project's:{job.folder}/lib a b\n"


def test_with_no_artifact_and_no_answer_it_still_posts_and_then_fails(hub, tmp_path):
    job = Job(tmp_path / "job", tmp_path, "pull_request", pull_event(hub), token="workflow")
    job.broken.add("upload")
    with_review(job, records.claim_record("regression"), status=5).run()
    assert (job.status, len(hub.checks)) == (5, 1), job.log
    assert "ended before it could answer" in job.commands[-1]
