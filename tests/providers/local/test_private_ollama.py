"""The embedded default, with a real Ollama and a real model. Ollama's library is played by a loopback server."""

import json
import os
import re
import shutil

import bpy
import psutil
import pytest
from axiom.axiom_addon.worker_link.connection import worker
from axiom.providers.local.choice import DEFAULT_MODEL, TINY_MODEL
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
