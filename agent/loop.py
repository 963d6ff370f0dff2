"""The loop: ask the model, run what it calls, tell it what happened. It knows only a model and a tool caller."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Protocol

from ..core.errors import AxiomError
from ..core.report import Json, compact_json, summarize
from ..providers.messages import UNREADABLE_CALL, Message, Model, OnDelta, ToolCall
from ..safety.rules import APPROVAL
from .conversation import Conversation
from .core_tools import core_tools
from .short_reports import for_model

MAX_SAME_FAILURES = 3
_REPEATED = "This very call has failed before. Change it, or say that you cannot do this."

MAX_REPAIR_ROUNDS = 2
_REPAIR = (
    "Before you finish: these warnings still hold. Mend each one now. If one describes what the artist asked for, "
    "leave it, and say so in a sentence."
)

ToolCaller = Callable[[ToolCall], Awaitable[Json]]


class Steering(Protocol):
    """What the artist says while the request runs."""

    @property
    def is_waiting(self) -> bool: ...

    async def take(self) -> Message: ...


@dataclass
class Agent:
    model: Model
    call_tool: ToolCaller
    system: str
    tools: list[Json]
    step_limit: int
    # Measures the request's warnings again, and gives those that still hold.
    review: Callable[[], Awaitable[list[Json]]] | None = None
    steering: Steering | None = None

    @property
    def _is_steered(self) -> bool:
        return bool(self.steering and self.steering.is_waiting)

    async def run(self, conversation: Conversation, on_delta: OnDelta) -> None:
        """Works until the model has nothing more to call. Raises AxiomError unless the work ended well."""
        offered = core_tools(self.tools)
        read_only_tools = {tool["name"] for tool in self.tools if tool["effect"] == "reads"}
        failure: Json | None = None
        failed_calls: Counter[tuple[str, str]] = Counter()
        shown_warnings: list[list[Json]] = []
        for replies_left in reversed(range(self.step_limit)):
            while self.steering and self._is_steered:
                conversation.interject(await self.steering.take())
                failure = None  # The artist may have called off the very thing that failed.
            reply = await self.model.reply(self.system, conversation.messages, offered, on_delta)
            if reply.calls or reply.text.strip():
                conversation.append(reply)
            elif not reply.is_paused:
                if conversation.messages[-1].role == "user":
                    raise AxiomError("The model replied with nothing; send the request again, or choose another model.")
                conversation.append(Message("assistant", "(Finished.)"))  # Servers refuse an empty reply in history.
            if not (reply.calls or reply.is_paused or (self._is_steered and replies_left)):
                # Whatever the model claims, a change that failed and was never repaired is a failure.
                if failure:
                    raise AxiomError(f"The last step did not work: {_cause_for_artist(failure)}")
                # A repair takes two replies: the call, and the closing words.
                if replies_left < 2 or not await self._ask_for_repair(conversation, shown_warnings):
                    return
                on_delta("text", "\n\n")  # The next reply may follow with no step between.
            for call in reply.calls:
                report = await self.call_tool(call)
                pictures = report.pop("pictures", [])
                attempt = _attempt(call)
                # Once the artist has spoken, Blender holds back the reply's other calls. Those have not failed.
                if report["status"] != "ok" and not self._is_steered:
                    failed_calls[attempt] += 1
                    if failed_calls[attempt] > 1:
                        report["hints"].append(_REPEATED)
                elif report.get("audit", {}).get("undo_step"):  # The scene has changed, so the same call may work now.
                    failed_calls.clear()
                text = compact_json(for_model(report, call.replayable()))
                conversation.append(Message("tool", text, pictures=pictures, answers=call))
                if failed_calls[attempt] >= MAX_SAME_FAILURES:
                    raise AxiomError(
                        f"The model made the same failing call {MAX_SAME_FAILURES} times ({summarize(report)}); "
                        "reword the request, or choose another model."
                    )
                if call.name not in read_only_tools:
                    failure = None if report["status"] == "ok" else report
        raise AxiomError(f"Axiom stopped at the limit of {self.step_limit} steps. Say 'go on' to continue.")

    async def _ask_for_repair(self, conversation: Conversation, shown: list[list[Json]]) -> bool:
        """Shows the model the warnings that still hold, unless it has seen them all. Returns whether it did."""
        if not self.review or len(shown) >= MAX_REPAIR_ROUNDS:
            return False
        warnings = await self.review()
        if all(any(warning in earlier for earlier in shown) for warning in warnings):
            return False
        shown.append(warnings)
        text = compact_json({"findings": warnings, "hints": [_REPAIR]})
        conversation.append(Message("tool", text, answers=ToolCall("review", "{}", is_native=False)))
        return True


def _cause_for_artist(failure: Json) -> str:
    """The hint about an approval is worded for the model."""
    is_declined = APPROVAL.id in failure["audit"]["rules_hit"]
    return "it needed your approval, which was not given." if is_declined else summarize(failure)


def _attempt(call: ToolCall) -> tuple[str, str]:
    """What two calls share if they are the same. All calls that could not be read count as one."""
    arguments = {} if call.name == UNREADABLE_CALL else call.replayable() or call.arguments
    return call.name, json.dumps(arguments, sort_keys=True)
