import pytest
from axiom.axiom_addon.session.worker import worker
from axiom.providers.local.hugging_face import choose_files
from support.conversation import Chat, chat_with
from support.model_server import Reply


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


@pytest.mark.parametrize("name", ["hf:", "hf:name", "hf:../x", "hf:a/b/c"])
def test_a_malformed_hugging_face_name_is_explained(scene, built_docs, server, name):
    assert "hf:OWNER/NAME" in chat_with(server, "ollama", model=name).ask("hello")["message"]


def test_only_one_set_of_weights_is_fetched():
    assert choose_files(["a.safetensors", "config.json", "onnx/b.json", "a.gguf"]) == ["a.safetensors", "config.json"]
    assert choose_files(["m-F16.gguf", "mmproj-Q4_K_M.gguf", "m-Q4_K_M.gguf"]) == ["m-Q4_K_M.gguf"]
