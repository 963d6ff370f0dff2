"""One session with an agent. All that the agent does arrives in one queue, in order, and its reader answers it."""

import asyncio
import sys
import time
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import acp
from acp import schema
from pydantic import ValidationError

from ...core import launch
from ...core.home import home, manifest
from ...core.report import Json
from ...core.serving import failure
from ...mcp_endpoint.calls import OnState, Orders, OutsideCall
from ...mcp_endpoint.listeners import SocketServer, open_link
from ...providers.faults import ModelError
from .finding import Command
from .own_tools import SERVER_NAME
from .process import AgentProcess, shortened

Result = TypeVar("Result")
_SIGNED_OUT = acp.RequestError.auth_required().code
_TOOLS_SECONDS, _LISTING_SECONDS = 10, 0.3
_ANNOUNCEMENT_SECONDS = 0.5
_POLL_SECONDS = 0.01


@dataclass(frozen=True)
class Call:
    """A call of one of Axiom's tools."""

    call: OutsideCall
    orders: Orders
    report: asyncio.Future[Json]


@dataclass(frozen=True)
class PermissionRequest:
    # In the protocol's JSON, with all that the agent has said of that tool call.
    tool_call: Json
    options: list[schema.PermissionOption]
    # The id of the chosen option, or None for none.
    answer: asyncio.Future[str | None]


@dataclass(frozen=True)
class TurnEnd:
    outcome: asyncio.Task[schema.PromptResponse]


# Plain JSON is an update of the session.
Event = Call | PermissionRequest | TurnEnd | Json


