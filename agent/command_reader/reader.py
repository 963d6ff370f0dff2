"""Reads a request as plain commands, for a model that is too small to write its own tool calls.

The request is cut into clauses (clauses.py). The worked examples nearest to each clause are filled with its values
(agent/examples), and a plan is kept only if it accounts for every word (accounting.py). The model does no more than
choose among those plans (offer.py), or decline.
"""

import json
from collections import deque
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace

from ...core.errors import AxiomError
from ...core.report import Json, describe_changes, summarize
from ...core.usage import Usage
from ...core.wire import Prompt
from ...prompts import read_prompt
from ...providers.faults import TooLong
from ...providers.messages import Message, OnDelta, ToolCall
from ...providers.ollama import OllamaModel
from ..conversation import latest_request
from ..examples.filling import LAST_MADE, is_creating_tool, names_objects
from ..examples.reading import Referents
from ..request_context import scene_of
from ..signatures import signatures
from .clauses import clauses_of
from .offer import Offer, offer_for

_MAX_QUOTED_WORDS = 5
_EXAMPLE_ANSWER = (
    Message("user", "Which is the biggest?", context='Facts: [[{"name": "Wall", "dimensions": [4.0, 0.2, 3.0]}]]'),
    Message("assistant", "Wall. It is 4.0 m wide, 0.2 m deep and 3.0 m high."),
)
_ADVICE = "Name the object and one plain change, as in: move @Cube up 2 m. A larger model manages more."


