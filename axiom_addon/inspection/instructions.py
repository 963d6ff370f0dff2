"""The standing instructions for the open file."""

from pathlib import Path

import bpy

from ...core.report import Json
from ...storage.instructions import FOLDER_FILE, Instructions, own_path

TEXT_NAME = "Axiom Instructions"
_NAMES_FOR_MODEL = {"user": "the artist's own", "folder": f"{FOLDER_FILE} beside the file", "file": "this file's"}


def own_instructions() -> Instructions:
    return Instructions.read("user", own_path())


def folder_instructions(blend: str) -> Instructions:
    return Instructions.read("folder", Path(blend).with_name(FOLDER_FILE)) if blend else Instructions("folder")


def file_instructions() -> Instructions:
    text = bpy.data.texts.get((TEXT_NAME, None))
    return Instructions.of("file", f"The text {TEXT_NAME!r}", text.as_string() if text else "")


def all_instructions() -> list[Instructions]:
    """From the most general to the most particular."""
    return [own_instructions(), folder_instructions(bpy.data.filepath), file_instructions()]


def in_force(found: list[Instructions]) -> Json:
    return {_NAMES_FOR_MODEL[entry.source]: entry.text for entry in found if entry.text and entry.is_accepted}


def why_unused(found: list[Instructions]) -> list[str]:
    """For the user: one sentence for each that cannot be read, or that awaits their verdict."""
    names = {"folder": FOLDER_FILE, "file": f"The text {TEXT_NAME!r}"}
    return [
        entry.problem or f"{names[entry.source]} is not used until you accept it in Axiom's sidebar."
        for entry in found
        if entry.problem or entry.is_accepted is None
    ]
