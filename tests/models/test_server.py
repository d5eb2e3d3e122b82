import pytest

from fencewalk.errors import BadInput
from fencewalk.models.catalog import NEBIUS_URL, ROLES, Server, find_server, positive_setting


def test_nothing_is_configured():
    assert find_server({"NEBIUS_API_KEY": " ", "OPENAI_API_KEY": "other"}) is None


def test_a_nebius_key_is_enough():
    server = find_server({"NEBIUS_API_KEY": "secret\r\n", "FENCEWALK_API_KEY": "other"})
    assert server == Server(NEBIUS_URL, "secret")
    assert "secret" not in repr(server)


@pytest.mark.parametrize(
    ("url", "key"),
    [
        ("https://api.tokenfactory.nebius.com/v1/", "secret"),
        ("https://api.tokenfactory.us-central1.nebius.com/v1", "secret"),
        ("http://api.tokenfactory.nebius.com/v1", ""),
        ("https://api.tokenfactory.nebius.com.example/v1", ""),
        ("https://example.test/api.tokenfactory.nebius.com/", ""),
        ("http://127.0.0.1:8000/v1", ""),
    ],
)
def test_a_nebius_key_goes_only_to_nebius(url, key):
    assert find_server({"NEBIUS_API_KEY": "secret", "FENCEWALK_BASE_URL": url}).key == key


@pytest.mark.parametrize(
    "environ",
    [
        {"FENCEWALK_API_KEY": "secret"},
        {"NEBIUS_API_KEY": "Bearer secret"},
        {"NEBIUS_API_KEY": "“secret”"},
        {"FENCEWALK_BASE_URL": "secret.test/v1"},
        {"FENCEWALK_BASE_URL": "https://me:secret@example.test/v1"},
        {"FENCEWALK_BASE_URL": "https://example.test/v1?key=secret"},
        {"FENCEWALK_BASE_URL": "https://example.test:secret/v1"},
        {"FENCEWALK_BASE_URL": "https://[secret/v1"},
    ],
)
def test_a_bad_setting_is_named_and_not_repeated(environ):
    with pytest.raises(BadInput, match=next(iter(environ))) as caught:
        find_server(environ)
    assert "secret" not in str(caught.value)


def test_one_model_can_play_every_role():
    server = find_server({"NEBIUS_API_KEY": "secret", "FENCEWALK_MODEL": "first, second"})
    assert {server.ids(role) for role in ROLES} == {("first", "second")}


def test_other_hosts_get_their_own_spelling():
    assert Server("https://ollama.com/v1").ids("write") == ("nemotron-3-ultra", "nemotron-3-super")
    assert Server("https://ollama.com/v1").ids("propose") == ("nemotron-3-super",)


@pytest.mark.parametrize("value", ["0", "-1", "soon", "1e9"])
def test_a_bad_number_is_refused(monkeypatch, value):
    monkeypatch.setenv("FENCEWALK_MODEL_TIMEOUT", value)
    with pytest.raises(BadInput, match="FENCEWALK_MODEL_TIMEOUT"):
        positive_setting("FENCEWALK_MODEL_TIMEOUT")
