"""Steps that the user has kept as buttons, which run on the selection in any file."""

import ast
import json
import uuid
from collections.abc import Container, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import AxiomError
from ..core.home import home, write_atomically
from ..core.markdown import unfenced
from ..core.report import Json
from ..core.versioned_json import parse_versioned, reading
from ..transcript.step_source import with_literals
from .fields import AdjustableStep

FORMAT_VERSION = 1
MAX_NAME_CHARACTERS = 60
MAX_SELECTED = 1_000
_SHAPE = {"name": str, "tool": str, "arguments": dict, "subjects": [str]}


@dataclass(frozen=True)
class KeptButton(AdjustableStep):
    name: str
    # The objects that the step named and did not make. The selection takes their place.
    subjects: list[str]

    def call_for(self, selected: list[str]) -> tuple[str, Json]:
        """Returns the tool and arguments that apply the step to `selected`, which has the active object first."""
        if not self.subjects:
            return self.tool, self.arguments
        if not 0 < len(selected) <= MAX_SELECTED:
            raise AxiomError(f"{self.name} works on the selection. Select from 1 to {MAX_SELECTED:,} objects.")
        lists = [value for key, value in _object_arguments(self.tool, self.arguments) if key == "object_names"]
        if lists == [self.subjects] and self.tool != "run_batch":
            return self.tool, self.arguments | {"object_names": selected}
        if len(self.subjects) == 1:
            calls = [_renamed(self.tool, self.arguments, {self.subjects[0]: name}) for name in selected]
        elif len(selected) == len(self.subjects):
            calls = [_renamed(self.tool, self.arguments, dict(zip(self.subjects, selected, strict=True)))]
        else:
            raise AxiomError(
                f"{self.name} needs {len(self.subjects)} selected objects, to stand for {', '.join(self.subjects)}. "
                "The active one stands for the first."
            )
        if len(calls) == 1:
            return self.tool, calls[0]
        batches = (call["steps"] if self.tool == "run_batch" else [{"tool": self.tool, "args": call}] for call in calls)
        return "run_batch", {"steps": [step for batch in batches for step in batch]}


def _is_object_argument(key: str) -> bool:
    return key.endswith(("object_name", "object_names"))


def _object_literals(source: str) -> list[ast.Constant]:
    """The string literals that may name an object. Those that name other data, as in materials["Cube"], are omitted."""
    tree, others = ast.parse(source), set()
    for node in ast.walk(tree):
        match node:
            case ast.Subscript(ast.Attribute(attr=owner), key) | ast.Call(
                ast.Attribute(ast.Attribute(attr=owner), "get"), [key, *_]
            ) if "objects" not in owner:
                others.add(key)
            case ast.Call(ast.Attribute(attr="new"), given, keywords):
                others.update(given, (keyword.value for keyword in keywords))
            case ast.JoinedStr(parts):
                others.update(parts)
    constants = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return sorted((node for node in constants if node not in others), key=lambda node: (node.lineno, node.col_offset))


def _object_arguments(tool: str, arguments: Json) -> Iterator[tuple[str, Any]]:
    if tool == "execute_code":
        yield from (("code", node.value) for node in _object_literals(unfenced(arguments["code"])))
    elif tool == "run_batch":
        for step in arguments["steps"]:
            yield from _object_arguments(step["tool"], step.get("args") or {})
    else:
        yield from ((key, value) for key, value in arguments.items() if _is_object_argument(key) and value)


def subjects_of(tool: str, arguments: Json, existing: Container[str]) -> list[str]:
    """The objects that a step names and that existed before the step."""
    given = (value if isinstance(value, list) else [value] for _, value in _object_arguments(tool, arguments))
    return list(dict.fromkeys(name for names in given for name in names if name in existing))


def _renamed(tool: str, arguments: Json, names: dict[str, str]) -> Json:
    if tool == "execute_code":
        code = unfenced(arguments["code"])
        changes = [(node, names[str(node.value)]) for node in _object_literals(code) if node.value in names]
        return arguments | {"code": with_literals(code, changes)}
    if tool == "run_batch":
        steps = arguments["steps"]
        return {"steps": [step | {"args": _renamed(step["tool"], step.get("args") or {}, names)} for step in steps]}
    return arguments | {
        key: [names.get(name, name) for name in value] if isinstance(value, list) else names.get(value, value)
        for key, value in arguments.items()
        if _is_object_argument(key)
    }


def buttons_folder() -> Path:
    return home() / "actions"


def save_button(action: KeptButton) -> None:
    if not 0 < len(action.name) <= MAX_NAME_CHARACTERS:
        raise AxiomError(f"A button needs a name of 1 to {MAX_NAME_CHARACTERS} characters.")
    if any(known.name == action.name for known in load_buttons()[0].values()):
        raise AxiomError(f"There is already a button named {action.name}. Choose another name, or delete that one.")
    content = json.dumps({"version": FORMAT_VERSION, **vars(action)}, indent=2, ensure_ascii=False)
    write_atomically(buttons_folder() / f"{uuid.uuid4().hex[:12]}.json", content + "\n")


def _read_action(path: Path) -> KeptButton:
    with reading(path):
        content = parse_versioned(path.read_bytes(), FORMAT_VERSION, _SHAPE)
        action = KeptButton(**{key: content[key] for key in _SHAPE})
        subjects_of(action.tool, action.arguments, ())  # Raises if the script or the batch is malformed.
    return action


def load_buttons() -> tuple[dict[Path, KeptButton], list[str]]:
    """Returns the buttons by file, sorted by name, and an error message for each file that cannot be read."""
    actions, problems = {}, []
    for path in buttons_folder().glob("*.json"):
        try:
            actions[path] = _read_action(path)
        except AxiomError as error:
            problems.append(str(error))
    return dict(sorted(actions.items(), key=lambda entry: entry[1].name.casefold())), problems
