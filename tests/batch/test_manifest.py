import sys
from dataclasses import fields

import pytest

from fencewalk.batch.manifest import read_manifest, under_command_line
from fencewalk.cli.review import review_command
from fencewalk.errors import BadInput
from fencewalk.record.inputs import Story
from fencewalk.review.options import Options

TEXT = """\
[defaults]
example = "../examples/shop"
head = "fix"
budget = 60

[[review]]
id = "first"
title = "Café"
claim-test = "check.py"
test-args = ["tests", "-x"]
featured = true

[[review]]
id = "second"
repo = "project"
patch = "fix.patch"
python = "env/bin/python"
skip = ["probes"]
"""
ONE = '[[review]]\nid = "a"\nrepo = "."\n'


def read(tmp_path, text):
    path = tmp_path / "runs" / "manifest.toml"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_manifest(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_entries_take_the_defaults_and_paths_start_at_the_manifest(tmp_path, encoding):
    manifest = read(tmp_path, TEXT.replace("\n", "\r\n").encode(encoding))
    first, second = manifest.entries
    here, built = tmp_path / "runs", tmp_path / "runs/.fencewalk/examples/shop"
    assert manifest.examples == {built: tmp_path / "examples/shop"}
    assert (first.title, first.story) == ("Café", Story(staged=True, featured=True, order=1))
    assert first.options == Options(
        repo=built,
        head="fix",
        budget=60,
        claim_test=here / "check.py",
        runner_args=("tests", "-x"),
        python=sys.executable,
    )
    assert second.story == Story(order=2)
    assert second.options == Options(
        repo=here / "project",
        patch=here / "fix.patch",
        budget=60,
        python=str(here / "env/bin/python"),
        skip=("probes",),
    )


def test_every_flag_of_a_review_is_a_key(tmp_path):
    flags = {one.name for one in review_command.params} & {one.name for one in fields(Options)}
    for flag in flags - {"repo", "exchange"}:
        with pytest.raises(BadInput, match=r"is \{\}"):
            read(tmp_path, f"{ONE}{flag.replace('_', '-')} = {{}}")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "lists no review"),
        ("[[review]", "is not TOML"),
        ("[review]\nid = 'a'", "`review` is"),
        ("[[reviews]]\nid = 'a'", "Did you mean `review`"),
        ("[[review]]\nrepo = '.'", "review 1: `id` is missing"),
        ("[[review]]\nid = '../a'\nrepo = '.'", "`id` is '../a'"),
        ("[[review]]\nid = 'a'", "either `repo` or `example`"),
        (ONE + "example = 'b'", "either `repo` or `example`"),
        (ONE + "head = 'b'\npatch = 'c'", "not both"),
        (ONE + "claim_test = 'b'", "Did you mean `claim-test`"),
        (ONE + "budget = nan", "`budget` is nan"),
        (ONE + "skip = ['all']", "`skip.1` is 'all'"),
        (ONE + 'issue = "a\\u0000"', "`issue` is"),
        (ONE + ONE.replace('"a"', '"A"'), "review 2: the id `A` is taken"),
        ("[defaults]\nid = 'a'\n" + ONE, r"\[defaults\]: `id` is no key"),
        ("[[review]]\nid = 'a'\nexample = 'b'", "needs `head`"),
        (ONE.replace('"."', '"https://example.invalid/a"'), "not a URL"),
        (TEXT + "[[review]]\nid = 'c'\nexample = 'other/shop'", "a folder name of its own"),
    ],
)
def test_a_bad_manifest_is_refused_with_the_place(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        read(tmp_path, text)


def test_only_keeps_the_order_and_drops_unused_examples(tmp_path):
    manifest = read(tmp_path, TEXT)
    chosen = manifest.only(["second"])
    assert ([entry.story.order for entry in chosen.entries], chosen.examples) == ([2], {})
    with pytest.raises(BadInput, match="It has: first, second"):
        manifest.only(["third"])


@pytest.mark.parametrize(
    ("line", "grant", "flag"),
    [
        ("allow-network = true", {"allow_network": True}, "--allow-network"),
        ("pass-env = ['URL']", {"pass_env": ("URL",)}, "--pass-env URL"),
        (
            "allow-invented-inputs = true",
            {"allow_invented_inputs": True},
            "--allow-invented-inputs",
        ),
        ("sandbox = 'copy'", {"sandbox": "copy"}, "--sandbox copy"),
        ("sandbox = 'nebius'", {"sandbox": "nebius"}, "--sandbox nebius"),
    ],
)
def test_only_the_command_line_loosens_the_sandbox(tmp_path, line, grant, flag):
    [entry] = read(tmp_path, ONE + line).entries
    with pytest.raises(BadInput, match=f"add {flag} to the command"):
        under_command_line(entry, Options(pass_env=("OTHER",)))
    assert under_command_line(entry, Options(**grant)) == entry


def test_a_grant_reaches_only_the_reviews_that_ask(tmp_path):
    [entry] = read(tmp_path, ONE).entries
    assert under_command_line(entry, Options(allow_network=True, pass_env=("URL",))) == entry
