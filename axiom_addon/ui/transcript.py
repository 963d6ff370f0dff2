"""What the panel shows of the conversation. It is plain Python data, so undo and loading a file leave it alone."""

from dataclasses import dataclass, field
from typing import Literal

from ...core.report import Json, summarize
from ...core.usage import Usage

Kind = Literal["reply", "step", "failed_step", "notice", "warning", "error"]


@dataclass
class Entry:
    kind: Kind
    text: str


@dataclass
class Exchange:
    """A prompt and all that came of it."""

    prompt: str
    entries: list[Entry] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def add(self, event: Json) -> None:
        match event["type"]:
            case "text" if self.entries and self.entries[-1].kind == "reply":
                self.entries[-1].text += event["text"]
            case "text" if event["text"].strip():
                self.entries.append(Entry("reply", event["text"].lstrip()))
            case "notice":
                self.entries.append(Entry("notice", event["text"]))
            case "usage":
                self.usage = Usage(**event["request"])
            case "step":
                self._add_step(event)
            case "done":
                self.entries += [Entry("warning", finding["message"]) for finding in event["warnings"]]
                if event["message"]:
                    self.entries.append(Entry("error" if event["status"] == "error" else "notice", event["message"]))

    def _add_step(self, step: Json) -> None:
        summary = summarize(step) or step["tool"].replace("_", " ")
        text = summary[0].upper() + summary[1:]
        if step["status"] == "ok":
            self.entries.append(Entry("step", text))
        else:
            self.entries.append(Entry("failed_step", text + (" (taken back)" if step["rolled_back"] else "")))
        for finding in step["findings"]:
            self.entries.append(Entry("warning" if finding["severity"] == "warning" else "notice", finding["message"]))
