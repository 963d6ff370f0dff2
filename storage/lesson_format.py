"""Writes lessons and recipes as Markdown under a YAML header, with no YAML library, since Blender writes drafts."""

import json
from pathlib import Path

from ..core.home import home

FORMAT_VERSION = 1


def knowledge_folder() -> Path:
    return home() / "knowledge"


def as_markdown(title: str, body: str, **more: object) -> str:
    # JSON is YAML too, and keeps a title from being read as further fields.
    fields = {"version": FORMAT_VERSION, "title": title, **more}
    header = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value)
    return f"---\n{header}---\n\n{body.strip()}\n"
