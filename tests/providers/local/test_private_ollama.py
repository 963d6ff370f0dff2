"""The embedded default, with a real Ollama and a real model. Ollama's library is played by a loopback server."""

import json
import os
import re
import shutil
import subprocess
from functools import partial

import bpy
import httpx2
import jinja2
import psutil
import pytest
from axiom.axiom_addon.worker_link.connection import worker
from axiom.providers.local.chat_template import go_template
from axiom.providers.local.choice import DEFAULT_MODEL, TINY_MODEL
from axiom.providers.local.hugging_face import BUILT_IN_FORMATS, imported_name
from support.chat_formats import BARE, PLAIN, TAGGED, WITHOUT_SYSTEM
from support.commands import axiom, json_lines, red_share, wait_until
from support.conversation import Chat
from support.network import LoopbackServer
from support.steps import names

pytestmark = [pytest.mark.downloads, pytest.mark.full]
PROMPT = "Add a red sphere at 0, 3, 0"


def running_from(home):
    programs = (process.info["exe"] or "" for process in psutil.process_iter(["exe"]))
    return [program for program in programs if program.startswith(str(home))]


class Library(LoopbackServer):
    """Serves, under any name, the one model in an Ollama's store."""

    def __init__(self, store):
        self.store = store

    def handle(self, exchange):
        if "/manifests/" in exchange.path:
            manifest = next(path for path in self.store.glob("manifests/**/*") if path.is_file())
            return exchange.respond(200, manifest.read_bytes())
        blob = (self.store / "blobs" / exchange.path.rpartition("/")[2].replace(":", "-")).read_bytes()
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", exchange.headers.get("range", "")):
            return exchange.respond(206, blob[int(wanted[1]) : int(wanted[2]) + 1])
        return exchange.respond(200, blob, headers={"location": self.address + exchange.path})


def test_with_nothing_set_up_the_first_request_makes_the_object(first_run):
    home, done = first_run
    assert done.returncode == 0, done.stderr
    assert re.search(r"Download Ollama \(\d+ MB\)", done.stderr)
    assert f"{DEFAULT_MODEL} could not be fetched" in done.stderr
    assert re.search(rf"{TINY_MODEL} \(27\d MB\)\? It is tiny, and manages only simple requests", done.stderr)
    assert re.search(rf"Downloading {TINY_MODEL}: \d+%", done.stderr)
    bpy.ops.wm.open_mainfile(filepath=str(home / "scene.blend"))
    assert tuple(bpy.data.objects["Sphere"].location) == (0, 3, 0)
    assert red_share(home / "scene.png") > 0.005
    assert not running_from(home)
    assert "cannot use a graphics card here. Install the one from ollama.com" in done.stderr + done.stdout
    assert sum(blob.stat().st_size for blob in home.glob("ollama/models/blobs/*")) < 300e6  # One copy, and not two.


def test_nothing_is_downloaded_without_a_yes(own_home_with_docs):
    done = axiom("chat", PROMPT)
    assert (done.returncode, "Add --yes to agree" in done.stderr) == (1, True)
    assert not (own_home_with_docs / "ollama/program").exists()


def test_the_default_model_is_pulled_after_asking(first_run, scene, own_home_with_docs, monkeypatch):
    shutil.copytree(first_run[0] / "ollama/program", own_home_with_docs / "ollama/program", symlinks=True)
    with Library(first_run[0] / "ollama/models") as library:
        monkeypatch.setenv("AXIOM_OLLAMA_LIBRARY", library.address)
        worker.close()
        chat = Chat("ollama", "", model="")
        assert chat.ask(PROMPT, answer=True)["status"] == "ok", json.dumps(chat.events)
    (question,) = chat.questions
    assert re.fullmatch(rf"Download the model {DEFAULT_MODEL} \(27\d MB\)\?", question.text)
    assert "Sphere" in names()

    assert running_from(own_home_with_docs)
    worker.process.kill()
    wait_until(lambda: not running_from(own_home_with_docs))
    worker.close()


def test_the_tiny_model_gets_a_slice_of_axiom_eval_right(first_run, tmp_path):
    tasks = "red_ball,add_cone_at,move_to,delete_one,color_cube"
    flags = ["--tasks", tasks, "--runs", 1, "--no-renders", "--output", tmp_path, "--json"]
    done = axiom("eval", *flags, env=os.environ | {"AXIOM_HOME": str(first_run[0])})
    total = json_lines(done)[-1]["all"]
    assert (total["right"]["count"] >= 4, total["unasked_deletions"]) == (True, 0), done.stderr


