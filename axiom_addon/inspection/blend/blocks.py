"""Cuts a .blend file into its datablocks. Each is one block, followed by the `DATA` blocks that it owns."""

import functools
import mmap
import struct
import zlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from . import meanings
from .dna import POINTER_SIZE, Dna, Layout

_DATA, _END, _DNA, _GLOBALS, _LIBRARY = b"DATA", b"ENDB", b"DNA1", b"GLOB", b"LI\0\0"
# Stands in for a datablock that is linked from a library.
_PLACEHOLDER = b"ID\0\0"
# No real block is at this address.
_LIBRARY_ADDRESS = 8
# A larger array of numbers, such as a mesh's positions, is kept only as a checksum.
_MAX_KEPT_BYTES = 4_096
PADDING = 4
# In a block's header.
_ADDRESS_AT = 8


class Checksum(NamedTuple):
    length: int
    # Of all but the last bytes, which may be padding.
    crc: int
    tail: bytes

    @classmethod
    def of(cls, content: bytes | memoryview) -> "Checksum":
        return cls(len(content), zlib.crc32(content[:-PADDING]), bytes(content[-PADDING:]))


class Block(NamedTuple):
    # None for plain bytes.
    layout: Layout | None
    content: bytes | Checksum


class Members(NamedTuple):
    """A whole list of a collection's or a view layer's objects, which is too long to read a block at a time."""

    layout: Layout
    addresses: tuple[int, ...]
    # The structs, one after another.
    content: bytes


class Format:
    """How this Blender writes files. Version 5.0 made the block headers larger."""

    def __init__(self, file: mmap.mmap) -> None:
        is_large = file[7:9].isdigit()
        self.start, self.header_size = (int(file[7:9]), 32) if is_large else (12, 24)
        self.unpack = struct.Struct("<4siQq" if is_large else "<4siQi").unpack_from
        # Where the block's length and its struct's number are in what `unpack` returns.
        self.length_at, self.struct_at = (3, 1) if is_large else (1, 3)
        start, length = next((start, length) for code, start, length in self.blocks(file) if code == _DNA)
        self.dna = Dna(file[start : start + length])
        self.ending = file[start - self.header_size : start + length] + _END.ljust(self.header_size, b"\0")

    def new_block(self, code: bytes, address: int, struct_name: str, texts: Mapping[tuple[str, ...], str]) -> bytes:
        """A block of one struct, which is empty except for these texts."""
        layout = self.dna.layout(number := self.dna.number_of(struct_name))
        assert layout
        content = bytearray(layout.size)
        for path, text in texts.items():
            struct.pack_into(f"{len(text)}s", content, layout.by_path[path].offset, text.encode("ascii"))
        if self.header_size == 32:
            return struct.pack("<4siQqq", code, number, address, layout.size, 1) + content
        return struct.pack("<4siQii", code, layout.size, address, number, 1) + content

    def blocks(self, file: mmap.mmap) -> Iterator[tuple[bytes, int, int]]:
        """Each block's code, and the start and the length of its content."""
        offset = self.start
        while (header := self.unpack(file, offset))[0] != _END:
            offset += self.header_size
            yield header[0], offset, header[self.length_at]
            offset += header[self.length_at]


