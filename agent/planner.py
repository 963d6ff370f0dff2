"""For Ollama models that cannot call tools: the reply is constrained to a JSON plan of tool calls.

Such models copy the examples that they are shown, so they get those nearest to the request, and a schema that
holds only those examples' tools and the scene's real names.
"""

import functools
import itertools
import json
import re
from dataclasses import replace

from ..core.errors import AxiomError
from ..core.report import Json, describe_changes
from ..core.usage import Usage
from ..core.wire import Prompt
from ..prompts import read_prompt
from ..providers.messages import Message, OnDelta, ToolCall
from ..providers.ollama import Model as OllamaModel
from ..rst_search.ranking import Ranker
from .conversation import latest_request
from .plan_schema import NUMBER, colors_in, plan_schema
from .signatures import signatures

_SHOWN_EXAMPLES = 5
_MAX_ATTEMPTS = 3
_EARLIER_REQUESTS = 3


def _shape(request: str) -> str:
    """The request's words and pairs of words, without its particular colours and numbers, which teach nothing."""
    colors = colors_in(request)
    words = re.findall(r"[^\W\d]+", re.sub(NUMBER, " number ", request.casefold()))
    words = ["color" if word in colors else "a" if word == "an" else word for word in words]
    return " ".join([*words, *map("".join, itertools.pairwise(words))])


@functools.cache
def _examples() -> tuple[list[Json], Ranker]:
    examples = [json.loads(line) for line in read_prompt("plan_examples.jsonl").splitlines()]
    return examples, Ranker([_shape(example["request"]) for example in examples])


def nearest_examples(request: str) -> list[Json]:
    """The nearest comes last, where it weighs most. With no word in common, as in another language, one per tool."""
    examples, ranker = _examples()
    if ranked := ranker.best(_shape(request), _SHOWN_EXAMPLES):
        return [examples[position] for position in reversed(ranked)]
    return list({step["tool"]: example for example in reversed(examples) for step in example["steps"]}.values())


class Planner:
    def __init__(self, model: OllamaModel, prompt: Prompt) -> None:
        self._model, self._prompt = model, prompt
        self._plans: list[str] = []

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        start = latest_request(messages)
        report = json.loads(messages[-1].text) if messages[-1].role == "tool" else None
        if report and report["status"] == "ok":
            if changes := describe_changes(report.get("changes", {})):
                # Asked again, such a model does the step again, and its summaries are not to be trusted.
                on_delta("text", summary := f"Done: {changes}.")
                return Message("assistant", summary)
            return await self._answer(report.get("result") or report.get("stdout"), on_delta)
        if len(self._plans) >= _MAX_ATTEMPTS:
            return Message("assistant")
        plan = await self._plan(messages[:start], messages[start + 1 :], tools)
        if plan.text in self._plans:
            return Message("assistant", usage=plan.usage)
        if not (steps := _steps_of(plan.text)):
            reply = Message("assistant") if report else await self._answer(self._prompt.scene, on_delta)
            return replace(reply, usage=(plan.usage or Usage()) + (reply.usage or Usage()))
        self._plans.append(plan.text)
        name, arguments = (steps[0]["tool"], steps[0]["args"]) if len(steps) == 1 else ("run_batch", {"steps": steps})
        return replace(plan, calls=[ToolCall(name, json.dumps(arguments), is_native=False)])

    async def _plan(self, earlier: list[Message], attempts: list[Message], tools: list[Json]) -> Message:
        prompt = self._prompt
        examples = nearest_examples(prompt.text)
        shown = {step["tool"] for example in examples for step in example["steps"]}
        offered = [tool for tool in tools if tool["name"] in shown]
        objects = "\n".join(f"- {item['name']} at {item['location']}" for item in prompt.scene["objects"])
        system = read_prompt("plan.md").format(functions=signatures(offered), objects=objects)
        if requests := [message.text for message in earlier if message.role == "user"][-_EARLIER_REQUESTS:]:
            system += "\n\nEarlier requests, already dealt with:\n" + "\n".join(f"- {text[:300]}" for text in requests)
        turns = [
            Message(role, text)  # type: ignore[arg-type]
            for example in examples
            for role, text in (("user", example["request"]), ("assistant", json.dumps({"steps": example["steps"]})))
        ]
        schema = plan_schema(offered, prompt.text, prompt.object_names)
        return await self._model.fill_in(system, [*turns, Message("user", prompt.text), *attempts], schema)

    async def _answer(self, facts: object, on_delta: OnDelta) -> Message:
        question = Message("user", self._prompt.text, context=f"Facts: {json.dumps(facts, ensure_ascii=False)}")
        reply = await self._model.reply(read_prompt("plan_answer.md"), [question], [], on_delta)
        on_delta("text", remark := "\n\n(Nothing in the scene was changed.)")
        return replace(reply, text=reply.text + remark)


def _steps_of(plan: str) -> list[Json]:
    try:
        return [{"tool": str(step["tool"]), "args": step.get("args", {})} for step in json.loads(plan)["steps"]]
    except (ValueError, KeyError, TypeError):
        raise AxiomError("The model's reply was not a plan. Send the request again, or choose another model.") from None
