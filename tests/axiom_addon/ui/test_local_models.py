import json
import os
import sys
import time

import bpy
import pytest
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.model_setup import model_setup
from axiom.axiom_addon.ui.welcome import advice_on
from axiom.axiom_addon.worker_link.connection import worker
from axiom.core.settings import Settings, load_settings, save_settings
from axiom.providers.local.survey import suited_model
from support.commands import wait_until
from support.network import LoopbackServer

ABILITIES = {"tiny:latest": ["completion"], "embed:latest": ["embedding"], "able:8b": ["completion", "tools", "vision"]}


class Ollama(LoopbackServer):
    """With its library. A pull stays half done until `may_finish`."""

    def __init__(self):
        self.models, self.loads, self.may_finish = dict(ABILITIES), [], False
        self.loaded = []

    def handle(self, exchange):
        body = json.loads(exchange.body or "{}")
        if exchange.path == "/api/pull":
            exchange.begin(200, "application/x-ndjson")
            while not (self.may_finish or self.closing.is_set()):
                exchange.wfile.write(b'{"digest": "a", "completed": 1000000000}\n')
                time.sleep(0.02)
            self.models[body["model"]] = ["completion", "tools"]
            return exchange.wfile.write(b'{"status": "success"}\n')
        if exchange.path == "/api/show" and body["model"] not in self.models:
            return exchange.respond(404, b'{"error": "model not found"}')
        if exchange.path == "/api/chat" and not body["messages"]:
            self.loads.append(body)
        answers = {
            "/api/version": {"version": "0.24.0"},
            "/api/tags": {"models": [{"name": name, "size": 4_900_000_000} for name in self.models]},
            "/api/show": {"capabilities": self.models.get(body.get("model")), "model_info": {"a.context_length": 8192}},
            "/api/ps": {"models": self.loaded},
            "/api/chat": {"message": {"content": "OK"}, "done": True},
        }
        return exchange.respond(200, json.dumps(answers.get(exchange.path, {"layers": [{"size": 4e9}]})).encode())


@pytest.fixture
def ollama(panel, new_worker, monkeypatch):
    with Ollama() as running:
        monkeypatch.setenv("AXIOM_OLLAMA_LIBRARY", running.address)
        save_settings(Settings("ollama", addresses={"ollama": running.address}))
        bpy.context.preferences.system.use_online_access = True
        yield running
        bpy.context.preferences.system.use_online_access = False


def settle():
    wait_until(lambda: worker.poll(0.01) or not model_setup.is_waiting)


def test_models_are_listed_with_size_and_abilities_and_one_is_loaded_ahead(ollama):
    model_setup.follow_choice()
    settle()
    for _ in range(3):
        model_setup.load_ahead([])
    settle()
    assert model_setup.ollama["models"] == [
        {"name": "able:8b", "size": "4.9 GB", "calls_tools": True, "sees": True, "thinks": False},
        {"name": "tiny:latest", "size": "4.9 GB", "calls_tools": False, "sees": False, "thinks": False},
    ]
    is_private = ["private" in advice_on("ollama", name) for name in ("", "able:8b", "tiny", "big-cloud", "renamed")]
    assert is_private == [True, True, True, False, False]
    bpy.ops.axiom.use_model(name="tiny:latest")
    settle()
    model_setup.load_ahead([])
    settle()
    loaded = [(load["model"], load["options"]["num_ctx"]) for load in ollama.loads]
    assert loaded == [("able:8b", 8192), ("tiny:latest", 8192)]


def test_a_download_shows_progress_can_be_cancelled_and_is_chosen_only_when_done(ollama, panel):
    bpy.ops.axiom.download_model(name="qwen3.5:9b")
    wait_until(lambda: chat.session.tick(0.01) or chat.session.question)
    assert chat.session.question.text == "Download the model qwen3.5:9b (4.0 GB)?"
    chat.session.answer(True)
    wait_until(lambda: chat.session.tick(0.01) or chat.session.progress == ("Downloading qwen3.5:9b", 0.25))
    bpy.ops.axiom.stop()
    assert (ollama.client_left.wait(30), load_settings().models) == (True, {})

    ollama.may_finish = True
    bpy.ops.axiom.download_model(name="qwen3.5:9b")
    wait_until(lambda: chat.session.tick(0.01) or chat.session.answer(True) or not chat.is_busy)
    assert load_settings().models["ollama"].endswith("qwen3.5:9b"), chat.trial


@pytest.mark.parametrize(
    ("is_gpu", "sizes"), [(False, "0.8b 2b 4b 4b 4b 4b"), (True, "2b 4b 4b 9b 27b 27b")], ids=["cpu", "gpu"]
)
def test_the_suggestion_goes_by_what_it_will_run_on(is_gpu, sizes):
    suggested = [suited_model(memory, is_gpu=is_gpu)[0] for memory in (3.8, 5.8, 7.6, 15.5, 23.9, 62)]
    assert suggested == [f"qwen3.5:{size}" for size in sizes.split()]


@pytest.mark.skipif(sys.platform != "linux", reason="The driver's command is played by a shell script")
@pytest.mark.parametrize(("on_gpu", "suggested"), [(10, "qwen3.5:27b"), (0, None)])
def test_a_graphics_card_counts_only_if_ollama_uses_it(ollama, tmp_path, monkeypatch, on_gpu, suggested):
    (command := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 24564\n")
    command.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    worker.close()
    ollama.loaded = [{"name": "able:8b", "size": 10, "size_vram": on_gpu}]
    model_setup.follow_choice()
    settle()
    found = model_setup.ollama
    assert (found["suggestion"]["name"] if found["is_gpu"] else None) == suggested
    assert ("runs on the CPU" in " ".join(found["advice"])) == (not on_gpu)
