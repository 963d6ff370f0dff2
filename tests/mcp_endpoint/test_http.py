import asyncio
import json
import socket

import httpx2
import pytest
from axiom.core.errors import AxiomError
from axiom.core.home import home
from axiom.mcp_endpoint import limits
from mcp.shared.exceptions import MCPError
from support.outside import HEADERS, ask_bridge, busy_for, over_http, over_sse, report_of, run_code

pytestmark = pytest.mark.anyio
TRANSPORTS = {"newest": over_http, "sessions": lambda url: over_http(url, mode="legacy"), "sse": over_sse}
POSTING = HEADERS | {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "raw", "version": "1"}}
INITIALIZE = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO})


async def names(client):
    return (await run_code(client, "result = bpy.data.objects.keys()"))["result"]


async def occupy(client, seconds=1.5):
    """Returns once Blender is running a long script."""
    running = asyncio.Event()

    async def on_progress(progress, total, message):
        if message == "Running":
            running.set()

    task = asyncio.create_task(client.call_tool("blender_execute_code", {"code": busy_for(seconds)}, 60, on_progress))
    await asyncio.wait_for(running.wait(), 30)
    return task


async def test_the_list_is_the_core_with_annotations_and_short_instructions(blender):
    async with over_http(blender.url) as client:
        listed = await client.list_tools()
        assert 0 < len(client.instructions) <= 1200
    tools = {tool.name: tool.annotations for tool in listed.tools}
    assert (len(tools), len(listed.model_dump_json(by_alias=True, exclude_none=True)) <= 10_000) == (17, True)
    assert len(listed.tools[-1].model_dump_json(by_alias=True, exclude_none=True)) < 350
    assert (tools["blender_get_scene"].read_only_hint, tools["blender_delete_objects"].destructive_hint) == (True, True)
    assert (tools["blender_set_color"].read_only_hint, tools["blender_set_color"].destructive_hint) == (False, False)


async def test_the_long_list_leaves_vs_code_room_and_the_other_tools_still_work(blender, choose):
    choose(lists_all_tools=True)
    async with over_http(blender.url) as client:
        listed = {tool.name.removeprefix("blender_") for tool in (await client.list_tools()).tools}
        assert len(listed) <= 100
        assert ({"bevel_edges", "execute_code"} <= listed, "create_armature" in listed) == (True, False)
        assert "create_armature" in str((await report_of(client, "find_tools", query="create armature"))["result"])
        await report_of(client, "create_armature", name="By name")
        await report_of(client, "run_batch", steps=[{"tool": "create_armature", "args": {"name": "In a batch"}}])
        assert {"By name", "In a batch"} <= set(await names(client))


@pytest.mark.full
async def test_a_client_finds_a_place(blender):
    async with over_http(blender.url) as client:
        report = await report_of(client, "find_in_interface", query="apply scale")
    assert report["result"]["places"][0]["path"] == "Object > Apply > Scale"


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_step_is_guarded_and_whole(blender, transport):
    async with TRANSPORTS[transport](blender.url) as client:
        steps = [{"tool": "blender_create_object", "args": {"type": "CONE", "name": f"円錐 {transport}"}}]
        assert (await report_of(client, "run_batch", steps=steps))["changes"]["added"] == [f"円錐 {transport}"]
        failed = await run_code(client, "tools.delete_objects('Cube'); print('\\ud800'); 1 / 0")
        assert (failed["rolled_back"], "ZeroDivisionError" in failed["traceback"]) == (True, True)
        assert (await run_code(client, "import subprocess"))["status"] == "blocked"
        assert "3 numbers" in (await report_of(client, "create_object", type="CUBE", location="up"))["hints"][0]
        assert "create_object" in (await report_of(client, "make_object"))["hints"][0]
        assert "Cube" in await names(client)


async def test_no_client_can_raise_its_policy(blender):
    async with over_http(blender.url, HEADERS | {"X-Policy": "privileged"}) as client:
        assert (await report_of(client, "execute_code", code="pass", policy="privileged"))["status"] == "error"
        assert (await report_of(client, "execute_code", code="pass", needs_files=True))["status"] == "blocked"
        result = await client.call_tool(
            "blender_execute_code", {"code": "import os; os.getcwd()"}, meta={"policy": "privileged"}
        )
        assert json.loads(result.content[0].text)["audit"]["policy"] == "normal"


@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_long_work_reports_progress_and_a_call_that_timed_out_behind_it_never_runs(blender, transport):
    async with TRANSPORTS[transport](blender.url) as client:
        busy = await occupy(client)
        with pytest.raises(MCPError):
            await client.call_tool("blender_create_object", {"type": "EMPTY", "name": "Late"}, 0.1)
        assert not (await busy).is_error
        assert "Late" not in await names(client)