@dataclass(frozen=True, eq=False)
class Stored:
    """One datablock as a file holds it. Files that hold the very same bytes share one of these."""

    format: Format
    # Other datablocks point to this one by its address.
    address: int
    # Two letters for the kind, and then the datablock's name.
    name: str
    # The bytes of its blocks in order, with a checksum in place of each large content.
    pieces: tuple[bytes | Checksum, ...]

    @functools.lru_cache(maxsize=2)  # noqa: B019 - a comparison reads the same two twice, and no more are kept.
    def blocks(self) -> dict[int, Block | Members]:
        """Its blocks by their addresses."""
        found: dict[int, Block | Members] = {}
        form, pieces = self.format, iter(self.pieces)
        for piece in pieces:
            assert isinstance(piece, bytes)
            offset = 0
            while offset < len(piece):
                header = form.unpack(piece, offset)
                layout = form.dna.layout(header[form.struct_at])
                if layout and layout.name in meanings.MEMBERS:
                    found[header[2]], offset = self._members(layout, piece, offset)
                    continue
                start = offset + form.header_size
                offset = start + header[form.length_at]
                content = piece[start:offset] if offset <= len(piece) else next(pieces)
                found.setdefault(header[2], Block(layout, content))
        return found

    def _members(self, layout: Layout, piece: bytes, offset: int) -> tuple[Members, int]:
        """Blender writes a list's items one after another. Also returns where they end."""
        start, stride = self.format.header_size, self.format.header_size + layout.size
        rows = np.frombuffer(piece, "u1", (len(piece) - offset) // stride * stride, offset).reshape(-1, stride)
        is_last = ~rows[:, start : start + POINTER_SIZE].any(axis=1)
        rows = rows[: int(is_last.argmax()) + 1]
        addresses = rows[:, _ADDRESS_AT : _ADDRESS_AT + POINTER_SIZE].copy().view("<u8").ravel()
        return Members(layout, tuple(addresses.tolist()), rows[:, start:].tobytes()), offset + rows.size

    def own_field(self, *path: str) -> bytes:
        """A field of the datablock's own struct, which is its first block."""
        form, piece = self.format, self.pieces[0]
        assert isinstance(piece, bytes)
        layout = form.dna.layout(form.unpack(piece, 0)[form.struct_at])
        assert layout
        start = form.header_size + (field := layout.by_path[path]).offset
        return piece[start : start + field.size]

    @property
    def has_fake_user(self) -> bool:
        return bool(int.from_bytes(self.own_field("id", "flag"), "little") & meanings.FAKE_USER)

    def end_if_at(self, file: mmap.mmap, offset: int) -> int | None:
        """Where the datablock ends, if the file has exactly its bytes at this offset."""
        for piece in self.pieces:
            if isinstance(piece, bytes):
                if piece != file[offset : (offset := offset + len(piece))]:
                    return None
            elif piece != _checksum(file, offset, offset := offset + piece.length):
                return None
        return None if file[offset : offset + 4] == _DATA else offset


# By the start of the file, which has Blender's version.
_formats: dict[bytes, Format] = {}


def _format_of(file: mmap.mmap) -> Format:
    if (start := file[:17]) not in _formats:
        _formats[start] = Format(file)
    return _formats[start]


def _checksum(file: mmap.mmap, start: int, end: int) -> Checksum:
    with memoryview(file) as view:
        return Checksum.of(view[start:end])


def read_datablocks(path: Path, known: Mapping[int, Stored]) -> Iterator[tuple[str, Stored, slice]]:
    """Each datablock, between the name of its library, which is empty for the file's own, and its place in the file.

    `known` has those of an earlier file, by address. One that is unchanged is recognised without reading its blocks.
    """
    with path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as file:
        form, library = _format_of(file), ""
        offset = form.start
        while (header := form.unpack(file, offset))[0] != _END:
            stored = known.get(header[2])
            if not (stored and (end := stored.end_if_at(file, offset))):
                if not header[0].endswith(b"\0\0"):  # Not a datablock: the thumbnail, for example.
                    offset += form.header_size + header[form.length_at]
                    continue
                stored, end = _read_datablock(file, form, offset)
            span, offset = slice(offset, end), end
            yield ("" if header[0] == _LIBRARY else library), stored, span
            if header[0] == _LIBRARY:
                library = stored.name[2:]


def _read_datablock(file: mmap.mmap, form: Format, offset: int) -> tuple[Stored, int]:
    unpack, header_size, length_at = form.unpack, form.header_size, form.length_at
    first = header = unpack(file, offset)
    layout = form.dna.layout(first[form.struct_at])
    assert layout
    name_at = offset + header_size + layout.by_path[("name",) if first[0] == _PLACEHOLDER else ("id", "name")].offset
    pieces: list[bytes | Checksum] = []
    kept_from = offset
    while True:
        start = offset + header_size
        offset = start + header[length_at]
        following = unpack(file, offset)
        if offset - start > _MAX_KEPT_BYTES and header is not first:
            layout = form.dna.layout(header[form.struct_at])
            # An array of pointers is stored as plain bytes, just before the first thing that it points to.
            has_pointers = int.from_bytes(file[start : start + POINTER_SIZE], "little") == following[2]
            if layout.mask.bit_count() == 8 * layout.size if layout else not has_pointers:
                pieces += (file[kept_from:start], _checksum(file, start, offset))
                kept_from = offset
        if (header := following)[0] != _DATA:
            break
    pieces.append(file[kept_from:offset])
    name = file[name_at : file.find(b"\0", name_at)].decode(errors="surrogateescape")
    return Stored(form, first[2], name, tuple(pieces)), offset


def write_excerpt(source: Path, target: Path, spans: Iterable[slice], placeholders: Mapping[int, str]) -> None:
    """Writes a .blend file with only the datablocks at `spans`.

    What they point to is declared as linked from a library that does not exist, under the name that `placeholders` has
    for its address. Blender then loads an empty datablock for each, and so keeps the pointers.
    """
    with source.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as file:
        form = _format_of(file)
        settings_end = next(start + length for code, start, length in form.blocks(file) if code == _GLOBALS)
        with target.open("wb") as output, memoryview(file) as view:
            output.write(view[:settings_end])
            output.writelines(view[span] for span in spans)
            library = {("id", "name"): "LIplaceholders", ("name",): "//no such library"}
            output.write(form.new_block(_LIBRARY, _LIBRARY_ADDRESS, "Library", library))
            for address, name in placeholders.items():
                output.write(form.new_block(_PLACEHOLDER, address, "ID", {("name",): name}))
            output.write(form.ending)


def addresses_in(datablocks: Iterable[Stored], among: Iterable[int]) -> set[int]:
    """Which of these addresses occur anywhere in the datablocks' bytes. That is far quicker than following pointers."""
    content = b"".join(piece for stored in datablocks for piece in stored.pieces if isinstance(piece, bytes))
    known, found = np.sort(np.fromiter(among, "<u8")), set()
    for shift in range(POINTER_SIZE if content else 0):
        words = np.frombuffer(content, "<u8", (len(content) - shift) // POINTER_SIZE, shift)
        words = words[words >= known[0]]
        found.update(words[known[np.searchsorted(known, words) % len(known)] == words].tolist())
    return found


def _span_of_global(file: mmap.mmap, name: str) -> slice:
    """Where one of the settings of the whole file is."""
    form = _format_of(file)
    start = next(start for code, start, _ in form.blocks(file) if code == _GLOBALS)
    layout = form.dna.layout(form.unpack(file, start - form.header_size)[form.struct_at])
    assert layout
    field = layout.by_path[name,]
    return slice(start + field.offset, start + field.offset + field.size)


def set_original_path(path: Path, original: str) -> None:
    """Notes in a copy which file it is of, as an autosave has it. Recovering the copy then brings that name back."""
    with path.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as file:
        span = _span_of_global(file, "filename")
        file[span] = struct.pack(f"{span.stop - span.start - 1}sx", original.encode(errors="surrogateescape"))


def set_autopack(path: Path) -> None:
    with path.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as file:
        file[_span_of_global(file, "fileflags").start] |= 1


def original_path_of(path: Path) -> str:
    """Raises ValueError if the copy is damaged."""
    with path.open("rb") as opened, mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as file:
        try:
            return file[_span_of_global(file, "filename")].partition(b"\0")[0].decode(errors="surrogateescape")
        except (struct.error, StopIteration, LookupError):
            raise ValueError(f"{path} is not a whole .blend file") from None
