"""Blender's renames and removals, from data/api_changes.toml, whose header explains the notation."""

import functools
import tomllib
from dataclasses import dataclass

from .home import PACKAGE_ROOT

TABLE = PACKAGE_ROOT / "data/api_changes.toml"


@dataclass(frozen=True)
class Change:
    now: list[str]
    advice: str


@functools.cache
def changes() -> dict[str, Change]:
    rows = tomllib.loads(TABLE.read_text(encoding="utf-8"))["change"]
    return {old: Change(row["now"].split(), row["advice"]) for row in rows for old in row["old"].split()}


def advice_for(*old_names: str) -> str:
    """Returns the advice for the first of the names that Blender changed, or an empty string."""
    return next((changes()[name].advice for name in old_names if name in changes()), "")
