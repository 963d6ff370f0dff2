"""The results of `axiom eval`: a record for each run, the file that stores them, and their totals."""

import json
import math
import statistics
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import write_atomically
from ..core.report import Json
from ..core.usage import Usage
from ..core.versioned_json import parse_versioned, reading

# Version 1 had no `control`, `changed_unasked` or `replies` in its runs.
FORMAT_VERSION = 2
# In the list of features that are switched off, this selects the control: the reader of commands, with no model.
NO_MODEL = "model"
_Z_95 = 1.96


@dataclass(frozen=True)
class Run:
    task: str
    # Counts from 1, and selects the wording of the prompt.
    number: int
    group: str
    domain: str
    language: str
    prompt: str
    # The request ended without an error, and unless it was a question, some step of it worked.
    ran: bool
    right: bool
    # The judge's reason, and how the request ended.
    fault: str
    message: str
    deleted_unasked: list[str]
    answer: str
    # Each with its "tool", "args" and "status".
    steps: list[Json]
    usage: Json
    seconds: float
    # Relative to the results' folder.
    picture: str | None
    # If the reader of commands was used: "ran" and "right" for the same request with no model.
    control: Json | None = None
    # What else had changed, as keys like "objects/Sofa/placement".
    changed_unasked: list[str] = field(default_factory=list)
    # How often the model was asked. None for a run from before that was counted.
    replies: int | None = None

    @property
    def verdict(self) -> str:
        if self.right:
            return "right"
        return "ran, but wrong" if self.ran else "did not run"


@dataclass
class Results:
    # What must stay the same for runs to be added up: the model, the switches and the versions.
    setup: Json
    runs: list[Run] = field(default_factory=list)

    @classmethod
    def resume(cls, path: Path, setup: Json) -> "Results":
        if not path.exists():
            return cls(setup)
        with reading(path, "Choose another --output."):
            stored = parse_versioned(path.read_bytes(), FORMAT_VERSION, {"setup": dict, "runs": [dict]})
            results = cls(stored["setup"], [Run(**run) for run in stored["runs"]])
        if differing := [name for name in setup if setup[name] != results.setup.get(name)]:
            was = ", ".join(f"{name} {results.setup.get(name)!r}" for name in differing)
            raise AxiomError(f"{path} holds runs with {was}. Choose another --output.")
        return results

    def save(self, path: Path) -> None:
        content = {"version": FORMAT_VERSION, "setup": self.setup, "summary": self.summary()}
        write_atomically(path, json.dumps(content | {"runs": list(map(asdict, self.runs))}, indent=1) + "\n")

    def summary(self) -> Json:
        return {
            "all": score(self.runs),
            **{f"by_{key}": self._by(key) for key in ("group", "domain", "language", "task")},
        }

    def _by(self, key: str) -> Json:
        groups = defaultdict(list)
        for run in self.runs:
            groups[getattr(run, key)].append(run)
        return {name: score(runs) for name, runs in groups.items()}


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval. Unlike the normal approximation, it holds for few runs, and for rates of 0 and 1."""
    if not count:
        return 0, 1
    middle = (hits + _Z_95**2 / 2) / (count + _Z_95**2)
    spread = _Z_95 * math.sqrt(hits * (count - hits) / count + _Z_95**2 / 4) / (count + _Z_95**2)
    return round(max(0, middle - spread), 4), round(min(1, middle + spread), 4)


def _rates(outcomes: list[Json]) -> Json:
    def rate(key: str) -> Json:
        hits, count = sum(outcome[key] for outcome in outcomes), len(outcomes)
        return {"count": hits, "rate": round(hits / max(count, 1), 4), "interval": wilson_interval(hits, count)}

    return {"runs": len(outcomes), "ran": rate("ran"), "right": rate("right")}


def score(runs: list[Run]) -> Json:
    usage = sum((Usage(**run.usage) for run in runs), Usage())
    controls = [run.control for run in runs if run.control]
    return {
        **_rates(list(map(vars, runs))),
        "control": _rates(controls) if controls else None,
        "unasked_deletions": sum(bool(run.deleted_unasked) for run in runs),
        "collateral_damage": sum(bool(run.deleted_unasked or run.changed_unasked) for run in runs),
        "replies": None if any(run.replies is None for run in runs) else sum(run.replies or 0 for run in runs),
        "steps": sum(len(run.steps) for run in runs),
        "tokens": usage.tokens,
        "cost_usd": None if usage.has_unpriced else usage.cost_usd,
        "seconds": round(sum(run.seconds for run in runs), 1),
        "median_seconds_a_step": round(
            statistics.median([run.seconds / max(len(run.steps), 1) for run in runs] or [0]), 2
        ),
    }
