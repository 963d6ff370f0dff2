import pytest
from axiom.axiom_addon.worker_link.connection import worker
from support.conversation import Chat
from support.model_server import Reply


@pytest.mark.full
def test_a_running_ollama_and_its_model_are_used(scene, built_docs, server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.address)
    worker.close()
    server.script = [Reply("Hello.")]
    chat = Chat("ollama", "", model="")
    assert chat.ask("hello")["status"] == "ok"
    worker.close()
    assert (chat.text("notice"), chat.questions) == ("Using scripted, which Ollama already has.", [])


def test_with_online_access_off_nothing_is_fetched(scene, built_docs):
    assert "online access is off" in Chat("ollama", "", model="").ask("hello", online=False)["message"]
