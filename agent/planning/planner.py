"""For Ollama models that cannot call tools: they fill in JSON plans of tool calls, one clause of the request at a time.

For each clause the model is shown the nearest worked examples (examples.py, offer.py), and held to a schema that has
only the clause's own values (reading.py, schema.py). It chooses among those plans, or declines. safeguards.py has the
last word.
"""

import json
from collections import deque
from contextlib import suppress
from dataclasses import replace

from ...core.errors import AxiomError
from ...core.report import Json, describe_changes, summarize
from ...core.usage import Usage
from ...core.wire import Prompt
from ...prompts import read_prompt
from ...providers.faults import TooLong
from ...providers.messages import Message, OnDelta, ToolCall
from ...providers.ollama import Model as OllamaModel
from ..conversation import latest_request
from ..signatures import signatures
from .clauses import clauses_of
from .examples import LAST_MADE, setting_of
from .offer import Offer, offer_for
from .safeguards import objection
from .schema import names_objects

_MAX_ATTEMPTS = 2
_MAX_MENDED = 2
_NO_STEPS = '{"steps": []}'
_ANSWERED = (
    Message("user", "Which is the biggest?", context='Facts: [[{"name": "Wall", "dimensions": [4.0, 0.2, 3.0]}]]'),
    Message("assistant", "Wall. It is 4.0 m wide, 0.2 m deep and 3.0 m high."),
)
_ADVICE = "Name the object and one plain change, as in: move @Cube up 2 m. A larger model manages more."