class AgentSession:
    """This is the protocol's client. It has no methods for files or terminals, so the SDK refuses those."""

    def __init__(self, command: Command, process: AgentProcess) -> None:
        self.command, self.process = command, process
        self.events: asyncio.Queue[Event] = asyncio.Queue()
        # What the agent calls itself, and whether it takes pictures.
        self.product, self.can_see = "", False
        # The `author` of the last reply, which shows how much of a history this session has seen.
        self.last_author = uuid.uuid4().hex
        self.system = ""
        self._id = ""
        self._turn: asyncio.Task[schema.PromptResponse] | None = None
        self._tool_calls: dict[str, Json] = {}
        self._arrival = asyncio.Lock()
        self._link: SocketServer | None = None
        self._ready_file = process.link_folder / "ready"
        self._agent = acp.connect_to_agent(cast(acp.Client, self), process.input, process.output)

    async def open(self) -> None:
        about = schema.Implementation(name="axiom", title="Axiom for Blender", version=manifest()["version"])
        greeting = await self.checked(self._agent.initialize(acp.PROTOCOL_VERSION, client_info=about))
        if greeting.protocol_version != acp.PROTOCOL_VERSION:
            raise ModelError(f"{self.command.name} speaks another version of the protocol; update it, or Axiom.")
        abilities = greeting.agent_capabilities and greeting.agent_capabilities.prompt_capabilities
        self.product = greeting.agent_info.name if greeting.agent_info else ""
        self.can_see = bool(abilities and abilities.image)
        self._link = await open_link(self._on_call, self.process.link_folder / "link.json")
        opened = self._agent.new_session(str(self.process.folder), mcp_servers=[self._mcp_server()])
        self._id = (await self.checked(opened)).session_id

    @property
    def has_tools(self) -> bool:
        """Whether the agent has started Axiom's MCP server."""
        return self._ready_file.exists()

    async def wait_for_tools(self) -> None:
        """Some agents load tools in the background, and would ask their model without them. Others load them later."""
        await _wait_until(lambda: self.has_tools or not self.process.is_running, _TOOLS_SECONDS)
        await asyncio.sleep(_LISTING_SECONDS)

    def _mcp_server(self) -> schema.McpServerStdio:
        """The server of `axiom mcp`. Its calls come to this session, so the user need not serve other clients."""
        spec = {"site_folders": launch.package_folders(), "home": str(home()), "ready_file": str(self._ready_file)}
        arguments = ["-I", *launch.arguments("cli.mcp_command", spec)]
        return schema.McpServerStdio(name=SERVER_NAME, command=sys.executable, args=arguments, env=[])

    async def checked(self, answer: Awaitable[Result]) -> Result:
        """Turns a request's failure into a sentence."""
        name = self.command.name
        try:
            return await answer
        except acp.RequestError as error:
            details = (
                error.data.get("details") or error.data.get("message") if isinstance(error.data, dict) else error.data
            )
            cause = shortened(str(details or error))
            if error.code == _SIGNED_OUT:
                raise ModelError(
                    f"{name} is signed out ({cause}); sign in to it in a terminal, and send again."
                ) from None
            raise ModelError(f"{name} failed ({cause}); send the request again.") from None
        except ValidationError:
            raise ModelError(f"{name} gave an answer that Axiom cannot read; update it, or Axiom.") from None
        except OSError:
            cause = await self.process.last_words()
            raise ModelError(f"{name} ended unexpectedly ({cause}); send again to restart it.") from None

    @property
    def is_in_turn(self) -> bool:
        """True until the reader of `events` has called `end_turn`."""
        return self._turn is not None

    @property
    def is_working(self) -> bool:
        return bool(self._turn and not self._turn.done())

    def begin_turn(self, text: str, pictures: list[schema.ImageContentBlock]) -> None:
        self.events, self._tool_calls = asyncio.Queue(), {}
        prompt = self._agent.prompt(self._id, [schema.TextContentBlock(type="text", text=text), *pictures])
        self._turn = asyncio.create_task(self.checked(prompt))
        self._turn.add_done_callback(self._on_turn_end)

    def _on_turn_end(self, turn: asyncio.Task[schema.PromptResponse]) -> None:
        if not turn.cancelled():
            turn.exception()  # Otherwise asyncio logs the error of a turn that nobody waits for.
            self.events.put_nowait(TurnEnd(turn))

    def end_turn(self) -> None:
        self._turn = None

    async def interrupt(self) -> None:
        await self.checked(self._agent.cancel(self._id))

    async def _on_call(self, call: OutsideCall, on_state: OnState, orders: Orders) -> Json:
        async with self._arrival:  # The lock is fair, so calls keep their order.
            # The call comes by another route than the words before it, and can overtake them.
            await _wait_until(lambda: any(map(_is_unfinished, self._tool_calls.values())), _ANNOUNCEMENT_SECONDS)
            if not self.is_working:
                return failure("The artist's request is over, so this was not run.", "blocked")
            self.events.put_nowait(event := Call(call, orders, asyncio.get_running_loop().create_future()))
        return await event.report

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        if self._turn and session_id == self._id:
            self.events.put_nowait(self._completed(update))

    async def request_permission(
        self, session_id: str, tool_call: schema.ToolCallUpdate, options: list[schema.PermissionOption], **_: Any
    ) -> schema.RequestPermissionResponse:
        if self.is_working:
            asked = PermissionRequest(self._completed(tool_call), options, asyncio.get_running_loop().create_future())
            self.events.put_nowait(asked)
            if (chosen := await asked.answer) is not None:
                return acp.RequestPermissionResponse(
                    outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen)
                )
        return acp.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    def _completed(self, update: Any) -> Json:
        """An update of a tool call has only the fields that changed."""
        fields: Json = update.model_dump(mode="json", by_alias=True, exclude_none=True)
        if number := fields.get("toolCallId"):
            fields = self._tool_calls[number] = self._tool_calls.get(number, {}) | fields
        return fields

    def close(self) -> None:
        self.process.end()
        if self._turn:
            self._turn.cancel()
        if self._link:
            self._link.stop()


def _is_unfinished(tool_call: Json) -> bool:
    return tool_call.get("status") not in ("completed", "failed")


async def _wait_until(condition: Callable[[], bool], seconds: float) -> None:
    give_up_at = time.monotonic() + seconds
    while not condition() and time.monotonic() < give_up_at:
        await asyncio.sleep(_POLL_SECONDS)
