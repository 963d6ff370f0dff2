import json

import pytest
from axiom.core.errors import AxiomError
from axiom.core.settings import Settings, load_settings, save_settings

VERSION_1 = """{"version": 1, "provider": "compatible", "models": {"compatible": "模型"},\r
"addresses": {"compatible": "http://localhost:1234/v1"},
"step_limit": 7, "timeout_seconds": 9, "recovery_limit_mb": 3}"""


def store(home, content):
    home.mkdir()
    (home / "settings.json").write_bytes(content)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_version_1_opens_whole(own_home, encoding):
    store(own_home, VERSION_1.encode(encoding))
    addresses = {"compatible": "http://localhost:1234/v1"}
    assert load_settings() == Settings("compatible", {"compatible": "模型"}, addresses, 7, 9, 3)


def test_saving_keeps_fields_that_this_version_does_not_know(own_home):
    store(own_home, b'{"version": 1, "later": true}')
    save_settings(Settings(step_limit=3))
    assert json.loads((own_home / "settings.json").read_text())["later"]
    assert load_settings().step_limit == 3


@pytest.mark.parametrize("content", [b"{", b"[]", b'{"step_limit": "9"}', b'{"models": {"a": 1}}', b'{"version": 2}'])
def test_a_file_that_cannot_be_used_is_named(own_home, content):
    store(own_home, content)
    with pytest.raises(AxiomError, match=r"settings\.json"):
        load_settings()
