"""Makes a Blender extension of an add-on's files, and says what its code reaches."""

import ast
import functools
import importlib
import io
import json
import re
import tomllib
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....safety import rules
from ....safety.checker import find_violations
from ....safety.limits import parse_script
from ....safety.policy import Blocked, Rule
from ....storage.addons import Files, python_texts
from ...execution.blender_guard import rule_for_name

MANIFEST = "blender_manifest.toml"
_MAX_TAGLINE = 64
_REACHES = {
    rules.FILES: "files",
    rules.NETWORK: "the network",
    rules.PROCESSES: "other programs or threads",
    rules.ENVIRONMENT: "this computer's set-up",
    rules.PREFERENCES: "Blender's preferences, or other operators",
    rules.SESSION: "the open file or its undo history",
    rules.DYNAMIC_CODE: "code that cannot be checked",
    rules.INTERNALS: "the internals of Python",
    rules.MODULE: "other modules",
    rules.PERSISTENCE: "handlers or timers, which run by themselves",
}
_PERMISSIONS = {rules.FILES: ("files", "Reads or writes files"), rules.NETWORK: ("network", "Uses the network")}
# The guard knows these only by the object that they are called on.
_FILE_METHODS = frozenset(name.partition(".")[2] for name, rule in rules.MEMBERS.items() if rule is rules.FILES) - {
    "write"
}
# These are not worth the user's attention.
_OF_EVERY_ADDON = re.compile(r"bpy\.(types|utils\.(un)?register_(class|tool))")
_NAMED_PLACES = 4


def _places_by_rule(files: Files) -> dict[Rule, list[str]]:
    name_rule = functools.cache(lambda dotted: None if _OF_EVERY_ADDON.match(dotted) else rule_for_name(dotted))
    places: dict[Rule, dict[str, str]] = defaultdict(dict)
    for path, text in python_texts(files).items():
        try:
            tree = parse_script(text)
        except (AxiomError, Blocked):
            places[rules.DYNAMIC_CODE][path] = path
            continue
        for node in ast.walk(tree):
            match node:
                case ast.ImportFrom(level=level) if level:  # Its own files, which are read in their turn.
                    node.module, node.names = "bpy", []
                case ast.Call(func=ast.Attribute(attr=name)) if name in _FILE_METHODS:
                    places[rules.FILES].setdefault(name, f".{name} in {path}, line {node.lineno}")
        for found in find_violations(tree, name_rule, limit=None):
            places[found.rule].setdefault(found.subject, f"{found.subject} in {path}, line {found.line}")
    return {rule: list(places[rule].values()) for rule in _REACHES if places[rule]}


def reaches_of(files: Files) -> list[str]:
    """As far as the code shows it. Code can hide what it does."""
    return [
        f"{_REACHES[rule]}: {'; '.join(places[:_NAMED_PLACES])}{' and more' if places[_NAMED_PLACES:] else ''}"
        for rule, places in _places_by_rule(files).items()
    ]


def _description_in(source: str) -> dict[str, Any]:
    """An old add-on's bl_info, or else the docstring."""
    with suppress(AxiomError, Blocked, ValueError, TypeError):
        found = {"description": ast.get_docstring(tree := parse_script(source)) or ""}
        for node in tree.body:
            match node:
                case ast.Assign(targets=[ast.Name(id="bl_info")], value=value):
                    return found | dict(ast.literal_eval(value))
        return found
    return {}


def _one_line(text: Any) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in str(text or "")).split())


def with_manifest(name: str, files: Files) -> Files:
    """Adds one, unless the add-on has its own."""
    if MANIFEST in files:
        return files
    info = _description_in(source := python_texts(files).get("__init__.py", ""))
    title = _one_line(info.get("name")) or name.replace("_", " ").title()
    sentence = _one_line(re.split(r"\.\s|\n\n", str(info.get("description") or ""))[0])
    numbers = info.get("version") if isinstance(info.get("version"), tuple | list) else (1,)
    licence = re.search(r"SPDX-License-Identifier: ([\w.+-]+)", source)
    fields = {
        "schema_version": "1.0.0",
        "id": name,
        "version": ".".join(str(part if type(part) is int else 0) for part in (*(numbers or ()), 0, 0, 0)[:3]),
        "name": title,
        # Blender wants it short, and with no full stop.
        "tagline": re.sub(r"[\W_]+$", "", sentence if 0 < len(sentence) <= _MAX_TAGLINE else title[:_MAX_TAGLINE]),
        "maintainer": _one_line(info.get("author")) or "Made with Axiom",
        "type": "add-on",
        "blender_version_min": "{}.{}.0".format(*bpy.app.version),
        "license": [f"SPDX:{licence[1] if licence else 'GPL-3.0-or-later'}"],
    }
    lines = [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items()]
    needed = ['{} = "{}"'.format(*_PERMISSIONS[rule]) for rule in _places_by_rule(files) if rule in _PERMISSIONS]
    return files | {MANIFEST: "\n".join([*lines, *(["", "[permissions]"] if needed else []), *needed, ""]).encode()}


def manifest_problems(name: str, folder: Path) -> list[str]:
    """What `blender --command extension validate` says, and what would keep this Blender from enabling it."""
    try:
        manifest = tomllib.loads((folder / MANIFEST).read_text(encoding="utf-8"))
    except ValueError as error:
        return [f"It is not valid TOML: {error}"]
    # Its `main` would take over Ctrl+C.
    options = importlib.import_module("bl_pkg.cli.blender_ext").argparse_create().parse_args(["validate", str(folder)])
    with redirect_stdout(said := io.StringIO()), redirect_stderr(said):
        if not options.func(options):
            return [line.replace(str(folder), name) for line in said.getvalue().splitlines() if line.strip()]
    lowest, limit = (
        tuple(map(int, re.findall(r"\d+", manifest.get(f"blender_version_{end}", "")))) for end in ("min", "max")
    )
    problems = {
        f"Its id must be {name!r}.": manifest["id"] != name,
        "Its type must be 'add-on'.": manifest["type"] != "add-on",
        f"Its versions leave out this Blender, {bpy.app.version_string}.": bpy.app.version < lowest[:3]
        or () < limit <= bpy.app.version,
    }
    return [text for text, is_so in problems.items() if is_so]
