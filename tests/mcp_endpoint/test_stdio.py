import asyncio
import json
import socket
import tomllib

import axiom as package
import bpy
import psutil
import pytest
from axiom.axiom_addon.ui.client_config import CLIENTS
from axiom.core.errors import AxiomError
from support.commands import axiom, decoded, json_lines, red_share
from support.outside import busy_for, is_open, over_http, over_stdio, report_of, run_code, studio_blender

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("own_home")]


async def killed_amid_a_call(client, process):
    async def on_progress(progress, total, message):
        if message == "Running":
            process.kill()

    result = await client.call_tool("blender_execute_code", {"code": busy_for(20)}, 60, on_progress)
    assert result.is_error
    return json.loads(result.content[0].text)["hints"][0]


@pytest.mark.full
async def test_a_headless_blender_builds_shows_survives_a_crash_and_saves(tmp_path):
    async with over_stdio("--headless", "--all-tools", "--save", tmp_path / "a é.blend") as client:
        assert "blender_bevel_edges" in [tool.name for tool in (await client.list_tools()).tools]
        await report_of(client, "get_scene")
        (server,) = [
            child for child in psutil.Process().children() if "--save" in child.as_dict(["cmdline"], [])["cmdline"]
        ]
        (host,) = server.children()
        assert "Blender" in await killed_amid_a_call(client, host)
        await report_of(client, "create_object", type="SPHERE", name="Ball", radius=2, color="red")
        text, picture = (await client.call_tool("blender_look", {"view": "CAMERA"})).content
        assert (picture.mime_type, red_share(decoded(picture.data)) > 0.05) == ("image/jpeg", True)
        assert "pictures" not in json.loads(text.text)
    with bpy.data.libraries.load(str(tmp_path / "a é.blend")) as (saved, _):
        assert "Ball" in saved.objects


@pytest.mark.full
async def test_it_finds_a_blender_that_opens_later_and_says_when_there_are_none_or_several():
    async with over_stdio() as client:
        assert len((await client.list_tools()).tools) == 17
        assert "No Blender" in (await report_of(client, "get_scene"))["hints"][0]
        with studio_blender() as (first, one):
            assert (await report_of(client, "delete_objects", object_names=["Cube"]))["status"] == "ok"
            with studio_blender() as (second, other):
                assert f"{other['port']}" in (await report_of(client, "get_scene"))["hints"][0]
                async with over_stdio("--port", other["port"], "--policy", "read-only") as chosen:
                    assert (await report_of(chosen, "get_object", object_name="Cube"))["status"] == "ok"
                    assert (await report_of(chosen, "delete_objects", object_names=["Cube"]))["status"] == "blocked"
                async with over_http(one["url"]) as web:
                    assert "may have run" in await killed_amid_a_call(web, first)
                assert (await report_of(client, "get_object", object_name="Cube"))["status"] == "ok"
                (worker,) = [c for c in psutil.Process(second.pid).children() if "agent.worker" in c.cmdline()]
                worker.kill()
                while (await run_code(client, "result = 1"))["status"] != "ok":  # Blender starts another.
                    await asyncio.sleep(0.1)


def test_broken_and_oversized_lines_are_answered():
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
    good = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
    broken, large, answer = json_lines(axiom("mcp", input=f'{{"id": \n{"x" * 11 * 2**20}\n\ufeff{good}\r\n'))
    assert (broken["error"]["code"], "10 MiB" in large["error"]["message"]) == (-32700, True)
    assert answer["result"]["serverInfo"]["name"] == "axiom"


def test_an_open_blender_keeps_its_own_policy():
    done = axiom("mcp", "--policy", "privileged")
    assert (done.returncode, done.stdout, "--headless" in done.stderr) == (1, "", True)


def test_a_studio_starts_and_stops_it_from_python(new_worker, own_home):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(AxiomError, match="in use"):
        package.start_server(taken.getsockname()[1])
    assert not package.is_server_running()
    started = package.start_server(0, bridge_port=0)
    assert package.restart_server() == started == package.start_server()
    assert (package.is_server_running(), is_open(started["port"]), is_open(started["bridge_port"])) == (True,) * 3
    assert [path.stat().st_mode & 0o077 for path in own_home.rglob("*.json")] == [0, 0]
    package.stop_server()
    assert (package.is_server_running(), is_open(started["port"]), is_open(started["bridge_port"])) == (False,) * 3


@pytest.mark.parametrize("client", CLIENTS)
def test_a_configuration_holds_the_command_whatever_its_characters(client):
    command = ["C:\\Program Files\\美術 🎨\\python.exe", "-I", '{"home": "a\\\\b"}']
    (servers,) = (tomllib if client == "Codex" else json).loads(CLIENTS[client].text(command)).values()
    entry = servers["blender"]
    assert ([entry["command"], *entry["args"]] if "args" in entry else entry["command"]) == command
