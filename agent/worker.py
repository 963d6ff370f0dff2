"""The worker process: connects to Blender and serves it until Blender goes away. core/wire.py lists the messages."""

import asyncio
import itertools
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from typing import Any, NoReturn

from ..core.errors import AxiomError
from ..core.home import home
from ..core.report import Json
from ..core.services import Services
from ..core.wire import MAX_MESSAGE_BYTES, Prompt, Sources, encode
from ..mcp_endpoint.listeners import Listeners
from ..providers import keys
from ..providers.faults import is_outage
from ..providers.local.server import stop_private_server
from .channel import RequestChannel
from .lookups import Lookups
from .models import open_model, try_chosen_model
from .own_agent.process import AgentProcess
from .request import run_request
from .services import WorkerServices

# When Blender goes, the socket closes too, and `_serve` answers outside clients and exits. It gets this long to do so.
_SHUTDOWN_SECONDS = 1
_RENEWAL_SECONDS = 8
_MAX_PROGRESS_CHARACTERS = 2_000


class Worker:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._lookups = Lookups(self.send)
        self.listeners = Listeners(self.send)
        self._ids = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._service_calls: dict[int, asyncio.Task[None]] = {}
        self._request: asyncio.Task[None] | None = None
        self._channels: dict[int, RequestChannel] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def send(self, message: Json) -> None:
        self._writer.write(encode(message))

    def handle(self, message: Json) -> None:
        if message["type"] in ("prompt", "stop") and self._request:
            self._request.cancel()
        match message["type"]:
            case "prompt":
                self._channels = {message["request"]: (channel := self._channel_for(message["request"]))}
                self._request = self._start(self._serve_prompt(Prompt.from_json(message["prompt"]), channel))
            case "steer" if message["request"] in self._channels:
                self._channels[message["request"]].steering.append(message["fields"])
            case "reply" if (future := self._awaited.get(message["id"])) and not future.done():
                future.set_result(message["value"])
            case "ask":
                self._service_calls[message["id"]] = self._start(
                    self._answer(message["id"], message["service"], message["arguments"])
                )
            case "cancel" if task := self._service_calls.pop(message["id"], None):
                task.cancel()
            case "outside":
                self.listeners.calls.handle(message)
            case "load_docs":
                self._lookups.load(Sources(**message["sources"]))

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # The event loop keeps only weak references.
        task.add_done_callback(self._tasks.discard)
        return task

    def _channel_for(self, number: int) -> RequestChannel:
        def send(message: Json) -> None:
            self.send({**message, "request": number})

        async def ask(message: Json) -> Any:
            call_id = next(self._ids)
            self._awaited[call_id] = asyncio.get_running_loop().create_future()
            send({**message, "id": call_id})
            try:
                return await self._awaited[call_id]
            finally:
                del self._awaited[call_id]

        return RequestChannel(send, ask)

    async def _serve_prompt(self, prompt: Prompt, channel: RequestChannel) -> None:
        try:
            if prompt.text:
                await run_request(prompt, channel, self._lookups, open_model)
            else:
                await try_chosen_model(prompt, channel)
            channel.send({"type": "done", "status": "ok", "message": ""})
        except Exception as error:  # noqa: BLE001 - the process boundary: Blender must hear how every request ends.
            channel.send({"type": "done", "status": "error", "message": _explain(error), "is_outage": is_outage(error)})

    async def _answer(self, task_id: int, service: str, arguments: Json) -> None:
        services: Services = WorkerServices(self._lookups, self.listeners, self._progress_sender(task_id))
        try:
            value = await getattr(services, service)(**arguments)
            self.send({"type": "answer", "id": task_id, "value": value})
        except Exception as error:  # noqa: BLE001 - the process boundary: Blender is waiting for this answer.
            self.send({"type": "answer", "id": task_id, "error": _explain(error)})
        finally:
            self._service_calls.pop(task_id, None)

    def _progress_sender(self, task_id: int) -> Callable[[str, float | None], None]:
        """Returns a callback that sends a service's progress whenever it has changed visibly."""
        last_sent: Json = {}

        def on_progress(text: str, fraction: float | None) -> None:
            nonlocal last_sent
            progress = {
                "text": text[:_MAX_PROGRESS_CHARACTERS],
                "fraction": None if fraction is None else round(fraction, 2),
            }
            if progress != last_sent:
                last_sent = progress
                self.send({"type": "ask_progress", "id": task_id, **progress})

        return on_progress


def _explain(error: Exception) -> str:
    """The message that the user is shown for an exception."""
    if isinstance(error, AxiomError):
        return keys.redact(str(error))
    # The log gets the traceback without the exception's text, which can quote a header and so a key.
    print(type(error).__name__, *traceback.format_tb(error.__traceback__), sep="\n", file=sys.stderr, flush=True)
    return f"Axiom's worker met an unexpected {type(error).__name__}. {home() / 'logs/worker.log'} says where."


async def _serve(port: int, token: bytes) -> None:
    reader, writer = await asyncio.open_connection("127.0.0.1", port, limit=MAX_MESSAGE_BYTES)
    writer.write(token)
    worker = Worker(writer)
    try:
        while line := await reader.readline():
            worker.handle(json.loads(line))
    except (ConnectionError, json.JSONDecodeError):  # Blender died, perhaps in the middle of a line.
        pass
    await worker.listeners.shut_down()
    _exit()


def _exit_when_input_closes() -> None:
    while os.read(0, 1024):
        pass
    time.sleep(_SHUTDOWN_SECONDS)
    _exit()


def _exit() -> NoReturn:
    stop_private_server()
    AgentProcess.end_all_and_wait()
    keys.renewing.acquire(timeout=_RENEWAL_SECONDS)
    os._exit(0)  # Threads that are downloading or indexing would hold up an ordinary exit.


def launched(spec: Json) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for Blender's side to act on.
    keys.withhold_from_environment()
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1")
    token = sys.stdin.buffer.readline().strip()
    threading.Thread(target=_exit_when_input_closes, daemon=True).start()
    asyncio.run(_serve(spec["port"], token))
