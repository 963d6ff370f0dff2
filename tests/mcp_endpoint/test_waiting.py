"""The worker's side alone, with no Blender that answers, and with its waits cut short."""

import asyncio
import json
import time

import pytest
from axiom.mcp_endpoint import bridges, calls, web
from axiom.mcp_endpoint.listeners import Listeners
from support.outside import TOKEN

pytestmark = pytest.mark.anyio


async def test_a_call_that_blender_never_starts_is_withdrawn(monkeypatch):
    monkeypatch.setattr(calls, "_GRACE_SECONDS", 0)
    sent = []
    call = calls.OutsideCall("look", {}, "Slow", expires_at=time.time())
    report = await calls.Calls(sent.append).call(call, print, calls.Orders())
    assert (report["status"], sent[-1]) == ("timeout", {"id": 1, "cancel": True})


async def test_a_client_that_stalls_in_mid_request_is_told_so(monkeypatch):
    monkeypatch.setenv("AXIOM_MCP_TOKEN", TOKEN)
    for module in (bridges, web):
        monkeypatch.setattr(module, "STALL_SECONDS", 0.1)
    endpoint = Listeners(print)
    ports = (await endpoint.listen({"http_port": 0, "bridge_port": 0}, 1))["ports"]

    async def answer_to(port, start):
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(start.encode())
        answer = await reader.read(1_000)
        writer.close()
        return answer

    head = f"POST /mcp HTTP/1.1\r\nHost: localhost:1\r\nAuthorization: Bearer {TOKEN}\r\nContent-Length: 9\r\n\r\n"
    assert (await answer_to(ports["mcp"], head + "{")).startswith(b"HTTP/1.1 408")
    assert "stopped before its end" in json.loads(await answer_to(ports["bridges"], '{"type": '))["message"]
    await endpoint.shut_down()
