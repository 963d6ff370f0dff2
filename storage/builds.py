"""The record of a build, as a .blend file holds it, and which builds' code this computer trusts."""

import ast
import base64
import hashlib
import json
import math
import re
import struct
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from ..core.errors import AxiomError
from ..core.home import home
from ..core.markdown import unfenced
from ..core.report import Json
from ..core.serving import TOOL_PREFIX
from ..core.versioned_json import NewerFormat, parse_versioned
from ..safety.credentials import holds_credentials
from ..transcript.step_source import source_of
from .fields import MAX_FIELDS, AdjustableStep, Field
from .records import write_record

FORMAT_VERSION = 1
MAX_RECORD_CHARACTERS = 8_000_000
_SHORTEST_PROMPT = 20
_PATH = re.compile(r"(^|\s)(~?/[\w.-][^/\n]*/|[A-Za-z]:[\\/]|\\\\\w|//[\w.])")
_PLACE = re.compile(r"^(location|position|rotation)$|\.location$", re.IGNORECASE)
_SHAPE = {
    "stands_alone": bool | None,
    **dict.fromkeys(("values", "arguments", "parts", "usual_prints"), dict),
    **{"tool": str, "family": str, "seed": int, "frame": int, "cursor": [float], "selected": [str], "left_out": [str]},
    "inputs": [{"kind": str, "name": str, "matrix": [float], "box": [float], "print": int, "was_removed": bool}],
}


@dataclass(frozen=True)
class Part:
    """A datablock, as the step made it."""

    # Says which of its values are still the step's: see merging/properties.py.
    prints: frozenset[int]
    # The rest is for an object. Its matrix, by rows, leaves out any parent that is not a part.
    matrix: list[float] = field(default_factory=list)
    # The two far corners of the box around it, in its own space.
    box: list[float] = field(default_factory=list)
    vertices: int = 0
    parent: str = ""
    data: str = ""


@dataclass(frozen=True)
class Input:
    """Something that was there before the step, and that the step may have looked at."""

    kind: str
    name: str
    # For an object, as the step found it: its matrix by columns, and its box.
    matrix: list[float]
    box: list[float]
    # Of the object when the build was last known to come out the same with it.
    print: int
    was_removed: bool


@dataclass(frozen=True)
class Build(AdjustableStep):
    """`arguments` stay as they were first written, so that other `values` need no new approval."""

    values: Json
    seed: int
    # The same for a build, its duplicates and all that they are rebuilt into.
    family: str
    # What the step found. The active object is the first of those selected.
    frame: int
    cursor: list[float]
    selected: list[str]
    inputs: list[Input]
    # By keys such as "objects/Leg/2".
    parts: dict[str, Part]
    # The keys of the parts that the artist has deleted and does not want back.
    left_out: list[str] = field(default_factory=list)
    # Whether it comes out the same in a scene that has only its inputs. None until that has been tried.
    stands_alone: bool | None = None

    def shown_fields(self, *, is_moved: bool = False) -> list[Field]:
        """Once the build `is_moved`, a value for its place no longer says where it is."""
        values = {name: value for name, value in self.values.items() if not (is_moved and _PLACE.search(name))}
        return [found for name, value in values.items() if (found := Field.of(name, value))]

    def current_step(self, schemas: Mapping[str, Json]) -> AdjustableStep:
        try:
            return AdjustableStep(self.tool, self.arguments).with_values(self.values, schemas)
        except (AxiomError, LookupError, TypeError, AttributeError, SyntaxError, ValueError, RecursionError):
            raise _damaged("its values do not suit its code") from None

    @property
    def code(self) -> str:
        """With every character visible, since the user approves it by reading."""
        text = source_of(self.tool, self.arguments)
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)

    def to_text(self) -> str:
        # Most of what a part holds is what every object or mesh holds, which is stored once.
        usual = {_kind_of(key): part.prints for key, part in reversed(self.parts.items())}
        parts = {
            key: vars(part) | {"prints": _packed(part.prints ^ usual[_kind_of(key)])}
            for key, part in self.parts.items()
        }
        packed = {"parts": parts, "usual_prints": {kind: _packed(prints) for kind, prints in usual.items()}}
        content = {"version": FORMAT_VERSION, **vars(self), "inputs": list(map(asdict, self.inputs)), **packed}
        return json.dumps(content, separators=(",", ":"))

    @classmethod
    def from_text(cls, text: Any) -> "Build":
        try:
            if not isinstance(text, str) or len(text) > MAX_RECORD_CHARACTERS:
                raise ValueError("it is missing, or too long")
            content = parse_versioned(text.encode(), FORMAT_VERSION, _SHAPE)
            usual = {kind: _unpacked(prints) for kind, prints in content["usual_prints"].items()}
            content["parts"] = {key: _part(key, part, usual) for key, part in content["parts"].items()}
            content["inputs"] = [Input(**entry) for entry in content["inputs"]]
            build = cls(**{name: content[name] for name in _SHAPE if name != "usual_prints"})
            sizes = {(len(entry.matrix), len(entry.box)) for entry in build.inputs if entry.kind == "objects"}
            if (
                sizes - {(16, 6)}
                or len(build.cursor) != 3
                or len(build.values) > MAX_FIELDS
                or not 0 < build.seed < 2**31
            ):
                raise ValueError("a value is out of range")
        except NewerFormat as error:
            raise AxiomError(f"This build {error}. Update Axiom to adjust it.") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, struct.error) as error:
            raise _damaged(f"{error} is missing" if isinstance(error, KeyError) else str(error)[:100]) from None
        return build


