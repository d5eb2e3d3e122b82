"""Values in files of every format, their decoys, and untracked files that store keys."""

import ast
import json
import random
import string

import pytest

from fencewalk.change.untracked import holds_keys
from fencewalk.change.values import decoy_for, values_in, with_decoys


def decoyed(path, text):
    return with_decoys(text, {value: decoy_for(value, path) for value in values_in(path, text)})


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", 'KEY: str = "a b"\nN = 12  # old\nON = True', ["a b", "12", " old"]),
        ("a.py", "D = {'user': 'ann'}\nP = '''x\ny'''", ["ann", "x\ny"]),
        ("a.js", "module.exports = { key: `abc`, port: 81 };", ["abc", "81"]),
        ("a.json", '{"a": "x:y", "n": 41, "m": [7, 8], "on": true}', ["x:y", "41", "7", "8"]),
        ("a.yaml", "db:\n  pass: two words\n  hosts:\n    - h1\n", ["two words", "h1"]),
        ("a.ini", "[db]\r\nurl = pg://u:p@h/d\r\nn=5\r\n", ["pg://u:p@h/d", "5"]),
        ("a.xml", "<db><pass>opal</pass></db>", ["opal"]),
        ("a.txt", "c2VjcmV0cw==\n", ["c2VjcmV0cw=="]),
    ],
)
def test_values_are_found_and_keys_are_not(path, text, expected):
    found = [value.text for value in values_in(path, text)]
    assert found == expected


def test_decoys_keep_a_file_loadable_and_its_keys():
    chance = random.Random(1)
    for _ in range(200):
        letters = string.ascii_letters + string.digits + string.punctuation + " \né"
        word = "zq" + "".join(chance.choices(letters, k=12))
        data = {"name": word, "inner": {"count": chance.randrange(10**6), "list": [word, 1.5]}}
        for path, write, read in (
            ("a.json", json.dumps, json.loads),
            ("a.py", repr, ast.literal_eval),
        ):
            other = read(decoyed(path, write(data)))
            assert list(other) == list(data) and list(other["inner"]) == ["count", "list"]
            assert other["name"] != word and other["inner"]["list"][0] != word


@pytest.mark.parametrize(
    ("name", "text", "held"),
    [
        ("notes.py", 'PASSWORD = "opal7Tree91"', True),
        ("local.yml", "db:\n  url: pg://ann:opal7Tree91@h/d", True),
        ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\nb3Blb", True),
        ("test_a.py", 'TOKEN = "opal7Tree91"\ndef test_a(): pass', False),
        ("settings.py", 'PASSWORD = ""\nSORT_KEY = "sha256sum"', False),
        ("data.json", '{"commit": "5f3a9c01be"}', False),
    ],
)
def test_a_store_of_keys_is_known_by_its_content(name, text, held):
    assert holds_keys(name, text) == held
