import json
import string

import pytest
from axiom.safety.credentials import holds_credentials, without_credentials
from hypothesis import given
from hypothesis import strategies as st

SECRETS = st.text(string.ascii_letters + string.digits, min_size=24, max_size=60).map("7".__add__)
PLACES = [
    lambda secret: {"api_key": secret},
    lambda secret: {"steps": [{"sketchfab_token": secret}]},
    lambda secret: {"text": f"my key is sk-{secret}."},
    lambda secret: {"header": f"Bearer {secret}"},
    lambda secret: {"path": f"https://files.example/a.zip?Expires=1&X-Amz-Signature={secret}"},
    lambda secret: {"path": f"https://anna:{secret}@files.example/a.zip"},
]


@given(secret=SECRETS, place=st.sampled_from(PLACES))
def test_a_secret_is_found_and_removed(secret, place):
    assert holds_credentials(place(secret))
    assert secret not in without_credentials(json.dumps(place(secret)))


@given(st.dictionaries(st.sampled_from(["name", "text", "key", "path"]), st.text(string.ascii_letters + " /._é木")))
def test_ordinary_words_are_none(arguments):
    assert not holds_credentials(arguments)


@pytest.mark.parametrize(
    "value", ["Board game Token 12", "desk-lamp-with-a-very-long-name-01", "https://a.example/?q=key"]
)
def test_look_alikes_are_none(value):
    assert not holds_credentials({"name": value})


def test_a_key_from_the_environment_is_known_in_any_form(monkeypatch):
    monkeypatch.setenv("STUDIO_API_KEY", "plain words only")
    assert holds_credentials({"text": "use plain words only"})