async def test_the_call_of_a_client_that_vanished_never_runs(blender):
    arguments = {"name": "blender_create_object", "arguments": {"type": "EMPTY", "name": "Orphan"}}
    async with over_http(blender.url) as client, httpx2.AsyncClient(headers=POSTING, trust_env=False) as raw:
        session = {"mcp-session-id": (await raw.post(blender.url, content=INITIALIZE)).headers["mcp-session-id"]}
        await raw.post(blender.url, json={"jsonrpc": "2.0", "method": "notifications/initialized"}, headers=session)
        busy = await occupy(client)
        with pytest.raises(httpx2.TimeoutException):
            call = {"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": arguments}
            await raw.post(blender.url, json=call, headers=session, timeout=0.1)
        with socket.create_connection(("127.0.0.1", blender.bridge_port)) as bridge:
            bridge.sendall(json.dumps({"type": "create_object", "params": arguments["arguments"]}).encode())
        await busy
        assert "Orphan" not in await names(client)


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        ({}, INITIALIZE, 200),
        ({"Authorization": "Bearer wrong"}, INITIALIZE, 401),
        ({"Authorization": b"Bearer \xe9"}, INITIALIZE, 401),
        ({"Authorization": ""}, INITIALIZE, 401),
        ({"Origin": "https://pages.example"}, INITIALIZE, 403),
        ({"Origin": "null"}, INITIALIZE, 403),
        ({"Host": "rebound.example:9879"}, INITIALIZE, 421),
        ({}, INITIALIZE[:-5], 400),
        ({}, "[" * 100_000, 400),
        ({}, " " * (10 * 2**20 + 1), 413),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_bad_request_is_answered_while_another_client_stalls(blender, headers, body, status):
    with socket.create_connection(("127.0.0.1", blender.port)) as stalling:
        stalling.sendall(b"POST /mcp HTTP/1.1\r\nContent-Length: 50\r\n")
        async with httpx2.AsyncClient(trust_env=False) as raw:
            assert (await raw.post(blender.url, content=body, headers=POSTING | headers)).status_code == status
            if status in (401, 403, 421):
                older = await raw.get(blender.url.replace("/mcp", "/sse"), headers=POSTING | headers)
                assert older.status_code == status


@pytest.mark.full
async def test_eight_clients_lose_repeat_and_cross_no_call(blender):
    """benchmarks/mcp_calls.py makes 2,000 of these calls, and watches memory."""

    async def work(number):
        script = (
            "scene = bpy.context.scene; scene['calls'] = scene.get('calls', 0) + 1; result = [{!r}, scene['calls']]"
        )
        async with list(TRANSPORTS.values())[number % 3](blender.url) as client:
            return [(await run_code(client, script.format(f"{number}/{n}")))["result"] for n in range(20)]

    answers = await asyncio.gather(*map(work, range(8)))
    assert [[mark for mark, _ in own] for own in answers] == [[f"{c}/{n}" for n in range(20)] for c in range(8)]
    assert sorted(count for own in answers for _, count in own) == list(range(1, 161))


@pytest.mark.full
async def test_a_flood_is_refused_and_spares_other_clients(blender):
    async with over_sse(blender.url) as flooding, over_http(blender.url) as other:
        busy = await occupy(other, 3)
        reports = await asyncio.gather(*(run_code(flooding, "result = 1") for _ in range(limits.MAX_UNANSWERED + 5)))
        assert not (await busy).is_error
        assert ["rate limit" in report["hints"][0] for report in reports if report["status"] != "ok"] == [True] * 5
        assert ask_bridge(blender.bridge_port, {"type": "get_scene_info"})[0]["status"] == "success"


def test_a_clients_calls_run_out(monkeypatch):
    monkeypatch.setattr(limits, "CALLS_PER_SECOND", 0)
    shares = limits.RateLimits()
    for client in ["eager"] * limits.BURST + ["other"]:
        with shares.admitting(client):
            pass
    with pytest.raises(AxiomError, match="rate limit"), shares.admitting("eager"):
        pass


async def test_a_client_gets_the_standing_instructions_with_the_scene(blender):
    (path := home() / "instructions/AGENTS.md").parent.mkdir(exist_ok=True)
    path.write_text("Always centimetres")
    try:
        async with over_http(blender.url) as client:
            scene = (await report_of(client, "get_scene"))["result"]
    finally:
        path.unlink()
    assert list(scene["standing_instructions"].values()) == ["Always centimetres"]