@pytest.fixture
def installed(first_run, scene, own_home_with_docs, tmp_path, monkeypatch):
    """An Ollama that the user installed and is not running, with the tiny model in the user's own store."""
    shutil.copytree(first_run[0] / "ollama/models", tmp_path / "user/.ollama/models", copy_function=os.link)
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("PATH", str(first_run[0] / "ollama/program/bin"), prepend=os.pathsep)
    monkeypatch.delenv("AXIOM_OLLAMA")
    worker.close()
    yield tmp_path / "user/.ollama/models"
    worker.close_and_wait()


@pytest.mark.parametrize("has_address", [False, True])
def test_an_installed_ollama_is_started_with_its_own_models(installed, own_home_with_docs, has_address):
    chat = Chat("ollama", os.environ["OLLAMA_HOST"] if has_address else "", model=f"hf:{TINY_MODEL}")
    assert (chat.ask(PROMPT)["status"], chat.questions, "Sphere" in names()) == ("ok", [], True)
    assert "runs on the CPU" in chat.text("notice")
    assert not (own_home_with_docs / "ollama/program").exists()


def test_models_that_axiom_downloaded_outlast_installing_ollama(installed, own_home_with_docs):
    shutil.move(installed, own_home_with_docs / "ollama/models")
    chat = Chat("ollama", "", model=f"hf:{TINY_MODEL}")
    assert (chat.ask(PROMPT)["status"], chat.questions) == ("ok", [])


@pytest.fixture
def real_ollama(first_run, installed):
    address = f"http://{os.environ['OLLAMA_HOST']}"
    with subprocess.Popen([first_run[0] / "ollama/program/bin/ollama", "serve"], stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(
                lambda: subprocess.run([server.args[0], "list"], capture_output=True, check=False).returncode == 0
            )
            yield address
        finally:
            server.terminate()


@pytest.mark.parametrize(("jinja", "calls"), [(PLAIN, 0), (TAGGED, 2), (BARE, 1)], ids=["plain", "tagged", "bare"])
def test_ollama_writes_a_conversation_as_the_models_own_template_does(real_ollama, jinja, calls):
    schema = {"type": "object", "properties": {"x": {"type": "string"}}}
    tools = [{"type": "function", "function": {"name": n, "description": "d", "parameters": schema}} for n in "ab"]
    made = [{"function": {"name": name, "arguments": {"x": "é"}}} for name in "ab"[:calls]]
    turns = [("system", "Rules"), ("user", "One"), ("assistant", "Yes"), ("user", "Two")]
    messages = [{"role": role, "content": text} for role, text in turns]
    if calls:
        messages += [{"role": "assistant", "content": "", "tool_calls": made}]
        messages += [{"role": "tool", "content": f"result {number}"} for number in range(calls)]
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = partial(json.dumps, ensure_ascii=False)
    own = environment.from_string(re.sub(r"(end)?generation %}", r"\1with %}", jinja))
    expected = own.render(
        messages=messages, tools=tools if calls else None, add_generation_prompt=True, eos_token="</s>"
    )

    written = rendered_by(real_ollama, {"template": go_template(jinja, "</s>")}, messages, tools if calls else [])

    assert re.sub("([:,]) ", r"\1", written) == re.sub("([:,]) ", r"\1", expected)  # Ollama's JSON has no spaces.


def test_a_format_without_a_system_prompt_has_it_in_the_first_message(real_ollama):
    messages = [{"role": "system", "content": "Rules"}, {"role": "user", "content": "One"}]
    written = rendered_by(real_ollama, {"template": go_template(WITHOUT_SYSTEM, "")}, messages, [])
    assert written == "<turn>user Rules\n\nOne</turn><turn>model "


def test_ollama_knows_each_built_in_format(real_ollama):
    tools = [{"type": "function", "function": {"name": "the_tool", "parameters": {"type": "object"}}}]
    for name in BUILT_IN_FORMATS.values():
        fields = {"renderer": name, "parser": name}
        assert "the_tool" in rendered_by(real_ollama, fields, [{"role": "user", "content": "One"}], tools), name


def rendered_by(address, fields, messages, tools):
    body = {"model": "probe", "stream": False}
    httpx2.post(f"{address}/api/create", json=body | {"from": imported_name(TINY_MODEL), **fields}).raise_for_status()
    body |= {"messages": messages, "tools": tools, "_debug_render_only": True}
    return httpx2.post(f"{address}/api/chat", json=body, timeout=120).json()["_debug_info"]["rendered_template"]
