"""Calls that outlast the time within which a client is answered."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
from axiom.core.serving import endpoints_folder
from axiom.mcp_endpoint import limits, long_calls
from axiom.mcp_endpoint.link import OpenBlender
from axiom.mcp_endpoint.web import WebServer
from mcp.shared.exceptions import MCPError
from support.outside import (
    TOKEN,
    busy_for,
    final_report,
    over_http,
    over_sse,
    over_stdio,
    report_of,
    run_code,
    studio_blender,
)

pytestmark = pytest.mark.anyio
TRANSPORTS = {"newest": over_http, "sessions": lambda url: over_http(url, mode="legacy"), "sse": over_sse}


@pytest.fixture(autouse=True)
def impatient(blender, choose):
    choose(mcp_answer_seconds=0.2)


def adding(name, seconds=0):
    return f"{busy_for(seconds)}\nbpy.data.objects.new({name!r}, None).use_fake_user = True"


async def count(client, name):
    code = f"result = sum(found.name.startswith({name!r}) for found in bpy.data.objects)"
    return (await final_report(client, await run_code(client, code)))["result"]


@asynccontextmanager
async def occupied(url, seconds=1.5):
    """Blender runs another client's script when this starts, and has finished it when this ends."""
    async with over_http(url) as other:
        busy = await run_code(other, busy_for(seconds))
        while busy["state"] != "Running":
            busy = await report_of(other, "wait", handle=busy["handle"])
        yield
        await final_report(other, busy)


@pytest.mark.full(keep_one_in=3)
@pytest.mark.parametrize("transport", TRANSPORTS)
async def test_a_long_call_gives_a_handle_and_runs_once_however_it_is_asked_for(blender, transport):
    code = adding(name := f"Slow {transport}", 1)
    async with TRANSPORTS[transport](blender.url) as client:
        first = await run_code(client, code)
        assert (first["status"], "changes" in first) == ("pending", False)
        assert f'blender_wait with {{"handle": "{first["handle"]}"}}' in first["hints"][0]
        with pytest.raises(MCPError):
            await client.call_tool("blender_wait", {"handle": first["handle"]}, 0.05)
        again = await run_code(client, code)
        assert (again["handle"], "not run a second time" in again["hints"][-1]) == (first["handle"], True)
    async with TRANSPORTS[transport](blender.url) as client:
        report = await final_report(client, first)
        assert (report["status"], await count(client, name)) == ("ok", 1)
        assert await report_of(client, "wait", handle=first["handle"]) == report


async def test_a_wrong_handle_does_not_invite_a_second_run(blender):
    async with over_http(blender.url) as client:
        assert "may have run" in (await report_of(client, "wait", handle="0" * 32))["hints"][0]
        for arguments in ({}, {"handle": 1}, {"handle": "a", "withdraw": "no"}, {"handle": "a", "cancel": True}):
            assert "takes `handle`" in (await report_of(client, "wait", **arguments))["hints"][0]


async def test_a_call_that_has_not_started_can_be_withdrawn(blender):
    async with over_http(blender.url) as client:
        async with occupied(blender.url, 1):
            waiting = await run_code(client, adding("Withdrawn"))
            waiting = await report_of(client, "wait", handle=waiting["handle"], withdraw=True)
        assert "was not run" in (await final_report(client, waiting))["hints"][0]
        assert await count(client, "Withdrawn") == 0


@pytest.mark.full
async def test_a_report_that_was_never_collected_answers_the_same_call_once(blender):
    async with over_http(blender.url) as client:
        await run_code(client, code := adding("Twice", 0.5))
        assert await count(client, "Twice") == 1
        assert "not run a second time" in (await run_code(client, code))["hints"][-1]
        await final_report(client, await run_code(client, code))
        assert await count(client, "Twice") == 2


@pytest.mark.full
@pytest.mark.parametrize("transport", ["sessions", "sse"])
async def test_the_call_of_a_client_that_left_runs_only_if_it_comes_back(blender, transport):
    name = f"Held {transport}"
    async with occupied(blender.url), TRANSPORTS[transport](blender.url) as client:
        waiting = await run_code(client, adding(name))
    async with TRANSPORTS[transport](blender.url) as client:
        assert await count(client, name) == 0
        assert (await final_report(client, waiting))["status"] == "ok"
        assert await count(client, name) == 1


@pytest.mark.full
async def test_over_stdio_a_picture_arrives_and_a_started_job_is_not_withdrawn():
    async with over_stdio("--headless") as client:
        report = await report_of(client, "look", view="CAMERA", quality="GOOD")
        handle = report["handle"]
        while not report["state"].startswith("Looking"):
            report = await report_of(client, "wait", handle=handle)
        report = await final_report(client, await report_of(client, "wait", handle=handle, withdraw=True))
        assert (report["status"], "not withdrawn" in report["hints"][-1]) == ("ok", True)
        assert [part.type for part in (await client.call_tool("blender_wait", {"handle": handle})).content] == [
            "text",
            "image",
        ]


@pytest.mark.full
async def test_over_stdio_a_withdrawal_an_exit_and_blenders_end_are_passed_on():
    with studio_blender() as (process, _):
        async with over_stdio() as client:
            async with over_stdio() as leaving:
                await count(leaving, "Dropped")
                busy = await run_code(client, busy_for(4))
                await run_code(leaving, adding("Dropped by leaving"))
                waiting = await run_code(client, adding("Dropped by asking"))
                waiting = await report_of(client, "wait", handle=waiting["handle"], withdraw=True)
            assert (await final_report(client, busy))["status"] == "ok"
            assert (await final_report(client, waiting))["status"] == "blocked"
            assert await count(client, "Dropped") == 0
            busy = await run_code(client, busy_for(20))
            process.kill()
            assert "Blender closed" in (await final_report(client, busy))["hints"][0]


@pytest.mark.full
async def test_a_silent_client_loses_its_call_and_old_reports_go(monkeypatch):
    """The web server runs in this process, where its times can be cut short."""
    monkeypatch.setenv("AXIOM_MCP_TOKEN", TOKEN)
    monkeypatch.setattr(long_calls, "ABSENCE_SECONDS", 0.3)
    monkeypatch.setattr(long_calls, "KEPT_REPORTS", 1)
    listener = socket.create_server(("127.0.0.1", 0))
    url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
    with studio_blender() as (_, served):
        server = WebServer(OpenBlender(endpoints_folder()).call, listener)
        async with over_http(url) as client:
            async with occupied(served["url"]):
                silent = await run_code(client, adding("Silent"))
            assert "stopped asking" in (await final_report(client, silent))["hints"][0]
            monkeypatch.setattr(long_calls, "KEPT_SECONDS", 1)
            await final_report(client, newer := await run_code(client, busy_for(0.3)))
            assert "unknown" in (await final_report(client, silent))["hints"][0]
            assert (await final_report(client, newer))["status"] == "ok"
            await asyncio.sleep(1)
            assert "unknown" in (await final_report(client, newer))["hints"][0]
            assert await count(client, "Silent") == 0
        await server.close()


@pytest.mark.full
async def test_pending_calls_count_as_unanswered_and_can_still_be_waited_for(blender):
    async with over_sse(blender.url) as client, occupied(blender.url, 4):
        reports = await asyncio.gather(
            *(report_of(client, "get_object", object_name=str(n)) for n in range(limits.MAX_UNANSWERED))
        )
        assert "rate limit" in (await report_of(client, "get_scene"))["hints"][0]
        assert "'99'" in (await final_report(client, reports[-1]))["hints"][0]
