"""A stored datablock as values under paths, which do not depend on where in memory Blender kept anything."""

import struct
import zlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from . import meanings
from .blocks import PADDING, Block, Checksum, Members, Stored
from .dna import POINTER_SIZE, SELECTION, Field, Layout, Path

# A longer array of structs that point only to numbers, such as a mesh's weights, is one value.
_MAX_ITEMS_TOLD_APART = 64

Values = dict[Path, Any]


class Order(NamedTuple):
    """The keys of a list's items."""

    keys: tuple[Any, ...]


class Membership(NamedTuple):
    """For each object in a list, by its session_uid: its struct there, with nothing but the values."""

    layout: Layout
    structs: dict[int | None, bytes]


def values_of(stored: Stored, datablocks: Mapping[int, int]) -> Values:
    """`datablocks` gives the session_uid for each address of a datablock in the file."""
    return _Walk(stored.blocks(), datablocks).from_block(stored.address)


class _Walk:
    """Follows pointers breadth first, so a struct gets its path from its owner. Any other pointer holds that path."""

    def __init__(self, blocks: dict[int, Block | Members], datablocks: Mapping[int, int]) -> None:
        self._blocks = {address: block for address, block in blocks.items() if isinstance(block, Block)}
        self._members = {address: block for address, block in blocks.items() if isinstance(block, Members)}
        self._datablocks = datablocks
        self._values: Values = {}
        self._counts: dict[Path, int] = {}
        self._paths: dict[int, Path | int | None] = {}
        self._waiting: deque[tuple[Path, Layout, bytes]] = deque()

    def from_block(self, address: int) -> Values:
        self._add((), address, self._blocks[address])
        while self._waiting:
            path, layout, content = self._waiting.popleft()
            for field, target in zip(layout.links, layout.read_links(content), strict=True):
                if target and _is_string_property(layout, content) and field.path == ("data", "pointer"):
                    self._add_string(path + field.path, target)
                elif target:
                    self._note_count(path + field.path, field, layout, content)
                    self._follow(path + field.path, field, target)
        return self._values

    def _add_string(self, path: Path, address: int) -> None:
        """Blender 4 pads it with whatever follows it in memory."""
        if block := self._blocks.get(address):
            text = block.content
            ended = (
                text.partition(b"\0")[0]
                if isinstance(text, bytes)
                else text._replace(tail=text.tail.partition(b"\0")[0])
            )
            self._values[path] = Block(None, ended)

    def _note_count(self, path: Path, field: Field, layout: Layout, content: bytes) -> None:
        *inner, name = field.path[:-1] if field.path[-1] == "layers" and len(field.path) > 1 else field.path
        for counter in meanings.COUNTED_BY.get(name, ()):
            if (*inner, counter) in layout.by_path:
                self._counts[path] = int.from_bytes(layout.read(content, *inner, counter), "little")

    def _without_padding(self, path: Path, content: bytes | Checksum) -> bytes | Checksum:
        length = len(content) if isinstance(content, bytes) else content.length
        # The path of a layer's array goes on with the layer's name, perhaps SELECTION, and "data".
        count = next((self._counts[owner] for owner in (path, path[:-2], path[:-3]) if owner in self._counts), length)
        if not 0 < length - count < PADDING:
            return content
        return content[:count] if isinstance(content, bytes) else content._replace(tail=content.tail[: count - length])

    def _follow(self, path: Path, field: Field, address: int) -> None:
        block = self._blocks.get(address)
        if field.kind == "list" and address in self._members:
            self._add_members(path, self._members[address])
        elif field.kind == "list":
            self._add_items(path, self._linked(address))
        elif field.kind == "pointers" and block and isinstance(block.content, bytes):
            targets = struct.unpack_from(f"<{len(block.content) // POINTER_SIZE}Q", block.content)
            for index, target in enumerate(targets):
                self._point((*path, index), target)
        elif field.type == "char" and path not in self._counts and block and isinstance(block.content, bytes):
            self._values[path] = text_of(block.content)
        else:
            self._point(path, address)

    def _point(self, path: Path, address: int) -> None:
        if address in self._paths:
            self._values[path] = self._paths[address]
        elif block := self._blocks.get(address):
            self._add(path, address, block)
        elif address in self._datablocks:
            self._values[path] = self._datablocks[address]

    def _add(self, path: Path, address: int, block: Block) -> None:
        layout, content = block
        if not (layout and layout.links and isinstance(content, bytes)):
            self._values[path] = block if layout else Block(None, self._without_padding(path, content))
            return
        self._paths[address] = path
        if len(content) == layout.size and layout.name not in meanings.NAMED_LAYERS:
            self._values[path] = block
            self._waiting.append((path, layout, content))
        elif (numbers := self._numbers_behind(layout, content)) is not None:
            self._values[path], self._values[*path, "numbers"] = block, numbers
        else:
            starts = range(0, len(content), layout.size)
            self._add_items(path, ((0, Block(layout, content[start : start + layout.size])) for start in starts))

    def _numbers_behind(self, layout: Layout, content: bytes) -> int | None:
        if layout.key or len(content) <= _MAX_ITEMS_TOLD_APART * layout.size:
            return None
        addresses = (a for start in range(0, len(content), layout.size) for a in layout.read_links(content, start))
        blocks = list(map(self._blocks.get, filter(None, addresses)))
        if not all(block and not (block.layout and block.layout.links) for block in blocks):
            return None
        contents = (block.content for block in blocks if block)
        return zlib.crc32(b"".join(item if isinstance(item, bytes) else repr(item).encode() for item in contents))

    def _add_members(self, path: Path, members: Members) -> None:
        layout = members.layout
        assert layout.key
        rows = np.frombuffer(members.content, "u1").reshape(-1, layout.size)
        objects = rows[:, layout.key.offset : layout.key.offset + POINTER_SIZE].copy().view("<u8").ravel()
        uids = list(map(self._datablocks.get, objects.tolist()))
        masked = rows & np.frombuffer(layout.mask.to_bytes(layout.size, "little"), "u1")
        structs = masked.view(f"V{layout.size}").ravel().tolist()
        self._values[path] = Membership(layout, dict(zip(uids, structs, strict=True)))
        self._paths.update(zip(members.addresses, uids, strict=True))  # A view layer points to its active one.

    def _linked(self, address: int) -> Iterator[tuple[int, Block]]:
        seen = set()
        while address not in seen and (block := self._blocks.get(address)) and isinstance(block.content, bytes):
            seen.add(address)
            yield address, block
            address = int.from_bytes(block.content[:POINTER_SIZE], "little")  # Every item starts with `next`.

    def _add_items(self, path: Path, items: Iterable[tuple[int, Block]]) -> None:
        keys: dict[Any, None] = {}
        for index, (address, block) in enumerate(items):
            layout, content = block
            assert isinstance(content, bytes)
            key: Any = self._key(layout, content)
            if key == "" and layout and self._is_empty_layer(layout, content):
                continue
            key = index if key is None else (key, index) if key in keys else key
            keys[key] = None
            item = (*path, key, SELECTION) if meanings.is_selection_attribute(key) else (*path, key)
            self._values[item] = block
            if address:
                self._paths.setdefault(address, item)
            if layout and layout.links:
                self._waiting.append((item, layout, content))
        self._values[path] = Order(tuple(keys))

    def _is_empty_layer(self, layout: Layout, content: bytes) -> bool:
        """Merely reading a vertex's groups gives the mesh a layer of no weights."""
        if layout.name != "CustomDataLayer":
            return False
        block = self._blocks.get(int.from_bytes(layout.read(content, "data"), "little"))
        is_weights = block and block.layout and block.layout.name == "MDeformVert"
        return bool(block and is_weights and isinstance(block.content, bytes) and not block.content.strip(b"\0"))

    def _key(self, layout: Layout | None, content: bytes) -> str | int | None:
        if not (field := layout and layout.key):
            return None
        held = content[field.offset : field.offset + field.size]
        if field.kind == "text":
            return text_of(held)
        address = int.from_bytes(held, "little")
        block = self._blocks.get(address) if field.type == "char" else None
        return text_of(block.content) if block and isinstance(block.content, bytes) else self._datablocks.get(address)


def _is_string_property(layout: Layout, content: bytes) -> bool:
    return layout.name == "IDProperty" and layout.read(content, "type") == layout.read(content, "subtype") == b"\0"


def text_of(content: bytes) -> str:
    return content.partition(b"\0")[0].decode(errors="surrogateescape")