class CommandReader:
    """A `Model` for one request. With no model to choose, it takes each clause's first plan."""

    def __init__(self, model: OllamaModel | None, prompt: Prompt) -> None:
        self._model, self._prompt, self._referents = model, prompt, Referents.of_prompt(prompt)
        self._has_started = self._has_closed = False
        self._clauses: deque[str] = deque()
        # The current clause, and those of its steps that have not started.
        self._clause = ""
        self._steps: deque[Json] = deque()
        self._running: Json | None = None
        self._done: list[str] = []
        # Why a clause was not carried out. Later clauses may build on it, so the request ends there.
        self._failure = ""
        self._has_failed_change = False
        # The results of tools that only read, from which the model words its answer.
        self._facts: list[object] = []
        self._usage = Usage()

    async def reply(self, system: str, messages: list[Message], tools: list[Json], on_delta: OnDelta) -> Message:
        """Returns the next step's call, and at the end the closing words. Raises AxiomError after giving up."""
        if self._has_closed:
            raise AxiomError(self._failure)
        if not self._has_started:
            self._start(messages[:-1])
        if self._running:
            self._record_result(self._running, json.loads(messages[-1].text))
            self._running = None
        if self._clauses and not self._steps:
            await self._read_clause()
        if self._steps:
            self._running = step = self._with_real_names(self._steps.popleft())
            reply = Message("assistant", calls=[ToolCall(step["tool"], json.dumps(step["args"]), is_native=False)])
        else:
            reply = Message("assistant", await self._closing_words(on_delta))
            # A paused reply is stored and then continued, so the words on what was done come before the error.
            # The loop reports a failed change by itself.
            reply.is_paused = self._has_closed = bool(self._failure) and not self._has_failed_change
        usage, self._usage = self._usage, Usage()
        return replace(reply, usage=usage if usage.tokens else None)

    def _start(self, history: list[Message]) -> None:
        self._has_started = True
        if last := _last_subject(history, self._prompt):
            name, was_created = last
            self._referents.subject, self._referents.is_subject_certain = [name], was_created
        self._clauses.extend(clauses_of(self._prompt.text, self._referents))
        self._read_ahead()

    def _read_ahead(self) -> None:
        """Gives up at once unless every clause can be read, since one may qualify another: "..., if it is empty"."""
        referents, offers = deepcopy(self._referents), []
        for clause in self._clauses:
            offers.append(offer := offer_for(clause, referents, self._prompt.tools))
            for step in offer.plans[0] if offer.plans else ():
                _simulate_step(referents, step)
        unread = [offer for offer in offers if not offer.plans]
        if all(offer.is_talk and not offer.plans for offer in offers):
            self._clauses.clear()
        elif unread:
            self._clauses.clear()
            self._clause = unread[0].reading.text
            self._give_up(_why_unread(unread[0]))

    async def _read_clause(self) -> None:
        offer = offer_for(self._clauses[0], self._referents, self._prompt.tools)
        steps = await self._choose(offer) if offer.plans else []
        self._clause = self._clauses.popleft()  # Not sooner, since a failed request to the model is retried.
        # A server may ignore the schema. The offered plan runs, not the model's copy, since Python takes true for 1.
        if steps in offer.plans:
            self._queue(offer.plans[offer.plans.index(steps)])
        else:
            self._give_up("" if offer.plans else _why_unread(offer))

    async def _choose(self, offer: Offer) -> list[Json]:
        if not self._model:
            return offer.plans[0]
        used = {step["tool"] for plan in offer.plans for step in plan}
        objects = [
            {key: item.get(key) for key in ("name", "location", "dimensions")}
            for item in self._prompt.scene["objects"]
            if item["name"] in offer.reading.objects
        ]
        # The rules come first and never change, so the server can cache them.
        system = read_prompt("reader_choice.md").format(
            functions=signatures([tool for tool in self._prompt.tools if tool["name"] in used]),
            objects=json.dumps(objects),
        )
        # The nearest example comes last, where it has the most influence.
        turns = [
            turn
            for example in reversed(offer.examples)
            for turn in (Message("user", example.reading.text), Message("assistant", example.plan))
        ]
        try:
            choice = await self._model.fill_in(system, [*turns, Message("user", offer.reading.text)], offer.schema)
        except TooLong as fault:
            self._usage += fault.usage or Usage()
            return []
        self._usage += choice.usage or Usage()
        return _steps_of(choice.text)

    def _queue(self, steps: list[Json]) -> None:
        """Queues the steps as one batch, unless a step needs the name of an object that another makes."""
        values = [value for step in steps for name, value in step["args"].items() if names_objects(name)]
        if len(steps) == 1 or LAST_MADE in values or [LAST_MADE] in values:
            self._steps.extend(steps)
        else:
            self._steps.append({"tool": "run_batch", "args": {"steps": steps}})

    def _give_up(self, reason: str) -> None:
        self._failure = f'I could not do that: "{self._clause[:200]}"'
        if reason:
            self._failure += f" ({reason.rstrip('.')})"
        if self._clauses:
            self._failure += ", so I stopped there"
        self._failure += f". {_ADVICE}"
        self._clauses.clear()
        self._steps.clear()

    def _with_real_names(self, step: Json) -> Json:
        """The step with the names of the objects that were just made in place of LAST_MADE."""
        made = self._referents.subject
        real = {
            name: made if value == [LAST_MADE] else made[0]
            for name, value in step["args"].items()
            if made and names_objects(name) and value in (LAST_MADE, [LAST_MADE])
        }
        return step | {"args": step["args"] | real}

    def _record_result(self, step: Json, report: Json) -> None:
        self._referents.is_subject_certain = step["tool"] == "create_object"
        only_reads = any(tool["name"] == step["tool"] and tool["effect"] == "reads" for tool in self._prompt.tools)
        if report["status"] != "ok":
            self._has_failed_change = not only_reads
            self._give_up(summarize(report))
        elif changes := describe_changes(report.get("changes", {})):
            self._done.append(changes)
            is_batch, result = step["tool"] == "run_batch", report.get("result") or {}
            parts = zip(step["args"]["steps"], result["steps"], strict=False) if is_batch else [(step, result)]
            subjects = [
                _apply_step(self._referents, part["args"], outcome or {}, report["changes"]) for part, outcome in parts
            ]
            self._referents.subject = list(dict.fromkeys(name for subject in subjects for name in subject))
        elif only_reads:
            # From a ranking, keep only the top objects, since a small model quotes whatever it is given.
            result = report.get("result") or {}
            self._facts.append(result["objects"] if "sort_by" in step["args"] else result)
        else:
            self._done.append(f"ran {step['tool']}")

    async def _closing_words(self, on_delta: OnDelta) -> str:
        """The model answers a question, but Axiom says what was done, since such a model's summaries are unreliable."""
        words = ""
        if self._model and (self._facts or not (self._done or self._failure)):
            facts = json.dumps(self._facts or self._prompt.subject or self._prompt.scene, ensure_ascii=False)
            question = Message("user", self._prompt.text, context=f"Facts: {facts}")
            reply = await self._model.answer(read_prompt("reader_answer.md"), [*_EXAMPLE_ANSWER, question], on_delta)
            self._usage += reply.usage or Usage()
            words = reply.text
        remark = f"Done: {'; '.join(self._done)}." if self._done else "(Nothing in the scene was changed.)"
        if words:
            remark = f"\n\n{remark}"
        on_delta("text", remark)
        return words + remark