class Planner:
    """It serves one request."""

    def __init__(self, model: OllamaModel, prompt: Prompt, history: list[Message]) -> None:
        self._model, self._prompt, self._setting = model, prompt, setting_of(prompt)
        # "It" is what was last worked on, unless the artist has turned to something else.
        if prompt.has_same_selection and not prompt.news and (last := _last_subject(history, prompt)):
            self._setting.subject, self._setting.is_subject_certain = [last[0]], last[1]
        self._clauses = deque(clauses_of(prompt.text, self._setting))
        # The clause in hand: its plans so far with their reports, and the steps that are left.
        self._offer: Offer | None = None
        self._attempts: list[Message] = []
        self._steps: deque[Json] = deque()
        self._running: Json | None = None
        self._warnings: deque[str] = deque()
        self._is_mending = False
        self._last_plan: list[Json] = []
        self._is_partly_done = False
        self._done: list[str] = []
        # What was not done. Later clauses may build on it, so the request ends there.
        self.failure = ""
        self._facts: list[object] = []
        self._usage = Usage()

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        if self._running:
            self._note(self._running, json.loads(messages[-1].text))
            self._running = None
        while not self._steps and (self._offer or self._clauses or self._warnings):
            self._offer = self._offer or self._next_offer()
            await self._plan(self._offer)
        if self._steps:
            self._running = step = self._with_real_names(self._steps.popleft())
            reply = Message("assistant", calls=[ToolCall(step["tool"], json.dumps(step["args"]), is_native=False)])
        else:
            reply = Message("assistant", await self._closing_words(on_delta))
        usage, self._usage = self._usage, Usage()
        return replace(reply, usage=usage if usage.tokens else None)

    def _next_offer(self) -> Offer:
        """A warning about the last step comes before the next clause. Mending one never destroys anything."""
        self._is_mending = bool(self._warnings)
        text = (self._warnings or self._clauses).popleft()
        offer = offer_for(text, self._setting, self._prompt.tools, plans_freely=self._model.is_large)
        return replace(offer, doomed=[]) if self._is_mending else offer

    async def _ask(self, offer: Offer) -> Message:
        if not offer.has_plans:
            return Message("assistant", _NO_STEPS)
        objects = [
            {key: item.get(key) for key in ("name", "location", "dimensions")}
            for item in self._prompt.scene["objects"]
            if item["name"] in offer.objects or self._model.is_large
        ]
        # The rules come first and never change, so the server can keep them read.
        system = read_prompt("plan.md").format(functions=signatures(offer.tools), objects=json.dumps(objects))
        turns = [
            turn
            for example in offer.examples
            for turn in (Message("user", example.reading.text), Message("assistant", example.plan))
        ]
        messages = [*turns, Message("user", offer.reading.text), *self._attempts]
        try:
            return await self._model.fill_in(system, messages, offer.schema)
        except TooLong as fault:
            return Message("assistant", _NO_STEPS, usage=fault.usage)

    async def _plan(self, offer: Offer) -> None:
        plan = await self._ask(offer)
        self._usage += plan.usage or Usage()
        steps, tools = _steps_of(plan.text), {tool["name"]: tool for tool in offer.tools}
        if self._attempts and (not steps or plan.text == self._attempts[0].text):
            self._give_up(summarize(json.loads(self._attempts[-1].text)))
        elif steps and (reason := objection(steps, offer.objects, offer.doomed, tools)):
            self._give_up(reason)
        elif steps:
            self._attempts.append(Message("assistant", plan.text))
            self._queue(steps)
        elif offer.is_talk:
            self._setting.subject = offer.reading.objects or self._setting.subject
            self._setting.is_subject_certain = offer.reading.speaks_of_one_thing
            self._close_clause()
        else:
            self._give_up("")

    def _queue(self, steps: list[Json]) -> None:
        """As one batch, unless a step needs the name of what another makes."""
        values = [value for step in steps for name, value in step["args"].items() if names_objects(name)]
        if steps == self._last_plan and not ("relative" in steps[0]["args"] or not values):
            self._close_clause()  # "Its edges are sharp, bevel them" asks for one thing twice.
        elif len(steps) == 1 or LAST_MADE in values or [LAST_MADE] in values:
            self._steps.extend(steps)
        else:
            self._steps.append({"tool": "run_batch", "args": {"steps": steps}})
        self._last_plan = steps

    def _close_clause(self) -> None:
        self._offer, self._attempts, self._is_partly_done = None, [], False
        self._steps.clear()

    def _give_up(self, reason: str) -> None:
        assert self._offer
        if self._is_mending:  # The artist is shown the warning.
            self._close_clause()
            return
        why = f" ({reason.rstrip('.')})" * bool(reason) + ", so I stopped there" * bool(self._clauses)
        self.failure = f'I could not do that: "{self._offer.reading.text[:200]}"{why}. {_ADVICE}'
        self._clauses.clear()
        self._close_clause()

    def _with_real_names(self, step: Json) -> Json:
        made = self._setting.subject
        real = {
            name: made if value == [LAST_MADE] else made[0]
            for name, value in step["args"].items()
            if made and names_objects(name) and value in (LAST_MADE, [LAST_MADE])
        }
        return step | {"args": step["args"] | real}

    def _note(self, step: Json, report: Json) -> None:
        self._setting.is_subject_certain = step["tool"] == "create_object"
        if report["status"] != "ok":
            self._attempts.append(Message("user", json.dumps(report, ensure_ascii=False)))
            self._steps.clear()
            # Another plan would repeat the steps that worked.
            if self._is_partly_done or len(self._attempts) >= 2 * _MAX_ATTEMPTS or report["status"] == "blocked":
                self._give_up(summarize(report))
            return
        if changes := describe_changes(report.get("changes", {})):
            self._done.append(changes)
            is_batch, result = step["tool"] == "run_batch", report.get("result") or {}
            parts = zip(step["args"]["steps"], result["steps"], strict=False) if is_batch else [(step, result)]
            subjects = [self._follow(part["args"], outcome or {}, report["changes"]) for part, outcome in parts]
            self._setting.subject = list(dict.fromkeys(name for subject in subjects for name in subject))
        elif any(tool["name"] == step["tool"] and tool["effect"] == "reads" for tool in self._prompt.tools):
            # Of a ranking only its top, since a small model quotes whatever it is given.
            result = report.get("result") or {}
            self._facts.append(result["objects"] if "sort_by" in step["args"] else result)
        else:
            self._done.append(f"ran {step['tool']}")
        # A small model would only do the step again.
        if self._model.is_large and not (self._is_mending or self._steps):
            warnings = [finding for finding in report.get("findings", ()) if finding["severity"] == "warning"]
            self._warnings.extend(f"{found['subject']}: {found['message']}" for found in warnings[:_MAX_MENDED])
        self._is_partly_done = True
        if not self._steps:
            self._close_clause()

    def _follow(self, arguments: Json, result: Json, changes: Json) -> list[str]:
        """Keeps up with the names in the scene, and returns what "it" now means."""
        setting, new_names = self._setting, result.get("renamed", {})
        gone = set(changes.get("removed", ())) - set(new_names)
        setting.names = {word: new_names.get(name, name) for word, name in setting.names.items() if name not in gone}
        setting.selected = [new_names.get(name, name) for name in setting.selected if name not in gone]
        subject = arguments.get("object_names") or [arguments.get("object_name")]
        if (made := str(result.get("name"))) in changes.get("added", ()):
            subject = [made]
            setting.names[str(arguments.get("type", made)).lower()] = made
        subject = [new_names.get(name, name) for name in subject if name and name not in gone]
        setting.names |= {name.lower(): name for name in subject}
        return subject

    async def _closing_words(self, on_delta: OnDelta) -> str:
        """Axiom says what was done, since such a model's summaries are not to be trusted."""
        words = ""
        if self._facts or not (self._done or self.failure):
            facts = json.dumps(self._facts or self._prompt.scene, ensure_ascii=False)
            question = Message("user", self._prompt.text, context=f"Facts: {facts}")
            reply = await self._model.answer(read_prompt("plan_answer.md"), [*_ANSWERED, question], on_delta)
            self._usage += reply.usage or Usage()
            words = reply.text
        remark = f"Done: {'; '.join(self._done)}." if self._done else "(Nothing in the scene was changed.)"
        on_delta("text", remark := "\n\n" * bool(words) + remark)
        return words + remark


def _last_subject(history: list[Message], prompt: Prompt) -> tuple[str, bool] | None:
    """What the last request's last step worked on, and whether it made that."""
    for message in reversed(history[latest_request(history) :] if history else []):
        if message.answers:
            changes, arguments = {}, message.answers.replayable()
            with suppress(ValueError):  # A report that was shortened to fit is no longer JSON.
                changes = json.loads(message.text).get("changes", {})
            names = [*changes.get("added", ()), arguments.get("object_name"), *changes.get("modified", ())]
            known = (name for name in names if isinstance(name, str) and name in prompt.object_kinds)
            return next(((name, name in changes.get("added", ())) for name in known), None)
    return None


def _steps_of(plan: str) -> list[Json]:
    try:
        return [{"tool": str(step["tool"]), "args": dict(step.get("args", {}))} for step in json.loads(plan)["steps"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise AxiomError("The model's reply was not a plan. Send the request again, or choose another model.") from None
