"""An agent as the loop's model.

The agent has a loop of its own, and calls Axiom's MCP server. Each such call ends a "reply" here, so Axiom's loop runs
it as it runs any model's. The next `reply` hands the report to the agent, which has been waiting in mid-turn.
"""

import asyncio
import json
import uuid
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from acp import schema

from ...core.pictures import media_type
from ...core.report import Json
from ...core.serving import failure
from ...core.usage import Usage
from ...providers import faults
from ...providers.endpoint import Endpoint
from ...providers.messages import Message, OnDelta, ToolCall
from ...providers.served import StreamedReply
from ..channel import RequestChannel
from . import own_tools
from .finding import Command
from .process import AgentProcess, shortened
from .prompt_text import prompt_text
from .session import AgentSession, Call, PermissionRequest, TurnEnd

Result = TypeVar("Result")
_POLL_SECONDS = 0.1
_START_SECONDS = 90
_INTERRUPT_SECONDS = 10
_NOT_RUN = "This was not run, because the artist has added something."


class AgentModel:
    """Made for one request."""

    # The session that ended its last turn well, and is ready for the next request.
    _idle: AgentSession | None = None

    def __init__(self, command: Command, endpoint: Endpoint, channel: RequestChannel) -> None:
        self._command, self._endpoint, self._channel = command, endpoint, channel
        self._session, AgentModel._idle = AgentModel._idle, None
        # The call that the last reply made.
        self._call: Call | None = None
        self._plan = ""
        self._listed: set[str] = set()

    @property
    def can_see(self) -> bool:
        return bool(self._session and self._session.can_see)

    def end(self) -> None:
        """A request that was stopped or failed takes the agent with it, so that the agent's own tools stop too."""
        if self._session and not self._session.is_in_turn and self._session.system and not AgentModel._idle:
            self._session, AgentModel._idle = None, self._session
        self._close()

    def _close(self) -> None:
        if self._session:
            self._session.close()
        self._session = None

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        unseen, streamed = self._unseen(messages), StreamedReply(on_delta)
        call, self._call = self._call, None
        if call and unseen and not call.report.done():
            result = unseen[0]
            call.report.set_result({"hints": [], **json.loads(result.text), "pictures": result.pictures})
        # A report alone lets the running turn go on. Anything more takes a new turn.
        if not (call and len(unseen) == 1):
            if not (unseen and await self._is_between_turns(streamed)):
                await self._start()
                unseen = messages
            self._begin_turn(system, unseen)
        session = self._session
        assert session
        reply = await self._read_reply(session, streamed)
        if reply.calls or reply.text.strip():  # The loop keeps no other reply.
            reply.author = session.last_author = uuid.uuid4().hex
        return reply

    def _unseen(self, messages: list[Message]) -> list[Message]:
        """What follows the session's last reply. Nothing if this is another conversation, or it has been edited."""
        if not (session := self._session) or session.command != self._command:
            return []
        places = (place for place in reversed(range(len(messages))) if messages[place].author == session.last_author)
        return messages[next(places, len(messages)) + 1 :]

    async def _is_between_turns(self, reply: StreamedReply) -> bool:
        """Ends a turn that is running, since the protocol has no way to add the artist's words to one."""
        session = self._session
        assert session
        try:
            async with asyncio.timeout(_INTERRUPT_SECONDS):
                if session.is_in_turn:
                    await session.interrupt()
                while session.is_in_turn:
                    match await session.events.get():
                        case Call(report=report) if not report.done():
                            report.set_result(failure(_NOT_RUN, "blocked"))
                        case PermissionRequest(answer=answer) if not answer.done():
                            answer.set_result(None)
                        case TurnEnd():
                            session.end_turn()
                        case dict() as update:
                            self._show(session, update, reply)
        except (TimeoutError, faults.ModelError):
            return False
        return session.process.is_running

    async def _start(self) -> None:
        self._close()
        name, seconds = self._command.name, self._endpoint.silence_seconds or _START_SECONDS
        self._channel.progress(f"Starting {name}")
        self._session = AgentSession(self._command, await AgentProcess.start(self._command))
        try:
            await asyncio.wait_for(self._session.open(), seconds)
        except TimeoutError:
            raise faults.ModelError(
                f"{name} did not answer in {seconds} s; check that the command has it speak the Agent Client Protocol."
            ) from None
        await self._session.wait_for_tools()
        self._channel.progress("Thinking")

    def _begin_turn(self, system: str, unseen: list[Message]) -> None:
        session = self._session
        assert session
        pictures = [picture for message in unseen if message.role == "user" for picture in message.pictures]
        if pictures and not session.can_see:
            self._channel.notice(f"{self._command.name} takes no pictures, so it was sent none.")
        blocks = [schema.ImageContentBlock(type="image", data=data, mime_type=media_type(data)) for data in pictures]
        session.begin_turn(
            prompt_text("" if system == session.system else system, unseen), blocks if session.can_see else []
        )
        session.system = system

    async def _read_reply(self, session: AgentSession, reply: StreamedReply) -> Message:
        while True:
            try:
                async with asyncio.timeout(seconds := self._endpoint.timeout_seconds):
                    event = await _unless(lambda: bool(self._channel.steering), session.events.get())
            except TimeoutError:
                raise faults.ModelError(
                    f"{self._command.name} did nothing for {seconds} s, so Axiom ended it; "
                    "send the request again, or raise the Silence Limit in Axiom's preferences."
                ) from None
            match event:
                case None:
                    reply.message.is_paused = True  # The loop then adds the artist's words, and asks again.
                    return reply.message
                case Call() if event.orders.latest == "withdraw" and not event.report.done():
                    event.report.set_result(failure("This call was withdrawn, and was not run.", "blocked"))
                case Call() if not event.report.done():
                    self._call = event
                    reply.message.calls.append(ToolCall(event.call.tool, json.dumps(event.call.arguments)))
                    return reply.message
                case PermissionRequest() if not event.answer.done():
                    await self._decide(session, event)
                case TurnEnd():
                    self._check_ending(session, event.outcome.result().stop_reason)
                    session.end_turn()
                    return reply.message
                case dict():
                    self._show(session, event, reply)

    def _check_ending(self, session: AgentSession, reason: str) -> None:
        if reason == "refusal":
            raise faults.Refused()
        if reason != "end_turn":
            cause = "was interrupted" if reason == "cancelled" else "reached a limit of its own"
            raise faults.ModelError(f"{self._command.name} {cause}; say 'go on' to continue.")
        if not session.has_tools:
            raise faults.ModelError(
                f"{self._command.name} did not start Axiom's tools, so it could not reach the scene; "
                "check that its settings allow MCP servers."
            )

    async def _decide(self, session: AgentSession, request: PermissionRequest) -> None:
        """Axiom's own tools need no permission here, since the guard and the mode apply to them."""
        options = {option.kind: option for option in reversed(request.options)}
        allowing, refusing = options.get("allow_once") or options.get("allow_always"), options.get("reject_once")
        is_allowed: bool | None = own_tools.is_axioms(session.product, request.tool_call)
        if allowing and not is_allowed:
            question = f"{self._command.name} wants to use a tool of its own, outside Axiom's guard. Allow that?"
            scope = "" if allowing.kind == "allow_once" else f"\nThis also allows later uses: {allowing.name}"
            is_allowed = await _unless(
                lambda: bool(self._channel.steering) or request.answer.done() or not session.is_working,
                self._channel.agrees("permission", question, own_tools.details(request.tool_call) + scope),
            )
            self._channel.progress("Thinking")
        if is_allowed:
            self._list_own_tool(session, request.tool_call)
        if not request.answer.done():
            chosen = allowing if is_allowed else refusing
            request.answer.set_result(chosen.option_id if chosen else None)

    def _show(self, session: AgentSession, update: Json, reply: StreamedReply) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": text}}:
                reply.add_text(text)
            case {"sessionUpdate": "agent_thought_chunk", "content": {"text": text}}:
                reply.add_reasoning(text)
            case {"sessionUpdate": "plan", "entries": entries} if (plan := _checklist(entries)) != self._plan:
                self._plan = plan
                reply.add_text(f"\n\n{plan}\n\n")
            case {"sessionUpdate": "usage_update", "used": used, "size": size} if size:
                self._channel.usage(Usage(), {"used": used, "limit": size})
            case {"toolCallId": _, "status": "in_progress" | "completed" | "failed"}:
                self._list_own_tool(session, update)

    def _list_own_tool(self, session: AgentSession, call: Json) -> None:
        """As soon as it starts, since Stop may come before its end."""
        is_own = call.get("kind") != "think" and not own_tools.is_axioms(session.product, call)
        if is_own and call["toolCallId"] not in self._listed:
            self._listed.add(call["toolCallId"])
            title = shortened(call.get("title") or call.get("kind", "other"))
            self._channel.notice(f"{self._command.name} called a tool of its own: {title}")


async def _unless(is_overtaken: Callable[[], bool], work: Coroutine[Any, Any, Result]) -> Result | None:
    """The work's result, or None once there is no more point in waiting for it."""
    task = asyncio.create_task(work)
    try:
        while not (task.done() or is_overtaken()):
            await asyncio.wait([task], timeout=_POLL_SECONDS)
        return task.result() if task.done() else None
    finally:
        task.cancel()


def _checklist(entries: list[Json]) -> str:
    """In the form that any model writes its plan in."""
    marks = {"completed": "x"}
    return "\n".join(f"- [{marks.get(item['status'], ' ')}] {' '.join(item['content'].split())}" for item in entries)
