"""A conversation as the user sees it. It is plain Python data, so Blender's undo and file loading do not affect it."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from ..core.report import Json
from ..core.usage import Usage
from ..safety.truncation import cut_to
from .headlines import grouped, headlines
from .outcomes import batch_in, difference_in
from .places import places_found

# A "prompt" is one that the user sent while the request was running.
Kind = Literal["prompt", "reply", "reasoning", "step", "failed_step", "notice", "warning", "error"]
_KEPT_RESULT_BYTES, _KEPT_DIFFERENCE_BYTES = 4_000, 20_000
_NAMED_IN_LINE, _MAX_CHANGED_LINES = 6, 6
_KINDS_OF_CHANGE = ("added", "removed", "modified")


@dataclass
class Entry:
    kind: Kind
    text: str
    # For a step: its report, with `tool`, `args`, `deeds`, `subjects`, `docs`, `picture_files`, `places`, `difference`,
    # `batch`, `mark`, `marks`, `took_back` and `is_undone`.
    step: Json | None = None


@dataclass(frozen=True)
class Subject:
    """What "this" means in a prompt."""

    # For the user, such as "3 nodes of Scatter".
    label: str = ""
    # For the model. Empty for the 3D view's selection, which the scene's summary has.
    details: Json = field(default_factory=dict)
    is_left_out: bool = False
    # The prompt came from an Explain button, so its request may change nothing.
    is_only_explained: bool = False


@dataclass
class Exchange:
    """One prompt, with the replies, steps and notices that followed it."""

    prompt: str
    entries: list[Entry] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    attachments: list[str] = field(default_factory=list)
    model: str = ""
    # The API symbols whose docs the model has been shown since its last successful script.
    docs: list[str] = field(default_factory=list)
    # Empty while the request is running.
    status: str = ""
    is_reverted: bool = False
    # True if a kept button or an edited script ran, with no model involved.
    is_direct: bool = False
    subject: Subject = field(default_factory=Subject)
    # The tokens that were `used` of the model's context after its last reply, and their `limit`.
    context: Json | None = None

    @property
    def prompts(self) -> list[str]:
        """The prompt, and those that were added while it ran."""
        return [self.prompt, *(entry.text for entry in self.entries if entry.kind == "prompt")]

    @property
    def whole_prompt(self) -> str:
        return "\n".join(self.prompts)

    def add(self, event: Json) -> None:
        """Updates the exchange with one event of the running request."""
        match event["type"]:
            case "text" | "reasoning" as streamed:
                kind: Kind = "reply" if streamed == "text" else "reasoning"
                if self.entries and self.entries[-1].kind == kind:
                    self.entries[-1].text += event["text"]
                elif event["text"].strip():
                    self.entries.append(Entry(kind, event["text"].lstrip()))
            case "context":
                self.model, self.docs = event["model"], list(event["docs"])
            case "notice" | "prompt" as said:
                self.entries.append(Entry(said, event["text"]))
            case "usage":
                self.usage, self.context = Usage(**event["request"]), event["context"] or self.context
            case "step":
                self.entries.append(self.entry_for(event))
                self.is_reverted &= not event.get("marks")
            case "done":
                self.status = event["status"]
                self.set_warnings(event["warnings"])
                if event["message"]:
                    self.entries.append(Entry("error" if self.status == "error" else "notice", event["message"]))

    def entry_for(self, event: Json) -> Entry:
        step = {key: value for key, value in event.items() if key not in ("type", "pictures")}
        result = step["result"] if isinstance(step["result"], dict) else {}
        if places := places_found(step):
            step["places"] = places
        if difference := difference_in(step):
            step["difference"] = cut_to(difference, _KEPT_DIFFERENCE_BYTES)
        if batch := batch_in(step):
            step["batch"] = batch
        step["result"] = cut_to(step["result"], _KEPT_RESULT_BYTES)
        if step["tool"] in ("search_api_docs", "get_api_doc"):
            self.docs += [entry["symbol"] for entry in result.get("hits", [result]) if entry.get("symbol")]
        elif step["tool"] == "execute_code":
            step["docs"] = list(dict.fromkeys(self.docs))
            if step["status"] == "ok":
                self.docs = []
        return Entry("step" if step["status"] == "ok" else "failed_step", next(headlines(step)), step)

    def set_warnings(self, warnings: list[Json]) -> None:
        """Replaces the warnings, and adds the steps' own about undo and newer files, which no later step can fix."""
        lasting = [
            finding
            for entry in self.entries
            for finding in (entry.step["findings"] if entry.step else ())
            if finding["code"] in ("not_undoable", "rollback_incomplete", "newer_file")
            and finding["severity"] == "warning"
        ]
        kept = [entry for entry in self.entries if entry.kind != "warning"]
        self.entries = [*kept, *(Entry("warning", finding["message"]) for finding in (*lasting, *warnings))]

    @property
    def changing_steps(self) -> list[Json]:
        """The successful steps that left an undo step, without those that only took others back."""
        steps = (entry.step for entry in self.entries if entry.step and entry.kind == "step")
        return [step for step in steps if step["audit"]["undo_step"] and "took_back" not in step]

    def to_json(self, first_entry: int = 0) -> Json:
        entries = [vars(entry) for entry in self.entries[first_entry:]]
        return {**vars(self), "entries": entries, "usage": vars(self.usage), "subject": vars(self.subject)}

    @classmethod
    def from_json(cls, content: Json) -> "Exchange":
        parts: Json = {"entries": [Entry(**entry) for entry in content["entries"]], "usage": Usage(**content["usage"])}
        parts["subject"] = Subject(**content.get("subject", {}))
        return cls(**content | parts)


def marks_taken_back(exchanges: Iterable[Exchange]) -> set[str]:
    """The marks of the steps that a model has taken back itself."""
    steps = (entry.step for exchange in exchanges for entry in exchange.entries if entry.step)
    return {mark for step in steps for mark in step.get("took_back", ())}


def in_plain_words(changes: Json, translate: Callable[[str], str] = str) -> list[str]:
    """What a step would do, with what it removes first. Things that change in the same way share a line."""
    lines = [
        translate(words).format(grouped(names, translate, _NAMED_IN_LINE))
        for key, words in (("removed", "Removes {}"), ("added", "Adds {}"))
        for names in _objects_and_others(changes[key])
    ]
    alike = defaultdict(list)
    for name, aspects in changes.get("details", {}).items():
        alike[", ".join(translate(aspect.replace("_", " ")) for aspect in aspects)].append(name)
    changed = [
        translate("Changes {}: {}").format(grouped(names, translate, _NAMED_IN_LINE), aspects)
        for aspects, all_names in alike.items()
        for names in _objects_and_others(all_names)
    ]
    lines += changed[:_MAX_CHANGED_LINES]
    if len(changed) > _MAX_CHANGED_LINES or changes.get("omitted"):
        count = sum(len(changes[key]) + changes.get("omitted", {}).get(key, 0) for key in _KINDS_OF_CHANGE)
        lines.append(translate("{:,} things in all").format(count))
    return lines


def _objects_and_others(labels: list[str]) -> list[list[str]]:
    groups = ([name for name in labels if (": " in name) == is_other] for is_other in (False, True))
    return list(filter(None, groups))
