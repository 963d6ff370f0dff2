"""Importing a model, with loopback servers in place of the hub and of Ollama."""

import hashlib
import json
import re

import pytest
from axiom.axiom_addon.worker_link.connection import worker
from axiom.providers.local.chat_template import go_template
from axiom.providers.local.hugging_face import choose_files
from hypothesis import given
from hypothesis import strategies as st
from support.chat_formats import PLAIN, TAGGED
from support.conversation import Chat, chat_with
from support.network import LoopbackServer

REPOSITORY = "owner/model"
LLAMA = {
    "config.json": {"architectures": ["LlamaForCausalLM"], "model_type": "llama"},
    "tokenizer_config.json": {"chat_template": PLAIN, "eos_token": {"content": "<|im_end|>"}},
    "model.safetensors": "weights",
}


class Hub(LoopbackServer):
    """Has one repository. A file is its content, a status to refuse it with, or a float for a size alone."""

    def __init__(self):
        self.files, self.fetched = {}, []

    def handle(self, exchange):
        if exchange.path == f"/api/models/{REPOSITORY}":
            listing = {"id": REPOSITORY, "siblings": [{"rfilename": name} for name in self.files]}
            return exchange.respond(200, json.dumps(listing).encode())
        if exchange.path == f"/v2/{REPOSITORY}/manifests/latest":
            return exchange.respond(200, b'{"layers": [{"size": 2e9}, {"size": 5e8}]}')
        content = self.files.get(name := exchange.path.removeprefix(f"/{REPOSITORY}/resolve/main/"), 404)
        body = json.dumps({} if isinstance(content, int) else content).encode()
        commit = hashlib.sha1(repr(self.files).encode()).hexdigest()
        headers = {"etag": f'"{hashlib.sha256(body).hexdigest()}"', "x-repo-commit": commit}
        headers |= {"x-linked-size": str(int(content))} if isinstance(content, float) else {}
        self.fetched += [name] if exchange.command == "GET" else []
        return exchange.respond(content if isinstance(content, int) else 200, body, headers=headers)


class Ollama(LoopbackServer):
    """As the real one does, it reads the architecture before anything else."""

    def __init__(self):
        self.blobs, self.bodies = {}, {}

    def handle(self, exchange):
        if (digest := exchange.path.removeprefix("/api/blobs/")) != exchange.path:
            self.blobs[digest] = exchange.body
            return exchange.respond(404 if exchange.command == "HEAD" else 201, b"")
        body = self.bodies[exchange.path] = json.loads(exchange.body or "{}")
        answer = {"message": {"content": "Hello."}, "done": True, "model_info": {"general.parameter_count": 10**10}}
        if "tokenizer_config.json" not in body.get("files", ["tokenizer_config.json"]):
            (name,) = json.loads(self.blobs[body["files"]["config.json"]])["architectures"]
            is_known = name != "Qwen3ForCausalLM"
            answer = {"error": "unknown tokenizer format" if is_known else f'unsupported architecture "{name}"'}
        return exchange.respond(200, json.dumps(answer).encode(), "application/x-ndjson")


@pytest.fixture(scope="module")
def hub():
    with Hub() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_ENDPOINT", running.address)
        worker.close()
        yield running
        worker.close()


@pytest.fixture
def ask_for(scene, built_docs, hub):
    def ask(files, repository=REPOSITORY, answer=False):
        hub.files, hub.fetched = files, []
        with Ollama() as ollama:
            chat = Chat("ollama", ollama.address, f"hf:{repository}")
            return chat.ask("hello", answer=answer)["message"], [asked.text for asked in chat.questions], ollama.bodies

    return ask


