"""The installed zip in a real window, switched on and configured from its panel."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from axiom.cli.application import find_blender
from support.commands import decoded, red_share
from support.network import closed_port
from support.node import environment_with_node
from support.outside import ask_bridge, final_report, over_http, over_stdio, report_of
from support.window import PACKAGE, Window

pytestmark = [pytest.mark.anyio, pytest.mark.window, pytest.mark.downloads, pytest.mark.full]
# The others need tools, resources or prompts that the suite's own example server has.
CONFORMANCE = (
    "server-initialize",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
)
IS_SERVING = f"sys.modules['{PACKAGE}'].is_server_running()"
HOST = f"sys.modules['{PACKAGE}.axiom_addon.mcp_host.host'].mcp_host"
HELD = "Waiting for its client to come back"


@pytest.fixture(scope="module")
def window(tmp_path_factory, first_window):
    with Window(tmp_path_factory.mktemp("clients"), like=first_window) as opened:
        opened.port, opened.bridge_port = closed_port(), closed_port()
        opened.do(f"""
            ui.chat.close_setup()
            preferences = bpy.context.preferences.addons['{PACKAGE}'].preferences
            preferences.mcp_port, preferences.bridge_port = {opened.port}, {opened.bridge_port}
            # The panel starts folded, and Python cannot unfold it, so the tests use an open copy.
            folded = bpy.types.AXIOM_PT_clients
            bpy.utils.register_class(type('AXIOM_PT_open', folded.__bases__, dict(bl_label='Open', draw=folded.draw)))
        """)
        yield opened


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Starts Node.js in a folder that has the official TypeScript packages."""
    folder = tmp_path_factory.mktemp("node")
    shutil.copytree(Path(__file__).with_name("typescript"), folder, dirs_exist_ok=True)
    environment = environment_with_node(folder / "prefix")
    subprocess.run(["npm", "install", "--silent", "--ignore-scripts"], cwd=folder, env=environment, check=True)
    return lambda *arguments: subprocess.Popen(
        ["node", *map(str, arguments)], cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    )


def copied(window, client):
    text = window.do(
        f"bpy.ops.axiom.copy_configuration(client={client!r}); result = bpy.context.window_manager.clipboard"
    )
    server = json.loads(text)["mcpServers"]["blender"]
    if "command" in server:  # The Blender under test may have a root of its own, and its Python exists only in there.
        become = f"import os; os.execv({server['command']!r}, {[server['command'], *server['args']]!r})"
        server = {"command": find_blender(None), "args": ["--background", "--factory-startup", "--python-expr", become]}
    return server


def python_client(server, **options):
    if "url" in server:
        return over_http(server["url"], server["headers"], **options)
    return over_stdio(command=[server["command"], *server["args"]], environment={"PATH": os.environ["PATH"]}, **options)


def test_it_is_off_until_its_switch_is_clicked_and_names_a_busy_port(window):
    assert not window.get(IS_SERVING)
    with socket.create_server(("127.0.0.1", window.port)):
        window.click("axiom_serves_mcp")
        window.wait_for(f"sys.modules['{PACKAGE}.axiom_addon.mcp_host.host'].mcp_host.errors")
        assert f"Port {window.port} is in use" in window.shown()
    window.click("axiom_serves_mcp")
    window.click("axiom_serves_mcp")
    window.wait_for(IS_SERVING)
    assert f"Listening on port {window.port}" in window.shown()


@pytest.mark.parametrize("configuration", ["Claude Desktop", "HTTP"])
@pytest.mark.parametrize("sdk", ["Python", "TypeScript"])
async def test_the_official_clients_build_and_look(window, node, sdk, configuration):
    server, name = copied(window, configuration), f"{sdk} {configuration}"
    cone = {"type": "CONE", "name": name, "size": 4, "color": "red"}
    if sdk == "Python":
        async with python_client(server) as client:
            got = {
                "tools": len((await client.list_tools()).tools),
                "report": await report_of(client, "create_object", **cone),
            }
            got["picture"] = (await client.call_tool("blender_look", {"view": "VIEWPORT"})).content[1].data
    else:
        got = json.loads(node("build_and_look.js", json.dumps({"server": server, "cone": cone})).communicate()[0])
    assert (got["tools"], got["report"]["status"], name in window.names()) == (17, "ok", True)
    assert red_share(decoded(got["picture"])) > 0.003
    assert "Added" in window.shown()
    window.press_in_viewport("ctrl+z")
    window.wait_for(f"{name!r} not in bpy.data.objects")


