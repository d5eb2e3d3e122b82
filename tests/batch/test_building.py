import json

from fencewalk.batch.examples import build_examples
from fencewalk.batch.manifest import read_manifest
from tests.support.projects import git, write_files

PACKAGE = {"name": "shop", "scripts": {"postinstall": "touch ran"}}
FILES = {
    "manifest.toml": "[[review]]\nid = 'a'\nexample = 'shop'\nhead = 'fix'",
    "shop/base/package.json": json.dumps(PACKAGE),
    "shop/changes/fix/shop.js": "",
}
LOCK = {"shop/base/package-lock.json": json.dumps({"lockfileVersion": 3, "packages": {"": {}}})}


def build(tmp_path, files):
    write_files(tmp_path, files)
    said = []
    problems = build_examples(read_manifest(tmp_path / "manifest.toml"), said.append, offline=True)
    return list(problems.values()), said


def test_packages_are_installed_once_without_scripts_and_a_killed_build_is_mended(tmp_path):
    repo = tmp_path / ".fencewalk/examples/shop"
    assert build(tmp_path, FILES | LOCK) == ([], ["Installing the packages of shop."])
    assert not (repo / "ran").exists()
    write_files(repo, {".git/index.lock": "", "stray.js": ""})
    assert build(tmp_path, {"shop/base/.gitignore": "node_modules"}) == ([], [])
    assert git(repo, "ls-files", "*.js") == ""
    assert git(repo, "diff", "--name-only", "main", "fix") == "shop.js"


def test_an_example_may_not_configure_npm(tmp_path):
    [problem], said = build(tmp_path, FILES | LOCK | {"shop/base/.npmrc": "fund=false"})
    assert ".npmrc" in problem
    assert not said