def _damaged(cause: str) -> AxiomError:
    return AxiomError(f"This build's record is damaged ({cause}). Its objects are whole, and Make Permanent drops it.")


def _kind_of(key: str) -> str:
    return "data" if key.endswith("/data") else key.partition("/")[0]


def _packed(prints: frozenset[int]) -> str:
    return base64.b64encode(struct.pack(f"<{len(prints)}I", *sorted(prints))).decode()


def _unpacked(text: str) -> frozenset[int]:
    return frozenset(value for (value,) in struct.iter_unpack("<I", base64.b64decode(text, validate=True)))


def _part(key: str, stored: Json, usual: dict[str, frozenset[int]]) -> Part:
    part = replace(Part(**stored), prints=_unpacked(stored["prints"]) ^ usual[_kind_of(key)])
    sizes = (16, 6) if _kind_of(key) == "objects" else (0, 0)
    is_finite = all(map(math.isfinite, part.matrix + part.box))
    if (len(part.matrix), len(part.box)) != sizes or not (
        is_finite and isinstance(part.parent + part.data, str) and type(part.vertices) is int
    ):
        raise ValueError("a part's place is wrong")
    return part


def _trust_path(step: AdjustableStep) -> Path:
    digest = hashlib.sha256(json.dumps([step.tool, step.arguments], sort_keys=True).encode()).hexdigest()
    return home() / "builds" / f"{digest}.json"


def is_trusted(step: AdjustableStep) -> bool:
    """Whether this computer made the very code, or its user has approved it."""
    return _trust_path(step).is_file()


def trust(step: AdjustableStep) -> None:
    if not is_trusted(step):
        write_record(_trust_path(step), FORMAT_VERSION, {})


class _WithoutProse(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> Any:
        return ast.Pass() if isinstance(node.value, ast.Constant) else node


def for_keeping(step: AdjustableStep) -> AdjustableStep:
    """The step without comments and docstrings, in which models repeat the prompt."""
    tool, arguments = step.tool.removeprefix(TOOL_PREFIX), step.arguments
    if tool == "execute_code":
        tree = _WithoutProse().visit(ast.parse(unfenced(arguments["code"])))
        for node in ast.walk(tree):
            if isinstance(body := getattr(node, "body", None), list):
                body[:] = [statement for statement in body if not isinstance(statement, ast.Pass)] or body[:1]
        arguments = {"code": ast.unparse(tree)}
    elif tool == "run_batch":
        inner = (for_keeping(AdjustableStep(call["tool"], call.get("args") or {})) for call in arguments["steps"])
        arguments = {"steps": [{"tool": call.tool, "args": call.arguments} for call in inner]}
    return replace(step, tool=tool, arguments=json.loads(json.dumps(arguments)))


def texts_in(value: Any, key: str = "") -> Iterator[str]:
    """The strings in a step's arguments, and those that are written in its scripts."""
    if isinstance(value, str) and key == "code":
        nodes = (node for node in ast.walk(ast.parse(value)) if isinstance(node, ast.Constant))
        yield from (node.value for node in nodes if isinstance(node.value, str))
    elif isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else (("", item) for item in value):
            yield from texts_in(inner, name)


def private_thing_in(step: AdjustableStep, prompts: tuple[str, ...]) -> str:
    """What the step holds that must not travel with a file. Empty if there is nothing."""
    texts = list(texts_in(step.arguments))
    if holds_credentials(texts):
        return "a key"
    if any(map(_PATH.search, texts)):
        return "a path"
    long_prompts = [prompt.casefold() for prompt in prompts if len(prompt) >= _SHORTEST_PROMPT]
    return "the prompt" if any(prompt in text.casefold() for prompt in long_prompts for text in texts) else ""