def test_the_conformance_scenarios_pass(window, node):
    proxy = node("add_token.js", window.port, copied(window, "HTTP")["headers"]["Authorization"])
    try:
        url = f"http://localhost:{proxy.stdout.readline().strip()}/mcp"
        for scenario in CONFORMANCE:
            run = node("node_modules/.bin/conformance", "server", "--url", url, "--scenario", scenario)
            printed = run.communicate()[0]
            assert (run.returncode, " 0 failed" in printed) == (0, True), printed
    finally:
        proxy.kill()
        proxy.communicate()


async def test_the_panels_mode_and_approvals_bind_a_client(window):
    def set_mode(mode):
        window.do(f"bpy.context.window_manager.axiom_mode = {mode!r}")

    async with python_client(copied(window, "HTTP")) as client:
        set_mode("ASK")
        assert (await report_of(client, "delete_objects", object_names=["Cube"]))["status"] == "blocked"
        set_mode("REVIEW")
        for answer, status in (("No", "blocked"), ("Allow", "ok")):
            asking = asyncio.create_task(report_of(client, "delete_objects", object_names=["Cube"]))
            await asyncio.to_thread(window.place_of, answer)
            assert "Cube" in window.names()
            await asyncio.to_thread(window.click, answer)
            assert (await asking)["status"] == status
        asking = asyncio.create_task(report_of(client, "delete_objects", object_names=["Light"]))
        await asyncio.to_thread(window.place_of, "Allow")
        asking.cancel()
        await asyncio.to_thread(window.wait_for, "not any('Allow' in found for found in finder.widgets())")

        asking = asyncio.create_task(report_of(client, "delete_objects", object_names=["Light"]))
        await asyncio.to_thread(window.place_of, "Allow")
        set_mode("ASK")
        assert (await asking)["audit"]["rules_hit"] == ["read_only"]
        assert "Allow" not in await asyncio.to_thread(window.shown)
        set_mode("AUTO")
    assert window.names() == ["Camera", "Light"]
    window.press_in_viewport("ctrl+z")
    assert "Undone: Removed Cube" in window.shown()
    window.press_in_viewport("ctrl+shift+z")


@pytest.mark.parametrize("configuration", ["Claude Desktop", "HTTP"])
async def test_an_approval_may_outlast_the_answer_but_not_the_client(window, configuration):
    def choose(mode, seconds):
        window.do(f"""
            bpy.context.window_manager.axiom_mode = {mode!r}
            bpy.context.preferences.addons['{PACKAGE}'].preferences.mcp_answer_seconds = {seconds}
        """)

    async def asking(client, name):
        report = await report_of(client, "create_object", type="EMPTY", name=name)
        while "approval" not in report["state"]:
            report = await report_of(client, "wait", handle=report["handle"])
        return report

    choose("REVIEW", 1)
    before = window.names()
    if not window.get(IS_SERVING):
        window.click("axiom_serves_mcp")
        window.wait_for(IS_SERVING)
    server, no_question = copied(window, configuration), "not any('Allow' in found for found in finder.widgets())"
    async with python_client(server, mode="legacy") as client:
        report = await asking(client, "Approved")
        await asyncio.to_thread(window.click, "Allow")
        await asyncio.to_thread(window.wait_for, "'Approved' in bpy.data.objects")
        assert (await final_report(client, report))["changes"]["added"] == ["Approved"]
        report = await report_of(client, "wait", handle=(await asking(client, "Dropped"))["handle"], withdraw=True)
        assert (await final_report(client, report))["status"] == "blocked"
        await asyncio.to_thread(window.wait_for, no_question)
        report = await asking(client, "Left")
    if configuration == "HTTP":  # This client can come back, so its question stays.
        window.click("Allow")
        window.wait_for(f"[queued.state for queued in {HOST}.queue._calls.values()] == [{HELD!r}]")
        async with python_client(server) as client:
            await final_report(client, await report_of(client, "wait", handle=report["handle"], withdraw=True))
    window.wait_for(no_question)
    assert window.names() == sorted([*before, "Approved"])
    window.do("bpy.data.objects.remove(bpy.data.objects['Approved'])")
    choose("AUTO", 50)


async def test_both_switches_and_a_client_outlast_a_restart(window):
    window.click("axiom_serves_bridges")
    async with python_client(copied(window, "Cursor")) as client:
        assert (await report_of(client, "get_scene"))["status"] == "ok"
        window.restart()
        window.wait_for(f"len(sys.modules['{PACKAGE}.axiom_addon.mcp_host.host'].mcp_host.ports) == 2")
        assert (await report_of(client, "get_object", object_name="Cube"))["status"] == "ok"
    assert ask_bridge(window.bridge_port, {"type": "get_scene_info"})[0]["result"]["object_count"] == 3
