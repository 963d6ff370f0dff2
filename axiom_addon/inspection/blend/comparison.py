"""Which values differ between two states of one datablock."""

from array import array
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from . import meanings
from .blocks import Block, Checksum, Stored
from .dna import POINTER_SIZE, SELECTION, Field, Layout, Path
from .values import Membership, Order, Values, text_of

# Custom properties of these types hold others: a group, a pointer and a collection.
_HOLDERS = (b"\6", b"\7", b"\x09")
_REGISTERED_BY_ADD_ON = 1 << 4
# Passing through Edit Mode rounds the places of bones anew.
_BONE_TOLERANCE = 1e-5


def differ_only_in_noise(first: Stored, second: Stored) -> bool:
    """A quick test for the usual case after an undo: every block is where it was, and only Blender's notes differ."""
    old, new = first.blocks(), second.blocks()
    if old.keys() != new.keys():
        return False
    for address, block in old.items():
        if block != (other := new[address]):
            layout, was, now = block.layout, block.content, other.content
            if not (layout and layout is other.layout and isinstance(was, bytes) and isinstance(now, bytes)):
                return False
            bits = int.from_bytes(was, "little") ^ int.from_bytes(now, "little")
            is_relinked = was[:POINTER_SIZE] != now[:POINTER_SIZE]  # A list's item starts with `next`.
            if not len(was) == len(now) == layout.size or bits & layout.mask_with_links or is_relinked:
                return False
    return True


def differing(old: Values, new: Values) -> set[Path]:
    paths: set[Path] = set()
    for path in old.keys() ^ new.keys():
        if type(value := old.get(path, new.get(path))) is Membership:
            paths.update((*path, member) for member in value.structs)
        elif not _is_mere_holder(path, value):
            paths.add(path)
    for path, first in old.items():
        if first != (second := new.get(path, first)):
            if type(first) is type(second) is Order:
                paths.update([(*path, "order")] if _is_reordered(first, second, old, path) else [])
            else:
                paths.update(path + inner for inner in _within(first, second))
    for attribute in [path[:-1] for path in paths if path[-1:] == ("storage_type",)]:
        if _is_same_repeated(old.get(values := (*attribute, "data", "data")), new.get(values)):
            paths -= {path for path in paths if path[: len(attribute) + 1] in _storage_paths(attribute)}
    return paths


def _is_mere_holder(path: Path, value: Any) -> bool:
    """Blender makes an add-on's groups of properties when they are first read. What they hold has its own paths."""
    layout, content = value if type(value) is Block else (None, None)
    if layout and layout.name == "IDProperty" and isinstance(content, bytes):
        is_made_by_blender = path[-2:-1] != ("group",) or layout.read(content, "flag")[0] & _REGISTERED_BY_ADD_ON
        return bool(is_made_by_blender) and layout.read(content, "type") in _HOLDERS
    return type(value) is Order


def _is_reordered(first: Order, second: Order, old: Values, path: Path) -> bool:
    """Added and removed items have paths of their own, so only those in both lists count."""
    kept = set(first.keys) & set(second.keys)
    if [key for key in first.keys if key in kept] == [key for key in second.keys if key in kept]:
        return False
    layouts = (item.layout for key in kept if (item := old.get((*path, key))))
    return not any(layout and layout.name in (*meanings.NAMED_LAYERS, "IDProperty") for layout in layouts)


def _storage_paths(attribute: Path) -> tuple[Path, Path]:
    return (*attribute, "storage_type"), (*attribute, "data")


def _is_same_repeated(first: Any, second: Any) -> bool:
    """Blender 5 stores an attribute that is the same everywhere as one value, until something reads it."""
    if not (first and second):
        return False
    one, many = sorted((first.content, second.content), key=_length)
    repeated = one * (_length(many) // _length(one))
    return bool(many == (Checksum.of(repeated) if type(many) is Checksum else repeated))


def _length(content: bytes | Checksum) -> int:
    return len(content) if isinstance(content, bytes) else content.length


def _within(first: Any, second: Any) -> Iterable[Path]:
    if type(first) is type(second) is Membership:
        return _differing_members(first.layout, first.structs, second.structs)
    if type(first) is type(second) is Block and (layout := first.layout) and layout is second.layout:
        old, new = first.content, second.content
        if isinstance(old, bytes) and isinstance(new, bytes) and len(old) == len(new):
            return _differing_fields(layout, old, new)
    return [()]


def _differing_members(layout: Layout, old: dict[Any, bytes], new: dict[Any, bytes]) -> Iterator[Path]:
    for member in {member for member, _ in old.items() ^ new.items()}:
        if member in old and member in new:
            yield from ((member, *inner) for inner in _differing_fields(layout, old[member], new[member]))
        else:
            yield (member,)


def _differing_fields(layout: Layout, old: bytes, new: bytes) -> Iterator[Path]:
    """For an array of structs, the fields that differ in any of them."""
    is_array = len(old) > layout.size
    if is_array:
        rows = (np.frombuffer(old, "u1") ^ np.frombuffer(new, "u1")).reshape(-1, layout.size)
        bits = int.from_bytes(np.bitwise_or.reduce(rows).tobytes(), "little") & layout.mask
    else:
        bits = (int.from_bytes(old, "little") ^ int.from_bytes(new, "little")) & layout.mask
    while bits:
        field = layout.value_at(((bits & -bits).bit_length() - 1) // 8)
        own = (bits >> 8 * field.offset) & ((1 << 8 * field.size) - 1)
        bits ^= own << 8 * field.offset
        if own & field.selection_bits:
            yield (*field.path, SELECTION)
        if (own := own & ~field.selection_bits) and (is_array or not _means_the_same(layout, field, old, new)):
            yield from _parts(field, own)


def _means_the_same(layout: Layout, field: Field, old: bytes, new: bytes) -> bool:
    first, second = (content[field.offset : field.offset + field.size] for content in (old, new))
    if field.kind == "text":  # Blender leaves old characters behind a text's end. A group's own name is never read.
        return text_of(first) == text_of(second) or layout.name == "IDProperty"
    if field.type == "float":  # Compared as numbers, since -0 is 0.
        tolerance = _BONE_TOLERANCE if layout.name == "Bone" else 0
        if all(abs(a - b) <= tolerance for a, b in zip(array("f", first), array("f", second), strict=True)):
            return True
    if field.path == ("trail_count",):  # It starts at 0, which undo turns into 1.
        return max(int.from_bytes(value, "little") for value in (first, second)) <= 1
    # An automatic texture space follows from the shape.
    has_texture_space = field.path in (("loc",), ("size",)) and ("texflag",) in layout.by_path
    return has_texture_space and bool(layout.read(new, "texflag")[0] & 1)


def _parts(field: Field, bits: int) -> list[Path]:
    """Tells the axes of a vector apart, and the flags in a field of flags, so that edits to two do not collide."""
    if field.kind == "text":
        return [field.path]
    if field.size > field.item_size:
        width = 8 * field.item_size
        indices = range(field.size // field.item_size)
        return [(*field.path, index) for index in indices if (bits >> width * index) & ((1 << width) - 1)]
    if "flag" in field.path[-1]:
        return [(*field.path, bit) for bit in range(bits.bit_length()) if bits >> bit & 1]
    return [field.path]
