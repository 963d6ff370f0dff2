"""A lesson or a recipe is a Markdown file under a YAML header. Blender writes drafts, so writing needs no library."""

import json
import re
from pathlib import Path

from .home import home

FORMAT_VERSION = 1


def knowledge_folder() -> Path:
    return home() / "knowledge"


def as_markdown(title: str, body: str, **more: object) -> str:
    # JSON is YAML too, and keeps a title from being read as further fields.
    fields = {"version": FORMAT_VERSION, "title": title, **more}
    header = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value)
    return f"---\n{header}---\n\n{body.strip()}\n"


def fenced(code: str, language: str = "python") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code.strip(chr(10))}\n{fence}"
