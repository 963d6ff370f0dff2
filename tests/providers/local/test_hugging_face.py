"""Choosing a repository's files, and the hub's refusals. The hub is played by a loopback server."""

import json

import pytest
from axiom.providers.local.hugging_face import choose_files
from support.conversation import chat_with
from support.network import LoopbackServer

REPOSITORY = "owner/model"


class Hub(LoopbackServer):
    """Lists one repository, and answers for each of its files with the given status."""

    def __init__(self, statuses):
        self.statuses = statuses

    def handle(self, exchange):
        if exchange.path == f"/api/models/{REPOSITORY}":
            listing = {"id": REPOSITORY, "siblings": [{"rfilename": name} for name in self.statuses]}
            return exchange.respond(200, json.dumps(listing).encode())
        status = self.statuses.get(exchange.path.removeprefix(f"/{REPOSITORY}/resolve/main/"), 404)
        return exchange.respond(status, b"{}", headers={"etag": '"1"', "x-repo-commit": "0" * 40})


@pytest.fixture
def ask_for(scene, built_docs, server, new_worker, monkeypatch):
    def ask(repository, statuses):
        with Hub(statuses) as hub:
            monkeypatch.setenv("HF_ENDPOINT", hub.address)
            chat = chat_with(server, "ollama", model=f"hf:{repository}")
            return chat.ask("hello", answer=False)["message"], chat.questions

    return ask


def test_a_mirror_without_the_training_logs_serves(ask_for):
    _, (question,) = ask_for(REPOSITORY, {"model.safetensors": 200, "config.json": 200, "train_results.json": 404})
    assert question.text.startswith(f"Download the model {REPOSITORY}")


@pytest.mark.parametrize(
    ("repository", "statuses", "cause"),
    [
        ("owner/other", {}, "there is no such public model"),
        (REPOSITORY, {"model.safetensors": 200, "config.json": 404}, "its file config.json is missing"),
        (REPOSITORY, {"model.safetensors": 403}, "its file model.safetensors needs permission"),
        (REPOSITORY, {"README.md": 200}, "it has no safetensors or GGUF weights"),
    ],
)
@pytest.mark.full(keep_one_in=2)
def test_a_refusal_names_its_cause_before_the_user_is_asked(ask_for, repository, statuses, cause):
    message, questions = ask_for(repository, statuses)
    assert (message.endswith(f"{cause}."), questions) == (True, []), message


@pytest.mark.parametrize("name", ["hf:", "hf:name", "hf:../x", "hf:a/b/c"])
def test_a_malformed_hugging_face_name_is_explained(scene, built_docs, server, name):
    assert "hf:OWNER/NAME" in chat_with(server, "ollama", model=name).ask("hello")["message"]


def test_only_one_set_of_weights_and_its_settings_are_fetched():
    needed = ["a.safetensors", "model.safetensors.index.json", "config.json", "tokenizer_config.json", "tokenizer.json"]
    assert choose_files([*needed, "onnx/config.json", "trainer_state.json", "a.gguf"]) == needed
    assert choose_files(["m-F16.gguf", "mmproj-Q4_K_M.gguf", "m-Q4_K_M.gguf"]) == ["m-Q4_K_M.gguf"]
