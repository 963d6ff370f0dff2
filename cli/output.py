"""What commands print. Results go to standard output; progress, questions and errors go to standard error."""

import json
import os
import sys
from collections.abc import Callable

from ..core.report import Json, describe_changes

DONE, FAILED, WRONG_USAGE = 0, 1, 2
_PROGRESS_STEPS = 5


class Output:
    def __init__(self, write: Callable[[str], object]) -> None:
        self.write = write
        self.as_json = False
        self._shown_progress: tuple[str, int] | None = None

    @classmethod
    def taking_over_stdout(cls) -> "Output":
        """Sends results to a copy of stdout's descriptor, and silences the original, to which Blender prints from C."""
        sys.stdout.flush()
        results = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
        _silence(1)

        def write(text: str) -> None:
            try:
                results.write(text)
                results.flush()
            except BrokenPipeError:  # A reader such as `head` has all that it wants, and the work goes on.
                _silence(results.fileno())

        return cls(write)

    def result(self, content: Json, text: str) -> None:
        if self.as_json:
            self.write(json.dumps(content) + "\n")
        elif text:
            self.write(printable(text) + "\n")

    def note(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def failure(self, message: str) -> None:
        self.note(f"axiom: {message}")
        self.result({"status": "error", "message": message}, "")

    def progress(self, text: str, fraction: float | None) -> None:
        """Prints a line for every 20% of progress, which reads as well in a log as in a terminal."""
        if fraction is not None and (shown := (text, int(fraction * _PROGRESS_STEPS))) != self._shown_progress:
            self._shown_progress = shown
            self.note(f"{text}: {fraction:.0%}")

    def ask(self, question: str, detail: str = "") -> bool | None:
        """Asks a yes-or-no question. Returns None if standard input is not a terminal."""
        if not sys.stdin or sys.stdin.closed or not sys.stdin.isatty():
            return None
        self.note("\n".join(filter(None, (detail, f"{question} [y/N]"))))
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def _silence(descriptor: int) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)


def printable(text: str) -> str:
    """Replaces control characters, so that text from a model or a scene cannot send commands to the terminal."""
    return "".join(
        char if char >= " " or char in "\n\t" else "\N{REPLACEMENT CHARACTER}" for char in text.replace("\r\n", "\n")
    )


def report_text(report: Json) -> str:
    changes = describe_changes(report["changes"], shown=12)
    headline = report["status"]
    if report["rolled_back"]:
        headline += " (rolled back)"
    if report["audit"]["dry_run"]:
        headline += " (only tried)"
    if changes:
        headline += f": {changes}"
    result = None if report["result"] is None else json.dumps(report["result"], ensure_ascii=False)
    findings = [f"{finding['severity']}: {finding['subject']}: {finding['message']}" for finding in report["findings"]]
    parts = (headline, report["stdout"], report["traceback"], *report["hints"], *findings, result)
    return "\n".join(part.rstrip("\n") for part in parts if part)
