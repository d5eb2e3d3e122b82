import pytest

from fencewalk.change import open_change
from fencewalk.errors import BadInput
from fencewalk.review.options import load_settings
from tests.support.projects import make_repo

TABLE = '[tool.fencewalk]\nignore = ["legacy/", "*_old.py"]\nbudget = 20\ntest-args = ["-q"]\n'


def load(tmp_path, base, head=None, config=None):
    repo = make_repo(tmp_path, {"pyproject.toml": base}, {"pyproject.toml": head or base, "a": ""})
    with open_change(repo) as change:
        return load_settings(change, config)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_are_read_however_they_were_saved(tmp_path, encoding):
    settings, notes = load(tmp_path, TABLE.replace("\n", "\r\n").encode(encoding))
    assert (settings.budget, settings.test_args, notes) == (20, ["-q"], [])
    paths = ["legacy/deep/a.py", "src/a_old.py", "src/legacy.py"]
    assert [settings.ignores(path) for path in paths] == [True, True, False]


def test_a_change_cannot_set_its_own_terms(tmp_path):
    settings, [note] = load(tmp_path, TABLE, '[tool.fencewalk]\nignore = ["*"]\n')
    assert not settings.ignores("src/a.py")
    assert "the base's were used" in note.text and "--config" in note.text


@pytest.mark.parametrize("text", ["budget = 5", "[tool.fencewalk]\nbudget = 5"])
def test_config_overrides(tmp_path, text):
    (tmp_path / "own.toml").write_text(text)
    settings, _ = load(tmp_path, TABLE, config=tmp_path / "own.toml")
    assert (settings.budget, settings.ignore) == (5, [])


def test_no_setting_opens_the_sandbox(tmp_path):
    settings, [note] = load(tmp_path, "[tool.fencewalk]\nallow-network = true\n")
    assert "`allow-network` is no setting" in note.text
    assert "allow_network" not in settings.model_dump()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('budget = "long"', "`budget` has 'long'"),
        ("ignore = [", "not TOML"),
        ("skip = 3", "`skip`"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, text, message):
    with pytest.raises(BadInput, match=message):
        load(tmp_path, f"[tool.fencewalk]\n{text}\n")


@pytest.mark.parametrize(
    ("files", "budget"),
    [
        ({"fencewalk.toml": "budget = 1"}, 1),
        ({"package.json": '{"fencewalk": {"budget": 2}}'}, 2),
        ({"package.json": '{"devDependencies": {"fencewalk": "1"}}'}, None),
        ({"fencewalk.toml": "budget = 1", "pyproject.toml": TABLE}, 1),
        ({"package.json": "{ not JSON", "pyproject.toml": TABLE}, 20),
    ],
)
def test_where_settings_may_live(tmp_path, files, budget):
    with open_change(make_repo(tmp_path, files, {"a": ""})) as change:
        assert load_settings(change, None)[0].budget == budget
