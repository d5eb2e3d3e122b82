"""What real JavaScript projects do to a tool that runs their tests. Each is a whole review."""

import json
import shutil
import subprocess

import pytest

from tests.support.javascript import PACKAGES, link_packages, manifest, project_files
from tests.support.projects import make_repo, review_repo

# Each has exactly one mutant: the number goes up by one.
LIMIT = "export const LIMIT = 3;\n"
FUNCTION = "export function limit() {\n  return 3;\n}\n"
IMPORT = "import { LIMIT } from './limit.js';\n"


def review(tmp_path, base, head, install=link_packages, **options):
    repo = install(make_repo(tmp_path, project_files("vitest") | base, head))
    return review_repo(repo, offline=True, skip=("witness", "claim"), **options)


def statuses(record):
    return [mutant.status for mutant in record.mutants]


@pytest.mark.parametrize(("sandbox", "status"), [("bubblewrap", "caught"), ("copy", "not_run")])
def test_js_alias_leaves_sandbox(tmp_path, sandbox, status):
    alias = json.dumps({"@": str(tmp_path / "project" / "src")})
    base = {
        "vitest.config.mjs": f"export default {{ resolve: {{ alias: {alias} }} }};",
        "a.test.js": "import { LIMIT } from '@/limit.js';\ntest('t', () => expect(LIMIT).toBe(3));",
    }
    record = review(tmp_path, base, {"src/limit.js": LIMIT}, sandbox=sandbox)
    assert (statuses(record), record.findings) == ([status], [])


@pytest.mark.parametrize(
    "script",
    ["cd web && vitest run --globals unit/ t/*.test.js", "cd web && jest unit/ t/*.test.js"],
)
def test_the_script_changes_folder_and_names_tests_by_a_glob(tmp_path, script):
    load = "await import" if "vitest" in script else "require"
    base = {
        "package.json": manifest(script),
        "web/jest.config.js": "module.exports = {};",
        "web/unit/a.test.js": "test('idle', () => {});",
        "web/t/b.test.js": f"test('t', async () => expect(({load}('../n.js')).n).toBe(3));",
        "t/c.test.js": "test('outside', () => {});",
    }
    record = review(tmp_path, base, {"web/n.js": "exports.n = 3;\n"})
    assert record.suites[0].tests == 2
    assert [mutant.caught_by for mutant in record.mutants] == [["web/t/b.test.js::t"]]


def copy_packages(folder):
    """Real folders, as a link out of the checkout would lead nowhere in the sandbox."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    if subprocess.run(["cp", "-al", PACKAGES, folder], capture_output=True).returncode:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(PACKAGES, folder, symlinks=True)


def install_with_npm(repo):
    subprocess.run(["npm", "install", "--offline", "--no-package-lock"], cwd=repo, check=True)
    links = (repo / "node_modules").rename(repo / "links")
    copy_packages(repo / "node_modules")
    (links / "@shop").rename(repo / "node_modules" / "@shop")
    shutil.rmtree(links)


def install_with_pnpm(repo):
    """pnpm links the members. Offline it can't fetch jest, which is laid out as it would be."""
    store = f"--store-dir={repo.parent / 'store'}"
    pnpm = [PACKAGES / ".bin" / "pnpm", "install", "--offline", "--no-lockfile", store]
    subprocess.run(pnpm, cwd=repo, check=True)
    copy_packages(repo / "node_modules/.pnpm/jest/node_modules")
    (repo / "packages/app/node_modules/jest").symlink_to(
        "../../../node_modules/.pnpm/jest/node_modules/jest"
    )


@pytest.mark.parametrize(
    ("install", "sandbox"), [(install_with_npm, "copy"), (install_with_pnpm, "bubblewrap")]
)
def test_js_nested_node_modules(tmp_path, install, sandbox):
    """Only another package's tests check the changed one, through the workspace's link."""
    is_npm = install is install_with_npm
    uses = {"@shop/core": "*" if is_npm else "workspace:*"}
    base = {
        "package.json": manifest("npm test --workspaces", workspaces=["packages/*"]),
        "pnpm-workspace.yaml": "packages: ['packages/*']",
        "packages/core/package.json": json.dumps({"name": "@shop/core", "version": "1.0.0"}),
        "packages/app/package.json": manifest(
            "vitest --globals" if is_npm else "jest", name="@shop/app", dependencies=uses
        ),
        "packages/app/a.test.js": """
            test('t', () => expect(require('@shop/core').LIMIT).toBe(require('nested')));""",
    }

    def with_nested_package(repo):
        install(repo)
        (repo / "packages/app/node_modules/nested").mkdir(parents=True)
        (repo / "packages/app/node_modules/nested/index.js").write_text("module.exports = 3;")
        return repo

    head = {"packages/core/index.js": "exports.LIMIT = 3;\n"}
    (mutant,) = review(tmp_path, base, head, with_nested_package, sandbox=sandbox).mutants
    assert (mutant.status, mutant.caught_by) == ("caught", ["packages/app/a.test.js::t"])


def test_js_a_narrowed_run_says_so_and_an_undone_hunk_gets_its_import(tmp_path):
    old = "import { floor } from './f.js';\nexport const limit = () => {\n  return floor(3);\n};\n"
    base = {
        "f.js": "export const floor = Math.floor;\n",
        "limit.js": old,
        "a.test.js": "import { limit } from './limit.js';\nit('t', () => expect(limit()).toBe(3));",
    }
    head = {"limit.js": "export const limit = () => {\n  return 3;\n};\n"}
    record = review(tmp_path, base, head, runner_args=("a.test.js",))
    assert (record.suites[0].scope, record.suites[0].arguments) == ("given", ["a.test.js"])
    assert [m.status for m in record.mutants if m.family == "undo"] == ["missed"]
