"""Blenders that serve outside clients, and the official SDK's clients for them."""

import json
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from .commands import AXIOM, wait_until
from .network import closed_port

TOKEN = "a-token-for-tests"
HEADERS = {"Authorization": f"Bearer {TOKEN}"}


class Headless:
    """`axiom mcp --headless` with both of its ports open."""

    def __enter__(self):
        self.port, self.bridge_port = closed_port(), closed_port()
        self.url = f"http://127.0.0.1:{self.port}/mcp"
        command = [*AXIOM, "mcp", "--headless", "--port", str(self.port), "--bridge-port", str(self.bridge_port)]
        environment = os.environ | {"AXIOM_MCP_TOKEN": TOKEN}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)
        wait_until(lambda: is_open(self.bridge_port))
        return self

    def __exit__(self, *_):
        self.process.communicate()


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def studio_blender(port=0):
    """A script's own Blender, which `axiom mcp` can find. Gives its process and what start_server returned."""
    code = f"import axiom, json, sys; print(json.dumps(axiom.start_server({port})), flush=True); axiom.serve()"
    environment = os.environ | {"AXIOM_MCP_TOKEN": TOKEN}
    with subprocess.Popen([sys.executable, "-P", "-c", code], stdout=subprocess.PIPE, env=environment) as process:
        try:
            yield process, json.loads(next(line for line in process.stdout if line.startswith(b"{")))
        finally:
            process.kill()


def over_stdio(*arguments, command=(*AXIOM, "mcp"), environment=None, **options):
    program, *rest = map(str, (*command, *arguments))
    return Client(StdioServerParameters(command=program, args=rest, env=dict(environment or os.environ)), **options)


@asynccontextmanager
async def over_http(url, headers=HEADERS, event_hooks=None, **options):
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, event_hooks=event_hooks) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


def over_sse(url):
    return Client(sse_client(url.replace("/mcp", "/sse"), headers=HEADERS), mode="legacy")


async def report_of(client, tool, /, **arguments):
    result = await client.call_tool(f"blender_{tool}", arguments)
    report = json.loads(result.content[0].text)
    assert result.is_error == (report["status"] != "ok")
    return report


async def run_code(client, code):
    return await report_of(client, "execute_code", code=code)


async def final_report(client, report):
    while report["status"] == "pending":
        report = await report_of(client, "wait", handle=report["handle"])
    return report


def busy_for(seconds):
    return f"import time\nuntil = time.monotonic() + {seconds}\nwhile time.monotonic() < until: pass"


def bridge_answer(connection):
    """Reads one answer, and returns it with whether a NUL byte ended it."""
    received = b""
    while not received.rstrip(b"\0").endswith(b"}") or received.count(b"{") > received.count(b"}"):
        more = connection.recv(2**20)
        assert more, received
        received += more
    return json.loads(received.rstrip(b"\0")), received.endswith(b"\0")


def ask_bridge(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as connection:
        connection.sendall(request if isinstance(request, bytes) else json.dumps(request).encode())
        return bridge_answer(connection)
