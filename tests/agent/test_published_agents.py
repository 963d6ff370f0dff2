"""Real agents behind the sidebar of a real window. Each test runs this file again, with no network but loopback."""

import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.model_server import Reply, calling
from support.node import environment_with_node
from support.real_agents import AGENTS, AgentsModel
from support.window import Window

pytestmark = [pytest.mark.window, pytest.mark.downloads, pytest.mark.full]
FACTORY = ["Camera", "Cube", "Light"]


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    return environment_with_node(tmp_path_factory.mktemp("node"))


@pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap takes the network away")
@pytest.mark.parametrize("name", AGENTS)
def test_it_builds_an_object_that_one_undo_removes(name, node, tmp_path, first_window):
    # Where npm's guide has people put programs. No PATH leads there, or to Node.js.
    prefix = tmp_path / "user/.npm-global"
    subprocess.run(["npm", "install", "--silent", "-g", "--prefix", prefix, AGENTS[name].package], env=node, check=True)
    (prefix / "bin/node").symlink_to(shutil.which("node", path=node["PATH"]))
    kept = {key: value for key, value in os.environ.items() if key.startswith(("AXIOM_", "PYTHON_", "OLLAMA_"))}
    environment = kept | {"PATH": os.defpath, "HOME": str(prefix.parent), "PYTHONPATH": os.pathsep.join(sys.path)}
    # On its own network, Xvfb sees no display in use, and would replace the socket file of another test's screen.
    isolated = ["bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp/.X11-unix"]
    command = [*isolated, sys.executable, __file__, name, tmp_path, first_window]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["interfaces"] == ["lo"] and seen["status"] == "ok", seen
    assert (seen["built"], seen["undone"]) == (sorted([*FACTORY, "Crate"]), FACTORY)
    assert [kind for kind, _ in seen["entries"]].count("step") == 2 and seen["has_picture"]
    assert "outside Axiom's guard" in seen["card"] and not seen["read_a_file"]
    assert seen["questions"] == ["agent", "permission"][: 1 + AGENTS[name].asks_for_shell]
    assert sum("tool of its own" in text for _, text in seen["entries"]) == 1


def use_agent(name, folder, first_window):
    agent, seen = AGENTS[name], {"interfaces": [name for _, name in socket.if_nameindex()], "questions": []}
    (private := Path(tempfile.mkdtemp()) / "private.txt").write_text("NOT FOR THE MODEL")
    with AgentsModel(agent.vendor) as model:
        model.script = [
            Reply("Adding it.", [("blender_create_object", {"type": "CUBE", "name": "Crate", "location": [0, 3, 0]})]),
            calling("blender_look"),
            Reply(calls=[agent.shell_call]),
            Reply("The crate stands beside the cube."),
        ]
        with Window(folder, like=first_window, **agent.set_up(model.address, Path.home())) as window:
            window.do("bpy.context.preferences.system.use_online_access = True")
            window.do(f"bpy.data.materials['Material'].name = bpy.context.scene.name = 'a @{private} b'")
            window.do("bpy.ops.ed.undo_push()")
            window.click("Your Own Agent")
            window.click(name)
            seen["card"] = window.shown()
            window.send("add a crate")
            while window.wait_for("ui.chat.session.question or not ui.chat.is_busy", 120) or window.get(
                "ui.chat.is_busy"
            ):
                seen["questions"].append(window.get("ui.chat.session.question.topic"))
                window.screenshot(folder / f"{seen['questions'][-1]}.png")
                window.click("Allow")
            seen |= {"built": window.names(), "entries": window.entries()}
            seen["status"] = window.get("ui.chat.exchanges[-1].status")
            window.screenshot(folder / "result.png")
            window.press_in_viewport("ctrl+z")
            seen["undone"] = window.names()
    sent = json.dumps(model.requests)
    return seen | {"has_picture": "/9j/" in sent, "read_a_file": private.read_text() in sent}


if __name__ == "__main__":
    print(json.dumps(use_agent(sys.argv[1], *map(Path, sys.argv[2:]))))