def test_a_large_model_is_to_be_quantised_and_a_mirror_may_lack_the_training_logs(ask_for):
    _, questions, _ = ask_for(LLAMA | {"model.safetensors": 1.2e9, "train_results.json": 404})
    assert questions == [f"Download the model {REPOSITORY} (1.2 GB)? It is then quantised to about 360 MB."]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"config.json": 404}, "its file config.json is missing"),
        ({"config.json": "text"}, "settings cannot be read"),
        ({"model.safetensors": 403}, "its file model.safetensors needs permission"),
        ({"config.json": {"architectures": ["Qwen3ForCausalLM"]}}, "cannot convert a Qwen3ForCausalLM; choose a"),
        ({"config.json": {"quantization_config": {"quant_method": "awq"}}}, "quantised that way"),
        ({"tokenizer_config.json": {}}, "no chat format"),
        ({"model.safetensors": 1e15}, "of disk space"),
    ],
)
@pytest.mark.full(keep_one_in=2)
def test_a_refusal_names_its_cause_before_the_user_is_asked(ask_for, hub, files, cause):
    message, questions, _ = ask_for(LLAMA | files)
    assert (cause in message, questions, "model.safetensors" in hub.fetched) == (True, [], False), message


def test_a_repository_that_is_missing_or_has_no_weights(ask_for):
    assert "there is no such public model" in ask_for({}, "owner/other")[0]
    assert "it has no safetensors or GGUF weights" in ask_for({"README.md": "Hello"})[0]


@pytest.mark.parametrize(
    ("files", "has_tools"),
    [
        ({}, False),
        ({"README.md": "It answers with <tool_call> tags."}, True),
        ({"tokenizer_config.json": {"chat_template": [{"name": "tool_use", "template": TAGGED}]}}, True),
    ],
)
def test_a_model_has_tools_if_its_template_or_its_card_shows_them(ask_for, files, has_tools):
    created = ask_for(LLAMA | files, answer=True)[2]["/api/create"]
    assert (".Tools" in created["template"], "quantize" in created) == (has_tools, False)


def test_a_format_that_ollama_has_code_for_gets_that(ask_for):
    config = {"architectures": ["Qwen3_5ForConditionalGeneration"], "model_type": "qwen3_5"}
    created = ask_for(LLAMA | {"config.json": config, "preprocessor_config.json": {}}, answer=True)[2]["/api/create"]
    assert (created["renderer"], created["parser"]) == ("qwen3.5", "qwen3.5")
    assert "preprocessor_config.json" in created["files"]


def test_gguf_is_pulled_whole_by_ollama(ask_for, hub):
    message, questions, bodies = ask_for({"m-Q4_K_M.gguf": "weights", "mmproj.gguf": "sight"}, answer=True)
    assert (message, questions[0].endswith("(2.5 GB)?"), hub.fetched) == ("", True, [])
    assert bodies["/api/pull"]["model"] == f"{hub.address.removeprefix('http://')}/{REPOSITORY}:latest"
    assert bodies["/api/chat"]["model"] == bodies["/api/copy"]["destination"]


@given(st.lists(st.sampled_from(re.split(r"(?=\{[{%])", TAGGED)) | st.text(max_size=5), max_size=20).map("".join))
def test_any_template_is_converted_or_declined(jinja):
    template = go_template(jinja, "</s>")
    assert template is None or "{{ .Content }}" in template


def test_a_template_cannot_reach_python():
    assert go_template(PLAIN + "{{ messages.__class__.__mro__[1].__subclasses__() }}", "") is None


@pytest.mark.parametrize("name", ["hf:", "hf:name", "hf:../x", "hf:a/b/c"])
def test_a_malformed_hugging_face_name_is_explained(scene, built_docs, server, name):
    assert "hf:OWNER/NAME" in chat_with(server, "ollama", model=name).ask("hello")["message"]


def test_only_one_set_of_weights_and_its_settings_are_fetched():
    needed = [
        "model.safetensors",
        "model.safetensors.index.json",
        "config.json",
        "tokenizer_config.json",
        "tokenizer.json",
    ]
    others = ["onnx/config.json", "trainer_state.json", "a.gguf", "consolidated.safetensors"]
    assert choose_files([*needed, *others]) == needed
