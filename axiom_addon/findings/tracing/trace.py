"""The record of what a step's scripts did. It holds no reference to Blender's data, so it is safe across undo."""

import numbers
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

import bpy
import numpy as np
from mathutils import Color, Euler, Matrix, Quaternion, Vector

from ..wording import quoted

# Stands for the subject in a slip's message. Its name is filled in at the end, since scripts rename what they make.
SUBJECT = "\0"
_MAX_ITEMS = 16
# Values differ if they are off by this share of their size. Less is rounding, or a formula's overshoot.
_LEAST_DIFFERENCE = 0.05
# Each of these can stand for a property, and then writes through to it.
MATH_VALUES = (Vector, Euler, Quaternion, Matrix, Color)
_SEQUENCES: Any = (tuple, list, np.ndarray, bpy.types.bpy_prop_array, *MATH_VALUES)
# What can go wrong in reading Blender's data. Watching a step must never change how it ends.
READING_ERRORS = (AttributeError, TypeError, ValueError, LookupError, RuntimeError, ReferenceError, ArithmeticError)


def plain(value: Any, depth: int = 2) -> Any:
    """A value that can be kept and compared: text, a number, nested tuples of those, or a struct's address."""
    if value is None or type(value) in (str, int, float, bool):
        return value
    if isinstance(value, bpy.types.bpy_struct):
        return value.as_pointer()
    if isinstance(value, numbers.Real):
        return float(value)
    is_small = depth and isinstance(value, _SEQUENCES) and len(value) <= _MAX_ITEMS
    return tuple(plain(part, depth - 1) for part in value) if is_small else None


def numbers_in(value: Any) -> list[float]:
    if isinstance(value, tuple):
        return [number for part in value for number in numbers_in(part)]
    return [value] if type(value) in (int, float) and np.isfinite(float(value)) else []


def differs(first: list[float], second: list[float]) -> bool:
    return any(abs(a - b) > _LEAST_DIFFERENCE * max(abs(a), abs(b), 1) for a, b in zip(first, second, strict=False))


def written(value: Any) -> str:
    """How a message shows a plain value."""
    if isinstance(value, tuple):
        return f"({', '.join(map(written, value))})"
    return f"{value:.4g}" if isinstance(value, float) else quoted(value) if isinstance(value, str) else str(value)


@dataclass
class Write:
    """One assignment to a property."""

    line: int
    # The session_uid of the datablock, which for a material's node is that of its embedded tree.
    uid: int
    # From the datablock to the struct that has the property. None if Blender gives no path.
    path: str | None
    # The struct's address, which tells it from another that later has the same path.
    address: int
    name: str
    # The whole property, by `plain`: as it was, as the script wanted it, and as Blender kept it.
    earlier: Any
    given: Any
    stored: Any = None
    # Whether keyframes or drivers already controlled the property.
    was_animated: bool = False
    # Whether the socket already had a link, or the object or the bone a constraint.
    was_controlled: bool = False

    @property
    def data_path(self) -> str:
        return f"{self.path}.{self.name}" if self.path else self.name


@dataclass(frozen=True)
class Slip:
    """A mistake that was seen as it happened."""

    code: str
    line: int
    message: str
    # The session_uid of the datablock that SUBJECT stands for.
    uid: int = 0
    # If this is given, the slip still counts after later steps, for as long as the value stays.
    write: Write | None = None
    severity: Literal["info", "warning"] = "warning"


@dataclass(frozen=True)
class Edit:
    """The last change to a part of a datablock that a script made through one object."""

    value: Hashable
    # The highest session_uid of an object that was known by then. Later objects were made from the changed data.
    newest: int


@dataclass
class Trace:
    scripts: list[str] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    # A line has one slip of each code, however often it runs.
    slips: dict[Hashable, Slip] = field(default_factory=dict)
    # The objects whose data, material or action the script reached for, or that an operator worked on.
    named: set[int] = field(default_factory=set)
    # The kinds, as named in `bpy.data`, that the script went to directly.
    kinds_opened: set[str] = field(default_factory=set)
    # By a datablock's session_uid, a part of it, and the session_uid of the object that the script went through.
    edits: dict[int, dict[Hashable, dict[int, Edit]]] = field(default_factory=dict)
    # The objects whose parent the tracer saw change, and those whose hide_set was called.
    parented: set[int] = field(default_factory=set)
    hidden: set[int] = field(default_factory=set)
    last_operator_line: int = 0

    @property
    def has_tried(self) -> bool:
        """Whether the scripts tried something, which may have left no change."""
        return bool(self.slips) or any(write.stored != write.earlier for write in self.writes)

    def note(self, slip: Slip) -> None:
        self.slips.setdefault((len(self.scripts), slip.line, slip.code), slip)
