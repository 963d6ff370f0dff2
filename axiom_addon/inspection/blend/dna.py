"""The layout of each struct in a .blend file. The file describes these itself, in a block that Blender calls DNA."""

import math
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

from . import meanings

POINTER_SIZE = 8
# Names and indices that lead to a value.
Path = tuple[Any, ...]
# In the path of a value that says only what is selected. No name can be the same, since names end at a NUL.
SELECTION = "\0selection"
# Shorter arrays of characters hold colours and flags.
_MIN_TEXT_LENGTH = 16
# An item of a list is known by the first of these fields that it has, and otherwise by its position.
_KEY_FIELDS = ("identifier", "name", "object", "ob", "collection")


@dataclass(frozen=True)
class Field:
    path: Path
    # "pointers" points to an array of pointers, and "list" is the head of a linked list.
    kind: Literal["number", "text", "pointer", "pointers", "list"]
    type: str
    offset: int
    size: int
    item_size: int
    # Masks for a field of flags.
    ignored_bits: int = 0
    selection_bits: int = 0


class Layout:
    """One struct, with the fields of the structs inside it. Fields that are not the artist's data are left out."""

    def __init__(self, name: str, size: int, fields: list[Field]) -> None:
        self.name, self.size, self.fields = name, size, fields
        self.values = [field for field in fields if field.kind in ("number", "text")]
        self.links = [field for field in fields if field.kind not in ("number", "text")]
        self._offsets = [field.offset for field in self.values]
        ends = [0, *(field.offset + POINTER_SIZE for field in self.links)]
        gaps = (f"{field.offset - end}xQ" for field, end in zip(self.links, ends, strict=False))
        self.read_links = struct.Struct("<" + "".join(gaps)).unpack_from

    @cached_property
    def mask(self) -> int:
        """Has a bit set for each bit of the struct that holds a value."""
        return sum((((1 << 8 * field.size) - 1) & ~field.ignored_bits) << 8 * field.offset for field in self.values)

    @cached_property
    def mask_with_links(self) -> int:
        return self.mask | sum(((1 << 8 * field.size) - 1) << 8 * field.offset for field in self.links)

    @cached_property
    def key(self) -> Field | None:
        named = (field for name in _KEY_FIELDS for field in self.fields if field.path[-1] == name)
        return next((field for field in named if field.kind in ("text", "pointer") and len(field.path) <= 2), None)

    def read(self, content: bytes, *path: str) -> bytes:
        field = self.by_path[path]
        return content[field.offset : field.offset + field.size]

    def value_at(self, offset: int) -> Field:
        return self.values[bisect_right(self._offsets, offset) - 1]

    @cached_property
    def by_path(self) -> dict[Path, Field]:
        return {field.path: field for field in self.fields}


class Dna:
    def __init__(self, block: bytes) -> None:
        self._names, end = _strings(block, 8)
        self._types, end = _strings(block, end + 4)
        self._sizes = struct.unpack_from(f"<{len(self._types)}H", block, end + 4)
        end = _aligned(end + 4 + 2 * len(self._types)) + 4
        (count,), end = struct.unpack_from("<i", block, end), end + 4
        # For each struct: its type, and each member's type and name in turn.
        self._structs: list[tuple[int, tuple[int, ...]]] = []
        for _ in range(count):
            own_type, length = struct.unpack_from("<HH", block, end)
            self._structs.append((own_type, struct.unpack_from(f"<{2 * length}H", block, end + 4)))
            end += 4 + 4 * length
        self._members = dict(self._structs)
        # Number 0 marks a block of plain bytes.
        self._layouts: dict[int, Layout | None] = {0: None}

    @cache  # noqa: B019 - a Dna lasts as long as the process.
    def number_of(self, name: str) -> int:
        return next(number for number, (own_type, _) in enumerate(self._structs) if self._types[own_type] == name)

    def layout(self, number: int) -> Layout | None:
        if number not in self._layouts:
            own_type = self._structs[number][0]
            fields = list(self._fields(own_type, (), 0))
            self._layouts[number] = Layout(self._types[own_type], self._sizes[own_type], fields)
        return self._layouts[number]

    def _fields(self, own_type: int, prefix: Path, offset: int) -> Iterator[Field]:
        owner, members = self._types[own_type], self._members[own_type]
        for member_type, name_number in zip(members[::2], members[1::2], strict=True):
            declared, type_name = self._names[name_number], self._types[member_type]
            name = re.split(r"\W", declared.lstrip("(*"))[0]
            count = math.prod(map(int, re.findall(r"\[(\d+)\]", declared)))
            size = POINTER_SIZE if "*" in declared else self._sizes[member_type]
            path, start, offset = (*prefix, name), offset, offset + size * count
            if not meanings.is_data(owner, name):
                continue
            if meanings.is_selection(owner, name):
                path = (*path, SELECTION)
            if "*" not in declared and member_type not in self._members:
                kind: Any = "text" if type_name == "char" and count >= _MIN_TEXT_LENGTH else "number"
                yield Field(path, kind, type_name, start, size * count, size, *meanings.bits_of(owner, name))
                continue
            for index in range(count):
                item, at = (*path, index) if count > 1 else path, start + index * size
                if "*" in declared:
                    yield Field(item, "pointers" if "**" in declared else "pointer", type_name, at, size, size)
                elif type_name == "ListBase":
                    yield Field(item, "list", type_name, at, size, size)
                else:
                    yield from self._fields(member_type, item, at)


def _strings(block: bytes, start: int) -> tuple[list[str], int]:
    """Reads a count and that many strings. Returns them, and where the next part starts."""
    (count,) = struct.unpack_from("<i", block, start)
    *strings, rest = block[start + 4 :].split(b"\0", count)
    return [text.decode() for text in strings], _aligned(len(block) - len(rest))


def _aligned(offset: int) -> int:
    return (offset + 3) & ~3
