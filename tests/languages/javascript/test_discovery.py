"""Finding the project, its runner and its tests. Nothing runs here."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fencewalk.errors import CannotReview
from fencewalk.languages.interface import Hints, Selection
from fencewalk.languages.javascript.discovery import script_notes
from fencewalk.languages.javascript.installed import environment_of, find_node
from fencewalk.languages.javascript.packages import package_tested_by, read_package, read_packages
from fencewalk.languages.javascript.report import shadowed
from fencewalk.languages.javascript.roles import role_of
from fencewalk.languages.javascript.script import commands_of, left_out
from tests.support.javascript import link_packages, manifest, open_project, project_files


def commands(test, encoding="utf-8", **scripts):
    text = manifest("", scripts={"test": test, **scripts})
    found = commands_of(read_package({"package.json": text.encode(encoding)}.get, ""))
    return [(one.runner, *one.node_flags, *map("=".join, one.env), *one.arguments) for one in found]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("vitest", [("vitest",)]),
        ("vitest --coverage run", [("vitest", "--coverage")]),
        ("vitest --dir run", [("vitest", "--dir", "run")]),
        (
            "tsc && eslint . ; vitest run --dir 'my src' 2>&1 | tee log",
            [("vitest", "--dir", "'my src'")],
        ),
        ("TZ=UTC npx --no-install jest -c a.js", [("jest", "TZ=UTC", "-c", "a.js")]),
        ("export A=1 && pnpm exec vitest $@", [("vitest", "A=1")]),
        ("node --expose-gc ./node_modules/.bin/jest -i", [("jest", "--expose-gc", "-i")]),
        ("npm run -s unit -- --silent", [("jest", "unit", "--silent")]),
        ("run-s lint unit", [("jest", "unit")]),
        ("yarn unit && vitest --project b", [("jest", "unit"), ("vitest", "--project", "b")]),
        ("vitest run test/unit test/*.test.ts", [("vitest", "test/unit", "test/*.test.ts")]),
        ("jest 'a/*.js' 'my src'/*.js", [("jest", "'a/*.js'", "'my src'/*.js")]),
        ("jest -t '$a|b' > log --ci # all", [("jest", "-t", "'$a|b'", "--ci")]),
        ("jest --maxWorkers ${N:-2} --ci", [("jest", "--maxWorkers", "2", "--ci")]),
        ("export C=a.js; jest -c $C", [("jest", "C=a.js", "-c", "a.js")]),
        ("dotenv -e .env.test -- jest --config it.js", [("jest", "--config", "it.js")]),
        ("c8 -r lcov cross-env A=1 vitest run -c x.ts", [("vitest", "A=1", "-c", "x.ts")]),
        ("nyc --reporter lcov npm run unit --silent -- -w 2", [("jest", "unit", "-w", "2")]),
        ("yarn node --expose-gc $(yarn bin jest)", [("jest", "--expose-gc")]),
        ("concurrently -n a,b 'jest -c a.js' npm:unit", [("jest", "-c", "a.js"), ("jest", "unit")]),
        ("sh -c 'jest -c a.js'", [("jest", "-c", "a.js")]),
        ("jest --clearCache && jest -i", [("jest", "-i")]),
        ("pnpm run -r prepare && pnpm run cover run && pnpm -r test", [("vitest", "--coverage")]),
        ("nyc --reporter=lcov mocha -r env test/", [("mocha", "-r", "env", "test/")]),
        ("nyc -i esm _mocha", [("mocha", "NODE_OPTIONS=--require esm")]),
        ("tsx node_modules/mocha/bin/mocha.js", [("mocha", "--import", "tsx")]),
        ("c8 --100 node --test", [("node", "--test")]),
        ("node --import tsx --test a/*.ts", [("node", "--import", "tsx", "--test", "a/*.ts")]),
        ("tsx --test 'a/**/*.ts'", [("node", "--test", "'a/**/*.ts'")]),
        ("borp -C", [("borp", "-C")]),
        ("node --run cover", [("vitest", "--coverage")]),
        ("node tool.js --test", []),
        ("vitest related a.js", []),
        ("vitest bench", []),
        ("npm test", []),
        ("echo jest", []),
        ("jest 'unclosed", []),
        ("pnpm -r unit", []),
        ("npm run unit --workspaces", []),
    ],
)
def test_scripts(script, expected):
    found = commands(script, unit="jest unit", lint="eslint .", cover="vitest --coverage")
    # A script named `unit` is the fallback when `test` names no runner.
    assert found == (expected or [("jest", "unit")])


def package_with(test, **scripts):
    text = manifest("", scripts={"test": test, **scripts}, devDependencies={"jest": "*"})
    return read_package({"app/package.json": text.encode()}.get, "app")


@pytest.mark.parametrize(
    ("script", "folders"),
    [
        ("cd web && vitest run", ["app/web"]),
        ("(cd 'a b' && jest) && jest", ["app/a b", "app"]),
        ("cd web && jest; cd ../.. && npx jest", ["app/web", ""]),
        ("node scripts/test.js", ["app"]),
        # The bare runner would be another scope.
        ("cd ../.. && jest", []),
        ("cd /web && jest", []),
        ("cd $WEB && jest", []),
        ("cd web && npm test", []),
        ("yarn --cwd web jest", []),
        ("with-db jest -c it.js", []),
        ("node scripts/jest.js", []),
        ("jest $(cat files)", []),
        ("jest -c $npm_package_config_jest", []),
        ("ava", []),
    ],
)
def test_a_runner_runs_where_and_as_the_script_says_or_not_at_all(script, folders):
    assert [command.folder for command in commands_of(package_with(script))] == folders


@pytest.mark.parametrize(
    ("script", "others", "expected"),
    [
        ("echo start && c8 jest || true", {}, []),
        ("vitest run && npm run cli", {"cli": "ava test/cli"}, ["ava test/cli"]),
        ("jest && cd web && npm test", {}, ["cd web && npm test"]),
        ("dotenv -e .env.test -- jest", {}, ["dotenv -e .env.test"]),
        ("jest", {"pretest": "tsc", "posttest": "tsd"}, ["tsc", "tsd"]),
        ("ava", {"test:unit": "tsc && jest"}, ["ava", "tsc"]),
        ("node scripts/test.js", {}, ["node scripts/test.js"]),
    ],
)
def test_what_a_script_runs_and_fencewalk_does_not(script, others, expected):
    assert left_out(package_with(script, **others)) == expected


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("npm test", [("", "jest")]),
        ("cd web && npm test", [("web", "mocha")]),
        ("cd web/src && npm test", [("web", "mocha")]),
        ("node -C development checks.js", [("", "node")]),
        ("node web/package.json", []),
    ],
)
def test_a_given_command_leads_through_the_tree(typed, expected):
    tree = {
        "package.json": manifest("jest").encode(),
        "web/package.json": manifest("mocha").encode(),
        "checks.js": b"import test from 'node:test';",
    }
    found = commands_of(package_tested_by(typed, tree.get, ""))
    assert [(one.folder, one.runner) for one in found] == expected


def test_what_nyc_loads_is_loaded_without_it():
    text = manifest("nyc mocha", nyc={"require": ["ts-node/register"]})
    (command,) = commands_of(read_package({"package.json": text.encode()}.get, ""))
    assert command.env == (("NODE_OPTIONS", "--require ts-node/register"),)


def test_the_project_says_what_it_chose_and_what_it_leaves_out(tmp_path):
    files = {"package.json": manifest("vitest run && ava test/cli"), "a.js": ""}
    with open_project(tmp_path, files) as project:
        assert project.runner.chosen == "`npx vitest run`, from the test script of package.json"
        assert [note.text for note in project.runner.notes()] == [
            "These parts of the test script in package.json did not run: `ava test/cli`."
        ]


@pytest.mark.parametrize(("other", "narrows"), [("eslint . && tsc", False), ("tsc && ava", True)])
def test_only_a_step_that_may_run_tests_narrows_the_scope(other, narrows):
    (note,) = script_notes([package_with(f"jest && {other}")])
    assert (note.topic == "scope") == narrows


def test_a_script_for_other_packages_is_not_this_ones():
    assert commands("pnpm -r check", check="jest") == []
    assert commands("npm run check --workspaces", check="jest") == []


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_in_another_encoding(encoding):
    assert commands("jest", encoding) == [("jest",)]


WORDS = ["npm", "run", "jest", "node", "test", "A=", "&&", "'", "$", "--", ">", "2", "export", "\0"]
WORDS += ["cd", "(", ")", "c8", "sh -c", "run-s", "*", '"', "\\", "${", "`", "''"]
VALUES = st.recursive(
    st.none() | st.integers() | st.lists(st.sampled_from(WORDS)).map(" ".join),
    lambda inner: (
        st.lists(inner)
        | st.dictionaries(st.sampled_from(["scripts", "test", "exports", "dependencies"]), inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None)
@given(VALUES)
def test_any_manifest_gives_commands_or_none(value):
    for content in (value, {"scripts": {"test": value}}):
        package = read_package({"package.json": json.dumps(content).encode()}.get, "")
        assert package is None or all(one.runner == "jest" for one in commands_of(package))


@pytest.mark.parametrize(
    ("role", "paths"),
    [
        ("source", "src/a.ts lib/latest.js src/app.config.ts src/setup.ts packages/a/index.mjs"),
        ("test", "a.test.ts src/a.spec.jsx src/__tests__/a.js test/helpers.ts test.js a.snap"),
        ("harness", "vitest.config.mts a/jest.setup.js tsconfig.json src/setupTests.ts .babelrc"),
        ("source", "src/ab-test.ts src/openapi-spec.ts src/spec.ts packages/docs/src/a.ts"),
        ("source", "packages/a/src/examples/a.ts"),
        ("other", "packages/a/examples/demo.ts packages/@b/a/docs/a.js apps/a/.storybook/a.js"),
        ("generated", "packages/a/build/a.js dist/a.js packages/a/dist/b.js a.min.js"),
        ("other", "packages/playground/src/a.ts packages/nuxt/playground/stores/a.ts"),
        ("harness", ".mocharc.cjs test/mocha.opts src/__mocks__/a.js"),
        ("other", "a.d.ts eslint.config.js src/a.stories.tsx README.md examples/a.js"),
    ],
)
def test_roles(role, paths):
    assert {path: role_of(path, b"") for path in paths.split()} == dict.fromkeys(
        paths.split(), role
    )


@pytest.mark.parametrize(
    ("role", "comment"),
    [
        ("generated", "/* @generated */"),
        ("generated", "// Code generated by protoc. DO NOT EDIT."),
        ("generated", "/**\n * This file was auto-generated by openapi-typescript.\n */"),
        ("generated", "// Autogenerated from schema.json"),
        ("generated", "// <auto-generated>"),
        ("generated", "// Do not edit\r"),
        ("source", "// Gives each row an auto-generated id."),
        ("source", "// Auto-generated ids are unique."),
        ("source", "// Guests do not edit rows."),
        ("source", "// Checks the code generated by the user's phone."),
    ],
)
def test_only_a_notice_about_the_file_marks_it_generated(role, comment):
    assert role_of("src/a.ts", f"{comment}\nlet a".encode()) == role


@pytest.mark.parametrize("path", ["src/a-test.js", "src/a_spec.ts", "app.e2e-spec.ts", "a/test.js"])
def test_a_doubtful_name_is_a_tests_if_the_file_holds_one(path):
    assert role_of(path, b"it.each([1])('a', () => {})") == "test"
    assert role_of(path, b"export const ok = /a/.test('a')") == "source"


def test_examples_of_a_package_in_any_folder_are_not_product_code(tmp_path):
    base = {"web/package.json": manifest("jest"), "web/src/ab-test.js": "", "web/a.test.js": ""}
    files = {"web/examples/demo.js": "", "web/src/examples/list.js": ""}
    with open_project(tmp_path, files, base=base) as project:
        assert [project.language.role(path, b"", project.change) for path in files] == [
            "other",
            "source",
        ]
        assert project.runner.nearest_tests([]) == ["web/a.test.js"]


@pytest.mark.parametrize(
    ("source", "loaded", "is_copy"),
    [
        ("src/a.ts", "lib/bundle.js", True),
        ("lib/a.ts", "build/a.js", True),
        ("lib/a.js", "build/bundle.cjs", True),
        ("index.ts", "lib/index.js", True),
        ("server/db/a.ts", "compiled/db/a.js", True),
        ("src/a.ts", "dist/cjs/a.js", True),
        ("packages/a/src/a.ts", "dist/packages/a/main.js", True),
        ("packages/a/index.ts", "packages/a/lib/index.js", True),
        ("lib/a.js", "lib/b.js", False),
        ("lib/a.ts", "lib/b.js", False),
        ("bin/cli.js", "lib/index.js", False),
        ("src/a.ts", "test/a.js", False),
        ("src/a.ts", "packages/a/dist/a.js", False),
        ("packages/a/src/a.ts", "dist/a.js", False),
    ],
)
def test_built_copies(source, loaded, is_copy):
    manifests = {
        "package.json": b'{"name": "demo"}',
        "packages/a/package.json": b'{"name": "a"}',
        "dist/cjs/package.json": b'{"type": "commonjs"}',
    }
    assert bool(shadowed([source], [loaded], read_packages(manifests.get, manifests))) == is_copy


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"package.json": manifest("jest"), "pnpm-lock.yaml": ""}, "Run `pnpm install`"),
        ({"package.json": manifest("jest"), ".pnp.cjs": ""}, "Plug'n'Play"),
        (
            {
                "package.json": manifest("jest"),
                "node_modules/jest/package.json": '{"version":"24.0"}',
            },
            "jest 24.0 is too old.*`npm install --save-dev jest@26`",
        ),
    ],
)
def test_a_project_that_lacks_its_runner_is_found_once_that_is_installed(tmp_path, files, message):
    def install(repo):
        shutil.rmtree(repo / "node_modules", ignore_errors=True)
        link_packages(repo)

    files = files | {"a.js": ""}
    assert re.search(message, refusal(tmp_path / "before", files, install=lambda repo: None))
    with open_project(tmp_path, files, install=install) as project:
        assert project.runner.name.startswith("jest 30")


def refusal(folder, files, **options):
    folder.mkdir()
    with pytest.raises(CannotReview) as refused, open_project(folder, files, **options):
        pass
    return str(refused.value)


@pytest.mark.parametrize(
    ("files", "typed", "cause", "chosen"),
    [
        ({"package.json": manifest("tap")}, None, "`tap`, which calls no runner", "node --test"),
        ({"package.json": manifest("cd $WEB && jest")}, None, "can't be followed", "npx jest"),
        (
            {"my app/package.json": manifest("with-db mocha")},
            None,
            "my app/package.json",
            "npx mocha",
        ),
        ({}, "make check", "--test-command is `make check`", "node --test"),
    ],
)
def test_the_advice_for_a_dead_end_finds_the_project(tmp_path, files, typed, cause, chosen):
    files = files | {"my app/c.js": ""}
    said = refusal(tmp_path / "before", files, hints=Hints(test_command=typed))
    (advised,) = shlex.split(said.rpartition("--test-command")[2].removesuffix("."))
    with open_project(tmp_path, files, hints=Hints(test_command=advised)) as project:
        assert project.runner.chosen == f"`{chosen}`, from --test-command"
        assert project.runner.refusal("my app/c.js") == ""
    assert cause in said


@pytest.mark.parametrize(
    ("config", "root", "command"),
    [
        ("{}", "packages/a", "npx jest"),
        ("{ test: { projects: ['packages/*'] } }", "", "npx vitest run"),
    ],
)
def test_a_workspace_runs_from_its_root_if_that_lists_projects(tmp_path, config, root, command):
    base = {
        "package.json": manifest("vitest", workspaces=["packages/*"]),
        "vitest.config.ts": f"export default {config}",
        "packages/a/package.json": manifest("jest", name="a"),
    }
    with open_project(tmp_path, {"packages/a/index.js": ""}, base=base) as project:
        assert (project.root, project.runner.command(Selection())) == (root, command)


def test_a_wrapped_runner_is_guessed_from_the_workspace(tmp_path):
    root = manifest("lerna run test", workspaces=["a"], devDependencies={"vitest": "*"})
    files = {"package.json": root, "a/package.json": manifest("ts-scripts test")}

    message = refusal(tmp_path / "repo", {"a/b.js": ""}, base=files)

    assert "--test-command 'cd a && npx vitest" in message


def test_a_package_with_another_runner_is_not_put_down_to_its_neighbours_tests(tmp_path):
    wrapped = manifest("react-scripts test", devDependencies={"jest": "*"})
    base = project_files("jest") | {"app/package.json": wrapped}
    with open_project(tmp_path, {"a.js": "", "app/b.js": ""}, base=base) as project:
        assert project.runner.refusal("a.js") == ""
        assert "`react-scripts test`" in project.runner.refusal("app/b.js")


@pytest.mark.parametrize(
    ("script", "arguments", "expected"),
    [
        ("TZ=UTC jest -i", ("-t", "a b"), "TZ=UTC npx jest x.test.js -i -t 'a b'"),
        ("node --test", ("--test-timeout", "9", "t/"), "node --test --test-timeout 9 x.test.js"),
    ],
)
def test_the_users_arguments_follow_the_scripts(tmp_path, script, arguments, expected):
    files = {"package.json": manifest(script), "a.js": ""}
    with open_project(tmp_path, files, hints=Hints(runner_args=arguments)) as project:
        typed = project.runner.command(Selection(("x.test.js::one", "x.test.js::two")))
    assert typed == expected


def test_nearest_tests_new_paths_and_importable_names(tmp_path):
    source = """
        export function cost() {}
        export const { low, high } = limits, _cache = 1;
        export default class {}
        export type Price = number;
        export { a as b, type C };
    """
    base = project_files("vitest") | {
        "src/index.ts": "export * from './cost.js';",
        "test/a-far.spec.ts": "",
        "test/b-indirect.spec.ts": "import { cost } from 'demo';",
        "test/c-direct.spec.ts": "import { cost } from '@/cost';",
        "test/cost.spec.ts": "",
    }
    with open_project(tmp_path, {"src/cost.ts": source}, base=base) as project:
        nearest = project.runner.nearest_tests(["src/cost.ts"])
        paths = [project.editor.new_test_path(None, name) for name in ("cost", "../Free Shipping")]
        names = project.editor.importable_names("src/cost.ts", source.encode())
        common = project.editor.importable_names("src/old.js", b"module.exports = { a, b: 1, _c };")

    assert [path[5:-8] for path in nearest] == ["cost", "c-direct", "b-indirect", "a-far"]
    assert paths == ["test/cost-2.spec.ts", "test/free-shipping.spec.ts"]
    clauses = ["{ cost }", "{ low }", "{ high }", "cost", "{ b }"]
    assert names == [f'import {clause} from "../src/cost";' for clause in clauses]
    assert common == [f'const {{ {name} }} = require("../src/old.js");' for name in "ab"]


def test_importing_the_project_loads_no_parser():
    code = "import sys, fencewalk.languages.registry; print('tree_sitter' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"False\n"


@pytest.mark.parametrize("ci", ["", "true"])
def test_only_in_ci_is_the_same_install_made_again_the_same(tmp_path, monkeypatch, ci):
    monkeypatch.setenv("CI", ci)
    (tmp_path / "node_modules" / "left-pad").mkdir(parents=True)

    def install(version, time):
        receipt = tmp_path / "node_modules" / ".modules.yaml"
        receipt.write_text(f"left-pad: {version}\nprunedAt: {time}\n")
        for entry in receipt.parent.iterdir():
            os.utime(entry, (time, time))
        return environment_of(tmp_path, (), find_node(), ()).fingerprint

    first, again, newer = install(1, 100), install(1, 200), install(2, 300)
    assert (first == again, first == newer) == (bool(ci), False)
