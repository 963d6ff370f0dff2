"""Clean copies of OBJ and STL files. Blender's readers skip what they do not understand, and say nothing."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from .errors import AxiomError

_NUMBER = rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_BAD_OBJ_VERTEX = re.compile(rb"^v[ \t](?![ \t]*%b(?:[ \t]+%b){2,}[ \t]*(?:#|$)).*" % (_NUMBER, _NUMBER), re.M | re.I)
_BAD_OBJ_FACE = re.compile(rb"^f[ \t](?![ \t]*-?[1-9][-\d/]*(?:[ \t]+-?[1-9][-\d/]*){2,}[ \t]*(?:#|$)).*", re.M)
_BAD_STL_VERTEX = re.compile(rb"^vertex(?!(?:[ \t]+%b){3}[ \t]*$).*" % _NUMBER, re.M)
_TEXTURE = re.compile(rb"^((?:map_\w+|bump|refl|norm)(?:[ \t]+-\w+(?:[ \t]+(?:[-\d.]+|on|off))+)*[ \t]+)(.+)", re.M)
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def _lines_of(path: Path) -> bytes:
    """As bytes, since only names can hold more than ASCII."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"\0" in content[:1000]:
        raise AxiomError("It is not UTF-8 text. If it is UTF-16, save it again as UTF-8.")
    return b"\n".join(line.strip() for line in content.splitlines())


def _refuse_first(pattern: re.Pattern[bytes], text: bytes, expected: str) -> None:
    if found := pattern.search(text):
        line, shown = text.count(b"\n", 0, found.start()) + 1, found[0][:80].decode(errors="replace")
        raise AxiomError(f"Line {line} is {shown!r}, and should hold {expected}.")


def _obj_text(path: Path) -> bytes:
    return _lines_of(path).replace(b"\\\n", b" ")


def _libraries(path: Path, text: bytes) -> list[Path]:
    named = [name.decode(errors="replace").strip('"') for name in re.findall(rb"^mtllib[ \t]+(.+)", text, re.M)]
    return [path.parent / name.replace("\\", "/") for name in dict.fromkeys(named)]


def files_named_by_obj(path: Path) -> Iterator[tuple[Path, Path]]:
    """Each file that `clean_obj` would have Blender read, after the file that names it."""
    for library in _libraries(path, _obj_text(path)) or [path.with_suffix(".mtl")]:
        yield path, library
        for line in _TEXTURE.finditer(_lines_of(library) if library.is_file() else b""):
            yield library, _texture_path(library, line)


def clean_obj(path: Path, folder: Path, notes: list[str]) -> Path:
    text = _obj_text(path)
    _refuse_first(_BAD_OBJ_VERTEX, text, "three numbers with decimal points")
    _refuse_first(_BAD_OBJ_FACE, text, "three or more vertex numbers, counted from 1")
    libraries = _libraries(path, text)
    if missing := [library.name for library in libraries if not library.is_file()]:
        notes.append(f"Its material file {missing[0][:100]} is missing, so its materials are plain.")
    materials = [_with_whole_paths(library) for library in libraries or [path.with_suffix(".mtl")] if library.is_file()]
    copy = folder / path.name
    copy.with_suffix(".mtl").write_bytes(b"\n".join(materials))  # Blender finds it by its name.
    copy.write_bytes(re.sub(rb"(?m)^mtllib.*", b"", text) + b"\n")
    return copy


def _texture_path(library: Path, line: re.Match[bytes]) -> Path:
    given = line[2].decode(errors="replace").strip('"').replace("\\", "/")
    # Exporters write paths from their own machines, while the pictures travel beside the model.
    places = [library.parent / given, library.parent / Path(given).name]
    return next((place for place in places if place.is_file()), places[0])


def _with_whole_paths(library: Path) -> bytes:
    return _TEXTURE.sub(lambda line: line[1] + bytes(_texture_path(library, line)), _lines_of(library))


def count_obj_faces(path: Path) -> int:
    return len(re.findall(rb"^f[ \t]", path.read_bytes(), re.M))


def clean_stl(path: Path, folder: Path) -> Path:
    with path.open("rb") as file:
        header = file.read(_STL_HEADER_BYTES)
    triangles = int.from_bytes(header[-4:], "little")
    length, size = _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * triangles, path.stat().st_size
    copy = folder / path.name
    if len(header) == _STL_HEADER_BYTES and 0 <= size - length < _STL_TRIANGLE_BYTES:
        copy.write_bytes(path.read_bytes()[:length])  # Blender takes a padded binary file for text.
        return copy
    if header.endswith(b"\0\0"):  # The high bytes of a count, and no text.
        raise AxiomError(
            f"It is damaged or cut short: its {triangles:,} triangles need {length:,} bytes, not {size:,}."
        )
    text = _lines_of(path).lower()
    _refuse_first(_BAD_STL_VERTEX, text, "three numbers with decimal points")
    if b"endsolid" not in text[-1000:]:
        raise AxiomError("It is cut short, or is no STL file: it does not end with endsolid.")
    copy.write_bytes(text + b"\n")
    return copy
