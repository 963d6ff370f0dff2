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
from functools import partial
from typing import Any, NoReturn

from ..core.errors import AxiomError
from ..core.home import home
from ..core.report import Json
from ..core.wire import MAX_MESSAGE_BYTES, Prompt, Sources, encode
from ..mcp_endpoint.listeners import Listeners
from ..providers import keys
from ..providers.faults import is_outage
from ..providers.local.server import stop_private_server
from . import local_models, provider_check
from .errands import run_errand
from .lookups import Lookups
from .request import RequestRun

# The socket closes too, and that way out first answers outside clients. This one is for when it hangs.
_LEAVING_SECONDS = 1


class Worker:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self._writer = writer
        self._lookups = Lookups(self.send)
        self.endpoint = Listeners(self.send)
        self._ids = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._asked: dict[int, asyncio.Task[None]] = {}
        self._request: asyncio.Task[None] | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def send(self, message: Json) -> None:
        self._writer.write(encode(message))

    def handle(self, message: Json) -> None:
        if message["type"] in ("prompt", "stop") and self._request:
            self._request.cancel()
        match message["type"]:
            case "prompt":
                self._request = self._start(self._serve_prompt(message["request"], Prompt.from_json(message["prompt"])))
            case "reply" if (future := self._awaited.get(message["id"])) and not future.done():
                future.set_result(message["value"])
            case "ask":
                self._asked[message["id"]] = self._start(
                    self._answer(message["id"], message["what"], message["details"])
                )
            case "withdraw" if task := self._asked.pop(message["id"], None):
                task.cancel()
            case "outside":
                self.endpoint.calls.handle(message)
            case "load_docs":
                self._lookups.load(Sources(**message["sources"]))

    def _start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)  # The event loop keeps only weak references.
        task.add_done_callback(self._tasks.discard)
        return task

    async def _serve_prompt(self, number: int, prompt: Prompt) -> None:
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

        try:
            await RequestRun(send, ask, self._lookups).run(prompt)
            send({"type": "done", "status": "ok", "message": ""})
        except Exception as error:  # noqa: BLE001 - the process boundary: Blender must hear how every request ends.
            send({"type": "done", "status": "error", "message": _explain(error), "is_outage": is_outage(error)})

    async def _answer(self, number: int, what: str, details: Json) -> None:
        lookups = self._lookups
        services: dict[str, Any] = {
            "search": lookups.search,
            "lookup": lookups.lookup,
            "find_tools": lookups.find_tools,
            "knowledge": lookups.knowledge,
            "listen": self.endpoint.listen,
            "key_source": provider_check.key_source,
            "save_key": provider_check.save_key,
            "list_models": provider_check.list_models,
            "test": provider_check.test,
            "survey_ollama": local_models.survey_ollama,
            "load_model": local_models.load_model,
            "errand": partial(run_errand, on_progress=self._progress_of(number)),
        }
        try:
            self.send({"type": "answer", "id": number, "value": await services[what](**details)})
        except Exception as error:  # noqa: BLE001 - the process boundary: Blender is waiting for this answer.
            self.send({"type": "answer", "id": number, "error": _explain(error)})
        finally:
            self._asked.pop(number, None)

    def _progress_of(self, number: int) -> Callable[[str, float | None], None]:
        latest: list[str | float | None] = []

        def on_progress(text: str, fraction: float | None) -> None:
            nonlocal latest
            if (shown := [text[:200], fraction and round(fraction, 2)]) != latest:
                latest = shown
                self.send({"type": "errand", "id": number, "progress": shown})

        return on_progress


def _explain(error: Exception) -> str:
    if isinstance(error, AxiomError):
        return keys.redact(str(error))
    # Only where it happened: an exception's own text can hold a header, and so a key.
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
    await worker.endpoint.shut_down()
    _exit()


def _exit_when_input_closes() -> None:
    while os.read(0, 1024):
        pass
    time.sleep(_LEAVING_SECONDS)
    _exit()


def _exit() -> NoReturn:
    stop_private_server()
    os._exit(0)  # Threads that are downloading or indexing would hold up an ordinary exit.


def launched(spec: Json) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a terminal is for Blender's side to act on.
    keys.withhold_from_environment()
    os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_XET="1")
    token = sys.stdin.buffer.readline().strip()
    threading.Thread(target=_exit_when_input_closes, daemon=True).start()
    asyncio.run(_serve(spec["port"], token))