def _why_unread(offer: Offer) -> str:
    if words := list(dict.fromkeys(offer.unread))[:_MAX_QUOTED_WORDS]:
        return "I do not understand " + ", ".join(f'"{word[:40]}"' for word in words) + " there"
    return "it is no command that I know"


def _apply_step(referents: Referents, arguments: Json, result: Json, changes: Json) -> list[str]:
    """Updates the referents after a step, and returns the objects that "it" then means."""
    new_names = result.get("renamed", {})
    gone = set(changes.get("removed", ())) - set(new_names)
    referents.names = {word: new_names.get(name, name) for word, name in referents.names.items() if name not in gone}
    referents.selected = [new_names.get(name, name) for name in referents.selected if name not in gone]
    subject = arguments.get("object_names") or [arguments.get("object_name")]
    if (made := str(result.get("name"))) in changes.get("added", ()):
        subject = [made]
        referents.names[str(arguments.get("type", made)).lower()] = made
    subject = [new_names.get(name, name) for name in subject if name and name not in gone]
    referents.names |= {name.lower(): name for name in subject}
    return subject


def _simulate_step(referents: Referents, step: Json) -> None:
    """Updates the referents as a step would, closely enough to read the later clauses before anything runs."""
    tool, arguments = step["tool"], step["args"]
    named = arguments.get("object_names", [])
    made = arguments.get("name") or f"new {arguments.get('type', tool)}"
    result = {"name": made, "renamed": dict(zip(named, arguments.get("new_names", ()), strict=False))}
    changes = {"added": [made] if is_creating_tool(tool) else [], "removed": named if tool == "delete_objects" else []}
    if arguments.get("object_name") != LAST_MADE:
        referents.subject = _apply_step(referents, arguments, result, changes)
    referents.is_subject_certain = tool == "create_object"


def _last_subject(history: list[Message], prompt: Prompt) -> tuple[str, bool] | None:
    """The object that the previous request's last step worked on, and whether that step created it.

    None if the artist has since turned to something else, by editing the scene or changing the selection.
    """
    if not history or prompt.artist_changes or prompt.subject or prompt.leaves_out_selection:
        return None
    previous = history[latest_request(history) :]
    if scene_of(previous[0]).get("selected") != prompt.scene["selected"]:
        return None
    for message in reversed(previous):
        if message.answers:
            changes, arguments = {}, message.answers.replayable()
            with suppress(ValueError):  # A report that was shortened to fit is no longer JSON.
                changes = json.loads(message.text).get("changes", {})
            names = [*changes.get("added", ()), arguments.get("object_name"), *changes.get("modified", ())]
            known = (name for name in names if isinstance(name, str) and name in prompt.outline)
            return next(((name, name in changes.get("added", ())) for name in known), None)
    return None


def _steps_of(plan: str) -> list[Json]:
    try:
        return [{"tool": str(step["tool"]), "args": dict(step.get("args", {}))} for step in json.loads(plan)["steps"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise AxiomError("The model's reply was not a plan. Send the request again, or choose another model.") from None
